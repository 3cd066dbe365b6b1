//! The collector's end of every thread's ring.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::MmapRaw;
use rustix::time::{ClockId, clock_gettime};
use tempfile::TempDir;
use tracereel_shims::ring::{self, Counter, Ring};
use tracereel_shims::wire::{self, WireRecord};

/// Words after which a thread is told that their space is free. Telling it costs it a cache miss.
const RELEASE_WORDS: u64 = 1 << 10;

/// The time by a clock, in nanoseconds.
pub fn now_ns(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// The thread that a record came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub process: u32,
    pub thread: u32,
}

struct Shared {
    file: File,
    map: MmapRaw,
}

impl Shared {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self { map: MmapRaw::map_raw(&file)?, file })
    }

    #[expect(unsafe_code, reason = "shared memory")]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is of a private file that
        // keeps its length. Atomics allow for the other process's writes.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / 8) }
    }
}

struct Tap {
    shared: Shared,
    source: Source,
    /// Words read, where the next one is, and words written when the round began.
    read: u64,
    position: usize,
    written: u64,
    /// Whether the program has overwritten the ring. What it writes from then on is passed over.
    is_damaged: bool,
}

impl Tap {
    fn ring(&self) -> Ring<'_> {
        Ring::new(self.shared.words()).expect("its size was checked")
    }

    /// Whether nothing more can be written. A process id alone proves nothing in another namespace.
    fn has_ended(&self, check_process: bool) -> bool {
        self.ring().ended.load(Acquire) != 0
            || (check_process && !is_running(self.source.process) && self.shared.file.try_lock().is_ok())
    }

    /// Hands on records up to a time, and tells the time of the first that is left.
    fn take_until(
        &mut self,
        until_ns: i64,
        words: &mut Vec<u64>,
        take: &mut impl FnMut(Source, WireRecord<'_>),
    ) -> Option<i64> {
        let ring = Ring::new(self.shared.words())?;
        let (mut released, mut left_ns) = (self.read, None);
        while self.read < self.written && !self.is_damaged {
            let header = ring.data[self.position].load(Relaxed);
            let shared = ring.data[self.position..].get(..wire::length_of(header)).unwrap_or_default();
            self.is_damaged = shared.is_empty();
            if header as u16 != wire::PADDING {
                left_ns = shared.get(1).map(|time| time.load(Relaxed) as i64).filter(|&time| time > until_ns);
                if left_ns.is_some() {
                    break;
                }
                words.clear();
                words.extend(shared.iter().map(|word| word.load(Relaxed)));
                match WireRecord::first_of(words) {
                    Some(record) => {
                        if record.id() == wire::THREAD {
                            self.source =
                                Source { process: record.get(0) as u32, thread: record.get(1) as u32 };
                        }
                        take(self.source, record);
                    }
                    None => self.is_damaged = true,
                }
            }
            self.read += shared.len() as u64;
            self.position += shared.len();
            if self.position == ring.data.len() {
                self.position = 0;
            }
            if self.read - released >= RELEASE_WORDS {
                released = self.read;
                ring.read.store(released, Release);
            }
        }
        if self.is_damaged {
            self.read = self.written;
        }
        ring.read.store(self.read, Release);
        left_ns
    }
}

fn is_running(process: u32) -> bool {
    Path::new("/proc").join(process.to_string()).exists()
}

/// The folders in which rings appear, and the rings that are in use.
pub struct Rings {
    folders: Vec<TempDir>,
    control: Shared,
    taps: Vec<Tap>,
    /// Rings that were given up and let go.
    unreadable: u64,
}

impl Rings {
    /// Uses `folder`, and before it memory if there is any to be had.
    pub fn new(folder: TempDir) -> io::Result<Self> {
        let control = File::create_new(folder.path().join(ring::CONTROL_FILE))?;
        io::Write::write_all(&mut &control, &[0; 8 * ring::CONTROL_WORDS])?;
        control.lock()?;
        let folders =
            [folder].into_iter().chain(tracereel_shims::private_folder("/dev/shm".as_ref())).collect();
        Ok(Self { folders, control: Shared::new(control)?, taps: Vec::new(), unreadable: 0 })
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(TempDir::path)
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        self.control.words()[counter as usize].load(Relaxed)
    }

    /// How many threads could still write.
    pub fn in_use(&self) -> u64 {
        self.taps.iter().filter(|tap| !tap.has_ended(true)).count() as u64
    }

    /// Whether a process is gone, and all that it wrote has been handed on.
    pub fn has_ended(&self, process: u32) -> bool {
        !is_running(process) && self.taps.iter().all(|tap| tap.source.process != process)
    }

    /// How many rings had to be given up.
    pub fn unreadable(&self) -> u64 {
        self.unreadable + self.taps.iter().filter(|tap| tap.is_damaged).count() as u64
    }

    /// Hands on the records written so far in time order, and tells how many there were.
    ///
    /// If `check_processes`, the rings of dead processes are let go too, which takes system calls.
    pub fn drain(&mut self, check_processes: bool, mut take: impl FnMut(Source, WireRecord<'_>)) -> usize {
        // Later records wait for the next round, so that an effect never comes before its cause.
        let round_ns = now_ns(ClockId::Monotonic);
        self.discover();
        let ended: Vec<_> = self.taps.iter().map(|tap| tap.has_ended(check_processes)).collect();
        for tap in &mut self.taps {
            tap.written = tap.ring().written.load(Acquire);
        }
        let mut due: BinaryHeap<_> = (0..self.taps.len()).map(|index| Reverse((i64::MIN, index))).collect();
        let (mut words, mut count) = (Vec::new(), 0);
        let mut counted = |source, record: WireRecord<'_>| {
            count += 1;
            take(source, record);
        };
        while let Some(Reverse((_, index))) = due.pop() {
            let until_ns = due.peek().map_or(round_ns, |next| next.0.0);
            let tap = &mut self.taps[index];
            let left_ns = tap.take_until(until_ns, &mut words, &mut counted);
            tap.is_damaged |=
                left_ns.is_some_and(|time| time > round_ns && time > now_ns(ClockId::Monotonic));
            due.extend(left_ns.filter(|&time| time <= round_ns).map(|time| Reverse((time, index))));
        }
        let mut ended = ended.into_iter();
        for tap in self.taps.extract_if(.., |tap| ended.next() == Some(true) && tap.read >= tap.written) {
            self.unreadable += u64::from(tap.is_damaged);
        }
        count
    }

    fn discover(&mut self) {
        let entries = self.folders.iter().flat_map(|folder| fs::read_dir(folder.path())).flatten().flatten();
        for path in entries.map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == ring::EXTENSION) {
                match File::options().read(true).write(true).open(&path).and_then(Shared::new) {
                    Ok(shared) if Ring::new(shared.words()).is_some() => {
                        let source = Source::default();
                        self.taps.push(Tap {
                            shared,
                            source,
                            read: 0,
                            position: 0,
                            written: 0,
                            is_damaged: false,
                        });
                    }
                    // Its thread gives up when nothing has been read for a while.
                    _ => self.unreadable += 1,
                }
                _ = fs::remove_file(path);
            }
        }
    }
}

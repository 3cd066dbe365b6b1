//! Each thread's end of its ring.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use crate::ring::{self, Counter, Ring};
use crate::wire::{self, HEAD_WORDS};

const MAIN_RING_WORDS: usize = 1 << 20;
const RING_WORDS: usize = 1 << 17;
/// About ten seconds of waiting.
const UNREAD_ATTEMPTS: u64 = 20_000;
const LONGEST_TEXT: usize = 64 << 10;

unsafe extern "C" {
    safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
    safe fn posix_fallocate(file: c_int, offset: i64, bytes: i64) -> c_int;
    safe fn pthread_key_create(key: &mut u32, destructor: extern "C" fn(*mut c_void)) -> c_int;
    safe fn pthread_setspecific(key: u32, value: usize) -> c_int;
    safe fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    fn mmap(at: usize, bytes: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> isize;
    fn munmap(at: *const AtomicU64, bytes: usize) -> c_int;
}

/// The time by `CLOCK_MONOTONIC`, which the collector reads too.
#[inline(always)]
pub fn now_ns() -> u64 {
    let mut time = [0; 2];
    clock_gettime(1, &mut time);
    (time[0] as u64).wrapping_mul(1_000_000_000).wrapping_add(time[1] as u64)
}

/// The bytes of a C string; none for a null pointer.
///
/// # Safety
/// `text` is null, or a C string that outlives the result.
#[inline(always)]
pub unsafe fn bytes_of<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

struct Session {
    folders: Vec<PathBuf>,
    counters: &'static [AtomicU64],
    exit_key: Option<u32>,
}

fn session() -> Option<&'static Session> {
    static SESSION: OnceLock<Option<Session>> = OnceLock::new();
    let join = || {
        let folders: Vec<_> = std::env::split_paths(&std::env::var_os(wire::FOLDERS_VARIABLE)?).collect();
        let control = File::options().read(true).write(true).open(folders.first()?.join(ring::CONTROL_FILE));
        let counters = map(&control.ok()?, ring::CONTROL_WORDS)?;
        let mut key = 0;
        let exit_key = (pthread_key_create(&mut key, end_thread) == 0).then_some(key);
        pthread_atfork(0, 0, after_fork);
        Some(Session { folders, counters, exit_key })
    };
    let complain = || {
        _ = writeln!(std::io::stderr(), "tracereel: process {} cannot reach `record`", std::process::id());
        None
    };
    SESSION.get_or_init(|| join().or_else(complain)).as_ref()
}

/// Adds 1 to a counter that all recorded processes share, and tells the sum.
#[cold]
pub fn count(counter: Counter) -> u64 {
    let counter = session().and_then(|session| session.counters.get(counter as usize));
    counter.map_or(0, |counter| counter.fetch_add(1, Relaxed) + 1)
}

fn map(file: &File, words: usize) -> Option<&'static [AtomicU64]> {
    let (read_write, shared) = (3, 1);
    // SAFETY: a new mapping of a file of that length, which others change only through atomics.
    unsafe {
        let address = mmap(0, words * 8, read_write, shared, file.as_raw_fd(), 0);
        (address != -1).then(|| std::slice::from_raw_parts(address as *const AtomicU64, words))
    }
}

/// What a thread keeps. It has no destructor, because runtimes still call after those have run.
pub struct Channel {
    /// Where the next record goes, and how many words are known to be free there.
    next: Cell<*mut u64>,
    room: Cell<usize>,
    written: Cell<u64>,
    /// The ring's first word, where `written` is published. Not null while there is room.
    published: Cell<*const AtomicU64>,
    file: Cell<&'static [AtomicU64]>,
    has_failed: Cell<bool>,
    thread_id: Cell<u64>,
    /// The last handle given to Kokkos.
    pub handle: Cell<u64>,
    /// Code whose file the collector was told of.
    known_code: [Cell<(u64, u64)>; 8],
}

thread_local! {
    static CHANNEL: Channel = const { Channel {
        next: Cell::new(std::ptr::null_mut()),
        room: Cell::new(0),
        written: Cell::new(0),
        published: Cell::new(std::ptr::null()),
        file: Cell::new(&[]),
        has_failed: Cell::new(false),
        thread_id: Cell::new(0),
        handle: Cell::new(0),
        known_code: [const { Cell::new((0, 0)) }; 8],
    } };
}

/// This thread's channel. It is not `Sync`, so it cannot leave the thread.
#[inline(always)]
pub fn channel() -> &'static Channel {
    // SAFETY: a thread-local without a destructor lives as long as its thread.
    unsafe { &*CHANNEL.with(std::ptr::from_ref) }
}

extern "C" fn end_thread(_: *mut c_void) {
    if let Some(ring) = Ring::new(channel().file.get()) {
        ring.ended.store(1, Release);
    }
    channel().leave_ring();
}

extern "C" fn after_fork() {
    channel().leave_ring();
    channel().thread_id.set(0);
    channel().known_code.iter().for_each(|range| range.set((0, 0)));
    crate::opencl::forget_running_kernels();
}

/// A text, and the position of the parameter that it fills.
pub type Text<'a> = (usize, Option<&'a [u8]>);

impl Channel {
    /// Records a call, timed after any wait for room, so that the wait falls before a scope it begins.
    #[inline(always)]
    pub fn send(&self, id: u16, parameters: &[u64], texts: &[Text<'_>]) {
        self.send_at(now_ns, id, parameters, texts);
    }

    /// Records a call that ends a scope, timed before any wait for room.
    #[inline(always)]
    pub fn send_end(&self, id: u16, parameters: &[u64]) {
        let time_ns = now_ns();
        self.send_at(|| time_ns, id, parameters, &[]);
    }

    #[inline(always)]
    fn send_at(&self, time_ns: impl Fn() -> u64, id: u16, parameters: &[u64], texts: &[Text<'_>]) {
        let mut position = HEAD_WORDS + parameters.len();
        let text_words =
            |text: &Text<'_>| text.1.map_or(0, |bytes| bytes.len().min(LONGEST_TEXT).div_ceil(8));
        let words = position + texts.iter().map(text_words).sum::<usize>();
        if self.room.get() < words && !self.make_room(words) {
            return;
        }
        let record = self.next.get();
        // SAFETY: `words` words at `next` are in the ring, and the collector is done with them.
        unsafe {
            record.write(wire::header(id, parameters.len(), words));
            record.add(HEAD_WORDS).copy_from_nonoverlapping(parameters.as_ptr(), parameters.len());
            for &(index, text) in texts {
                let mut parameter = wire::NO_TEXT;
                if let Some(text) = text {
                    if text.len() > LONGEST_TEXT {
                        count(Counter::Shortened);
                    }
                    let bytes = text.len().min(LONGEST_TEXT);
                    record.add(position).cast::<u8>().copy_from_nonoverlapping(text.as_ptr(), bytes);
                    parameter = wire::text_parameter(position, bytes);
                    position += bytes.div_ceil(8);
                }
                record.add(HEAD_WORDS + index).write(parameter);
            }
            record.add(1).write(time_ns());
            self.next.set(record.add(words));
            self.room.set(self.room.get() - words);
            self.written.set(self.written.get() + words as u64);
            (*self.published.get()).store(self.written.get(), Release);
        }
    }

    #[cold]
    #[inline(never)]
    fn make_room(&self, words: usize) -> bool {
        let has_room = keeping_errno(|| !self.has_failed.get() && self.wait_for_room(words).is_some());
        if !has_room {
            self.has_failed.set(true);
            self.room.set(0);
            count(Counter::Lost);
        }
        has_room
    }

    fn wait_for_room(&self, words: usize) -> Option<()> {
        let session = session()?;
        if self.file.get().is_empty() {
            // With no collector to remove it, a ring's file would stay behind.
            is_collecting(session).then(|| self.join_ring(session))??;
        }
        let ring = Ring::new(self.file.get())?;
        for attempt in 1u64.. {
            let written = self.written.get();
            let position = written as usize % ring.data.len();
            let free = ring.data.len().checked_sub(written.checked_sub(ring.read.load(Acquire))? as usize)?;
            let before_end = ring.data.len() - position;
            if free.min(before_end) >= words {
                self.next.set(ring.data.as_ptr().wrapping_add(position).cast_mut().cast());
                self.room.set(free.min(before_end));
                break;
            } else if free >= before_end {
                ring.data[position].store(wire::header(wire::PADDING, 0, before_end), Relaxed);
                self.written.set(written + before_end as u64);
                ring.written.store(self.written.get(), Release);
            } else if attempt % 64 == 0 && !is_collecting(session) {
                return None;
            } else if attempt > UNREAD_ATTEMPTS && ring.read.load(Relaxed) == 0 {
                // The collector could not open this ring.
                return None;
            } else {
                std::thread::sleep(Duration::from_micros(500));
            }
        }
        Some(())
    }

    fn join_ring(&self, session: &Session) -> Option<()> {
        let (process, thread) = (u64::from(std::process::id()), self.thread_id());
        let words = Ring::HEADER_WORDS + if process == thread { MAIN_RING_WORDS } else { RING_WORDS };
        let name = format!("{:020}-{thread}", now_ns());
        // The last folder is in memory, but may be small.
        let file = session.folders.iter().rev().find_map(|folder| create_ring(&folder.join(&name), words))?;
        self.file.set(file);
        self.published.set(file.as_ptr());
        if let Some(key) = session.exit_key {
            pthread_setspecific(key, 1);
        }
        let rank = wire::own_rank().map_or(u64::MAX, |(rank, _)| rank.into());
        let names =
            ["/proc/self/comm", "/proc/thread-self/comm"].map(|path| fs::read(path).unwrap_or_default());
        let names = [(3, Some(names[0].trim_ascii_end())), (4, Some(names[1].trim_ascii_end()))];
        // No time, so that the collector learns whose ring it is before anything else.
        self.send_at(|| 0, wire::THREAD, &[process, thread, rank, 0, 0], &names);
        Some(())
    }

    fn leave_ring(&self) {
        let file = self.file.replace(&[]);
        self.room.set(0);
        self.written.set(0);
        if !file.is_empty() {
            // SAFETY: this was the only reference to the mapping.
            unsafe { munmap(file.as_ptr(), size_of_val(file)) };
        }
    }

    /// The kernel's id of this thread.
    pub fn thread_id(&self) -> u64 {
        // `gettid` is missing from the C libraries of older clusters.
        let from_link = || fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok();
        if self.thread_id.get() == 0 {
            static UNKNOWN: AtomicU64 = AtomicU64::new(1 << 30);
            self.thread_id.set(from_link().unwrap_or_else(|| UNKNOWN.fetch_add(1, Relaxed)));
        }
        self.thread_id.get()
    }

    /// Tells the collector which file holds the code at `address`: the process may be gone when it looks.
    #[inline]
    pub fn describe_code(&self, address: u64) {
        let holds = |range: &Cell<(u64, u64)>| (range.get().0..range.get().1).contains(&address);
        if address != 0 && !self.known_code.iter().any(holds) {
            keeping_errno(|| self.send_mapping(address));
        }
    }

    /// Not `dladdr`, whose lock a thread holds while a library's constructor runs a parallel region.
    #[cold]
    fn send_mapping(&self, address: u64) {
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        let found = maps.split(|&byte| byte == b'\n').filter_map(mapping).find(|it| it.0.contains(&address));
        let mut known = (address, address.saturating_add(1));
        if let Some((range, offset, path)) = found {
            known = (range.start, range.end);
            self.send(wire::MAPPING, &[range.start, range.end, offset, 0], &[(3, Some(path))]);
        }
        self.known_code.iter().fold(known, |newer, range| range.replace(newer));
    }
}

fn mapping(line: &[u8]) -> Option<(Range<u64>, u64, &[u8])> {
    let mut fields = line.split(|&byte| byte == b' ' || byte == b'-');
    let hex = |field: &[u8]| u64::from_str_radix(str::from_utf8(field).ok()?, 16).ok();
    let range = hex(fields.next()?)?..hex(fields.next()?)?;
    let offset = hex(line.split(|&byte| byte == b' ').nth(2)?)?;
    Some((range, offset, &line[line.iter().position(|&byte| byte == b'/').unwrap_or(line.len())..]))
}

fn create_ring(path: &Path, words: usize) -> Option<&'static [AtomicU64]> {
    let file = File::options().read(true).write(true).create_new(true).open(path).ok()?;
    // Claiming the space now makes a full disk an error here, not a SIGBUS later.
    let is_ready = posix_fallocate(file.as_raw_fd(), 0, words as i64 * 8) == 0;
    // The mapping holds this lock after the file is closed, and so shows that the ring is in use.
    _ = file.try_lock();
    let ring = is_ready.then(|| map(&file, words)).flatten();
    let ring = ring.filter(|_| fs::rename(path, path.with_extension(ring::EXTENSION)).is_ok());
    if ring.is_none() {
        _ = fs::remove_file(path);
    }
    ring
}

fn is_collecting(session: &Session) -> bool {
    match File::open(session.folders[0].join(ring::CONTROL_FILE)) {
        Ok(control) => control.try_lock_shared().is_err(),
        Err(error) => error.kind() != std::io::ErrorKind::NotFound,
    }
}

fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the C library gives each thread's `errno` a lasting address.
    let errno = unsafe { __errno_location().read() };
    let result = work();
    // SAFETY: as above.
    unsafe { __errno_location().write(errno) };
    result
}

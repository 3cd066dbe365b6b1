//! Reads one thread's ring.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tracereel_shims::ring::Ring;
use tracereel_shims::wire::{self, TIME_WORD, WireRecord, thread};

use super::mapped_file::MappedFile;
use crate::caller::Caller;

/// Words after which a thread is told that their space is free. Telling it costs it a cache miss.
const RELEASE_WORDS: u64 = 1 << 10;

/// How hard to look for rings that nothing more can be written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EndCheck {
    /// Only for threads that said that they ended.
    Threads,
    /// For dead processes too, which takes system calls.
    ThreadsAndProcesses,
}

pub struct Tap {
    file: MappedFile,
    /// Known from the ring's first record on.
    pub caller: Caller,
    /// Words ever read.
    read: u64,
    /// Where in the ring the next record is.
    position: usize,
    /// Words ever written when the round began.
    written: u64,
    /// Whether the thread had ended when the round began.
    is_last_round: bool,
    /// Whether the program has overwritten the ring. What it writes from then on is passed over.
    pub is_damaged: bool,
}

impl Tap {
    /// None if the file cannot be mapped, or is too short for a ring.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(path).ok()?;
        let file = MappedFile::new(file).ok()?;
        Ring::new(file.words())?;
        Some(Self {
            file,
            caller: Caller::default(),
            read: 0,
            position: 0,
            written: 0,
            is_last_round: false,
            is_damaged: false,
        })
    }

    /// Whether nothing more can be written.
    pub fn has_ended(&self, check: EndCheck) -> bool {
        if ring_in(&self.file).ended.load(Acquire) != 0 {
            return true;
        }
        // A process id alone proves nothing in another namespace.
        check == EndCheck::ThreadsAndProcesses
            && !is_running(self.caller.process)
            && self.file.is_abandoned()
    }

    /// Fixes how far this round reads.
    pub fn begin_round(&mut self, check: EndCheck) {
        // In this order, so that an ended thread's last words are counted.
        self.is_last_round = self.has_ended(check);
        self.written = ring_in(&self.file).written.load(Acquire);
    }

    /// Whether its thread has ended, and all that it wrote has been read.
    pub fn is_spent(&self) -> bool {
        self.is_last_round && self.read >= self.written
    }

    /// Hands on records up to a time, and tells the time of the first that is left.
    ///
    /// Each is first copied to `copy`, since the program could still change it in the ring.
    pub fn take_until(
        &mut self,
        until_ns: i64,
        copy: &mut Vec<u64>,
        take: &mut impl FnMut(Caller, WireRecord<'_>),
    ) -> Option<i64> {
        let ring = ring_in(&self.file);
        let mut released = self.read;
        let mut first_left_ns = None;
        while self.read < self.written && !self.is_damaged {
            let header = ring.data[self.position].load(Relaxed);
            let Some(words @ [_, ..]) = ring.data[self.position..].get(..wire::length_of(header))
            else {
                self.is_damaged = true;
                break;
            };
            if wire::id_of(header) != wire::PADDING {
                first_left_ns = time_of(words).filter(|&time_ns| time_ns > until_ns);
                if first_left_ns.is_some() {
                    break;
                }
                copy.clear();
                copy.extend(words.iter().map(|word| word.load(Relaxed)));
                let Some(record) = WireRecord::first_of(copy) else {
                    self.is_damaged = true;
                    break;
                };
                if record.id() == wire::THREAD {
                    self.caller = caller_of(record);
                }
                take(self.caller, record);
            }
            self.read += words.len() as u64;
            self.position += words.len();
            if self.position == ring.data.len() {
                self.position = 0;
            }
            if self.read - released >= RELEASE_WORDS {
                released = self.read;
                ring.read.store(released, Release);
            }
        }
        if self.is_damaged {
            // Its thread must not wait for room.
            self.read = self.written;
        }
        ring.read.store(self.read, Release);
        first_left_ns
    }
}

fn ring_in(file: &MappedFile) -> Ring<'_> {
    Ring::new(file.words()).expect("its size was checked")
}

#[inline]
fn time_of(record: &[AtomicU64]) -> Option<i64> {
    Some(record.get(TIME_WORD)?.load(Relaxed) as i64)
}

fn caller_of(introduction: WireRecord<'_>) -> Caller {
    Caller {
        process: introduction.get(thread::PROCESS_ID) as u32,
        thread: introduction.get(thread::THREAD_ID) as u32,
    }
}

pub fn is_running(process: u32) -> bool {
    Path::new("/proc").join(process.to_string()).exists()
}

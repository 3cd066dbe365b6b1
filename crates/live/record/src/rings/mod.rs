//! The collector's end of every thread's ring.

mod mapped_file;
mod tap;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::TempDir;
use tracereel_model::{Notes, Severity};
use tracereel_shims::private_folder;
use tracereel_shims::ring::{self, Counter};
use tracereel_shims::wire::{WORD_BYTES, WireRecord};

use crate::caller::Caller;
use crate::clock;
use mapped_file::MappedFile;
pub use tap::EndCheck;
use tap::{Tap, is_running};

/// A ring here is never written back to a disk.
const MEMORY_FOLDER: &str = "/dev/shm";

/// A ring that has more to hand on in this round.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DueTap {
    /// The time of its next record.
    next_ns: i64,
    index: usize,
}

/// The folders in which rings appear, and the rings that are in use.
pub struct Rings {
    folders: Vec<TempDir>,
    control: MappedFile,
    taps: Vec<Tap>,
    /// Unreadable rings that are no longer among the taps.
    given_up: u64,
}

impl Rings {
    /// Uses `folder`, and before it memory if there is any to be had.
    pub fn new(folder: TempDir) -> io::Result<Self> {
        let mut control = File::create_new(folder.path().join(ring::CONTROL_FILE))?;
        control.write_all(&[0; ring::CONTROL_WORDS * WORD_BYTES])?;
        // The lock shows recorded threads that waiting for room is worth it.
        control.lock()?;
        let mut folders = vec![folder];
        if let Ok(in_memory) = private_folder(MEMORY_FOLDER.as_ref()) {
            folders.push(in_memory);
        }
        Ok(Self {
            folders,
            control: MappedFile::new(control)?,
            taps: Vec::new(),
            given_up: 0,
        })
    }

    pub fn folders(&self) -> Vec<&Path> {
        self.folders.iter().map(TempDir::path).collect()
    }

    /// Whether a process is gone, and all that it wrote has been handed on.
    pub fn has_ended(&self, process: u32) -> bool {
        !is_running(process) && self.taps.iter().all(|tap| tap.caller.process != process)
    }

    /// Hands on the records written so far in time order, and tells how many there were.
    pub fn drain(
        &mut self,
        check: EndCheck,
        mut take: impl FnMut(Caller, WireRecord<'_>),
    ) -> usize {
        // Later records wait for the next round, so that an effect never comes before its cause.
        let round_ns = clock::steady_ns();
        self.discover();
        let mut due = BinaryHeap::with_capacity(self.taps.len());
        for (index, tap) in self.taps.iter_mut().enumerate() {
            tap.begin_round(check);
            let next_ns = i64::MIN;
            due.push(Reverse(DueTap { next_ns, index }));
        }

        let mut copy = Vec::new();
        let mut records = 0;
        let mut count_and_take = |caller, record: WireRecord<'_>| {
            records += 1;
            take(caller, record);
        };
        while let Some(Reverse(DueTap { index, .. })) = due.pop() {
            let until_ns = due.peek().map_or(round_ns, |Reverse(other)| other.next_ns);
            let tap = &mut self.taps[index];
            let Some(next_ns) = tap.take_until(until_ns, &mut copy, &mut count_and_take) else {
                continue;
            };
            if next_ns <= round_ns {
                due.push(Reverse(DueTap { next_ns, index }));
            } else if next_ns > clock::steady_ns() {
                // No true time is in the future, and waiting for this one would block the ring.
                tap.is_damaged = true;
            }
        }

        for tap in self.taps.extract_if(.., |tap| tap.is_spent()) {
            self.given_up += u64::from(tap.is_damaged);
        }
        records
    }

    /// Opens the rings that have appeared, and removes their names.
    fn discover(&mut self) {
        for folder in &self.folders {
            let Ok(entries) = fs::read_dir(folder.path()) else {
                continue;
            };
            for path in entries.flatten().map(|entry| entry.path()) {
                if path.extension() != Some(ring::EXTENSION.as_ref()) {
                    continue;
                }
                match Tap::open(&path) {
                    Some(tap) => self.taps.push(tap),
                    // Its thread gives up when nothing has been read for a while.
                    None => self.given_up += 1,
                }
                _ = fs::remove_file(path);
            }
        }
    }

    /// How many calls found no ring to go to.
    pub fn lost_calls(&self) -> u64 {
        self.counter(Counter::Lost)
    }

    /// Notes all that did not come through, once the program has ended.
    pub fn count_losses(&self, notes: &mut Notes) {
        let damaged = self.count_taps(|tap| tap.is_damaged);
        let in_use = self.count_taps(|tap| !tap.has_ended(EndCheck::ThreadsAndProcesses));
        let mut left_out = |what, count| notes.count(Severity::LeftOut, what, count);
        left_out(
            "calls of threads that got no shared memory; free space in /dev/shm or TMPDIR",
            self.lost_calls(),
        );
        left_out(
            "the ends of very long names and lists",
            self.counter(Counter::Shortened),
        );
        left_out(
            "later calls of threads whose shared memory was unreadable",
            self.given_up + damaged,
        );
        left_out("later calls of threads that outlived the program", in_use);
    }

    fn counter(&self, counter: Counter) -> u64 {
        self.control.words()[counter as usize].load(Relaxed)
    }

    fn count_taps(&self, is_counted: impl Fn(&Tap) -> bool) -> u64 {
        self.taps.iter().filter(|tap| is_counted(tap)).count() as u64
    }
}

//! Sends each record to its process, and each process's events to its capture.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tracereel_model::{NewEvent, Notes, Result};
use tracereel_shims::callbacks::INITIALIZE;
use tracereel_shims::wire::{self, WireRecord};

use crate::capture::{Captures, Run};
use crate::chunk::text_of;
use crate::process::Process;
use crate::rings::Source;

pub struct Collector {
    captures: Captures,
    /// Each with the number of its capture.
    processes: BTreeMap<u32, (Process, usize)>,
    notes: Notes,
    pub has_seen_calls: bool,
    pub has_seen_openmp: bool,
}

impl Collector {
    pub fn new(captures: Captures) -> Self {
        let (processes, notes) = Default::default();
        Self { captures, processes, notes, has_seen_calls: false, has_seen_openmp: false }
    }

    #[inline]
    pub fn take(&mut self, source: Source, record: WireRecord<'_>) {
        if record.id() == wire::THREAD {
            return self.meet(source, record);
        }
        self.has_seen_calls = true;
        self.has_seen_openmp |= record.id() == INITIALIZE;
        let Some((process, number)) = self.processes.get_mut(&source.process) else { return };
        let (number, capture) = (*number, self.captures.get(*number));
        process.take(source, record, &mut capture.chunk);
        if capture.chunk.is_full() {
            for (process, _) in self.processes.values_mut().filter(|(_, own)| *own == number) {
                process.leave(&capture.chunk);
            }
            capture.seal();
        }
    }

    fn meet(&mut self, source: Source, record: WireRecord<'_>) {
        let (process, _) = self.processes.entry(source.process).or_insert_with(|| {
            let rank = u32::try_from(record.get(2)).ok();
            let number = self.captures.open_for(source.process, rank, &mut self.notes);
            let capture = self.captures.get(number);
            capture.ranks.extend(rank.map(|rank| (source.process, rank)));
            // Stated now, in case `record` is killed.
            capture.chunk.facts().rank =
                rank.filter(|_| rank == tracereel_shims::environment::JobPlace::own().map(|own| own.rank));
            let name = NewEvent::metadata("process_name").arg("name", &*text_of(record, 3));
            capture.chunk.push(&name.on(source.process, source.thread));
            (Process::new(self.captures.origin_ns), number)
        });
        process.meet(source.thread, text_of(record, 4));
    }

    /// Sends all events so far on their way to the files, and winds up the processes that have ended.
    pub fn flush(&mut self, has_ended: impl Fn(u32) -> bool) {
        for (_, (process, number)) in self.processes.extract_if(.., |&id, _| has_ended(id)) {
            process.finish(&mut self.captures.get(number).chunk, &mut self.notes);
            self.captures.release(number);
        }
        for (process, number) in self.processes.values_mut() {
            process.leave(&self.captures.get(*number).chunk);
        }
        self.captures.seal_all();
    }

    /// Completes the captures with `notes`, and adds to those what the processes gave cause for.
    pub fn finish(mut self, notes: &mut Notes, run: Run) -> Vec<(PathBuf, Result<u64>)> {
        for (process, number) in self.processes.into_values() {
            process.finish(&mut self.captures.get(number).chunk, &mut self.notes);
        }
        let captures = self.captures.finish(notes, run);
        notes.absorb(&self.notes);
        captures
    }
}

//! Sends each record to its process, and each process's events to its capture.

use std::collections::BTreeMap;

use tracereel_model::{NewEvent, Notes};
use tracereel_shims::callbacks::INITIALIZE;
use tracereel_shims::wire::{self, WireRecord, thread};

use crate::caller::Caller;
use crate::events::Process;
use crate::output::{CaptureId, CaptureSet, FinishedCapture, RunEnd};

/// A process that has not ended, and where its events go.
struct Route {
    process: Process,
    capture: CaptureId,
}

pub struct Collector {
    captures: CaptureSet,
    /// By process id.
    routes: BTreeMap<u32, Route>,
    /// What single processes gave cause for.
    notes: Notes,
    has_seen_calls: bool,
    has_seen_openmp: bool,
}

impl Collector {
    pub fn new(captures: CaptureSet) -> Self {
        Self {
            captures,
            routes: BTreeMap::new(),
            notes: Notes::default(),
            has_seen_calls: false,
            has_seen_openmp: false,
        }
    }

    pub fn has_seen_calls(&self) -> bool {
        self.has_seen_calls
    }

    pub fn has_seen_openmp(&self) -> bool {
        self.has_seen_openmp
    }

    #[inline]
    pub fn take(&mut self, caller: Caller, record: WireRecord<'_>) {
        if record.id() == wire::THREAD {
            self.meet_thread(caller, record);
            return;
        }
        self.has_seen_calls = true;
        self.has_seen_openmp |= record.id() == INITIALIZE;
        let Some(route) = self.routes.get_mut(&caller.process) else {
            return;
        };
        let capture = route.capture;
        let batch = &mut self.captures.get(capture).batch;
        route.process.take(caller, record, batch);
        if batch.is_full() {
            self.seal(capture);
        }
    }

    fn seal(&mut self, id: CaptureId) {
        let capture = self.captures.get(id);
        for route in self.routes.values_mut() {
            if route.capture == id {
                route.process.copy_open_scopes(&capture.batch);
            }
        }
        capture.seal();
    }

    fn meet_thread(&mut self, caller: Caller, record: WireRecord<'_>) {
        let route = self.routes.entry(caller.process).or_insert_with(|| {
            let rank = u32::try_from(record.get(thread::RANK)).ok();
            let capture = self.captures.admit(caller.process, rank, &mut self.notes);
            let name = record.lossy_text(thread::PROCESS_NAME);
            let event = NewEvent::metadata("process_name")
                .arg("name", name.as_str())
                .on(caller.process, caller.thread);
            self.captures.get(capture).batch.push_event(&event);
            Route {
                process: Process::new(self.captures.origin_ns()),
                capture,
            }
        });
        let name = record.lossy_text(thread::THREAD_NAME);
        route.process.meet_thread(caller.thread, name);
    }

    /// Sends all events so far on their way to the files, and winds up the processes that have
    /// ended.
    pub fn flush(&mut self, has_ended: impl Fn(u32) -> bool) {
        for (_, route) in self.routes.extract_if(.., |&id, _| has_ended(id)) {
            let batch = &mut self.captures.get(route.capture).batch;
            route.process.finish(batch, &mut self.notes);
            self.captures.release(route.capture);
        }
        for route in self.routes.values_mut() {
            let batch = &self.captures.get(route.capture).batch;
            route.process.copy_open_scopes(batch);
        }
        self.captures.seal_all();
    }

    /// Completes the captures with `notes`, and adds to those what the processes gave cause for.
    pub fn finish(mut self, notes: &mut Notes, end: RunEnd) -> Vec<FinishedCapture> {
        for route in self.routes.into_values() {
            let batch = &mut self.captures.get(route.capture).batch;
            route.process.finish(batch, &mut self.notes);
        }
        let captures = self.captures.finish(notes, end);
        notes.absorb(&self.notes);
        captures
    }
}

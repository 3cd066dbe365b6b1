//! Hands each record of one process to the part that understands it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_model::{NewEvent, Notes, Severity};
use tracereel_shims::callbacks::{INITIALIZE, Signature, THREAD_BEGIN, position};
use tracereel_shims::wire::{self, WireRecord};

use super::kokkos::KokkosState;
use super::open_batch::OpenBatch;
use super::opencl::OpenClState;
use super::openmp::{OpenMpState, remark_on_gaps};
use super::row::CallContext;
use super::scopes::ThreadScopes;
use crate::caller::Caller;

#[derive(Default)]
pub struct Process {
    /// The steady clock's reading at time 0.
    origin_ns: i64,
    threads: BTreeMap<u32, ThreadScopes>,
    /// The system's names for threads whose first call has not come. That call may give a better
    /// one.
    unnamed_threads: HashMap<u32, String>,
    kokkos: KokkosState,
    openmp: OpenMpState,
    opencl: OpenClState,
}

impl Process {
    pub fn new(origin_ns: i64) -> Self {
        Self {
            origin_ns,
            ..Self::default()
        }
    }

    pub fn meet_thread(&mut self, thread: u32, name: String) {
        if !self.threads.contains_key(&thread) {
            self.unnamed_threads.insert(thread, name);
        }
    }

    #[inline]
    pub fn take(&mut self, caller: Caller, record: WireRecord<'_>, batch: &mut OpenBatch) {
        // A driver's thread that only reports kernels has no events of its own.
        if !self.unnamed_threads.is_empty() && record.id() != wire::OPENCL_DISPATCH {
            self.name_thread(caller, record, batch);
        }
        match Signature::of(record.id()) {
            Some(signature) => self.take_callback(caller, signature, record, batch),
            None if record.id() == wire::MAPPING => self.openmp.symbols.add_mapping(record),
            None => self.opencl.take(caller, record, self.origin_ns, batch),
        }
    }

    #[inline]
    fn take_callback(
        &mut self,
        caller: Caller,
        signature: &'static Signature,
        record: WireRecord<'_>,
        batch: &mut OpenBatch,
    ) {
        if signature.id == INITIALIZE {
            remark_on_gaps(signature, record, &mut batch.facts().notes);
        }
        let time_ns = record.time_ns().saturating_sub(self.origin_ns);
        let label = if signature.is_kokkos() {
            self.kokkos.take(caller, record, time_ns, batch)
        } else {
            self.openmp.take(caller.thread, signature, record)
        };
        let context = CallContext {
            caller,
            label,
            has_old_device_ids: self.kokkos.has_old_device_ids,
        };
        let scopes = self.threads.entry(caller.thread).or_default();
        scopes.take(signature, record, time_ns, context, batch);
    }

    #[cold]
    fn name_thread(&mut self, caller: Caller, first_call: WireRecord<'_>, batch: &mut OpenBatch) {
        let Some(mut name) = self.unnamed_threads.remove(&caller.thread) else {
            return;
        };
        if first_call.id() == THREAD_BEGIN {
            // The recorder numbers threads from 1, and OpenMP from 0.
            let number = first_call.get(position::THREAD_BEGIN_THREAD);
            name = format!("OpenMP thread {}", number.wrapping_sub(1));
        }
        let event = NewEvent::metadata("thread_name")
            .on(caller.process, caller.thread)
            .arg("name", name.as_str());
        batch.push_event(&event);
    }

    /// Copies what its open scopes need out of a batch that is about to be written.
    pub fn copy_open_scopes(&mut self, batch: &OpenBatch) {
        for thread in self.threads.values_mut() {
            thread.copy_open_scopes(batch);
        }
    }

    /// Closes what the process left open. The batch and `notes` both learn of anything amiss.
    pub fn finish(self, batch: &mut OpenBatch, notes: &mut Notes) {
        let last_ns = self.threads.values().map(|thread| thread.last_ns).max();
        let end_ns = last_ns.unwrap_or(0).saturating_add(1);
        let mut unfinished = 0;
        for thread in self.threads.into_values() {
            unfinished += thread.finish(end_ns, batch);
        }
        let mut own = Notes::default();
        own.count(
            Severity::Remark,
            "scopes were still open when their process ended",
            unfinished,
        );
        own.count(
            Severity::LeftOut,
            "OpenCL kernels that failed or had not ended with their process",
            self.opencl.untimed_kernels,
        );
        batch.facts().notes.absorb(&own);
        notes.absorb(&own);
    }
}

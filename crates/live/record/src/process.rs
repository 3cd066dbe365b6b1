//! What has to be remembered about one process to make events of its records.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::ompt::{Callback, SetResult};
use tracereel_model::{NewEvent, Notes, Severity};
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::{self, WireRecord};

use crate::chunk::{Chunk, Origin, text_of};
use crate::opencl::OpenCl;
use crate::rings::Source;
use crate::scopes::Thread;
use crate::symbols::Symbols;

#[derive(Default)]
pub struct Process {
    origin_ns: i64,
    threads: BTreeMap<u32, Thread>,
    symbols: Symbols,
    opencl: OpenCl,
    /// The function in which each running region or task was created.
    functions: HashMap<(Object, u64), Arc<str>>,
    /// For each thread, the functions of the regions that it is in. They name code that has no name.
    regions: HashMap<u32, Vec<Option<Arc<str>>>>,
    /// The system's names for threads whose first call has not come. That call may give a better one.
    unnamed: HashMap<u32, String>,
    sections: HashMap<u64, Arc<str>>,
    bytes_in_space: HashMap<String, i64>,
    has_old_device_ids: bool,
}

impl Process {
    pub fn new(origin_ns: i64) -> Self {
        Self { origin_ns, ..Self::default() }
    }

    pub fn meet(&mut self, thread: u32, name: String) {
        if !self.threads.contains_key(&thread) {
            self.unnamed.insert(thread, name);
        }
    }

    #[cold]
    fn name_thread(&mut self, source: Source, first: WireRecord<'_>, chunk: &mut Chunk) {
        let Some(mut name) = self.unnamed.remove(&source.thread) else { return };
        if first.id() == THREAD_BEGIN {
            name = format!("OpenMP thread {}", first.get(1).wrapping_sub(1));
        }
        chunk.push(&NewEvent::metadata("thread_name").on(source.process, source.thread).arg("name", &*name));
    }

    #[inline]
    pub fn take(&mut self, source: Source, record: WireRecord<'_>, chunk: &mut Chunk) {
        // A driver's thread that only reports kernels has no events of its own.
        if !self.unnamed.is_empty() && record.id() != wire::OPENCL_DISPATCH {
            self.name_thread(source, record, chunk);
        }
        let Some(signature) = Signature::of(record.id()) else {
            return match record.id() {
                wire::MAPPING => self.symbols.add_mapping(record),
                _ => self.opencl.take(source, record, self.origin_ns, chunk),
            };
        };
        let time_ns = record.time_ns().saturating_sub(self.origin_ns);
        let label = match signature.id {
            BEGIN_FOR..=PROFILE_EVENT => None,
            _ if signature.is_kokkos() => self.note_kokkos(source, record, time_ns, chunk),
            _ => self.note_openmp(source, signature, record, chunk),
        };
        let origin = Origin { source, label, has_old_device_ids: self.has_old_device_ids };
        self.threads.entry(source.thread).or_default().take(signature, record, time_ns, origin, chunk);
    }

    /// Tells the name of the section that a call is about, if any.
    fn note_kokkos(
        &mut self,
        source: Source,
        record: WireRecord<'_>,
        time_ns: i64,
        chunk: &mut Chunk,
    ) -> Option<Arc<str>> {
        match record.id() {
            INIT_LIBRARY => self.has_old_device_ids = record.get(0) <= KOKKOS_INTERFACE_3_5,
            CREATE_SECTION => _ = self.sections.insert(record.get(1), text_of(record, 0).into()),
            START_SECTION | STOP_SECTION => return self.sections.get(&record.get(0)).cloned(),
            DESTROY_SECTION => return self.sections.remove(&record.get(0)),
            id @ (ALLOCATE | DEALLOCATE) => {
                let name = text_of(record, 0) + " memory";
                let bytes = self.bytes_in_space.entry(name.clone()).or_default();
                let change = record.get(3) as i64;
                *bytes = if id == ALLOCATE { bytes.wrapping_add(change) } else { bytes.wrapping_sub(change) };
                let sample = NewEvent::counter(&name, time_ns, *bytes).category("kokkos_memory");
                chunk.push(&sample.on(source.process, source.thread));
            }
            _ => {}
        }
        None
    }

    /// Tells the function that a call is about, if that is known.
    fn note_openmp(
        &mut self,
        source: Source,
        signature: &Signature,
        record: WireRecord<'_>,
        chunk: &mut Chunk,
    ) -> Option<Arc<str>> {
        let regions = self.regions.entry(source.thread).or_default();
        let own = signature
            .position_of(Type::Code)
            .and_then(|code| self.symbols.function_at(record.get(code)).or_else(|| regions.last()?.clone()));
        match (signature.id, record.parameters()) {
            (INITIALIZE, [_, _, _, _, results @ ..]) => remark_on_gaps(results, &mut chunk.facts().notes),
            (PARALLEL_BEGIN, &[.., parallel, _, _, _]) => {
                _ = self.functions.insert((Object::Parallel, parallel), own.clone()?)
            }
            (TASK_CREATE, &[.., task, _, _, _]) => {
                _ = self.functions.insert((Object::Task, task), own.clone()?)
            }
            (PARALLEL_END, &[parallel, ..]) => _ = self.functions.remove(&(Object::Parallel, parallel)),
            (IMPLICIT_TASK, &[SCOPE_BEGIN, parallel, ..]) => {
                let function = self.functions.get(&(Object::Parallel, parallel)).cloned();
                regions.push(function.clone());
                return function;
            }
            (IMPLICIT_TASK, _) => _ = regions.pop(),
            (TASK_SCHEDULE, &[prior, status, next]) => {
                if is_last_status(status) {
                    self.functions.remove(&(Object::Task, prior));
                }
                return self.functions.get(&(Object::Task, next)).cloned();
            }
            _ => {}
        }
        own
    }

    /// Takes what its open scopes need out of a chunk that is about to be written.
    pub fn leave(&mut self, chunk: &Chunk) {
        self.threads.values_mut().for_each(|thread| thread.leave(chunk));
    }

    /// Closes what the process left open. The chunk and `notes` both learn of anything amiss.
    pub fn finish(self, chunk: &mut Chunk, notes: &mut Notes) {
        let end_ns = self.threads.values().map(|thread| thread.last_ns).max().unwrap_or(0).saturating_add(1);
        let unfinished = self.threads.into_values().map(|thread| thread.finish(end_ns, chunk)).sum();
        let mut own = Notes::default();
        own.count(Severity::Remark, "scopes were still open when their process ended", unfinished);
        own.count(
            Severity::LeftOut,
            "OpenCL kernels that failed or had not ended with their process",
            self.opencl.untimed,
        );
        chunk.facts().notes.absorb(&own);
        notes.absorb(&own);
    }
}

/// Says which callbacks the runtime does not always make. `results` holds each with its set result.
fn remark_on_gaps(results: &[u64], notes: &mut Notes) {
    let mut gaps: BTreeMap<SetResult, Vec<String>> = BTreeMap::new();
    for &[callback, result] in results.as_chunks().0 {
        gaps.entry(SetResult(result as i32)).or_default().push(Callback(callback as i32).to_string());
    }
    for (result, callbacks) in gaps.into_iter().filter(|(result, _)| *result != SetResult::ALWAYS) {
        let promise = if result < SetResult::SOMETIMES { "cannot report" } else { "does not always report" };
        notes.remark(&format!("the OpenMP runtime {promise} ({result}): {}", callbacks.join(", ")));
    }
}

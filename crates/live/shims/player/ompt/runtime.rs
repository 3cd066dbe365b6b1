//! The state of the recorded OpenMP runtime, kept up to date call by call.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::doing::{DOING, Doing, TargetRegion, ThreadState, Wait};
use super::objects::Objects;
use super::registry::Registry;
use crate::callbacks::{
    self, DEVICE_INITIALIZE, IMPLICIT_TASK, MUTEX_ACQUIRE, Object, PARALLEL_BEGIN, PARALLEL_END,
    SCOPE_BEGIN, SCOPE_END, SYNC_REGION_WAIT, TARGET, TARGET_DATA_OP_EMI, TARGET_EMI,
    TARGET_SUBMIT_EMI, TASK_CREATE, TASK_INITIAL, TASK_SCHEDULE, THREAD_BEGIN, THREAD_END,
};

#[derive(Default)]
pub struct Runtime {
    pub registry: Registry,
    pub objects: Objects,
    pub processors: c_int,
    pub devices: c_int,
    /// For each running implicit task, the task that its thread ran before.
    interrupted: HashMap<u64, u64>,
}

/// The runtime. It must not be held during a call into the tool.
pub fn runtime() -> MutexGuard<'static, Runtime> {
    static RUNTIME: LazyLock<Mutex<Runtime>> = LazyLock::new(Mutex::default);
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    /// `set_results` holds callbacks and their results in turn.
    pub fn describe(&mut self, processors: c_int, set_results: &[u64]) {
        self.processors = processors.max(1);
        let (pairs, _) = set_results.as_chunks();
        self.registry.set_results = pairs.iter().map(|&[id, result]| (id, result)).collect();
    }

    /// Takes in what a call changes before the tool hears of it.
    pub fn before_call(&mut self, id: u16, words: &[u64]) {
        let mut doing = DOING.get();
        match (id, words) {
            (THREAD_BEGIN, &[_kind, thread]) => doing.thread = thread,
            (PARALLEL_BEGIN, &[task, _, _, _, _, parallel, ..]) => {
                self.objects.entry(Object::Parallel, parallel).parent = task;
            }
            (IMPLICIT_TASK, &[SCOPE_BEGIN, parallel, task, threads, index, flags]) => {
                let region = self.objects.entry(Object::Parallel, parallel);
                region.threads = threads as c_int;
                let parent = region.parent;
                let entry = self.objects.entry(Object::Task, task);
                entry.parent = parent;
                entry.parallel = parallel;
                entry.flags = flags as c_int;
                // The initial task is given the index 1, although its thread's number is 0.
                let is_initial = flags & TASK_INITIAL != 0;
                entry.thread_number = if is_initial { 0 } else { index as c_int };
                self.interrupted.insert(task, doing.task);
                doing.task = task;
            }
            (TASK_CREATE, &[parent, _, _, _, _, task, flags, ..]) => {
                let parallel = self.objects.entry(Object::Task, parent).parallel;
                let entry = self.objects.entry(Object::Task, task);
                entry.parent = parent;
                entry.parallel = parallel;
                entry.flags = flags as c_int;
            }
            (SYNC_REGION_WAIT, &[kind, SCOPE_BEGIN, ..]) => {
                doing.wait = Some(Wait::in_sync_region(kind));
            }
            (MUTEX_ACQUIRE, &[kind, _hint, _implementation, wait_id, _code]) => {
                doing.wait = Some(Wait::for_mutex(kind, wait_id));
            }
            (TARGET_EMI | TARGET, &[_kind, SCOPE_BEGIN, device, .., number, _code]) => {
                doing.target = Some(TargetRegion { device, number });
            }
            (DEVICE_INITIALIZE, &[device, ..]) => {
                self.devices = self.devices.max((device as c_int).saturating_add(1));
            }
            _ => {}
        }
        DOING.set(doing);
    }

    /// Takes in what a call changes after the tool has heard of it.
    pub fn after_call(&mut self, id: u16, words: &[u64]) {
        let mut doing = DOING.get();
        // Any other call ends a wait, since a lock that was only tested is never acquired.
        let begins_wait = matches!(
            (id, words),
            (MUTEX_ACQUIRE, _) | (SYNC_REGION_WAIT, [_, SCOPE_BEGIN, ..])
        );
        if !begins_wait {
            doing.wait = None;
        }
        match (id, words) {
            (THREAD_END, &[thread]) => self.objects.end(Object::Thread, thread),
            (PARALLEL_END, &[parallel, ..]) => self.objects.end(Object::Parallel, parallel),
            (IMPLICIT_TASK, &[SCOPE_END, _parallel, task, ..]) => {
                doing.task = self.interrupted.remove(&task).unwrap_or(0);
                self.objects.end(Object::Task, task);
            }
            (TASK_SCHEDULE, &[prior, status, next]) => {
                if next != 0 {
                    let thread_number = self.objects.entry(Object::Task, doing.task).thread_number;
                    self.objects.entry(Object::Task, next).thread_number = thread_number;
                    doing.task = next;
                }
                if callbacks::is_last_status(status) {
                    self.objects.end(Object::Task, prior);
                }
            }
            (TARGET_EMI | TARGET, &[_kind, SCOPE_END, .., target, _code]) => {
                doing.target = None;
                self.objects.end(Object::Target, target);
            }
            (TARGET_DATA_OP_EMI, &[SCOPE_END, _, _, operation, ..])
            | (TARGET_SUBMIT_EMI, &[SCOPE_END, _, operation, _]) => {
                self.objects.end(Object::Operation, operation);
            }
            _ => {}
        }
        DOING.set(doing);
    }

    pub fn state_of(&self, doing: &Doing) -> ThreadState {
        if let Some(wait) = doing.wait {
            return wait.state;
        }
        match self.objects.get(Object::Task, doing.task) {
            Some(task) => match self.objects.region_of(task) {
                // No task created the region around the whole program.
                Some(region) if region.parent != 0 => ThreadState::WorkParallel,
                _ => ThreadState::WorkSerial,
            },
            None if doing.thread == 0 => ThreadState::Undefined,
            None => ThreadState::Idle,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::callbacks::{MUTEX_ACQUIRED, MUTEX_CRITICAL};

    #[test]
    fn a_threads_state_follows_its_calls() {
        let mut runtime = Runtime::default();
        let mut state_after = |id, words: &[u64]| {
            runtime.before_call(id, words);
            runtime.after_call(id, words);
            runtime.state_of(&DOING.get())
        };
        assert_eq!(state_after(THREAD_BEGIN, &[1, 1]), ThreadState::Idle);
        let initial_task = [SCOPE_BEGIN, 1, 1, 1, 1, TASK_INITIAL];
        assert_eq!(
            state_after(IMPLICIT_TASK, &initial_task),
            ThreadState::WorkSerial
        );
        state_after(PARALLEL_BEGIN, &[1, 0, 0, 0, 0, 2, 4, 0, 0]);
        assert_eq!(
            state_after(IMPLICIT_TASK, &[SCOPE_BEGIN, 2, 2, 4, 0, 0]),
            ThreadState::WorkParallel
        );
        assert_eq!(
            state_after(MUTEX_ACQUIRE, &[MUTEX_CRITICAL, 0, 0, 7, 0]),
            ThreadState::WaitCritical
        );
        assert_eq!(
            state_after(MUTEX_ACQUIRED, &[MUTEX_CRITICAL, 7, 0]),
            ThreadState::WorkParallel
        );
        assert_eq!(
            state_after(IMPLICIT_TASK, &[SCOPE_END, 0, 2, 0, 0, 0]),
            ThreadState::WorkSerial
        );
    }
}

use tracereel_model::{Batch, Event, Kind, Notes, Value};
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::{self, UNKNOWN, WireRecord, dispatch, enqueue, queue};

use super::{OpenBatch, Process};
use crate::caller::Caller;
use crate::test_records::TestRecord;

const CALLER: Caller = Caller {
    process: 1,
    thread: 2,
};

/// One thread's calls, and the batches that they became.
#[derive(Default)]
struct TestRun {
    process: Process,
    open: OpenBatch,
    written: Vec<Batch>,
    notes: Notes,
}

impl TestRun {
    fn take(&mut self, record: TestRecord) {
        let words = record.words();
        let record = WireRecord::first_of(&words).unwrap();
        self.process.take(CALLER, record, &mut self.open);
    }

    fn call(&mut self, id: u16, time_ns: i64, parameters: &[u64]) {
        self.take(TestRecord::new(id, time_ns, parameters));
    }

    fn begin_kernel(&mut self, name: impl AsRef<[u8]>, time_ns: i64, handle: u64) {
        self.take(TestRecord::new(BEGIN_FOR, time_ns, &[0, 0, handle]).text(0, name));
    }

    fn seal(&mut self) {
        self.process.copy_open_scopes(&self.open);
        self.written.push(self.open.take().into_batch());
    }

    /// Ends the process, and describes its events.
    fn finish(&mut self) -> Vec<String> {
        std::mem::take(&mut self.process).finish(&mut self.open, &mut self.notes);
        self.seal();
        self.events().filter_map(describe).collect()
    }

    fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.written.iter().flat_map(|batch| batch.events())
    }
}

fn describe(event: Event<'_>) -> Option<String> {
    let name = event.name();
    let start_ns = event.start_ns()?;
    match event.kind() {
        Kind::SPAN => Some(format!(
            "{name} {start_ns}..{}",
            start_ns + event.duration_ns()?
        )),
        Kind::BEGIN => Some(format!("{name} {start_ns}..")),
        Kind::END => Some(format!("{name} ..{start_ns}")),
        Kind::INSTANT => Some(format!("{name} {start_ns}")),
        _ => None,
    }
}

#[test]
fn kernels_pair_by_handle_even_out_of_order() {
    let mut run = TestRun::default();
    run.begin_kernel("first", 10, 1);
    run.begin_kernel("second", 20, 2);
    run.call(END_FOR, 30, &[1]);
    run.call(END_FOR, 40, &[2]);
    run.call(END_FOR, 50, &[3]);
    assert_eq!(
        run.finish(),
        ["first 10..30", "second 20..40", "end_parallel_for 50"]
    );
}

#[test]
fn calls_at_one_time_keep_their_order() {
    let mut run = TestRun::default();
    run.begin_kernel("kernel", 10, 1);
    run.call(END_FOR, 10, &[1]);
    assert_eq!(run.finish(), ["kernel 10..11"]);
}

#[test]
fn a_scope_that_outlasts_its_batch_becomes_a_begin_and_an_end() {
    let mut run = TestRun::default();
    run.begin_kernel("long", 10, 1);
    run.seal();
    run.call(END_FOR, 30, &[1]);
    assert_eq!(run.finish(), ["long 10..", "long ..30"]);
}

#[test]
fn a_scope_left_open_ends_with_its_process_and_is_marked() {
    let mut run = TestRun::default();
    run.begin_kernel("kernel", 10, 1);
    run.call(END_FOR, 20, &[1]);
    run.begin_kernel("kernel", 30, 2);
    assert_eq!(run.finish(), ["kernel 10..20", "kernel 30..31"]);
    let marks: Vec<_> = run
        .events()
        .map(|event| event.arg(UNFINISHED_KEY))
        .collect();
    assert_eq!(marks, [None, Some(Value::Bool(true))]);
    assert_eq!(run.notes.0[0].count, 1);
}

#[test]
fn names_are_told_apart_by_their_last_byte_and_not_by_their_padding() {
    let mut run = TestRun::default();
    for (time_ns, name) in (1..).zip(["kernel 100", "kernel 101", "kernel 100"]) {
        run.take(TestRecord::new(PROFILE_EVENT, time_ns, &[0]).text(0, name));
    }
    assert_eq!(
        run.finish(),
        ["kernel 100 1", "kernel 101 2", "kernel 100 3"]
    );
    assert_eq!(run.written[0].sites().len(), 2);
}

#[test]
fn a_name_that_is_not_utf8_is_mended_with_a_remark() {
    let mut run = TestRun::default();
    run.begin_kernel(b"a\xff", 10, 1);
    run.call(END_FOR, 20, &[1]);
    assert_eq!(run.finish(), ["a\u{fffd} 10..20"]);
    assert!(run.written[0].facts.notes.0[0].text.contains("not UTF-8"));
}

#[test]
fn a_lock_that_is_only_tested_is_an_instant() {
    let mut run = TestRun::default();
    run.call(MUTEX_ACQUIRE, 10, &[MUTEX_CRITICAL, 0, 0, 7, 0]);
    run.call(MUTEX_ACQUIRE, 20, &[MUTEX_CRITICAL, 0, 0, 7, 0]);
    run.call(MUTEX_ACQUIRED, 30, &[MUTEX_CRITICAL, 7, 0]);
    assert_eq!(
        run.finish(),
        ["mutex_acquire critical 10", "mutex_acquire critical 20..30"]
    );
}

#[test]
fn an_openmp_scope_whose_end_never_comes_ends_with_the_one_around_it() {
    let mut run = TestRun::default();
    run.call(SYNC_REGION, 10, &[SYNC_TASKGROUP, SCOPE_BEGIN, 1, 1, 0]);
    run.call(MASKED, 20, &[SCOPE_BEGIN, 1, 1, 0]);
    run.seal();
    run.call(SYNC_REGION, 30, &[SYNC_TASKGROUP, SCOPE_END, 1, 1, 0]);
    assert_eq!(
        run.finish(),
        [
            "taskgroup 10..",
            "masked 20..",
            "masked ..30",
            "taskgroup ..30"
        ]
    );
    let masked_end = run.events().nth(2).unwrap();
    assert_eq!(masked_end.arg(UNREPORTED_KEY), Some(Value::Bool(true)));
}

#[test]
fn a_span_states_its_end_only_where_that_is_unusual() {
    let mut run = TestRun::default();
    run.call(TASK_SCHEDULE, 10, &[1, TASK_SWITCH, 2]);
    run.call(TASK_SCHEDULE, 20, &[2, TASK_COMPLETE, 1]);
    run.call(TASK_SCHEDULE, 30, &[1, TASK_SWITCH, 3]);
    run.call(TASK_SCHEDULE, 40, &[3, TASK_CANCEL, 1]);
    assert_eq!(run.finish(), ["task 10..20", "task 30..40"]);
    let stated: Vec<_> = run
        .events()
        .map(|event| event.arg("end status").is_some())
        .collect();
    assert_eq!(stated, [false, true]);
}

/// Enqueues a kernel in a call of 10 ns. It starts 20 ns after it is queued, and takes 5.
fn run_opencl_kernel(run: &mut TestRun, call_ns: u64, queued_ns: u64) {
    let mut call = [0; enqueue::COUNT];
    call[enqueue::BEGAN] = call_ns;
    call[enqueue::ENDED] = call_ns + 10;
    run.take(TestRecord::new(wire::OPENCL_ENQUEUE, 0, &call).text(enqueue::FUNCTION, "call"));
    let mut kernel = [UNKNOWN; dispatch::COUNT];
    kernel[dispatch::QUEUE] = 0;
    kernel[dispatch::CALL_BEGAN] = call_ns;
    kernel[dispatch::CALL_ENDED] = call_ns + 10;
    kernel[dispatch::QUEUED] = queued_ns;
    kernel[dispatch::STARTED] = queued_ns + 20;
    kernel[dispatch::ENDED] = queued_ns + 25;
    run.take(TestRecord::new(wire::OPENCL_DISPATCH, 0, &kernel).text(dispatch::NAME, "kernel"));
}

#[test]
fn a_devices_clock_is_corrected_only_as_far_as_its_drift_demands() {
    let mut run = TestRun::default();
    run.call(wire::OPENCL_QUEUE, 0, &[0; queue::COUNT]);
    run_opencl_kernel(&mut run, 100, 5_100);
    run_opencl_kernel(&mut run, 200, 5_205);
    run_opencl_kernel(&mut run, 300, 5_350);
    let mut kernels = run.finish();
    kernels.retain(|event| event.starts_with("kernel"));
    assert_eq!(
        kernels,
        ["kernel 120..125", "kernel 225..230", "kernel 330..335"]
    );
    assert!(run.notes.0.is_empty());
}

#[test]
fn a_kernel_on_an_unknown_queue_is_counted_as_left_out() {
    let mut run = TestRun::default();
    run_opencl_kernel(&mut run, 100, 5_100);
    assert_eq!(run.finish(), ["call 100..110"]);
    assert!(run.notes.0[0].text.starts_with("OpenCL kernels"));
    assert_eq!(run.notes.0[0].count, 1);
}

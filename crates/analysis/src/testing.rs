//! Small traces for this crate's tests.

use std::sync::Arc;

use tracereel_builder::BatchBuilder;
use tracereel_model::{NewEvent, Source};
use tracereel_timeline::{InMemory, SharedTrace};

/// A trace with a batch for each event, so that nothing can be found within one.
pub fn trace_of(events: &[NewEvent<'_>]) -> SharedTrace {
    let mut trace = InMemory::default();
    for event in events {
        let mut builder = BatchBuilder::default();
        builder.push(event);
        trace.push(builder.take());
    }
    Arc::new(trace)
}

pub fn collect(source: &mut dyn Source) -> SharedTrace {
    let mut trace = InMemory::default();
    for batch in source {
        trace.push(batch.unwrap());
    }
    Arc::new(trace)
}

/// Everything about each event.
pub fn lines_of(trace: &SharedTrace) -> Vec<String> {
    let mut lines = Vec::new();
    for index in 0..trace.outlines().len() {
        lines.extend(
            trace
                .batch(index)
                .unwrap()
                .events()
                .map(|event| format!("{event:?}")),
        );
    }
    lines
}

/// A CUDA kernel on stream 7 of device 0.
pub fn kernel(name: &str, start_ns: i64, duration_ns: i64) -> NewEvent<'_> {
    NewEvent::span(name, start_ns, duration_ns)
        .category("kernel")
        .on(0, 7)
        .arg("device", 0)
        .arg("context", 1)
}

//! Small traces for this crate's tests.

use std::sync::Arc;

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, NewEvent};

use crate::{InMemory, SharedTrace};

pub fn batch_of(events: &[NewEvent<'_>]) -> Batch {
    let mut builder = BatchBuilder::default();
    for event in events {
        builder.push(event);
    }
    builder.take()
}

/// A trace with a batch for each event, so that nothing can be found within one.
pub fn trace_of(events: &[NewEvent<'_>]) -> SharedTrace {
    let mut trace = InMemory::default();
    for event in events.chunks(1) {
        trace.push(batch_of(event));
    }
    Arc::new(trace)
}

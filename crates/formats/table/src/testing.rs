//! A small trace for this crate's tests.

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, NewEvent, Packer};

/// Rank 3, with a base time: a kernel, and an instant with next to nothing.
pub fn kernel_and_instant() -> Batch {
    let mut builder = BatchBuilder::default();
    builder.facts.rank = Some(3);
    builder.facts.base_time_ns = Some(1_700_000_000_000_000_001);
    let grid = Packer::list([4, 1, 1]);
    let block = Packer::list([32, 1, 1]);
    let kernel = NewEvent::span("gemm", 10, 5)
        .category("kernel")
        .on(0, 7)
        .arg("context", 1);
    builder.push(
        &kernel
            .arg("correlation", 9)
            .arg("grid", grid.value())
            .arg("block", block.value()),
    );
    builder.push(&NewEvent::instant("a \"mark\"", 20));
    builder.take()
}

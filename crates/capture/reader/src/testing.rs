//! A capture for the unit tests.

use tracereel_builder::BatchBuilder;
use tracereel_model::NewEvent;
use tracereel_writer::Writer;

/// Two chunks of one event each, which start at 1,000 and 2,000 ns.
pub fn two_chunks() -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for start_ns in [1000, 2000] {
        let mut builder = BatchBuilder::default();
        builder.push(&NewEvent::span("step", start_ns, 10));
        writer.append(&builder.take()).unwrap();
    }
    writer.finish().unwrap()
}

//! Whatever the writer accepts, the reader opens: at the limits of a chunk, and past them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracereel_builder::BatchBuilder;
use tracereel_reader::Capture;
use tracereel_reader::model::{Batch, ErrorKind, NewEvent, Section, SiteRecord, Value, limits};
use tracereel_writer::Writer;

/// Events that take turns among sites, each of which has a name of its own and the same string.
#[derive(Clone, Copy, Debug)]
struct Shape {
    events: usize,
    sites: usize,
    width: usize,
    string_bytes: usize,
}

impl Shape {
    fn batch(self) -> Batch {
        let string = "s".repeat(self.string_bytes);
        let mut first = NewEvent::span("first", 0, 0).arg("string", &*string);
        for key in 0..self.width {
            first = first.arg(&key.to_string(), 0);
        }
        let mut builder = BatchBuilder::default();
        builder.push(&first);
        let mut batch = builder.contents().clone();
        batch.rows.clear();
        let record = batch.tables.sites.pop().unwrap();
        for site in 0..self.sites {
            let name = batch.tables.pool.push(Value::Text(&site.to_string()));
            batch.tables.sites.push(SiteRecord { name, ..record });
        }
        for row in 0..self.events {
            // A number that belongs with its site makes the coder keep a rule for each site and slot.
            let site = row % self.sites;
            batch
                .rows
                .slots
                .extend((0..self.width).map(|key| (site * 7919 % 1009 + key) as i64));
            batch.rows.end_row(site as u32, row as i64, 1);
        }
        Batch::new(batch).unwrap()
    }

    /// Writes it, checks that it comes back, and tells how many chunks that took.
    fn round_trip(self) -> usize {
        let batch = self.batch();
        let mut writer = Writer::new(Vec::new()).unwrap();
        writer.append(&batch).unwrap();
        let capture = Capture::from_bytes(writer.finish().unwrap()).unwrap();
        let mut expected = batch.events();
        for read in capture.batches() {
            for (event, expected) in read.unwrap().events().zip(&mut expected) {
                assert!(
                    event.start_ns() == expected.start_ns() && event.slots() == expected.slots()
                );
                assert_eq!(event.name(), expected.name());
                assert_eq!(
                    event
                        .args()
                        .next()
                        .and_then(|(_, value)| value.as_str())
                        .map(str::len),
                    Some(self.string_bytes)
                );
            }
        }
        assert_eq!(expected.len(), 0);
        capture.chunks().len()
    }
}

/// Shapes that about fill a batch, however they divide it among events, sites, numbers and text.
fn full_shape() -> impl Strategy<Value = Shape> {
    (0..17u32, 0..4u32, 0..25u32).prop_map(|(width_bits, repeats, string_bits)| {
        let width = 1 << width_bits;
        let events = (limits::BATCH_BYTES / size_of::<i64>() / width).min(limits::BATCH_EVENTS);
        Shape {
            events,
            sites: (events >> repeats).max(1),
            width,
            string_bytes: 1 << string_bits,
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_full_batch_of_any_shape_is_one_chunk_that_opens(shape in full_shape()) {
        prop_assert_eq!(shape.round_trip(), 1);
    }
}

#[test]
fn a_batch_at_a_limit_is_one_chunk_and_one_past_it_is_two() {
    let many_sites = Shape {
        events: limits::CHUNK_EVENTS,
        sites: limits::CHUNK_EVENTS,
        width: 0,
        string_bytes: 1,
    };
    let many_slots = Shape {
        events: limits::CHUNK_SLOTS / 1024,
        sites: 100,
        width: 1024,
        string_bytes: 1,
    };
    for shape in [many_sites, many_slots] {
        assert_eq!(shape.round_trip(), 1);
        assert_eq!(
            Shape {
                events: shape.events + 1,
                sites: 100,
                ..shape
            }
            .round_trip(),
            2
        );
    }
}

#[test]
fn a_batch_that_cannot_be_divided_is_refused_and_so_is_the_capture() {
    let mut batch = Shape {
        events: limits::CHUNK_EVENTS + 1,
        sites: 1,
        width: 0,
        string_bytes: 1,
    }
    .batch();
    batch.original = Some(Section {
        name: "other".to_owned(),
        streams: Vec::new(),
        least_level: 0,
        checkpoint: None,
    });
    let mut writer = Writer::new(Vec::new()).unwrap();
    assert!(matches!(
        writer.append(&batch).unwrap_err().kind,
        ErrorKind::Limit { .. }
    ));
    assert!(writer.finish().is_err());
}

//! The stream of events in time order.

use std::time::{Duration, Instant};

use tracereel_builder::BatchBuilder;
use tracereel_model::{NewEvent, Source};
use tracereel_reader::Capture;
use tracereel_replay::{Paced, TimeOrder};
use tracereel_writer::Writer;

/// A capture with a chunk for each list of starts and durations. Each event also states its start.
fn capture(chunks: impl IntoIterator<Item = Vec<(i64, i64)>>) -> Capture {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for (number, spans) in chunks.into_iter().enumerate() {
        let mut builder = BatchBuilder::default();
        builder.facts.notes.remark(&number.to_string());
        for (start_ns, duration_ns) in spans {
            builder.push(
                &NewEvent::span("work", start_ns, duration_ns)
                    .on(1, 1)
                    .arg("start", start_ns),
            );
        }
        writer.append(&builder.take()).unwrap();
    }
    Capture::from_bytes(writer.finish().unwrap()).unwrap()
}

/// The spans, and the number of notes that came with them.
fn drain(mut source: impl Source) -> (Vec<(i64, i64)>, usize) {
    let mut spans = Vec::new();
    let mut notes = 0;
    while let Some(batch) = source.next_batch().unwrap() {
        assert!(
            batch
                .events()
                .all(|event| event.start_ns() == event.arg("start").unwrap().as_i64())
        );
        spans.extend(
            batch
                .events()
                .map(|event| (event.start_ns().unwrap(), event.duration_ns().unwrap())),
        );
        notes += batch.facts.notes.0.len();
    }
    (spans, notes)
}

#[test]
fn chunks_that_overlap_and_chunks_that_do_not_come_out_in_one_order() {
    let capture = capture([
        vec![(900, 1), (800, 1)],
        vec![(50, 1), (10, 5)],
        vec![],
        vec![(10, 70), (30, 0)],
    ]);
    let expected = vec![(10, 70), (10, 5), (30, 0), (50, 1), (800, 1), (900, 1)];
    assert_eq!(
        drain(TimeOrder::new(&capture, &std::env::temp_dir())),
        (expected, 4)
    );
}

#[test]
fn interleaved_chunks_are_sorted_across_windows() {
    let capture = capture((0..3).map(|chunk| {
        (0..150_000)
            .rev()
            .map(|index| (3 * index + chunk, 1))
            .collect()
    }));
    let (spans, notes) = drain(TimeOrder::new(&capture, &std::env::temp_dir()));
    assert!(
        spans
            .into_iter()
            .eq((0..450_000).map(|start_ns| (start_ns, 1)))
    );
    assert_eq!(notes, 3);
}

#[test]
fn pacing_never_gives_an_event_early() {
    let capture = capture([vec![(1_000, 1), (200_001_000, 1)]]);
    let paced = |speed| {
        Paced::new(
            TimeOrder::new(&capture, &std::env::temp_dir()),
            speed,
            1_000,
        )
    };
    let began = Instant::now();
    assert_eq!(
        drain(paced(4.0).unwrap()),
        (vec![(1_000, 1), (200_001_000, 1)], 1)
    );
    assert!(began.elapsed() >= Duration::from_millis(50));
    assert!(paced(0.0).is_err());
}

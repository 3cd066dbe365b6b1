//! Model to capture to model, and captures that have been harmed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracereel_builder::BatchBuilder;
use tracereel_codec::frame::{FRAME_BYTES, Frame};
use tracereel_reader::model::{
    Batch, DeviceId, DeviceType, ErrorKind, KernelStat, KernelStats, Kind, NewEvent, Packer, Span,
    Symbol, Value,
};
use tracereel_reader::{Capture, Error, Piece, Result, Salvage, StreamReader};
use tracereel_writer::Writer;

fn dump<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Vec<String> {
    batches
        .into_iter()
        .flat_map(|batch| batch.events())
        .map(|event| format!("{event:?}"))
        .collect()
}

fn capture_of(batches: &[Batch]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for batch in batches {
        writer.append(batch).unwrap();
    }
    writer.finish().unwrap()
}

fn mapped(bytes: &[u8]) -> Result<Vec<Batch>> {
    Capture::from_bytes(bytes.to_vec())?.batches().collect()
}

fn streamed(bytes: &[u8]) -> Result<Vec<Batch>> {
    StreamReader::new(bytes)?.collect()
}

fn number() -> impl Strategy<Value = i64> {
    prop_oneof![
        -3..40i64,
        (0..9_000i64).prop_map(|ticks| ticks * 32),
        any::<i64>(),
        Just(i64::MIN),
        Just(i64::MAX)
    ]
}

fn value(choice: u8, bits: i64) -> Value<'static> {
    match choice % 8 {
        0 | 1 => Value::Int(bits),
        2 => Value::Hex(bits as u64),
        3 => Value::Float(f64::from_bits(bits as u64)),
        4 => Value::Decimal(tracereel_reader::model::Decimal(bits)),
        5 => Value::Text(["", "a", "é\0"][bits as usize % 3]),
        6 => Value::Symbol(Symbol {
            vocabulary: bits as u8,
            value: (bits >> 8) as i32,
        }),
        _ => Value::Null,
    }
}

fn batch() -> impl Strategy<Value = Batch> {
    let args = prop::collection::vec((any::<u8>(), number()), 0..4);
    let event = (
        0..4u8,
        0..3i32,
        prop::option::weighted(0.9, number()),
        prop::option::of(number()),
        args,
    );
    prop::collection::vec(event, 0..200).prop_map(|events| {
        let mut builder = BatchBuilder::default();
        for (choice, thread, start_ns, duration_ns, args) in events {
            let kind =
                [Kind::SPAN, Kind::FLOW_START, Kind::COUNTER, Kind(200)][usize::from(choice)];
            let mut event = NewEvent {
                start_ns,
                duration_ns,
                ..NewEvent::new(kind, ["a", "b", "c"][thread as usize], 0)
            }
            .on(1, thread);
            let keys = ["bytes", "id", "stream", "id"];
            for ((choice, bits), key) in args.into_iter().zip(keys) {
                event = event.arg(key, value(choice, bits));
            }
            builder.push(&event);
        }
        builder.take()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_events_come_back(batches in prop::collection::vec(batch(), 0..3)) {
        let bytes = capture_of(&batches);
        prop_assert_eq!(dump(&mapped(&bytes).unwrap()), dump(&batches));
        prop_assert_eq!(dump(&streamed(&bytes).unwrap()), dump(&batches));
    }
}

#[test]
fn absent_differs_from_zero_and_unknown_values_survive() {
    let mut stats = KernelStats::default();
    stats.global_size = Some([1 << 40, 1, 1]);
    stats.set(KernelStat::UsedLdsBytes, Some(0));
    let device = DeviceId {
        device_type: DeviceType(999),
        device: 0,
        instance: None,
    };
    let dims = Packer::list([1, 2]);
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer
        .write(
            &NewEvent::span("k", 0, 0)
                .kernel(&stats)
                .device(device)
                .arg("dims", dims.value()),
        )
        .unwrap();
    writer
        .write(&NewEvent::instant("i", 0).category("not yet invented"))
        .unwrap();
    let batches = mapped(&writer.finish().unwrap()).unwrap();
    let kernel = batches[0].event(0);
    assert_eq!(kernel.kernel(), Some(&stats));
    assert_eq!(kernel.device(), Some(device));
    assert_eq!(kernel.duration_ns(), Some(0));
    assert_eq!(kernel.kernel().unwrap().get(KernelStat::UsedVgprs), None);
    assert_eq!(kernel.arg("dims"), Some(dims.value()));
    let instant = batches[0].event(1);
    assert_eq!(instant.category(), "not yet invented");
    assert_eq!(instant.duration_ns(), None);
    assert_eq!(instant.device(), None);
}

struct Sample {
    bytes: Vec<u8>,
    /// The events of each chunk, as text.
    chunks: Vec<Vec<String>>,
}

/// Three chunks, a thousand nanoseconds apart.
fn sample() -> Sample {
    let chunk = |index: i64| {
        let mut builder = BatchBuilder::default();
        for step in 0..5 {
            let event = NewEvent::span("step", index * 1000 + step * 10, 7);
            builder.push(&event.on(1, 2).arg("n", step));
        }
        builder.take()
    };
    let batches = [0, 1, 2].map(chunk);
    Sample {
        bytes: capture_of(&batches),
        chunks: batches.iter().map(|batch| dump([batch])).collect(),
    }
}

#[test]
fn chunks_are_skipped_by_time() {
    let Sample { bytes, chunks } = sample();
    let span = Span {
        start_ns: 1000,
        end_ns: 1500,
    };
    let from_file: Vec<_> = Capture::from_bytes(bytes.clone())
        .unwrap()
        .batches_within(span)
        .map(Result::unwrap)
        .collect();
    let from_pipe: Vec<_> = StreamReader::new(&*bytes)
        .unwrap()
        .within(span)
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        [dump(&from_file), dump(&from_pipe)],
        [chunks[1].clone(), chunks[1].clone()]
    );
}

#[test]
fn a_pipe_may_deliver_one_byte_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl std::io::Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let count = buffer.len().min(1);
            self.0.read(&mut buffer[..count])
        }
    }
    let Sample { bytes, chunks } = sample();
    assert_eq!(
        dump(
            &StreamReader::new(Trickle(&bytes))
                .unwrap()
                .collect::<Result<Vec<_>>>()
                .unwrap()
        ),
        chunks.concat()
    );
}

#[derive(Debug, PartialEq)]
struct Salvaged {
    kept: usize,
    faults: usize,
}

/// Counts the chunks that recovery keeps, each of which must be one that was written, and its faults.
fn salvage(bytes: &[u8], chunks: &[Vec<String>]) -> Salvaged {
    let pieces: Vec<_> = Salvage::from_bytes(bytes.to_vec()).unwrap().collect();
    let intact: Vec<_> = pieces
        .iter()
        .filter_map(|piece| {
            if let Piece::Intact(batch) = piece {
                Some(dump([&**batch]))
            } else {
                None
            }
        })
        .collect();
    assert!(intact.iter().all(|events| chunks.contains(events)));
    Salvaged {
        kept: intact.len(),
        faults: pieces.len() - intact.len(),
    }
}

#[test]
fn a_capture_cut_at_any_length_is_truncated_and_keeps_its_whole_chunks() {
    let Sample { bytes, chunks } = sample();
    let entries = Capture::from_bytes(bytes.clone())
        .unwrap()
        .chunks()
        .to_vec();
    for length in 1..bytes.len() {
        for error in [
            mapped(&bytes[..length]).unwrap_err(),
            streamed(&bytes[..length]).unwrap_err(),
        ] {
            assert!(
                matches!(error.kind, ErrorKind::Truncated) && error.offset.is_some(),
                "{length}: {error}"
            );
        }
        let Salvaged { kept, faults } = salvage(&bytes[..length], &chunks);
        assert!(
            kept >= entries[1..]
                .iter()
                .filter(|next| next.offset as usize <= length)
                .count()
                && faults > 0,
            "{length}"
        );
    }
}

#[test]
fn any_flipped_bit_is_corruption_and_is_mended() {
    let Sample { mut bytes, chunks } = sample();
    for bit in 0..bytes.len() * 8 {
        bytes[bit / 8] ^= 1 << (bit % 8);
        for error in [mapped(&bytes).unwrap_err(), streamed(&bytes).unwrap_err()] {
            assert!(
                matches!(error.kind, ErrorKind::Corrupt(_)),
                "{bit}: {error}"
            );
        }
        assert_eq!(
            salvage(&bytes, &chunks),
            Salvaged { kept: 3, faults: 1 },
            "{bit}"
        );
        let mut pieces = Salvage::from_bytes(bytes.clone()).unwrap();
        let is_named = pieces.any(|piece| match piece {
            Piece::Damaged {
                fault:
                    Error {
                        kind: ErrorKind::FlippedBit { bit: found },
                        offset,
                        ..
                    },
                ..
            } => offset == Some(bit as u64 / 8) && usize::from(found) == bit % 8,
            _ => false,
        });
        assert!(is_named, "{bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn any_wrong_byte_costs_at_most_one_chunk() {
    let Sample { mut bytes, chunks } = sample();
    for byte in 0..bytes.len() {
        bytes[byte] ^= 0xff;
        let Salvaged { kept, faults } = salvage(&bytes, &chunks);
        assert!(kept >= 2 && faults > 0, "{byte}");
        bytes[byte] ^= 0xff;
    }
}

#[test]
fn a_chunk_that_passes_its_checksum_but_does_not_decode_counts_as_lost() {
    let Sample { bytes, .. } = sample();
    let entries = Capture::from_bytes(bytes.clone())
        .unwrap()
        .chunks()
        .to_vec();
    let start = entries[1].offset as usize;
    let end = entries[2].offset as usize;
    let payload = vec![0xff; end - start - FRAME_BYTES];
    let frame = Frame::new(Some(entries[1].outline), 1, &payload).to_bytes();
    let mut scan =
        Salvage::from_bytes([&bytes[..start], &frame, &payload, &bytes[end..]].concat()).unwrap();
    assert_eq!(scan.by_ref().count(), 3);
    assert!(!scan.has_every_chunk());
    assert_eq!(scan.missing_events(), Some(5));
}

#[test]
fn a_chunk_that_was_taken_out_is_noticed() {
    let Sample { mut bytes, chunks } = sample();
    let entries = Capture::from_bytes(bytes.clone())
        .unwrap()
        .chunks()
        .to_vec();
    bytes.drain(entries[1].offset as usize..entries[2].offset as usize);
    assert!(
        streamed(&bytes)
            .unwrap_err()
            .to_string()
            .contains("chunk 1 is missing")
    );
    assert_eq!(salvage(&bytes, &chunks).kept, 2);
}

#[test]
fn a_newer_format_is_told_apart() {
    let Sample { mut bytes, .. } = sample();
    bytes[8] = 2;
    let checksum = crc32fast::hash(&bytes[..12]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    assert!(matches!(
        mapped(&bytes).unwrap_err().kind,
        ErrorKind::TooNew {
            found: 2,
            supported: 1
        }
    ));
}

#[test]
fn a_chunk_that_claims_to_be_huge_is_refused_before_it_is_decoded() {
    let mut payload = vec![1];
    tracereel_reader::model::bytes::put_varint(&mut payload, 1 << 40);
    assert!(matches!(
        tracereel_codec::decode_chunk(&payload, 1).unwrap_err().kind,
        ErrorKind::Limit { .. }
    ));
}

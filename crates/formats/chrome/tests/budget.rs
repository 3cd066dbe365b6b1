//! However JSON is shaped, its batches stay near their budget and come back; and a panic gets out.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracereel_chrome::{ChromeSource, restore};
use tracereel_codec::{decode_chunk, encode_chunk};
use tracereel_model::{Digester, Source, limits};

/// Checks that JSON comes back through its chunks, and tells how many events it has.
fn round_trip(parts: &[&str]) -> usize {
    let mut expected = Digester::default();
    let mut json: Box<dyn Read + Send> = Box::new(io::empty());
    for part in parts {
        expected.add(part.as_bytes());
        json = Box::new(json.chain(part.as_bytes()));
    }
    let mut source = ChromeSource::new(json, 0).unwrap();
    let mut restored = Digester::default();
    let mut events = 0;
    while let Some(batch) = source.next_batch().unwrap() {
        assert!(
            batch.len() < limits::BATCH_EVENTS * 5 / 4
                && batch.filling_bytes() < limits::BATCH_BYTES * 3 / 2
        );
        let decoded = decode_chunk(&encode_chunk(&batch).unwrap(), batch.len() as u32).unwrap();
        restore(&decoded, &mut restored).unwrap();
        assert_eq!(
            decoded.original.unwrap().checkpoint.unwrap().digest,
            restored.digest()
        );
        events += batch.len();
    }
    assert_eq!(restored.digest(), expected.digest());
    events
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn wide_events_many_sites_and_long_strings_come_back(
        width_bits in 0..16u32,
        string_bits in 0..22u32,
        repeats in 1..4usize,
    ) {
        let numbers: String = (0..1 << width_bits).map(|key| format!(r#","{key:x}":1"#)).collect();
        let string = "s".repeat(1 << (string_bits * string_bits / 21));
        let events = (30 << 20) / (numbers.len() + string.len() + 50);
        let event = |row: usize| {
            let id = row / repeats;
            format!(r#"{{"ph":"i","ts":{row},"args":{{"id":"{string}{id}"{numbers}}}}}"#)
        };
        let json = (0..events).map(event).collect::<Vec<_>>().join(",\n");
        prop_assert_eq!(round_trip(&["[", &json, "]"]), events);
    }
}

#[test]
fn events_that_were_read_ahead_for_a_long_value_do_not_overfill_a_batch() {
    let value = "v".repeat(17 << 20);
    let events = r#"{"ph":"i"},"#.repeat(1_400_000);
    assert_eq!(
        round_trip(&[
            r#"{"first":""#,
            &value,
            r#"","traceEvents":["#,
            &events,
            "{}]}"
        ]),
        1_400_001
    );
}

#[test]
fn a_batch_can_stand_for_more_text_than_a_chunk_can_hold() {
    let event = format!(
        r#"{{"ph":"i","name":"{}"}},"#,
        "n".repeat(limits::CHUNK_BYTES / 500)
    );
    let parts = [vec!["["], vec![&*event; 512], vec!["{}]"]].concat();
    assert_eq!(round_trip(&parts), 513);
}

#[test]
fn a_panic_in_one_parsing_thread_ends_them_all() {
    struct Panicking;
    impl Read for Panicking {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("a fault");
        }
    }
    let json = format!("[{}", r#"{"ph":"i","ts":1},"#.repeat(200_000));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let read = || {
        ChromeSource::new(json.as_bytes().chain(Panicking), 0)
            .unwrap()
            .next_batch()
    };
    assert!(catch_unwind(AssertUnwindSafe(|| pool.install(read))).is_err());
}

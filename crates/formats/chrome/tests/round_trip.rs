//! JSON to capture to the same bytes, whatever the JSON.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracereel_chrome::{ChromeSink, ChromeSource, restore};
use tracereel_codec::{decode_chunk, encode_chunk};
use tracereel_model::{Batch, Result, Sink, Source};

fn read(json: &[u8], threads: usize) -> Result<Vec<Batch>> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(|| {
            let mut source = ChromeSource::new(json, 0)?;
            std::iter::from_fn(|| source.next_batch().transpose()).collect()
        })
}

/// Checks that `json` comes back and converts to strict JSON, and gives its chunks.
fn check(json: &[u8], threads: usize) -> Result<Vec<Vec<u8>>> {
    let mut restored = Vec::new();
    let mut converted = Vec::new();
    let mut chunks = Vec::new();
    let mut sink = ChromeSink::new(&mut converted);
    for batch in read(json, threads)? {
        chunks.push(encode_chunk(&batch).unwrap());
        let decoded = decode_chunk(chunks.last().unwrap(), batch.len() as u32).unwrap();
        restore(&decoded, &mut restored).unwrap();
        sink.write_batch(&decoded).unwrap();
    }
    sink.close().unwrap();
    assert!(
        restored == json,
        "{} came back as {}",
        json.escape_ascii(),
        restored.escape_ascii()
    );
    serde_json::from_slice::<serde_json::Value>(&converted).unwrap();
    Ok(chunks)
}

const NUMBER: &str = r"-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,9})?([eE][+-]?[0-9])?";

fn value() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        NUMBER,
        NUMBER.prop_map(|number| format!("\"{number}\"")),
        r#""(0x[0-9a-f]{1,17}|[a-c é]{0,3}|\\u00e9|\\ud800|\\n|\\/)""#,
        "true|false|null",
    ];
    scalar.prop_recursive(3, 8, 3, |inner| {
        (
            prop::collection::vec(inner, 0..3),
            ", ?|,\n  ",
            any::<bool>(),
        )
            .prop_map(|(items, comma, is_list)| {
                if is_list {
                    return format!("[{}]", items.join(&comma));
                }
                let members: Vec<_> = items.iter().map(|item| format!("\"k\": {item}")).collect();
                format!("{{{}}}", members.join(&comma))
            })
    })
}

fn trace() -> impl Strategy<Value = String> {
    let member = ("ts|dur|name|cat|pid|tid|id|args|stream|ph", value())
        .prop_map(|(key, value)| format!(", \"{key}\":{value}"));
    let event = ("[XBEisfCM]", prop::collection::vec(member, 0..5))
        .prop_map(|(phase, members)| format!("{{\"ph\": \"{phase}\"{}}}", members.concat()));
    (
        prop::collection::vec((event, 1..4usize), 1..12),
        value(),
        0..3u8,
    )
        .prop_map(|(events, metadata, form)| {
            let events: Vec<_> = events
                .iter()
                .flat_map(|(event, repeats)| vec![event.as_str(); *repeats])
                .collect();
            match form {
                0 => format!(
                    "{{\"a\": {metadata}, \"traceEvents\": [\n{}\n], \"z\":{metadata}}}\n",
                    events.join(",\n")
                ),
                1 => format!("[{}]", events.join(",")),
                _ => events.join("\r\n"),
            }
        })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn valid_traces_come_back(json in trace()) {
        check(json.as_bytes(), 1).unwrap();
    }

    #[test]
    fn mangled_traces_come_back_or_are_refused(
        json in trace(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), r#"[\]\[{}",:\\\n]?"#), 1..4),
    ) {
        let mut json = json.into_bytes();
        for (place, replacement) in edits {
            let at = place.index(json.len());
            json.splice(at..=at, replacement.bytes());
        }
        if let Err(error) = check(&json, 1) {
            prop_assert!(error.to_string().contains("trace"), "{error}");
        }
    }
}

#[test]
fn a_large_file_gives_the_same_chunks_at_any_thread_count() {
    let event = |index: u64| match index % 997 {
        0 => format!(
            "{{\"ph\": \"X\", \"name\": \"a \"quoted\" name\", \"ts\": {index}, \"dur\": nan}}"
        ),
        1 => {
            "{\"ph\": \"X\", \"args\": {\"decoy\": [{\"a\": 1}, {\"ph\": \"X\"}, {\"ph\": \"X\"}]}}"
                .to_owned()
        }
        2 => "{\"ph\": \"X\", \"args\": [}".to_owned(),
        _ => format!(
            "{{\"ph\": \"X\", \"name\": \"op{}\", \"ts\": {index}.{:03}, \"dur\": 1.5, \"args\": {{\"id\": {index}}}}}",
            index * index % 61,
            index % 1000
        ),
    };
    let huge = "x".repeat(700_000);
    let json = format!(
        "{{\"first\": \"{huge}\", \"traceEvents\": [{}], \"last\": [\"{huge}\"]}}",
        (0..30_000).map(event).collect::<Vec<_>>().join(",\n")
    );
    assert!(check(json.as_bytes(), 1).unwrap() == check(json.as_bytes(), 5).unwrap());
    assert_eq!(read(json.as_bytes(), 3).unwrap()[0].len(), 30_000 - 31);
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_events() {
    let json = include_bytes!("../../../../tests/cases/overlap-kernels.json");
    for length in 40..json.len() {
        let cut = &json[..length];
        check(cut, 1).unwrap();
        let whole = cut.split(|&byte| byte == b'\n').filter(|line| {
            serde_json::from_slice::<serde_json::Value>(line.strip_suffix(b",").unwrap_or(line))
                .is_ok()
        });
        assert_eq!(read(cut, 1).unwrap()[0].len(), whole.count(), "{length}");
    }
}

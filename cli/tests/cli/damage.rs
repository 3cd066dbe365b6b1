//! `verify` and `recover`, and the digest that `unpack` checks.

use serde_json::json;
use tracereel::model::{Batch, NewEvent};
use tracereel::{Capture, Writer};

use crate::support::{Folder, column, fixture, gzipped, trace_of};

fn capture_of(batches: &[Batch]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for batch in batches {
        writer.append(batch).unwrap();
    }
    writer.finish().unwrap()
}

fn batches_of(capture: Vec<u8>) -> Vec<Batch> {
    Capture::from_bytes(capture)
        .unwrap()
        .batches()
        .map(Result::unwrap)
        .collect()
}

/// A capture of three chunks that has an original.
fn packed_in_three(folder: &Folder) -> Vec<u8> {
    let json = format!("[{}{{}}]", r#"{"ph":"i","ts":1},"#.repeat(900_000));
    let capture = folder
        .write("long.json", json)
        .ok(&["pack", "long.json", "-o", "-"])
        .stdout;
    assert_eq!(
        Capture::from_bytes(capture.clone()).unwrap().chunks().len(),
        3
    );
    capture
}

#[test]
fn recovery_keeps_the_chunks_after_the_damage() {
    let folder = Folder::new();
    let mut writer = Writer::new(Vec::new()).unwrap();
    for name in ["first", "second", "third"] {
        writer
            .write(&NewEvent::span(name, 1, 1))
            .and_then(|()| writer.flush())
            .unwrap();
    }
    let mut bytes = writer.finish().unwrap();
    let second = Capture::from_bytes(bytes.clone()).unwrap().chunks()[1].offset;
    bytes[second as usize + 60] ^= 0xff;
    let fault =
        format!("bad.reel: byte {second}: the capture is corrupt (chunk 1 fails its checksum)");
    folder
        .write("bad.reel", &bytes)
        .run(&["verify", "bad.reel"])
        .exits(1, &fault);
    folder
        .run(&["convert", "bad.reel", "out.json"])
        .exits(1, &fault);
    folder
        .run(&["recover", "bad.reel", "-o", "saved.reel"])
        .exits(3, "1 events are gone");
    let rows = folder
        .run(&["convert", "saved.reel", "-", "--to", "ndjson"])
        .exits(3, "recovered from")
        .rows();
    assert_eq!(column(&rows, "span", "name"), json!(["first", "third"]));
    assert_eq!(folder.names(), ["bad.reel", "saved.reel"]);
}

#[test]
fn a_flipped_bit_is_mended_in_new_and_released_captures() {
    let folder = Folder::new();
    let released = fixture("frozen/v1/transformer.json.reel");
    let original = folder.ok(&["unpack", &released, "-o", "-"]).stdout;
    let new = folder
        .write("a.json", &original)
        .ok(&["pack", "a.json", "-o", "-"])
        .stdout;
    for capture in [new, std::fs::read(released).unwrap()] {
        // The magic, the version, a frame's marker and length, a payload, the index and the footer.
        for byte in [
            1,
            8,
            16,
            49,
            capture.len() / 2,
            capture.len() - 30,
            capture.len() - 1,
        ] {
            let mut flipped = capture.clone();
            flipped[byte] ^= 1 << 5;
            folder.write("bad.reel", flipped);
            folder
                .run(&["verify", "bad.reel"])
                .exits(1, &format!("byte {byte}: bit 5 is flipped"));
            let mended = format!("mended a flipped bit: bit 5 of byte {byte}");
            folder
                .run(&["recover", "-f", "bad.reel", "-o", "saved.reel"])
                .exits(0, &mended);
            assert!(
                folder.ok(&["unpack", "saved.reel", "-o", "-"]).stdout == original,
                "{byte}"
            );
        }
    }
}

#[test]
fn a_lost_index_costs_nothing() {
    let folder = Folder::new();
    let bytes = folder
        .write("a.json", trace_of("a"))
        .ok(&["pack", "a.json", "-o", "-"])
        .stdout;
    let index = u64::from_le_bytes(*bytes[bytes.len() - 16..].first_chunk().unwrap()) as usize;
    for length in [bytes.len() - 30, index] {
        folder
            .write("cut.reel", &bytes[..length])
            .run(&["info", "cut.reel"])
            .exits(1, "cut short");
        folder.ok(&["recover", "-f", "cut.reel", "-o", "saved.reel"]);
        assert_eq!(folder.read("saved.reel"), bytes);
    }
    folder
        .write("two.reel", bytes.repeat(2))
        .run(&["recover", "two.reel", "-o", "one.reel"])
        .exits(3, "unknown");
}

#[test]
fn a_fault_in_the_coder_is_caught_by_the_digest() {
    let folder = Folder::new();
    let mut batches = batches_of(
        folder
            .write("a.json", trace_of("a"))
            .ok(&["pack", "a.json", "-o", "-"])
            .stdout,
    );
    let wrong = batches[0].clone();
    let original = batches[0].original.take();
    batches[0] = wrong
        .edited(|contents| contents.rows.durations[0] = 7_000)
        .unwrap();
    batches[0].original = original;
    folder.write("wrong.json.reel", capture_of(&batches));
    for command in ["unpack", "verify"] {
        folder
            .run(&[command, "wrong.json.reel"])
            .exits(1, "does not restore the bytes that were packed");
    }
    folder
        .run(&["recover", "wrong.json.reel", "-o", "saved.reel"])
        .exits(3, "original cannot be restored");
    folder
        .run(&["unpack", "saved.reel"])
        .exits(1, "no original");
    assert_eq!(folder.names(), ["a.json", "saved.reel", "wrong.json.reel"]);
}

#[test]
fn a_fragment_is_never_passed_off_as_the_original() {
    let folder = Folder::new();
    let capture = packed_in_three(&folder);
    let batches = batches_of(capture.clone());
    for lost in 0..3 {
        let mut damaged = capture.clone();
        let offset = Capture::from_bytes(capture.clone()).unwrap().chunks()[lost].offset as usize;
        damaged[offset + 60..offset + 70].fill(0xee);
        folder
            .write("bad.reel", damaged)
            .run(&["recover", "-f", "bad.reel", "-o", "saved.reel"])
            .exits(3, "gone");

        let mut copied = batches.clone();
        copied.remove(lost);
        folder.write("copied.reel", capture_of(&copied));
        for fragment in ["saved.reel", "copied.reel"] {
            assert!(
                folder
                    .run(&["unpack", fragment, "-o", "-"])
                    .exits(1, "no original")
                    .stdout
                    .is_empty()
            );
            // Under gzip it is read from front to back, without its index.
            folder
                .write("streamed.gz", gzipped(folder.read(fragment)))
                .run(&["unpack", "streamed.gz", "-o", "out"])
                .exits(1, "no original");
        }
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn an_empty_object_is_no_event_to_verify() {
    let folder = Folder::new();
    folder
        .write("t.json", r#"[{"ph":"i","ts":1},{"ph":"i","ts":2},{}]"#)
        .ok(&["pack", "t.json", "-o", "t.reel"]);
    let found = tracereel::verify(&folder.path("t.reel"), &tracereel::Job::default()).unwrap();
    assert_eq!(found.events, 2);
}

//! What each fuzz target checks. A target fails by panicking.

use std::io;

use tracereel_chrome::{ChromeSink, ChromeSource};
use tracereel_model::bytes::Cursor;
use tracereel_model::{Batch, Result, Sink, Source, Summary};
use tracereel_perfetto::{Keep, PerfettoSink, PerfettoSource};
use tracereel_reader::{Capture, Piece, Salvage, StreamReader};
use tracereel_vendor::csv::CsvSource;
use tracereel_writer::Writer;

/// Keeps all work on the thread whose coverage is measured.
pub fn init() {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .expect("it is the first pool");
}

/// Every batch of a source.
pub fn batches(source: Result<impl Source>) -> Result<Vec<Batch>> {
    let mut source = source?;
    std::iter::from_fn(|| source.next_batch().transpose()).collect()
}

/// The batches of a file that `pack` would accept.
pub fn packable(bytes: &[u8]) -> Result<Vec<Batch>> {
    if tracereel_perfetto::looks_like_perfetto(bytes) {
        batches(PerfettoSource::new(
            bytes,
            Keep::Bytes,
            &std::env::temp_dir(),
        ))
    } else {
        batches(ChromeSource::new(bytes, bytes.len()))
    }
}

/// A capture of `batches`.
pub fn pack(batches: &[Batch]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).expect("memory can be written");
    for batch in batches {
        writer
            .append(batch)
            .expect("a source's batch can be encoded");
    }
    writer.finish().expect("memory can be written")
}

fn restore(batch: &Batch, output: &mut (dyn io::Write + Send)) -> Result<()> {
    match batch.original.as_ref().map(|section| &*section.name) {
        Some(tracereel_perfetto::FORMAT) => tracereel_perfetto::restore(batch, output),
        _ => tracereel_chrome::restore(batch, output),
    }
}

/// Whatever was read must convert, and to strict JSON.
fn convert(batches: &[Batch]) {
    let mut json = Vec::new();
    let sinks: [&mut dyn Sink; 2] = [
        &mut ChromeSink::new(&mut json),
        &mut PerfettoSink::new(io::sink(), &std::env::temp_dir()),
    ];
    for sink in sinks {
        for batch in batches {
            sink.write_batch(batch).expect("it converts");
        }
        sink.close().expect("it converts");
    }
    let mut parser = serde_json::Deserializer::from_slice(&json);
    parser.disable_recursion_limit();
    for value in parser.into_iter::<serde::de::IgnoredAny>() {
        value.expect("the output is strict JSON");
    }
    assert!(str::from_utf8(&json).is_ok());
}

fn convert_if_readable(source: Result<impl Source>) {
    if let Ok(batches) = batches(source) {
        convert(&batches);
    }
}

/// A chunk as its number of events and its streams, each after its length: past checksums and zstd.
pub fn capture(bytes: &[u8]) {
    let mut cursor = Cursor(bytes);
    // Large counts only slow the search down; the limits have tests of their own.
    let events = cursor.varint().unwrap_or(0) as u16;
    let streams = std::iter::from_fn(|| cursor.counted().map(<[u8]>::to_vec)).collect();
    if let Ok(batch) = tracereel_codec::decode_streams(streams, events.into()) {
        tracereel_builder::summarise(&mut Summary::default(), &batch);
        _ = restore(&batch, &mut io::sink());
        let batches = [batch];
        pack(&batches);
        convert(&batches);
    }
}

/// Any bytes, as a capture: the three readers must agree on whether it is whole.
pub fn recover(bytes: &[u8]) {
    let is_whole = Salvage::from_bytes(bytes.to_vec()).is_ok_and(|scan| {
        scan.filter(|piece| matches!(piece, Piece::Damaged { .. }))
            .count()
            == 0
    });
    let streams = batches(StreamReader::new(bytes)).is_ok();
    let maps = Capture::from_bytes(bytes.to_vec())
        .is_ok_and(|capture| capture.batches().all(|batch| batch.is_ok()));
    assert!(!is_whole || (streams && maps));
}

/// Any bytes, as Chrome JSON.
pub fn chrome(bytes: &[u8]) {
    convert_if_readable(ChromeSource::new(bytes, bytes.len()));
}

/// Any bytes, as a Perfetto trace.
pub fn perfetto(bytes: &[u8]) {
    convert_if_readable(PerfettoSource::new(
        bytes,
        Keep::Bytes,
        &std::env::temp_dir(),
    ));
}

/// Any bytes, as CSV from one of AMD's profilers.
pub fn csv(bytes: &[u8]) {
    convert_if_readable(CsvSource::new(bytes));
}

/// Any bytes that `pack` accepts unpack to themselves.
pub fn round_trip(bytes: &[u8]) {
    let Ok(read) = packable(bytes) else { return };
    let mut restored = Vec::new();
    for batch in batches(StreamReader::new(&*pack(&read))).expect("a fresh capture is whole") {
        restore(&batch, &mut restored).expect("a fresh capture unpacks");
    }
    let was_inflated = read
        .iter()
        .flat_map(|batch| &batch.facts.notes.0)
        .any(|note| note.text.starts_with("compressed packets unpack"));
    assert!(was_inflated || restored == bytes);
}

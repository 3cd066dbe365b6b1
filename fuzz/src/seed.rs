//! Fills `corpus/` with seeds made from the project's own fixtures. Run it from `fuzz/`.

use std::fs;
use std::path::Path;

// Its hooks are compiled into every crate here.
use libfuzzer_sys as _;
use tracereel_codec::{encode_chunk, streams};
use tracereel_fuzz::{pack, packable};
use tracereel_model::Sink;
use tracereel_model::bytes::{put_counted, put_varint};
use tracereel_perfetto::PerfettoSink;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn save(targets: &[&str], name: &str, bytes: &[u8]) -> Outcome {
    for folder in targets
        .iter()
        .map(|target| Path::new("corpus").join(target))
    {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(name), bytes)?;
    }
    Ok(())
}

fn save_trace(target: &str, name: &str, bytes: &[u8]) -> Outcome {
    save(&[target, "round_trip"], name, bytes)?;
    let batches = packable(bytes)?;
    save(&["recover"], name, &pack(&batches))?;
    let mut chunk = Vec::new();
    put_varint(&mut chunk, batches[0].len() as u64);
    for stream in streams::split(&encode_chunk(&batches[0])?)? {
        put_counted(&mut chunk, &stream);
    }
    save(&["capture"], name, &chunk)
}

/// The trace as Perfetto packets that are not compressed.
fn as_packets(json: &[u8]) -> Outcome<Vec<u8>> {
    let mut deflated = Vec::new();
    let mut sink = PerfettoSink::new(&mut deflated, &std::env::temp_dir());
    for batch in packable(json)? {
        sink.write_batch(&batch)?;
    }
    sink.close()?;
    let mut packets = Vec::new();
    for batch in packable(&deflated)? {
        tracereel_perfetto::restore(&batch, &mut packets)?;
    }
    Ok(packets)
}

fn main() -> Outcome {
    for folder in ["../tests/cases", "../crates/formats/vendor/tests/data"] {
        for path in fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path())) {
            let path = path?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let bytes = fs::read(&path)?;
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("csv") => save(&["csv"], &name, &bytes)?,
                Some("json") => {
                    save_trace("chrome", &name, &bytes)?;
                    save_trace("perfetto", &format!("{name}.pftrace"), &as_packets(&bytes)?)?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

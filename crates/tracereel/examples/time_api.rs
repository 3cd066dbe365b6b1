//! Times the Rust API on a trace, for `benchmarks/width.py`: `time_api TRACE SCRATCH_FOLDER`.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use tracereel::{Capture, Job, NewEvent, PackOptions, StatsOptions, Writer};

fn time(name: &str, mut work: impl FnMut() -> tracereel::Result<()>) -> tracereel::Result<()> {
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let started = Instant::now();
        work()?;
        best = best.min(started.elapsed().as_secs_f64());
    }
    println!("{name}\t{best}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, trace, folder] = &*Vec::from_iter(std::env::args_os().map(PathBuf::from)) else {
        return Err("usage: time_api TRACE FOLDER".into());
    };
    let capture = folder.join("api.reel");
    let job = Job::default();
    time("pack", || {
        // Replacing a file would add a sync to the time.
        _ = std::fs::remove_file(&capture);
        tracereel::pack(trace, &capture, &PackOptions::default(), &job).map(drop)
    })?;
    time("stats", || {
        tracereel::stats(
            std::slice::from_ref(&capture),
            &StatsOptions::default(),
            &job,
        )
        .map(drop)
    })?;
    let opened = Capture::open(&capture)?;
    time("read each event", || {
        for batch in opened.batches() {
            for event in batch?.events() {
                black_box((event.name(), event.end_ns()));
            }
        }
        Ok(())
    })?;
    time("write each event", || {
        let mut writer = Writer::new(std::io::sink())?;
        for batch in opened.batches() {
            for event in batch?.events() {
                let span = NewEvent::span(
                    event.name(),
                    event.start_ns().unwrap_or(0),
                    event.duration_ns().unwrap_or(0),
                );
                writer.write(
                    &span
                        .on(1, 1)
                        .optional_arg("n", event.slots().first().copied()),
                )?;
            }
        }
        writer.finish().map(drop)
    })?;
    Ok(())
}

//! Replays any trace: as rows in time order, or into a Kokkos or OMPT tool.

use std::path::Path;
use std::sync::Arc;

use tracereel_model::{Error, Notes, Result, Source};
pub use tracereel_replay::{Interface, Paced, Replayed, TimeOrder, Tool};
use tracereel_table::NdjsonSink;
use tracereel_timeline::{Launches, ReadTwice, with_complete_kernels};

use crate::input::Input;
use crate::job::Job;
use crate::output::{Encoding, Output, Unfinished, drain, folder_of};

/// Writes the events of `input` to `output` as NDJSON, in time order: the rows that a conversion gives.
///
/// With a `speed`, each is written when it is due, at that multiple of the recorded pace.
pub fn as_rows(input: &Path, output: &Path, speed: Option<f64>, job: &Job) -> Result<Notes> {
    let spill_folder = folder_of(output);
    let mut trace = Input::open(input, job)?.trace(&spill_folder)?;
    if Launches::affect_kernel_stats(trace.summary()) {
        trace = Arc::new(ReadTwice::new(trace));
    }
    let trace = with_complete_kernels(trace)?;
    let events = TimeOrder::new(&*trace, &spill_folder);
    let summary = trace.summary();
    let mut source: Box<dyn Source> = match speed {
        Some(speed) => Box::new(Paced::new(events, speed, summary.span().start_ns)?),
        None => Box::new(events),
    };
    let mut output = Output::create(output, &[input], job)?;
    let mut sink = NdjsonSink::new(&mut output).with_ranks(summary.process_ranks.clone());
    let notes = drain(&mut *source, &mut sink, Encoding::Ndjson)?;
    output.commit()?;
    Ok(notes)
}

/// Replays `input` into `tool`. The notes include those about the input.
pub fn into_tool(input: &Path, tool: &Tool, job: &Job) -> Result<Replayed> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::from(error).in_file(std::env::temp_dir()))?;
    let _listed = Unfinished::new(folder.path());
    let trace = Input::open(input, job)?.trace(folder.path())?;
    let mut replayed = tool
        .replay(&*trace, folder.path())
        .map_err(|error| error.in_file(input))?;
    let mut notes = trace.summary().facts.notes.clone();
    notes.absorb(&replayed.notes);
    replayed.notes = notes;
    Ok(replayed)
}

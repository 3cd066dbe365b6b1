//! `cut`, `merge`, and a selection's events for a program to read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_analysis::{Align, Cut, Launches, Merge, MergeInput, Selection};
use tracereel_model::{Batch, Notes, Result, Source, Trace};

use crate::convert::write;
use crate::distinct::{Listed, distinct_traces};
use crate::output::folder_of;
use crate::{Format, Input, Job, run_tasks};

/// Writes the part of `input` that `selection` takes, as a whole trace.
pub fn cut(
    input: &Path,
    output: &Path,
    format: Option<Format>,
    selection: &Selection,
    job: &Job,
) -> Result<Notes> {
    let format = format.map_or_else(|| Format::of(output), Ok)?;
    write(&[input], output, format, job, || {
        select(input, selection, format.is_table(), &folder_of(output), job)
    })
}

/// The events that `selection` takes of any trace, with all that the trace says of each kernel and device.
///
/// The first batch has all the facts of the trace. A selection that matches nothing is an error.
pub fn read(input: &Path, selection: &Selection, job: &Job) -> Result<Box<dyn Source>> {
    select(input, selection, true, &std::env::temp_dir(), job)
}

pub(crate) fn select(
    input: &Path,
    selection: &Selection,
    complete_kernels: bool,
    folder: &Path,
    job: &Job,
) -> Result<Box<dyn Source>> {
    let input = Input::open(input, job)?;
    let name = input.name().to_owned();
    let trace: Arc<dyn Trace + Send> = input.trace(folder)?.into();
    let source = if complete_kernels { completed(trace)? } else { trace };
    let cut = Cut::new(Arc::clone(&source), selection, folder).map_err(|error| error.in_file(&name))?;
    if cut.matches() {
        Ok(Box::new(cut))
    } else {
        Err(selection.no_match([source.summary()].into_iter()).in_file(name))
    }
}

/// A trace whose kernels have what their launch calls and devices say of them too.
struct Completed {
    trace: Arc<dyn Trace + Send>,
    launches: Launches,
}

fn completed(trace: Arc<dyn Trace + Send>) -> Result<Arc<dyn Trace + Send>> {
    Ok(Arc::new(Completed { launches: Launches::for_kernel_stats(&*trace)?, trace }))
}

impl Trace for Completed {
    fn summary(&self) -> &tracereel_model::Summary {
        self.trace.summary()
    }

    fn outlines(&self) -> Vec<tracereel_model::ChunkOutline> {
        self.trace.outlines()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        let mut batch = self.trace.batch(index)?;
        if !self.summary().streams.is_empty() {
            self.launches.complete(Arc::make_mut(&mut batch), self.summary());
        }
        Ok(batch)
    }
}

/// Puts the traces in `paths`, files or folders, on one timeline.
pub fn merge(
    paths: &[PathBuf],
    output: &Path,
    format: Option<Format>,
    selection: &Selection,
    align: Align,
    job: &Job,
) -> Result<Notes> {
    let format = format.map_or_else(|| Format::of(output), Ok)?;
    let (files, mut notes) = distinct_traces(paths, Some(output), job)?;
    let folder = folder_of(output);
    let inputs: Vec<_> = files.iter().map(|file| file.path.as_path()).collect();
    let written = write(&inputs, output, format, job, || {
        let opened = run_tasks(&files, |Listed { path: file, was_found }| -> Result<_> {
            let trace = crate::files::unless_other_json(
                Input::open(file, job).and_then(|input| input.trace_on_disk(&folder)),
                *was_found,
            )?;
            Ok(trace.map(|trace| (file.clone(), Arc::<dyn Trace + Send>::from(trace))))
        });
        let inputs = opened.into_iter().filter_map(Result::transpose).map(|opened| {
            let (name, trace) = opened?;
            let trace = if format.is_table() { completed(trace)? } else { trace };
            Ok(MergeInput { name, trace })
        });
        Ok(Box::new(Merge::new(inputs.collect::<Result<_>>()?, selection, align, &folder)))
    })?;
    notes.absorb(&written);
    Ok(notes)
}

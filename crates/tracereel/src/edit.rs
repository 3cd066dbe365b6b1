//! `cut`, and a selection's events for a program to read.

use std::path::Path;
use std::sync::Arc;

use tracereel_analysis::{Cut, Selection};
use tracereel_model::{Notes, Result, Source};
use tracereel_timeline::{SharedTrace, with_complete_kernels};

use crate::input::Input;
use crate::job::Job;
use crate::output::{Format, folder_of, write};

/// Writes the part of `input` that `selection` takes, as a whole trace.
pub fn cut(
    input: &Path,
    output: &Path,
    format: Option<Format>,
    selection: &Selection,
    job: &Job,
) -> Result<Notes> {
    let format = Format::chosen(format, output)?;
    let folder = folder_of(output);
    write(&[input], output, format, job, || {
        if format.is_table() {
            return rows(input, selection, &folder, job);
        }
        let opened = Input::open(input, job)?;
        let name = opened.name().to_owned();
        select(&opened.trace(&folder)?, selection, &folder).map_err(|error| error.in_file(name))
    })
}

/// The events that `selection` takes of any trace, with all that the trace says of each kernel and device.
///
/// The first batch has all the facts of the trace. A selection that matches nothing is an error.
pub fn read(input: &Path, selection: &Selection, job: &Job) -> Result<Box<dyn Source>> {
    rows(input, selection, &std::env::temp_dir(), job)
}

/// Like [`read`]. What does not fit in memory is spilled into `folder`.
pub(crate) fn rows(
    input: &Path,
    selection: &Selection,
    folder: &Path,
    job: &Job,
) -> Result<Box<dyn Source>> {
    let opened = Input::open(input, job)?;
    let name = opened.name().to_owned();
    let trace = with_complete_kernels(opened.trace(folder)?)?;
    select(&trace, selection, folder).map_err(|error| error.in_file(name))
}

fn select(trace: &SharedTrace, selection: &Selection, folder: &Path) -> Result<Box<dyn Source>> {
    let cut = Cut::new(Arc::clone(trace), selection, folder)?;
    if !cut.matches() {
        return Err(Selection::no_match([trace.summary()]));
    }
    Ok(Box::new(cut))
}

//! `merge` over files and folders.

use std::path::{Path, PathBuf};

use tracereel_analysis::{Align, Merge, MergeInput, Selection};
use tracereel_model::{Notes, Result};
use tracereel_timeline::with_complete_kernels;

use crate::folder::{Listed, distinct_traces, unless_other_json};
use crate::input::Input;
use crate::job::Job;
use crate::output::{Format, folder_of, write};
use crate::tasks::run_tasks;

/// Puts the traces in `paths`, files or folders, on one timeline.
pub fn merge(
    paths: &[PathBuf],
    output: &Path,
    format: Option<Format>,
    selection: &Selection,
    align: Align,
    job: &Job,
) -> Result<Notes> {
    let format = Format::chosen(format, output)?;
    let (files, mut notes) = distinct_traces(paths, Some(output), job)?;
    let folder = folder_of(output);
    let open = |Listed { path, was_found }: &Listed| {
        let opened = Input::open(path, job).and_then(|input| input.trace_on_disk(&folder));
        let Some(mut trace) = unless_other_json(opened, *was_found)? else {
            return Ok(None);
        };
        if format.is_table() {
            trace = with_complete_kernels(trace)?;
        }
        Ok(Some(MergeInput {
            name: path.clone(),
            trace,
        }))
    };
    let names: Vec<_> = files.iter().map(|file| file.path.as_path()).collect();
    let written = write(&names, output, format, job, || {
        let inputs = run_tasks(&files, open)
            .into_iter()
            .filter_map(Result::transpose);
        Ok(Box::new(Merge::new(
            inputs.collect::<Result<_>>()?,
            selection,
            align,
            &folder,
        )))
    })?;
    notes.absorb(&written);
    Ok(notes)
}

//! `stats` over files and folders.

use std::path::{Path, PathBuf};

use tracereel_analysis::{Added, Selection, Stats, StatsBuilder, StatsOptions};
use tracereel_model::{Notes, Result};

use crate::folder::{Listed, distinct_traces, unless_other_json};
use crate::input::Input;
use crate::job::Job;

/// Adds up the traces in `paths`, files or folders. Also tells what was noticed in each.
pub fn stats(
    paths: &[PathBuf],
    options: &StatsOptions,
    job: &Job,
) -> Result<(Stats, Vec<(PathBuf, Notes)>)> {
    let mut builder = StatsBuilder::new(options, &std::env::temp_dir());
    let mut notes = Vec::new();
    let (files, about_folders) = distinct_traces(paths, None, job)?;
    if !about_folders.0.is_empty()
        && let Some(folder) = paths.iter().find(|path| path.is_dir())
    {
        notes.push((folder.clone(), about_folders));
    }
    // Until the selection matches anything, the summaries to describe in an error.
    let mut unmatched = Some(Vec::new());
    for Listed { path, was_found } in files {
        let added = add(&mut builder, &path, job).map_err(|error| error.in_file(&path));
        let Some(mut added) = unless_other_json(added, was_found)? else {
            continue;
        };
        notes.push((path, std::mem::take(&mut added.summary.facts.notes)));
        if added.has_spans {
            unmatched = None;
        } else if let Some(summaries) = &mut unmatched {
            summaries.push(added.summary);
        }
    }
    if let (Some(summaries), Some(first)) = (unmatched, paths.first())
        && (options.kernels || !options.selection.is_everything())
    {
        return Err(Selection::no_match(&summaries).in_file(first));
    }
    Ok((builder.finish()?, notes))
}

fn add(builder: &mut StatsBuilder, path: &Path, job: &Job) -> Result<Added> {
    let input = Input::open(path, job)?;
    if builder.takes_sources() {
        builder.add_source(&mut *input.source()?)
    } else {
        builder.add_trace(&input.trace(&std::env::temp_dir())?)
    }
}

//! `stats` over files and folders.

use std::path::PathBuf;

use tracereel_analysis::{Stats, StatsBuilder, StatsOptions};
use tracereel_model::{Notes, Result};

use crate::distinct::{Listed, distinct_traces};
use crate::files::unless_other_json;
use crate::{Input, Job};

/// Adds up the traces in `paths`, files or folders. Also tells what was noticed in each.
pub fn stats(paths: &[PathBuf], options: &StatsOptions, job: &Job) -> Result<(Stats, Vec<(PathBuf, Notes)>)> {
    let folder = std::env::temp_dir();
    let mut builder = StatsBuilder::new(options, &folder);
    let (mut notes, mut unmatched, mut matches) = (Vec::new(), Vec::new(), false);
    let (files, about_folders) = distinct_traces(paths, None, job)?;
    if let Some(folder) = paths.iter().find(|path| path.is_dir() && !about_folders.0.is_empty()) {
        notes.push((folder.clone(), about_folders));
    }
    for Listed { path: file, was_found } in files {
        let added = Input::open(&file, job).and_then(|input| match builder.takes_sources() {
            true => builder.add_source(&mut *input.source()?),
            false => builder.add_trace(input.trace(&folder)?.into()),
        });
        let Some((has_spans, mut summary)) =
            unless_other_json(added, was_found).map_err(|error| error.in_file(&file))?
        else {
            continue;
        };
        notes.push((file, std::mem::take(&mut summary.facts.notes)));
        matches |= has_spans;
        unmatched.extend((!matches).then_some(summary));
    }
    if !matches && (options.kernels || !options.selection.is_everything()) {
        return Err(options.selection.no_match(unmatched.iter()).in_file(&paths[0]));
    }
    Ok((builder.finish()?, notes))
}

//! A folder of ranks as a Parquet data set: `OUT/rank=N/part-K.parquet`.

use std::fs::{self, File};
use std::path::Path;

use tracereel_analysis::Selection;
use tracereel_model::{Batch, Error, Notes, Result, Sink, pump};
use tracereel_table::ParquetSink;

use crate::distinct::{Listed, distinct_traces};
use crate::edit::select;
use crate::files::unless_other_json;
use crate::output::{Unfinished, check_target, folder_of, is_stream};
use crate::{Job, run_tasks};

/// What Hive, Spark and DuckDB call the partition of a missing value.
const NO_RANK: &str = "__HIVE_DEFAULT_PARTITION__";

pub fn write(input: &Path, output: &Path, job: &Job) -> Result<Notes> {
    check_target(output, &[input], job)?;
    if is_stream(output) || (output.exists() && !is_data_set(output)) {
        return Err(Error::invalid(
            "a data set needs a folder of its own, and only an earlier data set is ever replaced",
        )
        .in_file(output));
    }
    let (files, mut notes) = distinct_traces(&[input.to_owned()], None, job)?;
    let parent = folder_of(output);
    let in_output = |error: std::io::Error| Error::from(error).in_file(output);
    let staging = tempfile::Builder::new()
        .prefix(".tracereel-")
        .tempdir_in(&parent)
        .map_err(|error| in_output(error.kind().into()))?;
    let (_listed, new) = (Unfinished::new(staging.path()), staging.path().join("new"));
    let numbered: Vec<_> = files.iter().enumerate().collect();
    let parts = run_tasks(&numbered, |&(number, Listed { path: file, was_found })| {
        let Some(mut source) =
            unless_other_json(select(file, &Selection::default(), true, &parent, job), *was_found)?
        else {
            return Ok(Notes::default());
        };
        let first = source.next_batch()?.unwrap_or_default();
        if first.sites().any(|site| site.name() == tracereel_model::PROCESS_RANK) {
            return Err(
                Error::invalid("a merged trace cannot be one partition; convert it on its own").in_file(file)
            );
        }
        let partition = new
            .join(format!("rank={}", first.facts.rank.map_or(NO_RANK.to_owned(), |rank| rank.to_string())));
        let part = fs::create_dir_all(&partition)
            .and_then(|()| File::create(partition.join(format!("part-{number}.parquet"))))
            .map_err(in_output)?;
        let mut sink = ParquetSink::new(part, false)?;
        let written = sink
            .write_batch(&first)
            .and_then(|()| pump(&mut *source, |batch: Batch| sink.write_batch(&batch)))
            .and_then(|()| sink.close());
        written.map(|_| first.facts.notes).map_err(|error| error.in_file(output))
    });
    parts.into_iter().try_for_each(|part| part.map(|part| notes.absorb(&part)))?;
    if output.exists() {
        fs::rename(output, staging.path().join("old")).map_err(in_output)?;
    }
    fs::rename(new, output).map_err(in_output)?;
    Ok(notes)
}

fn is_data_set(folder: &Path) -> bool {
    walkdir::WalkDir::new(folder).min_depth(1).into_iter().all(|entry| {
        entry.is_ok_and(|entry| {
            let name = entry.file_name().to_string_lossy();
            if entry.depth() == 1 {
                name.starts_with("rank=")
            } else {
                name.starts_with("part-") && name.ends_with(".parquet")
            }
        })
    }) && folder.is_dir()
}

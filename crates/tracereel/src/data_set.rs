//! A folder of ranks as a Parquet data set: `OUT/rank=N/part-K.parquet`.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tracereel_analysis::Selection;
use tracereel_model::{Error, Notes, Result, Sink, Source, keys};
use tracereel_table::{ParquetSink, RankColumn};
use tracereel_timeline::pump;
use walkdir::{DirEntry, WalkDir};

use crate::edit::rows;
use crate::folder::{distinct_traces, unless_other_json};
use crate::job::Job;
use crate::output::{Unfinished, check_target, folder_of, is_stream};
use crate::tasks::run_tasks;

/// What Hive, Spark and DuckDB call the partition of a missing value.
const NO_RANK: &str = "__HIVE_DEFAULT_PARTITION__";

pub fn write(input: &Path, output: &Path, job: &Job) -> Result<Notes> {
    check_target(output, &[input], job)?;
    if is_stream(output) || (output.exists() && !is_data_set(output)) {
        let cause =
            "a data set needs a folder of its own, and only an earlier data set is ever replaced";
        return Err(Error::invalid(cause).in_file(output));
    }
    let (files, mut notes) = distinct_traces(&[input.to_owned()], None, job)?;
    let parent = folder_of(output);
    let in_output = |error: io::Error| Error::from(error).in_file(output);
    let staging = tempfile::Builder::new()
        .prefix(".tracereel-")
        .tempdir_in(&parent);
    // The library's own message would name the temporary folder, which means nothing to the user.
    let staging = staging.map_err(|error| in_output(error.kind().into()))?;
    let _listed = Unfinished::new(staging.path());
    let new = staging.path().join("new");
    let numbered: Vec<_> = files.iter().enumerate().collect();
    let parts = run_tasks(&numbered, |&(number, file)| {
        let opened = rows(&file.path, &Selection::default(), &parent, job);
        match unless_other_json(opened, file.was_found)? {
            Some(mut source) => write_part(&mut *source, &file.path, &new, number)
                .map_err(|error| error.in_file(output)),
            None => Ok(Notes::default()),
        }
    });
    for part in parts {
        notes.absorb(&part?);
    }
    if output.exists() {
        fs::rename(output, staging.path().join("old")).map_err(in_output)?;
    }
    fs::rename(new, output).map_err(in_output)?;
    Ok(notes)
}

fn write_part(
    source: &mut dyn Source,
    name: &Path,
    data_set: &Path,
    number: usize,
) -> Result<Notes> {
    let first = source.next_batch()?.unwrap_or_default();
    if first.sites().any(|site| site.name() == keys::PROCESS_RANK) {
        return Err(Error::invalid(
            "a merged trace cannot be one partition; convert it on its own",
        )
        .in_file(name));
    }
    let rank = first
        .facts
        .rank
        .map_or(NO_RANK.to_owned(), |rank| rank.to_string());
    let partition = data_set.join(format!("rank={rank}"));
    fs::create_dir_all(&partition)?;
    let file = File::create(partition.join(format!("part-{number}.parquet")))?;
    let mut sink = ParquetSink::new(file, RankColumn::InFolderName)?;
    sink.write_batch(&first)?;
    pump(source, |batch| sink.write_batch(&batch))?;
    sink.close()?;
    Ok(first.facts.notes)
}

fn is_data_set(folder: &Path) -> bool {
    let belongs = |entry: DirEntry| {
        let name = entry.file_name().to_string_lossy();
        match entry.depth() {
            1 => name.starts_with("rank="),
            _ => name.starts_with("part-") && name.ends_with(".parquet"),
        }
    };
    let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
    folder.is_dir() && entries.all(|entry| entry.is_ok_and(belongs))
}

//! Finds the traces in a folder.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracereel_model::{Error, ErrorKind, NotATrace, Result};
use walkdir::{DirEntry, WalkDir};

use crate::input::{Input, InputFormat};
use crate::job::Job;

/// The files under `path`, in order of name, whose format `is_wanted`; or `path` itself if it is no folder.
///
/// Files that cannot be read are listed too, so that they are reported rather than passed over.
///
/// # Errors
/// Fails if there is none.
pub fn traces_under(
    path: &Path,
    is_wanted: impl Fn(InputFormat) -> bool + Sync,
) -> Result<Vec<PathBuf>> {
    let files = files_under(path, is_wanted)?;
    if files.is_empty() {
        Err(nothing_to_take(path))
    } else {
        Ok(files)
    }
}

pub fn nothing_to_take(folder: &Path) -> Error {
    Error::invalid("the folder holds no file that this command takes").in_file(folder)
}

/// Like [`traces_under`], but there may be none.
pub fn files_under(
    path: &Path,
    is_wanted: impl Fn(InputFormat) -> bool + Sync,
) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name().as_ref());
    let entries = WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown);
    let files = entries.map(|entry| {
        entry
            .map(DirEntry::into_path)
            .map_err(|error| Error::invalid(error.to_string()))
    });
    let is_taken = |file: &PathBuf| match Input::open(file, &Job::default()) {
        Ok(input) => is_wanted(input.format()) && !input.is_blank(),
        Err(Error {
            kind: ErrorKind::NotATrace(_),
            ..
        }) => is_named_like_a_trace(file, &is_wanted),
        Err(_) => true,
    };
    let files = files.collect::<Result<Vec<_>>>()?;
    Ok(files
        .into_par_iter()
        .filter(|file| file.is_file() && is_taken(file))
        .collect())
}

/// `None` for JSON that `was_found` in a folder and turned out to be no trace, as a configuration file is.
pub fn unless_other_json<T>(result: Result<T>, was_found: bool) -> Result<Option<T>> {
    match result {
        Err(Error {
            kind: ErrorKind::NotATrace(NotATrace::OtherJson),
            ..
        }) if was_found => Ok(None),
        result => result.map(Some),
    }
}

/// Whether any part of a relative path starts with a dot.
pub fn is_hidden(path: &Path) -> bool {
    path.iter()
        .any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// An empty `rank-3.json` is a failed trace, where an empty `job.log` is nothing of ours.
fn is_named_like_a_trace(file: &Path, is_wanted: impl Fn(InputFormat) -> bool) -> bool {
    match without_compression(file)
        .extension()
        .and_then(|extension| extension.to_str())
    {
        Some("reel") => is_wanted(InputFormat::Capture),
        Some("json" | "pftrace" | "perfetto-trace") => is_wanted(InputFormat::Chrome),
        _ => false,
    }
}

pub fn without_compression(path: &Path) -> PathBuf {
    let is_compressed = path
        .extension()
        .is_some_and(|extension| extension == "gz" || extension == "zst");
    if is_compressed {
        path.with_extension("")
    } else {
        path.to_owned()
    }
}

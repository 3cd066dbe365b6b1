//! Picks one file for each trace of a folder, which may hold it several times: plain, compressed,
//! packed or linked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tracereel_model::{Notes, Result, Severity};

use super::namesakes::{Choice, one_of_each_name};
use super::search::traces_under;
use crate::job::Job;

/// A file to read.
pub struct Listed {
    pub path: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub was_found: bool,
}

/// Every trace under `paths` once, and what was passed over for that. A file that is named always counts.
///
/// What an earlier run of the command left at `output` is no input.
pub fn distinct_traces(
    paths: &[PathBuf],
    output: Option<&Path>,
    job: &Job,
) -> Result<(Vec<Listed>, Notes)> {
    let mut all = Vec::new();
    let mut notes = Notes::default();
    let named = paths
        .iter()
        .map(PathBuf::as_path)
        .filter(|path| !path.is_dir());
    let mut seen: HashSet<_> = named.filter_map(file_identity).collect();
    let earlier_output = output.and_then(file_identity);
    for path in paths {
        if !path.is_dir() {
            all.push(Listed {
                path: path.clone(),
                was_found: false,
            });
            continue;
        }
        let mut files = traces_under(path, |_| true)?;
        files.retain(|file| earlier_output.is_none() || file_identity(file) != earlier_output);
        let mut choices = one_of_each_name(files, &job.lenient());
        note_outdated(&choices, &mut notes);
        // Of a file and a link to it, the file is the one to keep.
        choices.sort_by_cached_key(|choice| choice.path.is_symlink());
        let mut files = Vec::new();
        for Choice { path, copies, .. } in choices {
            let identities: Vec<_> = copies
                .iter()
                .chain([&path])
                .filter_map(|file| file_identity(file))
                .collect();
            if identities.iter().any(|identity| seen.contains(identity)) {
                notes.count(
                    Severity::Remark,
                    "further names of one file, such as links, are passed over",
                    1,
                );
            } else {
                files.push(path);
            }
            seen.extend(identities);
        }
        // So that `rank-10` follows `rank-9`.
        alphanumeric_sort::sort_path_slice(&mut files);
        all.extend(files.into_iter().map(|path| Listed {
            path,
            was_found: true,
        }));
    }
    Ok((all, notes))
}

#[cfg(unix)]
fn file_identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|about| (about.dev(), about.ino()))
}

#[cfg(not(unix))]
fn file_identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

fn note_outdated(choices: &[Choice], notes: &mut Notes) {
    let Some(example) = choices.iter().find(|choice| !choice.outdated.is_empty()) else {
        return;
    };
    let text = format!(
        "files that are outdated or unusable beside another of their name are passed over, such as {} for {}",
        example.outdated[0].display(),
        example.path.display()
    );
    notes.count(
        Severity::Remark,
        &text,
        choices
            .iter()
            .map(|choice| choice.outdated.len() as u64)
            .sum(),
    );
}

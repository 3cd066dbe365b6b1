//! The files of a folder that `pack` has not put in any capture.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::folder::{is_hidden, without_compression};
use crate::input::{Input, InputFormat};
use crate::job::Job;

/// Up to this many files are named one by one.
const MOST_NAMED: usize = 10;
/// Of more, this many extensions are counted, and as many files named.
const MOST_KINDS: usize = 5;

/// The files of one folder that would be lost if it were deleted after packing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassedOver {
    /// The folder.
    pub folder: PathBuf,
    /// The files, in order of name.
    pub files: Vec<PathBuf>,
    /// Those that are compressed copies of a trace that was packed.
    copies: Vec<PathBuf>,
}

impl PassedOver {
    /// Looks through a folder that has been packed into `output`, or else into itself.
    /// `taken` are the inputs that were packed or reported as failures.
    pub(super) fn find(folder: &Path, output: Option<&Path>, taken: &HashSet<&Path>) -> Self {
        // A capture is a result only where results go, and only if that is within the folder.
        let destination =
            Some(output.unwrap_or(folder)).filter(|destination| is_within(destination, folder));
        let is_result = |file: &Path| {
            destination.is_some_and(|destination| is_within(file, destination))
                && format_of(file) == Some(InputFormat::Capture)
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => files.push(entry.into_path()),
                Err(unreadable) => files.extend(unreadable.path().map(Path::to_owned)),
            }
        }
        files.retain(|file| !taken.contains(file.as_path()) && !is_result(file));
        let mut copies = files.clone();
        copies.retain(|file| taken.contains(without_compression(file).as_path()));
        Self {
            folder: folder.to_owned(),
            files,
            copies,
        }
    }

    /// A line for each file, or if they are many one line for all.
    pub fn describe(&self) -> Vec<String> {
        if self.files.len() <= MOST_NAMED {
            let line = |file: &PathBuf| {
                format!("{}: skipped, since {}", file.display(), self.reason(file))
            };
            return self.files.iter().map(line).collect();
        }
        let mut by_extension = BTreeMap::<_, Vec<_>>::new();
        for file in &self.files {
            by_extension.entry(file.extension()).or_default().push(file);
        }
        let mut kinds: Vec<_> = by_extension.into_values().collect();
        // Traces come first, since they would be missed most.
        kinds.sort_by_cached_key(|files| {
            (
                format_of(files[0]).is_none(),
                std::cmp::Reverse(files.len()),
            )
        });
        let mut parts = Vec::new();
        for files in kinds.iter().take(MOST_KINDS) {
            let example = self.relative(files[0]).display();
            parts.push(if files.len() == 1 {
                example.to_string()
            } else {
                format!("{} like {example}", files.len())
            });
        }
        let others: usize = kinds.iter().skip(MOST_KINDS).map(Vec::len).sum();
        if others > 0 {
            parts.push(format!("{others} more"));
        }
        let folder = self.folder.display();
        let count = self.files.len();
        vec![format!(
            "{folder}: skipped {count} files, which are in no capture: {}",
            parts.join(", ")
        )]
    }

    fn relative<'a>(&self, file: &'a Path) -> &'a Path {
        file.strip_prefix(&self.folder).unwrap_or(file)
    }

    fn reason(&self, file: &Path) -> &'static str {
        match format_of(file) {
            _ if is_hidden(self.relative(file)) => "it is hidden",
            _ if file.is_symlink() => "it is a link",
            _ if self.copies.iter().any(|copy| copy == file) => {
                "it is a compressed copy of another"
            }
            Some(InputFormat::Capture) => "it is a capture already",
            Some(InputFormat::AmdCsv | InputFormat::Sqlite) => {
                "its format can be converted but not packed"
            }
            _ => "it is not a trace",
        }
    }
}

fn format_of(file: &Path) -> Option<InputFormat> {
    // Opening a pipe would wait for a writer.
    if !file.is_file() {
        return None;
    }
    Some(Input::open(file, &Job::default()).ok()?.format())
}

fn is_within(path: &Path, folder: &Path) -> bool {
    match (path.canonicalize(), folder.canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        _ => false,
    }
}

//! Which files a command works on, and where each one's output goes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tracereel_model::{Error, ErrorKind, Result};
use walkdir::WalkDir;

use crate::input::is_standard_stream;
use crate::{Input, InputFormat, Job};

/// One file to pack or unpack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// The file to read.
    pub input: PathBuf,
    /// The file to write.
    pub output: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub was_found: bool,
}

/// The files under `path`, in order of name, whose format `is_wanted`; or `path` itself if it is no folder.
///
/// Files that cannot be read are listed too, so that they are reported rather than passed over.
pub fn traces_under(path: &Path, is_wanted: impl Fn(InputFormat) -> bool + Sync) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry));
    let entries = entries.map(|entry| {
        entry.map(walkdir::DirEntry::into_path).map_err(|error| Error::invalid(error.to_string()))
    });
    let files = entries.collect::<Result<Vec<_>>>()?.into_par_iter().filter(|file| {
        file.is_file()
            && match Input::open(file, &Job::default()) {
                Ok(input) => is_wanted(input.format()),
                Err(error) => {
                    !matches!(error.kind, ErrorKind::NotATrace(_)) || is_named_like_a_trace(file, &is_wanted)
                }
            }
    });
    let files: Vec<_> = files.collect();
    if files.is_empty() {
        Err(Error::invalid("the folder holds no file that this command takes").in_file(path))
    } else {
        Ok(files)
    }
}

/// Every trace under `paths`, and whether it was found in a folder rather than named.
pub(crate) fn all_traces_under(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>> {
    let mut all = Vec::new();
    for path in paths {
        let mut files = traces_under(path, |_| true)?;
        // A trace that has been packed in place would otherwise count twice.
        let captures: HashSet<_> = files
            .iter()
            .filter(|file| file.extension().is_some_and(|extension| extension == "reel"))
            .map(|file| file.with_extension(""))
            .collect();
        files.retain(|file| !captures.contains(&without_compression(file)));
        // So that `rank-10` follows `rank-9`.
        files.sort_by_key(|file| (file.parent().map(Path::to_owned), file.as_os_str().len()));
        all.extend(files.into_iter().map(|file| (file, path.is_dir())));
    }
    Ok(all)
}

/// `None` for JSON that `was_found` in a folder and turned out to be no trace, as a configuration file is.
pub fn unless_other_json<T>(result: Result<T>, was_found: bool) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::NotATrace(why), .. }) if was_found && why.contains("JSON") => Ok(None),
        result => result.map(Some),
    }
}

/// An empty `rank-3.json` is a failed trace, where an empty `job.log` is nothing of ours.
fn is_named_like_a_trace(file: &Path, is_wanted: impl Fn(InputFormat) -> bool) -> bool {
    match without_compression(file).extension().and_then(|extension| extension.to_str()) {
        Some("reel") => is_wanted(InputFormat::Capture),
        Some("json" | "pftrace" | "perfetto-trace") => is_wanted(InputFormat::Chrome),
        _ => false,
    }
}

fn without_compression(path: &Path) -> PathBuf {
    let is_compressed = path.extension().is_some_and(|extension| extension == "gz" || extension == "zst");
    if is_compressed { path.with_extension("") } else { path.to_owned() }
}

/// Pairs each trace under `paths` with its capture: `a.json` and `a.json.gz` become `a.json.reel`.
///
/// `output` names the capture of a single file, and otherwise a folder. Two inputs with one output are refused.
pub fn plan_pack(paths: &[PathBuf], output: Option<&Path>) -> Result<Vec<Task>> {
    plan(
        paths,
        output,
        |format| matches!(format, InputFormat::Chrome | InputFormat::Perfetto),
        |input| {
            let mut name = OsString::from(without_compression(input));
            name.push(".reel");
            Ok(name.into())
        },
    )
}

/// Pairs each capture under `paths` with its original, as [`plan_pack`] does the other way round.
pub fn plan_unpack(paths: &[PathBuf], output: Option<&Path>) -> Result<Vec<Task>> {
    plan(
        paths,
        output,
        |format| format == InputFormat::Capture,
        |input| match input.extension() {
            Some(extension) if extension == "reel" => Ok(input.with_extension("")),
            _ => {
                Err(Error::invalid("the name does not end in .reel, so name the output with -o")
                    .in_file(input))
            }
        },
    )
}

fn plan(
    paths: &[PathBuf],
    output: Option<&Path>,
    is_wanted: fn(InputFormat) -> bool,
    rename: fn(&Path) -> Result<PathBuf>,
) -> Result<Vec<Task>> {
    let is_one_file = matches!(paths, [path] if !path.is_dir());
    let names_folder =
        |output: &Path| output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/");
    let mut tasks = Vec::new();
    let mut claimed = HashMap::new();
    for path in paths {
        for input in traces_under(path, is_wanted)? {
            let root = if input == *path { path.parent().unwrap_or(path) } else { path };
            let output = match output {
                Some(output) if is_standard_stream(output) || (is_one_file && !names_folder(output)) => {
                    output.to_owned()
                }
                _ if is_standard_stream(&input) => input.clone(),
                Some(folder) => folder.join(rename(&input)?.strip_prefix(root).unwrap_or(&input)),
                None => rename(&input)?,
            };
            if let Some(other) = claimed.insert(identity(&output), input.clone()) {
                let message =
                    format!("{} and {} would both be written here", other.display(), input.display());
                return Err(Error::invalid(message).in_file(output));
            }
            tasks.push(Task { was_found: input != *path, input, output });
        }
    }
    let is_input =
        |task: &&Task| !is_standard_stream(&task.input) && claimed.contains_key(&identity(&task.input));
    if let Some(task) = tasks.iter().find(is_input) {
        return Err(Error::invalid("the output is also an input").in_file(&task.input));
    }
    for folder in tasks
        .iter()
        .filter_map(|task| task.output.parent())
        .filter(|_| output.is_some_and(|output| !is_one_file || names_folder(output)))
    {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
    }
    Ok(tasks)
}

/// One spelling for all the ways of naming a file that may not exist yet.
fn identity(path: &Path) -> PathBuf {
    let folder = crate::output::folder_of(path);
    folder.canonicalize().unwrap_or(folder).join(path.file_name().unwrap_or_default())
}

/// Runs `work` on every item, as many at once as there are threads, and gives the results in order.
pub fn run_tasks<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // Left to rayon, a thread that waits inside one file would start further files without bound.
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
    let workers = (0..rayon::current_num_threads().min(items.len())).into_par_iter().with_max_len(1);
    let mut results: Vec<_> = workers
        .flat_map_iter(|_| std::iter::from_fn(take).map(|index| (index, work(&items[index]))))
        .collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

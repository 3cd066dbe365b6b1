//! Pairs each file to pack or unpack with its output, and runs such tasks side by side.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tracereel_model::{Error, ErrorKind, Result};

use crate::folder::{files_under, nothing_to_take, traces_under, without_compression};
use crate::input::is_standard_stream;
use crate::{InputFormat, Job, content};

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

/// `None` for JSON that `was_found` in a folder and turned out to be no trace, as a configuration file is.
pub fn unless_other_json<T>(result: Result<T>, was_found: bool) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::NotATrace(why), .. }) if was_found && why.contains("JSON") => Ok(None),
        result => result.map(Some),
    }
}

/// Where the capture of a trace goes by default.
pub(crate) fn capture_name(trace: &Path) -> PathBuf {
    let mut name = OsString::from(without_compression(trace));
    name.push(".reel");
    name.into()
}

/// Pairs each trace under `paths` with its capture: `a.json` and `a.json.gz` become `a.json.reel`.
///
/// A link to another of a folder's traces, or a compressed copy of one, is passed over. `output` names the capture of a single file, and otherwise a folder. Two inputs with one output are refused.
pub fn plan_pack(paths: &[PathBuf], output: Option<&Path>) -> Result<Vec<Task>> {
    plan(paths, output, |path| traces_to_pack(path, output), |input| Ok(capture_name(input)))
}

fn traces_to_pack(path: &Path, output: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut traces =
        files_under(path, |format| matches!(format, InputFormat::Chrome | InputFormat::Perfetto))?;
    // An earlier run may have packed and removed them all.
    let capture_folder = output.unwrap_or(path);
    if traces.is_empty() && !(capture_folder.is_dir() && captures_under(capture_folder).is_ok()) {
        return Err(nothing_to_take(path));
    }
    let files: HashSet<_> =
        traces.iter().filter(|trace| !trace.is_symlink()).map(|trace| identity(trace)).collect();
    traces.retain(|trace| {
        !trace.is_symlink() || !trace.canonicalize().is_ok_and(|target| files.contains(&target))
    });
    // `unpack` leaves `a.json` beside the `a.json.gz` that it came from, and one capture does for both.
    let plain: HashSet<_> =
        traces.iter().filter(|trace| without_compression(trace) == **trace).cloned().collect();
    let digest = |trace: &Path| content::digest(trace, &Job::default()).ok();
    traces.retain(|trace| match plain.get(&without_compression(trace)) {
        Some(uncompressed) if uncompressed != trace => {
            digest(trace).is_none_or(|own| digest(uncompressed) != Some(own))
        }
        _ => true,
    });
    Ok(traces)
}

fn captures_under(path: &Path) -> Result<Vec<PathBuf>> {
    traces_under(path, |format| format == InputFormat::Capture)
}

/// Pairs each capture under `paths` with its original, as [`plan_pack`] does the other way round.
pub fn plan_unpack(paths: &[PathBuf], output: Option<&Path>) -> Result<Vec<Task>> {
    plan(paths, output, captures_under, |input| match input.extension() {
        Some(extension) if extension == "reel" => Ok(input.with_extension("")),
        _ => Err(Error::invalid("the name does not end in .reel, so name the output with -o").in_file(input)),
    })
}

fn plan(
    paths: &[PathBuf],
    output: Option<&Path>,
    find: impl Fn(&Path) -> Result<Vec<PathBuf>>,
    rename: fn(&Path) -> Result<PathBuf>,
) -> Result<Vec<Task>> {
    let is_one_file = matches!(paths, [path] if !path.is_dir());
    let names_folder =
        |output: &Path| output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/");
    let mut tasks = Vec::new();
    let mut claimed = HashMap::new();
    for path in paths {
        for input in find(path)? {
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

//! Packs or unpacks files and folders.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use tracereel_model::{Error, Result};

use super::names::{capture_name, original_name};
use super::pack::{PackOptions, pack};
use super::passed_over::PassedOver;
use super::report::Archived;
use super::unpack::unpack;
use crate::folder::{
    content, files_under, nothing_to_take, traces_under, unless_other_json, without_compression,
};
use crate::input::{InputFormat, is_standard_stream};
use crate::job::Job;
use crate::output::folder_of;
use crate::tasks::run_tasks;

/// One file to pack or unpack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The file to read.
    pub input: PathBuf,
    /// The file to write.
    pub output: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub was_found: bool,
}

#[derive(Debug)]
enum Action {
    Pack(PackOptions),
    Unpack,
}

/// Files to pack or unpack, each with its output.
///
/// The `output` that it is made with names the result of a single file, and otherwise a folder, which
/// is created. Two inputs with one output are refused.
#[derive(Debug)]
pub struct Plan {
    action: Action,
    paths: Vec<PathBuf>,
    output: Option<PathBuf>,
    tasks: Vec<Task>,
}

/// What a [`Plan`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct PlanOutcome {
    /// Each task in order, but for those whose input was found in a folder and turned out to be no trace.
    pub results: Vec<(Task, Result<Archived>)>,
    /// The files of packed folders that are in no capture.
    pub passed_over: Vec<PassedOver>,
}

impl Plan {
    /// Pairs each trace under `paths` with its capture: `a.json` and `a.json.gz` become `a.json.reel`.
    ///
    /// A link to another of a folder's traces, or a compressed copy of one, is passed over.
    pub fn pack(paths: &[PathBuf], output: Option<&Path>, options: &PackOptions) -> Result<Self> {
        Self::new(Action::Pack(options.clone()), paths, output)
    }

    /// Pairs each capture under `paths` with its original.
    pub fn unpack(paths: &[PathBuf], output: Option<&Path>) -> Result<Self> {
        Self::new(Action::Unpack, paths, output)
    }

    fn new(action: Action, paths: &[PathBuf], output: Option<&Path>) -> Result<Self> {
        let mut plan = Self {
            action,
            paths: paths.to_vec(),
            output: output.map(Path::to_owned),
            tasks: Vec::new(),
        };
        for path in paths {
            let inputs = match plan.action {
                Action::Pack(_) => traces_to_pack(path, output)?,
                Action::Unpack => captures_under(path)?,
            };
            for input in inputs {
                let output = plan.output_of(&input, path)?;
                plan.tasks.push(Task {
                    was_found: input != *path,
                    input,
                    output,
                });
            }
        }
        plan.check_for_clashes()?;
        if plan.output_folder().is_some() {
            for folder in plan.tasks.iter().filter_map(|task| task.output.parent()) {
                fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
            }
        }
        Ok(plan)
    }

    /// The output, if it stands for a folder.
    fn output_folder(&self) -> Option<&Path> {
        let output = self.output.as_deref()?;
        let is_one_file = matches!(&*self.paths, [path] if !path.is_dir());
        let names_folder = output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/");
        (!is_standard_stream(output) && (names_folder || !is_one_file)).then_some(output)
    }

    /// Where the result of `input` goes, which is `path` or was found under it.
    fn output_of(&self, input: &Path, path: &Path) -> Result<PathBuf> {
        let folder = self.output_folder();
        if let (Some(output), None) = (&self.output, folder) {
            return Ok(output.clone());
        }
        if is_standard_stream(input) {
            return Ok(input.to_owned());
        }
        let beside = match self.action {
            Action::Pack(_) => capture_name(input),
            Action::Unpack => original_name(input)?,
        };
        let Some(folder) = folder else {
            return Ok(beside);
        };
        let root = if input == path {
            path.parent().unwrap_or(path)
        } else {
            path
        };
        Ok(folder.join(beside.strip_prefix(root).unwrap_or(input)))
    }

    fn check_for_clashes(&self) -> Result<()> {
        let mut claimed = HashMap::new();
        for Task { input, output, .. } in &self.tasks {
            if let Some(other) = claimed.insert(identity(output), input) {
                let message = format!(
                    "{} and {} would both be written here",
                    other.display(),
                    input.display()
                );
                return Err(Error::invalid(message).in_file(output));
            }
        }
        for Task { input, .. } in &self.tasks {
            if !is_standard_stream(input) && claimed.contains_key(&identity(input)) {
                return Err(Error::invalid("the output is also an input").in_file(input));
            }
        }
        Ok(())
    }

    /// What is to be done.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Does every task, several at once, and tells `report` of each as it ends. One that fails stops no other.
    pub fn run(&self, job: &Job, report: impl Fn(&Task, &Result<Archived>) + Sync) -> PlanOutcome {
        let results = run_tasks(&self.tasks, |task| {
            let done = match &self.action {
                Action::Pack(options) => pack(&task.input, &task.output, options, job),
                Action::Unpack => unpack(&task.input, &task.output, job),
            };
            let result = unless_other_json(done, task.was_found).transpose()?;
            report(task, &result);
            Some((task.clone(), result))
        });
        let results: Vec<_> = results.into_iter().flatten().collect();
        let mut passed_over = Vec::new();
        if let Action::Pack(_) = self.action {
            let taken = results
                .iter()
                .map(|(task, _)| task.input.as_path())
                .collect();
            for folder in self.paths.iter().filter(|path| path.is_dir()) {
                passed_over.push(PassedOver::find(folder, self.output.as_deref(), &taken));
            }
        }
        passed_over.retain(|found| !found.files.is_empty());
        PlanOutcome {
            results,
            passed_over,
        }
    }
}

fn captures_under(path: &Path) -> Result<Vec<PathBuf>> {
    traces_under(path, |format| format == InputFormat::Capture)
}

fn traces_to_pack(path: &Path, output: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut traces = files_under(path, InputFormat::can_be_packed)?;
    // An earlier run may have packed and removed them all.
    let capture_folder = output.unwrap_or(path);
    if traces.is_empty() && !(capture_folder.is_dir() && captures_under(capture_folder).is_ok()) {
        return Err(nothing_to_take(path));
    }
    drop_links_to_others(&mut traces);
    drop_compressed_copies(&mut traces);
    Ok(traces)
}

fn drop_links_to_others(traces: &mut Vec<PathBuf>) {
    let files = traces.iter().filter(|trace| !trace.is_symlink());
    let files: HashSet<_> = files.map(|trace| identity(trace)).collect();
    traces.retain(|trace| {
        !trace.is_symlink()
            || !trace
                .canonicalize()
                .is_ok_and(|target| files.contains(&target))
    });
}

/// `unpack` leaves `a.json` beside the `a.json.gz` that it came from, and one capture does for both.
fn drop_compressed_copies(traces: &mut Vec<PathBuf>) {
    let all: HashSet<_> = traces.iter().cloned().collect();
    let digest = |trace: &Path| content::digest(trace, &Job::default()).ok();
    traces.retain(|trace| {
        let plain = without_compression(trace);
        let has_plain_namesake = plain != *trace && all.contains(&plain);
        !has_plain_namesake || digest(trace).is_none_or(|own| digest(&plain) != Some(own))
    });
}

/// One spelling for all the ways of naming a file that may not exist yet.
fn identity(path: &Path) -> PathBuf {
    let folder = folder_of(path);
    folder
        .canonicalize()
        .unwrap_or(folder)
        .join(path.file_name().unwrap_or_default())
}

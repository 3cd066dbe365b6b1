//! The native half of the `tracereel` Python package: argument conversion and nothing else.

mod arrow;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use tracereel::model::{Notes, Severity};
use tracereel::{Error, ErrorKind, Job, PassedOver, Regex, Selection, StatsOptions};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(
    tracereel,
    TraceError,
    PyValueError,
    "A trace cannot be read, or a request cannot be met."
);

fn exception(error: Error) -> PyErr {
    match &error.kind {
        // Python picks the subclass, such as FileNotFoundError, by the number.
        ErrorKind::Io(cause) => PyOSError::new_err((cause.raw_os_error(), error.to_string())),
        _ => TraceError::new_err(error.to_string()),
    }
}

/// The keyword arguments that every function takes.
#[derive(FromPyObject, Clone)]
#[pyo3(from_item_all)]
struct Settings {
    overwrite: bool,
    strict: bool,
    threads: Option<usize>,
}

impl Settings {
    /// A pool of its own, since a global one would not survive the forks that data loaders make.
    fn pool(&self) -> PyResult<rayon::ThreadPool> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build();
        pool.map_err(|error| PyOSError::new_err(error.to_string()))
    }

    /// Runs `work` without the GIL, and stops it on Ctrl-C.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Job) -> tracereel::Result<T> + Send,
    ) -> PyResult<T> {
        let (pool, mut job) = (self.pool()?, Job::default());
        (job.overwrite, job.strict) = (self.overwrite, self.strict);
        py.detach(|| {
            let (job, (sender, receiver)) = (&job, mpsc::channel());
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| _ = sender.send(work(job)));
                loop {
                    match receiver.recv_timeout(Duration::from_millis(50)) {
                        Ok(result) => return result.map_err(exception),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| py.check_signals()).inspect_err(|_| job.stop())?
                        }
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(TraceError::new_err("the work ended without a result"));
                        }
                    }
                }
            })
        })
    }
}

/// `cut`'s filters, as text where the command takes text.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Filters {
    step: Option<String>,
    step_name: Option<String>,
    start: Option<String>,
    end: Option<String>,
    types: Vec<String>,
    drop_types: Vec<String>,
    name: Option<String>,
    devices: Vec<u32>,
    ranks: Vec<u32>,
}

impl Filters {
    fn parse(self) -> PyResult<Selection> {
        let Self { step, step_name, start, end, types, drop_types, name, devices, ranks } = self;
        let time =
            |time: Option<String>| time.as_deref().map(Selection::parse_time).transpose().map_err(exception);
        let name = name
            .as_deref()
            .map(Regex::new)
            .transpose()
            .map_err(|error| TraceError::new_err(error.to_string()))?;
        let steps = step.as_deref().map(Selection::parse_steps).transpose().map_err(exception)?;
        Ok(Selection {
            steps,
            step_name,
            from_ns: time(start)?,
            to_ns: time(end)?,
            types,
            drop_types,
            name,
            devices,
            ranks,
        })
    }
}

/// Each note's text, and whether it says that part of the input is lost.
type Reported = Vec<(String, bool)>;

fn reported(file: &std::path::Path, notes: &Notes) -> Reported {
    notes
        .0
        .iter()
        .map(|note| (format!("{}: {note}", file.display()), note.severity == Severity::Damaged))
        .collect()
}

#[pyfunction]
fn archive(
    py: Python<'_>,
    path: PathBuf,
    output: Option<PathBuf>,
    is_packing: bool,
    remove: bool,
    settings: Settings,
) -> PyResult<(Vec<PathBuf>, Reported)> {
    settings.run(py, |job| {
        let plan = if is_packing { tracereel::plan_pack } else { tracereel::plan_unpack };
        let paths = [path];
        let tasks = plan(&paths, output.as_deref())?;
        let outcomes = tracereel::run_tasks(&tasks, |task| {
            let (input, output) = (&task.input, &task.output);
            let done = if is_packing {
                tracereel::pack(input, output, remove, job)
            } else {
                tracereel::unpack(input, output, job)
            };
            tracereel::unless_other_json(done, task.was_found)
        });
        let (mut taken, mut outputs, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for (task, outcome) in tasks.iter().zip(outcomes) {
            if let Some(done) = outcome? {
                taken.push(task.input.as_path());
                outputs.push(task.output.clone());
                notes.extend(reported(&task.input, &done.notes));
            }
        }
        if is_packing {
            let passed_over = PassedOver::find(&paths, output.as_deref(), taken);
            notes.extend(passed_over.iter().flat_map(PassedOver::describe).map(|line| (line, false)));
        }
        Ok((outputs, notes))
    })
}

#[pyfunction]
fn convert(
    py: Python<'_>,
    path: PathBuf,
    output: PathBuf,
    format: Option<String>,
    settings: Settings,
) -> PyResult<Reported> {
    settings.run(py, |job| {
        Ok(reported(
            &path,
            &tracereel::convert(&path, &output, format.as_deref().map(str::parse).transpose()?, job)?,
        ))
    })
}

#[pyfunction]
fn stats(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    by: &str,
    kernels: bool,
    filters: Filters,
    settings: Settings,
) -> PyResult<(String, Reported)> {
    let options = StatsOptions { by: by.parse().map_err(exception)?, kernels, selection: filters.parse()? };
    settings.run(py, |job| {
        let (stats, notes) = tracereel::stats(&paths, &options, job)?;
        let json = serde_json::to_string(&stats).map_err(std::io::Error::from)?;
        Ok((json, notes.iter().flat_map(|(file, notes)| reported(file, notes)).collect()))
    })
}

#[pyfunction]
fn read(
    py: Python<'_>,
    path: PathBuf,
    filters: Filters,
    settings: Settings,
) -> PyResult<(arrow::Stream, Reported)> {
    let selection = filters.parse()?;
    let (first, source) = settings.run(py, |job| {
        let mut source = tracereel::read(&path, &selection, job)?;
        Ok((source.next_batch()?.unwrap_or_default(), source))
    })?;
    let notes = reported(&path, &first.facts.notes);
    Ok((arrow::Stream::new(first, source, settings.pool()?), notes))
}

#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| tracereel_cli::run(args))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{TraceError, archive, arrow::Stream, arrow::schema, convert, main, read, stats};
}

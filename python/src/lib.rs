//! The native half of the `tracereel` Python package: argument conversion and nothing else.

mod arrow;
mod errors;
mod filters;
mod settings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use tracereel::model::{Notes, Severity};
use tracereel::{Job, PackOptions, PassedOver, Plan, StatsOptions};

use crate::errors::exception;
use crate::filters::Filters;
use crate::settings::Settings;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A note's text, and whether it says that part of the input is lost.
#[derive(IntoPyObject)]
struct Warning(String, bool);

fn warnings(file: &Path, notes: &Notes) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for note in &notes.0 {
        warnings.push(Warning(
            format!("{}: {note}", file.display()),
            note.severity == Severity::Damaged,
        ));
    }
    warnings
}

/// The files that were written.
type Written = (Vec<PathBuf>, Vec<Warning>);

fn run_plan(plan: &Plan, job: &Job) -> tracereel::Result<Written> {
    let outcome = plan.run(job, |_, _| {});
    let mut outputs = Vec::new();
    let mut noticed = Vec::new();
    for (task, result) in outcome.results {
        noticed.extend(warnings(&task.input, &result?.notes));
        outputs.push(task.output);
    }
    let lines = outcome.passed_over.iter().flat_map(PassedOver::describe);
    noticed.extend(lines.map(|line| Warning(line, false)));
    Ok((outputs, noticed))
}

#[pyfunction]
fn pack(
    py: Python<'_>,
    path: PathBuf,
    output: Option<PathBuf>,
    remove: bool,
    settings: Settings,
) -> PyResult<Written> {
    let mut options = PackOptions::default();
    options.remove_input = remove;
    settings.run(py, |job| {
        run_plan(&Plan::pack(&[path], output.as_deref(), &options)?, job)
    })
}

#[pyfunction]
fn unpack(
    py: Python<'_>,
    path: PathBuf,
    output: Option<PathBuf>,
    settings: Settings,
) -> PyResult<Written> {
    settings.run(py, |job| {
        run_plan(&Plan::unpack(&[path], output.as_deref())?, job)
    })
}

#[pyfunction]
fn convert(
    py: Python<'_>,
    path: PathBuf,
    output: PathBuf,
    format: Option<String>,
    settings: Settings,
) -> PyResult<Vec<Warning>> {
    settings.run(py, |job| {
        let format = format.as_deref().map(str::parse).transpose()?;
        Ok(warnings(
            &path,
            &tracereel::convert(&path, &output, format, job)?,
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
) -> PyResult<(String, Vec<Warning>)> {
    let mut options = StatsOptions::default();
    options.by = by.parse().map_err(exception)?;
    options.kernels = kernels;
    options.selection = filters.parse().map_err(exception)?;
    settings.run(py, |job| {
        let (stats, notes) = tracereel::stats(&paths, &options, job)?;
        let json = serde_json::to_string(&stats).map_err(std::io::Error::from)?;
        Ok((
            json,
            notes
                .iter()
                .flat_map(|(file, notes)| warnings(file, notes))
                .collect(),
        ))
    })
}

#[pyfunction]
fn read(
    py: Python<'_>,
    path: PathBuf,
    filters: Filters,
    settings: Settings,
) -> PyResult<(arrow::Stream, Vec<Warning>)> {
    let selection = filters.parse().map_err(exception)?;
    let (first, source) = settings.run(py, |job| {
        let mut source = tracereel::read(&path, &selection, job)?;
        Ok((source.next_batch()?.unwrap_or_default(), source))
    })?;
    let noticed = warnings(&path, &first.facts.notes);
    Ok((arrow::Stream::new(first, source, settings.pool()?), noticed))
}

#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| tracereel_cli::run(args))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        arrow::Stream, arrow::schema, convert, errors::TraceError, main, pack, read, stats, unpack,
    };
}

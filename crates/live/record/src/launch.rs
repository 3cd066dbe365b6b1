//! Starts the program with the recorder in its environment, and collects until it ends.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit, setrlimit};
use tracereel_model::{Error, Notes, Result};
use tracereel_shims::RECORDER;

use crate::collector::Collector;
use crate::options::Options;
use crate::output::{CaptureSet, RunEnd};
use crate::recording::Recording;
use crate::rings::{EndCheck, Rings};
use crate::signals::Forwarder;
use crate::{elf, environment};

/// How often events reach the file. Short of a second, to leave time for encoding them.
const FLUSH_INTERVAL: Duration = Duration::from_millis(800);
/// The pause after a round that found records.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
/// Pauses double up to this while nothing comes. It is short, since a full ring stalls its thread.
const LONGEST_PAUSE: Duration = Duration::from_millis(8);
/// A round that finds this many records is followed by the next at once.
const BUSY_ROUND_RECORDS: usize = 1_000;
/// GCC's OpenMP runtime, which has no OMPT.
const GCC_RUNTIME: &str = "libgomp";

/// What was seen of a program from outside.
struct EndedProgram {
    status: ExitStatus,
    has_loaded_gcc_runtime: bool,
}

pub fn run(program: &mut Command, output: &Path, options: &Options) -> Result<Recording> {
    let executable = find_executable(program)?;
    let (library_folder, library) = RECORDER.unpack(&std::env::temp_dir())?;
    let mut rings =
        Rings::new(library_folder).map_err(|error| Error::from(error).in_file(&library))?;
    let mut notes = Notes::default();
    environment::prepare(program, &library, &rings.folders(), options, &mut notes)?;
    let mut forwarder = if options.forward_signals {
        Some(Forwarder::new()?)
    } else {
        None
    };
    let mut collector = Collector::new(CaptureSet::new(output, options)?);
    let mut child = match program.spawn() {
        Ok(child) => child,
        Err(error) => {
            collector.finish(&mut notes, RunEnd::NeverStarted);
            return Err(Error::from(error).in_file(program.get_program()));
        }
    };
    // Only now, so that the program keeps the limit that it was given.
    raise_descriptor_limit();

    let ended = collect(&mut child, &mut rings, &mut collector, forwarder.as_mut())?;
    rings.count_losses(&mut notes);
    if !collector.has_seen_openmp()
        && (ended.has_loaded_gcc_runtime || elf::needs_library(&executable, GCC_RUNTIME))
    {
        notes.remark(
            "the program uses GCC's OpenMP runtime, which loads no tool. To record its OpenMP \
             events, record it on LLVM's, as this command: env LD_PRELOAD=libomp.so.5 PROGRAM",
        );
    }
    if !collector.has_seen_calls() && rings.lost_calls() == 0 {
        notes.remark(
            "no events, because no runtime called the recorder. That takes Kokkos built with \
             libdl, an OpenMP runtime with OMPT, or an OpenCL loader with layers, in a process on \
             this host that keeps its environment and can map code from TMPDIR",
        );
    }
    // Whatever the program left running must not wait for room while the captures are completed.
    drop(rings);
    let captures = collector.finish(&mut notes, RunEnd::Exited);
    Ok(Recording {
        status: ended.status,
        captures: captures
            .into_iter()
            .map(|capture| (capture.path, capture.events))
            .collect(),
        notes,
    })
}

fn find_executable(program: &Command) -> Result<PathBuf> {
    let name = program.get_program();
    let folder = program.get_current_dir().unwrap_or(Path::new("."));
    which::which_in(name, environment::variable(program, "PATH"), folder)
        .map_err(|_| Error::invalid("there is no such program, or it may not be run").in_file(name))
}

/// Each recorded thread takes a descriptor in this process.
fn raise_descriptor_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    _ = setrlimit(Resource::Nofile, limit);
}

/// Drains the rings, round after round, until the program has ended.
fn collect(
    child: &mut Child,
    rings: &mut Rings,
    collector: &mut Collector,
    mut forwarder: Option<&mut Forwarder>,
) -> Result<EndedProgram> {
    let mut last_flush = Instant::now();
    let mut pause = SHORTEST_PAUSE;
    let mut has_loaded_gcc_runtime = false;
    loop {
        if let Some(forwarder) = &mut forwarder {
            forwarder.pass_on(child);
        }
        let status = child.try_wait()?;
        let is_flush_due = last_flush.elapsed() >= FLUSH_INTERVAL;
        let end_check = if is_flush_due || status.is_some() {
            EndCheck::ThreadsAndProcesses
        } else {
            EndCheck::Threads
        };
        let records = rings.drain(end_check, |caller, record| collector.take(caller, record));
        if let Some(status) = status {
            return Ok(EndedProgram {
                status,
                has_loaded_gcc_runtime,
            });
        }
        if is_flush_due {
            last_flush = Instant::now();
            collector.flush(|process| rings.has_ended(process));
            if !has_loaded_gcc_runtime && !collector.has_seen_openmp() {
                has_loaded_gcc_runtime = has_loaded(child, GCC_RUNTIME);
            }
        }
        pause = if records == 0 {
            LONGEST_PAUSE.min(2 * pause)
        } else {
            SHORTEST_PAUSE
        };
        if records < BUSY_ROUND_RECORDS {
            std::thread::sleep(pause);
        }
    }
}

/// Unlike the executable's own list, this shows a library that a script or a plugin brought in.
fn has_loaded(child: &Child, library: &str) -> bool {
    let maps = std::fs::read(format!("/proc/{}/maps", child.id())).unwrap_or_default();
    String::from_utf8_lossy(&maps).contains(library)
}

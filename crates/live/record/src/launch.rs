//! Starts the program with the recorder in its environment, and collects until it ends.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracereel_model::{Error, Notes, Result, Severity};
use tracereel_shims::RECORDER;
use tracereel_shims::ring::Counter;

use crate::capture::{Captures, Run};
use crate::collector::Collector;
use crate::rings::Rings;
use crate::signals::Forwarder;
use crate::{Options, Recording, symbols};

/// How often events reach the file. Short of a second, to leave time for encoding them.
const FLUSH_INTERVAL: Duration = Duration::from_millis(800);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);
/// The variables that name a tool. Kokkos reads the second before 3.7, and aborts if the two differ.
const TOOL_VARIABLES: [&str; 3] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY", "OMP_TOOL_LIBRARIES"];
const LAYERS_VARIABLE: &str = "OPENCL_LAYERS";
const GCC_RUNTIME: &str = "libgomp";

pub fn run(program: &mut Command, output: &Path, options: &Options) -> Result<Recording> {
    let name = PathBuf::from(program.get_program());
    let folder = program.get_current_dir().unwrap_or(Path::new("."));
    let executable = which::which_in(&name, variable(program, "PATH"), folder)
        .map_err(|_| Error::invalid("there is no such program, or it may not be run").in_file(&name))?;
    let (library_folder, library) = RECORDER.unpack(&std::env::temp_dir())?;
    let mut rings = Rings::new(library_folder).map_err(|error| Error::from(error).in_file(&library))?;
    let mut notes = Notes::default();
    set_environment(program, &library, &rings, options, &mut notes)?;
    let mut forwarder = Forwarder::new(options.forward_signals)?;
    let mut collector = Collector::new(Captures::new(output, options.overwrite)?);
    let mut child = match program.spawn() {
        Ok(child) => child,
        Err(error) => {
            collector.finish(&mut notes, Run::NeverStarted);
            return Err(Error::from(error).in_file(name));
        }
    };
    // Each recorded thread takes a descriptor here. The program keeps the limit that it was given.
    let most = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    let (status, has_mapped_gcc) = collect(&mut child, &mut rings, &mut collector, &mut forwarder)?;
    let uses_gcc = has_mapped_gcc || symbols::needs_library(&executable, GCC_RUNTIME);
    explain(&mut notes, &collector, &rings, uses_gcc);
    // Whatever the program left running must not wait for room while the captures are completed.
    drop(rings);
    let captures = collector.finish(&mut notes, Run::Ended);
    Ok(Recording { status, captures, notes })
}

/// A variable as the program would get it.
fn variable(program: &Command, name: &str) -> Option<OsString> {
    let set = program.get_envs().find(|(key, _)| *key == name);
    set.map_or_else(|| std::env::var_os(name), |(_, value)| value.map(Into::into)).filter(|it| !it.is_empty())
}

fn set_environment(
    program: &mut Command,
    library: &Path,
    rings: &Rings,
    options: &Options,
    notes: &mut Notes,
) -> Result<()> {
    if library.as_os_str().as_encoded_bytes().iter().any(|byte| b":;".contains(byte)) {
        return Err(Error::invalid(
            "runtimes split paths at : and ;, so set TMPDIR to a folder without them",
        )
        .in_file(library));
    }
    for name in TOOL_VARIABLES {
        if variable(program, name).is_some() {
            notes
                .remark(&format!("the recorder took the place of the tool in {name}; replay into that tool"));
        }
        program.env(name, library);
    }
    let join = |paths: Vec<OsString>| paths.join(":".as_ref());
    let layers = variable(program, LAYERS_VARIABLE).into_iter().chain([library.into()]).collect();
    program.env(LAYERS_VARIABLE, join(layers)).env("OMP_TOOL", "enabled");
    program
        .env(tracereel_shims::environment::FOLDERS_VARIABLE, join(rings.folders().map(Into::into).collect()));
    if options.no_fence {
        program.env(tracereel_shims::environment::NO_FENCE_VARIABLE, "1");
    }
    Ok(())
}

/// Tells how the program ended, and whether it was seen to load GCC's OpenMP runtime.
fn collect(
    child: &mut Child,
    rings: &mut Rings,
    collector: &mut Collector,
    forwarder: &mut Forwarder,
) -> Result<(ExitStatus, bool)> {
    let (mut last_flush, mut pause, mut has_mapped_gcc) = (Instant::now(), SHORTEST_PAUSE, false);
    loop {
        forwarder.pass_on(child);
        let status = child.try_wait()?;
        let is_flush_due = status.is_some() || last_flush.elapsed() >= FLUSH_INTERVAL;
        let records = rings.drain(is_flush_due, |source, record| collector.take(source, record));
        if let Some(status) = status {
            return Ok((status, has_mapped_gcc));
        }
        if is_flush_due {
            last_flush = Instant::now();
            collector.flush(|process| rings.has_ended(process));
            let maps = || std::fs::read(format!("/proc/{}/maps", child.id())).unwrap_or_default();
            has_mapped_gcc = has_mapped_gcc
                || (!collector.has_seen_openmp && String::from_utf8_lossy(&maps()).contains(GCC_RUNTIME));
        }
        pause = if records == 0 { LONGEST_PAUSE.min(2 * pause) } else { SHORTEST_PAUSE };
        if records < 1_000 {
            std::thread::sleep(pause);
        }
    }
}

fn explain(notes: &mut Notes, collector: &Collector, rings: &Rings, uses_gcc: bool) {
    let lost = "calls of threads that got no shared memory; free space in /dev/shm or TMPDIR";
    notes.count(Severity::LeftOut, lost, rings.counter(Counter::Lost));
    notes.count(
        Severity::LeftOut,
        "the ends of very long names and lists",
        rings.counter(Counter::Shortened),
    );
    notes.count(
        Severity::LeftOut,
        "later calls of threads whose shared memory was unreadable",
        rings.unreadable(),
    );
    notes.count(Severity::LeftOut, "later calls of threads that outlived the program", rings.in_use());
    if uses_gcc && !collector.has_seen_openmp {
        notes.remark(
            "the program uses GCC's OpenMP runtime, which loads no tool. To record its OpenMP events, \
             run it on LLVM's: tracereel record -o OUT -- env LD_PRELOAD=libomp.so.5 PROGRAM",
        );
    }
    if !collector.has_seen_calls && rings.counter(Counter::Lost) == 0 {
        notes.remark(
            "no events, because no runtime called the recorder. That takes Kokkos built with libdl, an \
             OpenMP runtime with OMPT, or an OpenCL loader with layers, in a process on this host that \
             keeps its environment and can map code from TMPDIR",
        );
    }
}

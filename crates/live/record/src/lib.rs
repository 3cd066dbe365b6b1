//! Records an unmodified Kokkos, OpenMP or OpenCL program.
//!
//! The program's runtimes load a small library that copies each callback into shared memory. This
//! process pairs the calls into events and writes the capture, so a killed program loses nothing.
//!
//! ```no_run
//! use tracereel_record::{Options, record};
//!
//! let mut program = std::process::Command::new("./solver");
//! let recording = record(program.arg("--steps=100"), "solver.reel".as_ref(), &Options::default())?;
//! assert!(recording.status.success());
//! # Ok::<(), tracereel_model::Error>(())
//! ```

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tracereel_model::{Notes, Result};

#[cfg(target_os = "linux")]
mod capture;
#[cfg(target_os = "linux")]
mod chunk;
#[cfg(target_os = "linux")]
mod collector;
#[cfg(target_os = "linux")]
mod destination;
#[cfg(target_os = "linux")]
mod launch;
#[cfg(target_os = "linux")]
mod opencl;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod rings;
#[cfg(target_os = "linux")]
mod scopes;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(target_os = "linux")]
mod spelling;
#[cfg(target_os = "linux")]
mod symbols;

/// How to record.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether an existing capture may be replaced. It stays if there are no events.
    pub overwrite: bool,
    /// Keeps Kokkos from fencing around kernels, so that a GPU kernel's time is only its launch.
    pub no_fence: bool,
    /// Passes signals sent to this process on to the program. They never again end this process.
    pub forward_signals: bool,
}

/// What a recorded run left.
#[derive(Debug)]
pub struct Recording {
    /// How the program ended.
    pub status: ExitStatus,
    /// Each capture's path, and its number of events or why it could not be completed.
    pub captures: Vec<(PathBuf, Result<u64>)>,
    /// What the user should hear of: lost events, or why there were none. The captures hold these too.
    pub notes: Notes,
}

impl Recording {
    /// The exit status as a shell gives it. If a signal ended the program, it first ends this process too.
    pub fn exit_like_program(&self) -> u8 {
        #[cfg(target_os = "linux")]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&self.status) {
            signals::die_of(signal);
            return 128 + signal as u8;
        }
        self.status.code().unwrap_or(1) as u8
    }
}

/// Runs `program` and records it, with every process that it starts.
///
/// In `output`, `%p` stands for a process id, `%r` for a rank and `%%` for a percent sign. Processes
/// whose names come out equal share a capture.
///
/// # Errors
/// Fails only before the program starts. A later failure is in the [`Recording`], and the program runs on.
pub fn record(program: &mut Command, output: &Path, options: &Options) -> Result<Recording> {
    #[cfg(target_os = "linux")]
    return launch::run(program, output, options);
    #[cfg(not(target_os = "linux"))]
    {
        _ = (program, output, options);
        Err(tracereel_model::Error::invalid("recording needs 64-bit Linux with glibc"))
    }
}

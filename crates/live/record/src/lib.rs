//! Records an unmodified Kokkos, OpenMP or OpenCL program.
//!
//! The program's runtimes load a small library that copies each callback into shared memory. This
//! process pairs the calls into events and writes the capture, so a killed program loses nothing.
//!
//! ```no_run
//! use tracereel_record::{Options, record};
//!
//! let mut program = std::process::Command::new("./solver");
//! program.arg("--steps=100");
//! let recording = record(&mut program, "solver.reel".as_ref(), &Options::default())?;
//! assert!(recording.status.success());
//! # Ok::<(), tracereel_model::Error>(())
//! ```

// A call passes from `rings` through `collector` to `events`, and from there to `output`.
#[cfg(target_os = "linux")]
mod caller;
#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod collector;
#[cfg(target_os = "linux")]
mod elf;
#[cfg(target_os = "linux")]
mod environment;
#[cfg(target_os = "linux")]
mod events;
#[cfg(target_os = "linux")]
mod launch;
mod options;
#[cfg(target_os = "linux")]
mod output;
mod recording;
#[cfg(target_os = "linux")]
mod rings;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(all(test, target_os = "linux"))]
mod test_records;

use std::path::Path;
use std::process::Command;

use tracereel_model::Result;

pub use options::Options;
pub use recording::Recording;

/// Runs `program` and records it, with every process that it starts.
///
/// In `output`, `%p` stands for a process id, `%r` for a rank and `%%` for a percent sign.
/// Processes whose names come out equal share a capture.
///
/// # Errors
/// Fails only before the program starts. A later failure is in the [`Recording`], and the program
/// runs on. An output that exists and may not be replaced gives
/// [`OutputExists`](tracereel_model::ErrorKind::OutputExists).
pub fn record(program: &mut Command, output: &Path, options: &Options) -> Result<Recording> {
    #[cfg(target_os = "linux")]
    return launch::run(program, output, options);
    #[cfg(not(target_os = "linux"))]
    {
        _ = (program, output, options);
        let cause = "recording needs 64-bit Linux with glibc";
        Err(tracereel_model::Error::invalid(cause))
    }
}

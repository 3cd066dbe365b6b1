//! `record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use tracereel::Result;
use tracereel::record::{Options, record};

use crate::console::Console;
use crate::remedy::explain;
use crate::status::Status;

/// Capture a Kokkos, OpenMP or OpenCL program as it runs
///
/// The program's output and signals pass through, and the exit status is the program's.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tracereel record -o run.reel -- ./solver --steps 100
  mpirun -n 8 tracereel record -o run.%r.reel -- ./solver")]
pub struct RecordArgs {
    /// The capture. %p stands for a process id and %r for a rank
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Do not have Kokkos fence around kernels. A GPU kernel's time is then only its launch
    #[arg(long)]
    no_fence: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

impl RecordArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let mut options = Options::default();
        options.overwrite = console.job.overwrite;
        options.no_fence = self.no_fence;
        options.forward_signals = true;
        let recording = record(
            Command::new(&self.program[0]).args(&self.program[1..]),
            &self.output,
            &options,
        )?;
        for (path, written) in &recording.captures {
            match written {
                Ok(events) => console.say(format_args!(
                    "tracereel: {}: {events} events",
                    path.display()
                )),
                Err(error) => console.say(format_args!("tracereel: {}", explain(error))),
            }
        }
        console.notes("tracereel".as_ref(), &recording.notes);
        std::process::exit(recording.exit_like_program().into())
    }
}

//! Runs a tool in a process of its own, and tells how that went.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tracereel_model::{Error, Id, Notes, Result, Trace};
use tracereel_shims::{PLAYER, wire};
use tracereel_timeline::{TimeOrder, pump};

use crate::interface::Interface;
use crate::script::{OTHER_PROCESSES, Script};

/// How often, and how far apart, the player is started before a busy file is an error.
const START_ATTEMPTS: u32 = 200;
const START_PAUSE: Duration = Duration::from_millis(10);
/// With a pipe of the usual size, the two processes keep waking each other.
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 1 << 20;

/// A third-party tool to replay a trace into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// How it is called.
    pub interface: Interface,
    /// Its shared library: a path, or a name for the dynamic loader to look up.
    pub library: PathBuf,
    /// For a Kokkos tool's argument parser.
    pub arguments: Vec<OsString>,
    /// The only process to replay. Of a recording, it is otherwise the first that made a call.
    pub process: Option<Id>,
}

/// What a replay into a tool did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// The callbacks in the replay, whether or not the tool listens to them.
    pub callbacks: u64,
    /// What was left out or closed.
    pub notes: Notes,
}

impl Replayed {
    /// Whether the trace has processes that were not replayed.
    pub fn has_other_processes(&self) -> bool {
        self.notes.0.iter().any(|note| note.text == OTHER_PROCESSES)
    }
}

impl Tool {
    /// A tool with no arguments.
    pub fn new(interface: Interface, library: impl Into<PathBuf>) -> Self {
        Self {
            interface,
            library: library.into(),
            arguments: Vec::new(),
            process: None,
        }
    }

    /// Loads the tool in a child process, which shares this one's output, and calls it as the runtime did.
    ///
    /// The child's program is unpacked into `spill_folder`.
    ///
    /// # Errors
    /// Fails if the trace cannot be read or has nothing for the tool, and if the tool cannot be
    /// loaded, declines, crashes or exits early.
    pub fn replay(&self, trace: &dyn Trace, spill_folder: &Path) -> Result<Replayed> {
        if self.interface == Interface::Ompt && !self.interface.is_in(trace.summary()) {
            return Err(Error::invalid(
                "the trace has no OpenMP events; an OMPT tool takes what `record` captured",
            ));
        }
        if self.interface == Interface::Ompt && !self.arguments.is_empty() {
            return Err(Error::invalid(
                "an OMPT tool takes no arguments; it reads the environment",
            ));
        }
        let (folder, player) = PLAYER.unpack(spill_folder)?;
        let mut child = self.start(&player)?;
        let played = self.feed(&mut child, trace, spill_folder);
        let stopped_listening = played.as_ref().is_err_and(Error::is_broken_pipe);
        if played.is_err() && !stopped_listening {
            // A report on part of a trace would pass for one on all of it.
            _ = child.kill();
            _ = child.wait();
            return played;
        }
        drop(child.stdin.take());
        let status = child.wait()?;
        let cause = match std::fs::read_to_string(folder.path().join(wire::FAILURE_FILE)) {
            Ok(cause) => cause,
            Err(_) if status.code().is_none() => format!("the tool crashed ({status})"),
            Err(_) if !folder.path().join(wire::FINISHED_FILE).exists() => {
                format!("the tool exited before the end of the trace ({status})")
            }
            Err(_) if !status.success() => format!("the tool failed as it exited ({status})"),
            Err(_) => return played,
        };
        Err(Error::invalid(cause).in_file(&self.library))
    }

    fn start(&self, player: &Path) -> Result<Child> {
        // The loader does not look in the current folder for a bare name, but users expect it to.
        let library = if self.library.is_file() {
            Path::new(".").join(&self.library)
        } else {
            self.library.clone()
        };
        let mut command = Command::new(player);
        command
            .arg(if self.interface == Interface::Kokkos {
                "kokkos"
            } else {
                "ompt"
            })
            .arg(library);
        command.args(&self.arguments).stdin(Stdio::piped());
        let mut attempts = 0;
        loop {
            match command.spawn() {
                // A process that another thread forked while the player was being written still has it open.
                Err(error)
                    if error.kind() == io::ErrorKind::ExecutableFileBusy
                        && attempts < START_ATTEMPTS =>
                {
                    attempts += 1;
                    std::thread::sleep(START_PAUSE);
                }
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(Error::invalid(
                        "programs may not run from here; set TMPDIR to another folder",
                    )
                    .in_file(player));
                }
                spawned => return spawned.map_err(|error| Error::from(error).in_file(player)),
            }
        }
    }

    fn feed(&self, child: &mut Child, trace: &dyn Trace, spill_folder: &Path) -> Result<Replayed> {
        let input = child.stdin.as_mut().expect("the player's input is a pipe");
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&*input, PIPE_BYTES);
        let mut script = Script::new(input, self.interface, trace.summary(), self.process.clone());
        pump(&mut TimeOrder::new(trace, spill_folder), |batch| {
            Ok(script.play(&batch)?)
        })?;
        let (callbacks, notes) = script.finish()?;
        Ok(Replayed { callbacks, notes })
    }
}

//! What a caller gets back.

use std::path::PathBuf;
use std::process::ExitStatus;

use tracereel_model::{Notes, Result};

/// A shell adds this to the number of the signal that ended a program.
#[cfg(target_os = "linux")]
const SIGNAL_STATUS_BASE: u8 = 128;

/// What a recorded run left.
#[derive(Debug)]
pub struct Recording {
    /// How the program ended.
    pub status: ExitStatus,
    /// Each capture's path, and its number of events or why it could not be completed.
    pub captures: Vec<(PathBuf, Result<u64>)>,
    /// What the user should hear of: lost events, or why there were none. The captures hold these
    /// too.
    pub notes: Notes,
}

impl Recording {
    /// The exit status as a shell gives it. If a signal ended the program, it first ends this
    /// process too.
    pub fn exit_like_program(&self) -> u8 {
        #[cfg(target_os = "linux")]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&self.status) {
            crate::signals::die_of(signal);
            return SIGNAL_STATUS_BASE + signal as u8;
        }
        self.status.code().unwrap_or(1) as u8
    }
}

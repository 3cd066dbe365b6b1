//! What every operation is told, and how it is watched.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tracereel_model::{ErrorKind, Result};

/// Settings that every operation takes, and a way to watch or stop it from another thread.
///
/// Clones share their progress and are stopped together.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// Whether an existing output may be replaced.
    pub overwrite: bool,
    /// Whether input that needs any repair is refused.
    pub strict: bool,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    bytes_read: AtomicU64,
    is_stopped: AtomicBool,
}

impl Job {
    /// How many bytes of input files have been read.
    pub fn bytes_read(&self) -> u64 {
        self.shared.bytes_read.load(Ordering::Relaxed)
    }

    /// Makes the work end soon with [`ErrorKind::Interrupted`], leaving no output behind.
    pub fn stop(&self) {
        self.shared.is_stopped.store(true, Ordering::Relaxed);
    }

    /// The same job, with leave to replace its output.
    pub(crate) fn overwriting(&self) -> Self {
        Self {
            overwrite: true,
            ..self.clone()
        }
    }

    /// The same job, for reading something other than its input, which `strict` is not about.
    pub(crate) fn lenient(&self) -> Self {
        Self {
            strict: false,
            ..self.clone()
        }
    }

    /// Counts bytes read, and fails if the work has been stopped.
    pub(crate) fn advance(&self, bytes: u64) -> Result<()> {
        self.shared.bytes_read.fetch_add(bytes, Ordering::Relaxed);
        if self.shared.is_stopped.load(Ordering::Relaxed) {
            Err(ErrorKind::Interrupted.into())
        } else {
            Ok(())
        }
    }
}

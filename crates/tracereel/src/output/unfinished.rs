//! The temporary files that a signal must not leave behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files of every output under way. For a program that is about to exit on a
/// signal: whoever starts or ends an output afterwards waits for ever.
pub fn discard_unfinished_outputs() {
    let paths = unfinished();
    for path in paths.iter() {
        _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    std::mem::forget(paths);
}

/// Makes [`discard_unfinished_outputs`], and so the exit that follows it, wait while the result lives.
pub fn hold_off_signals() -> impl Sized {
    unfinished()
}

/// Lists a temporary path as unfinished for as long as it lives.
pub struct Unfinished(PathBuf);

impl Unfinished {
    pub fn new(path: &Path) -> Self {
        unfinished().push(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

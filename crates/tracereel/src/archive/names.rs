//! The names of captures and originals.

use std::path::{Path, PathBuf};

use tracereel_model::{Error, ErrorKind, Result};

use crate::folder::without_compression;

/// Where the capture of a trace goes by default.
pub fn capture_name(trace: &Path) -> PathBuf {
    let mut name = without_compression(trace).into_os_string();
    name.push(".reel");
    name.into()
}

/// Where the original of a capture goes by default.
pub fn original_name(capture: &Path) -> Result<PathBuf> {
    if capture
        .extension()
        .is_none_or(|extension| extension != "reel")
    {
        let unnamed = ErrorKind::OutputUnnamed("the name does not end in .reel");
        return Err(Error::from(unnamed).in_file(capture));
    }
    Ok(capture.with_extension(""))
}

//! Errors as exceptions, with what a Python program can do about them.

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use tracereel::model::Obstacle;
use tracereel::{Error, ErrorKind};

pyo3::create_exception!(
    tracereel,
    TraceError,
    PyValueError,
    "A trace cannot be read, or a request cannot be met."
);

pub fn exception(error: Error) -> PyErr {
    let message = match remedy(&error.kind) {
        Some(remedy) => format!("{error}; {remedy}"),
        None => error.to_string(),
    };
    match error.kind {
        // Python picks the subclass, such as FileNotFoundError, by the number.
        ErrorKind::Io(cause) => PyOSError::new_err((cause.raw_os_error(), message)),
        _ => TraceError::new_err(message),
    }
}

fn remedy(kind: &ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::Truncated | ErrorKind::Corrupt(_) => {
            "copy it again, or save what is intact with the command `tracereel recover`"
        }
        ErrorKind::NotACapture => "tracereel.pack makes one",
        ErrorKind::NotPackable | ErrorKind::NoOriginal => "use tracereel.convert",
        ErrorKind::NeedsRepair(_) => "with strict=False it would be read",
        ErrorKind::OutputExists(Obstacle::File) => "pass overwrite=True to replace it",
        ErrorKind::OutputExists(_) => {
            "name another output to keep both, or pass overwrite=True to replace it"
        }
        ErrorKind::OutputUnnamed(_) => "pass one as output",
        _ => return None,
    })
}

//! What a user of the command can do about an error.

use tracereel::model::Obstacle;
use tracereel::{Error, ErrorKind};

/// The error's message, with the command or option that would help.
pub fn explain(error: &Error) -> String {
    match remedy(&error.kind) {
        Some(remedy) => format!("{error}; {remedy}"),
        None => error.to_string(),
    }
}

fn remedy(kind: &ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::Truncated => {
            "copy it again, or run `tracereel recover` to keep its whole chunks"
        }
        ErrorKind::Corrupt(_) => {
            "copy it again, or run `tracereel recover`, which mends a flipped bit and keeps every intact chunk"
        }
        ErrorKind::FlippedBit { .. } => "`tracereel recover` mends it",
        ErrorKind::NotACapture => "`tracereel pack` makes one",
        ErrorKind::NotPackable => "use `tracereel convert IN OUT.reel`",
        ErrorKind::NoOriginal => "use `tracereel convert`",
        ErrorKind::NeedsRepair(_) => "without --strict it would be read",
        ErrorKind::OutputExists(Obstacle::File) => "use -f to replace it",
        ErrorKind::OutputExists(_) => "name another output to keep both, or use -f to replace it",
        ErrorKind::OutputUnnamed(_) => "name it with -o",
        _ => return None,
    })
}

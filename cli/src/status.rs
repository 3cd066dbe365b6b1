//! How a command ends.

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Damaged = 3,
    GateFailed = 4,
    Interrupted = 130,
}

impl Status {
    /// That of a command that ends with this error. A closed pipe is none: its reader has had enough.
    pub fn of(error: &tracereel::Error) -> Self {
        if error.is_broken_pipe() {
            Self::Done
        } else {
            Self::Failed
        }
    }

    /// The more serious of two outcomes.
    pub fn worst(self, other: Self) -> Self {
        if self == Self::Done || other == Self::Failed {
            other
        } else {
            self
        }
    }
}

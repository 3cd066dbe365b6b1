//! Whose a call is.

/// The recorded thread that made a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    pub process: u32,
    pub thread: u32,
}

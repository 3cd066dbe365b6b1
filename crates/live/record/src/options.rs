//! What a caller can choose.

/// How to record.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether an existing capture may be replaced. It stays if there are no events.
    pub overwrite: bool,
    /// Keeps Kokkos from fencing around kernels, so that a GPU kernel's time is only its launch.
    pub no_fence: bool,
    /// Passes signals sent to this process on to the program. They never again end this process.
    pub forward_signals: bool,
}

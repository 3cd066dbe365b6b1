//! The two ways in which a tool can be called.

use tracereel_model::Summary;

/// The interface through which a tool is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interface {
    /// Kokkos Tools. It takes any trace.
    Kokkos,
    /// The OpenMP tools interface. It takes a recording of an OpenMP program.
    Ompt,
}

impl Interface {
    /// Whether a trace holds this interface's own events.
    pub(crate) fn is_in(self, summary: &Summary) -> bool {
        let prefix = if self == Self::Kokkos {
            "kokkos_"
        } else {
            "omp_"
        };
        summary.types.keys().any(|name| name.starts_with(prefix))
    }
}

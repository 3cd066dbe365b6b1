//! The Chrome tracing connector of Kokkos Tools.

use tracereel_model::ActivityType;

/// The type of one of the categories that this connector alone writes.
///
/// Where it writes times as strings, they are nanoseconds.
pub fn activity_of(category: &str) -> Option<ActivityType> {
    Some(match category {
        "[for]" => ActivityType::KOKKOS_FOR,
        "[reduce]" => ActivityType::KOKKOS_REDUCE,
        "[scan]" => ActivityType::KOKKOS_SCAN,
        "[region]" => ActivityType::KOKKOS_REGION,
        "[copy]" => ActivityType::KOKKOS_DEEP_COPY,
        _ => return None,
    })
}

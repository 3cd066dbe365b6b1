//! Meta's MTIA accelerators, as Kineto reports them.

use tracereel_model::{ActivityType, DeviceType, Site};

pub fn activity_of(category: &str) -> Option<ActivityType> {
    (category == "mtia_collective_comm").then_some(ActivityType::COLLECTIVE_COMM)
}

pub fn device_type_of(site: Site<'_>) -> Option<DeviceType> {
    let is_own = matches!(
        site.activity(),
        ActivityType::MTIA_CCP_EVENTS | ActivityType::MTIA_INSIGHT
    );
    is_own.then_some(DeviceType::MTIA)
}

/// Copies have the same category as all other work.
pub fn is_copy(site: Site<'_>) -> bool {
    site.activity() == ActivityType::MTIA_CCP_EVENTS && site.name().starts_with("dma")
}

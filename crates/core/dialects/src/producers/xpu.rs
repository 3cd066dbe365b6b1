//! Intel's GPUs, as Kineto reports them.

use tracereel_model::{ActivityType, DeviceType, Site};

/// SYCL, if the site has something that only Intel's plugin reports.
pub fn device_type_of(site: Site<'_>) -> Option<DeviceType> {
    let has_own_key = ["sycl queue", "l0 queue", "appended"]
        .iter()
        .any(|key| site.args().get(key).is_some());
    (site.activity() == ActivityType::XPU_SYNC || has_own_key).then_some(DeviceType::SYCL)
}

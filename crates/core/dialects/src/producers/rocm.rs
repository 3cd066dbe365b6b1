//! AMD's HIP runtime, as Kineto and rocprofv3 report it.

use tracereel_model::{DeviceType, Site};

use crate::reading::GridUnit;

/// The argument that tells what sort of dispatch or copy an activity is.
const KIND: &str = "kind";

/// HIP, if the site has something that only roctracer reports.
pub(crate) fn device_type_of(site: Site<'_>) -> Option<DeviceType> {
    site.args().get(KIND).map(|_| DeviceType::HIP)
}

/// The unit of the grid that a launch call passes on. A kernel's own event does not say.
pub fn grid_unit_of(call: Site<'_>) -> Option<GridUnit> {
    match call.name() {
        "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel" => Some(GridUnit::WorkItems),
        name if name.starts_with("hip") && name.contains("Launch") && name.contains("Kernel") => {
            Some(GridUnit::Groups)
        }
        _ => None,
    }
}

/// A kernel's symbol, without the suffix of its descriptor.
pub fn kernel_symbol(name: &str) -> &str {
    name.trim_end_matches(".kd")
}

/// What sort of copy a site is, such as `HostToDevice`.
pub(crate) fn copy_kind(site: Site<'_>) -> Option<&str> {
    site.args().get(KIND)?.as_str()
}

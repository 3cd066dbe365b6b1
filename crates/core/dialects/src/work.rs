//! What an activity keeps its device busy with.

use tracereel_model::{ActivityType, Site};

use crate::producers::{collectives, mtia, rocm};

/// A sort of work on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// A kernel that is no communication.
    Compute,
    /// A collective, a send or a receive.
    Communication,
    /// A copy or a fill.
    Copy,
}

/// The work that a site's events are, if they keep a device busy.
pub fn work_of(site: Site<'_>) -> Option<Work> {
    let activity = site.activity();
    if !activity.is_device_work() {
        None
    } else if matches!(
        activity,
        ActivityType::GPU_MEMCPY | ActivityType::GPU_MEMSET
    ) || mtia::is_copy(site)
    {
        Some(Work::Copy)
    } else if collectives::is_communication(site) {
        Some(Work::Communication)
    } else {
        Some(Work::Compute)
    }
}

/// Which ends of a copy are in the host's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyDirection {
    /// Whether its source is.
    pub is_from_host: bool,
    /// Whether its destination is.
    pub is_to_host: bool,
}

/// The direction that a copy's name or kind states, in the spelling of CUDA, SYCL, HIP or HSA.
pub fn copy_direction(copy: Site<'_>) -> CopyDirection {
    let kind = rocm::copy_kind(copy).unwrap_or_default();
    let says = |spellings: [&str; 4]| {
        spellings
            .iter()
            .any(|spelling| copy.name().contains(spelling) || kind.contains(spelling))
    };
    CopyDirection {
        is_from_host: says(["Hto", "H2", "HostTo", "HOST_TO"]),
        is_to_host: says(["toH", "2H", "ToHost", "TO_HOST"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tables_of;

    #[test]
    fn kernels_copies_and_collectives_are_told_apart() {
        let work = |category, name| work_of(tables_of(category, name, "{}").site(0));
        assert_eq!(work("kernel", "gemm"), Some(Work::Compute));
        assert_eq!(
            work("kernel", "ncclDevKernel_AllReduce"),
            Some(Work::Communication)
        );
        assert_eq!(work("gpu_memset", "Memset"), Some(Work::Copy));
        assert_eq!(work("gpu_user_annotation", "nccl:all_reduce"), None);
    }
}

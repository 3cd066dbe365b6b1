//! Device identifiers and kernel stats, and the arguments that state them.
//!
//! Every source writes these arguments, under Kineto's names where Kineto has one, so that the
//! typed fields survive a trip through any format that keeps arguments.

use std::fmt;

use crate::{ActivityType, DeviceType, Id, Site, Value};

/// Where an activity ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId {
    /// The programming model.
    pub device_type: DeviceType,
    /// Which device of the host.
    pub device: u32,
    /// The stream, queue or execution-space instance.
    pub instance: Option<u32>,
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device_type {
            DeviceType::UNKNOWN => write!(f, "device:{}", self.device),
            known => write!(f, "{known}:{}", self.device),
        }
    }
}

macro_rules! kernel_stats {
    ($($(#[$doc:meta])* $variant:ident = $key:literal,)*) => {
        /// One whole-number fact about a kernel launch.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum KernelStat {
            $($(#[$doc])* $variant,)*
        }

        impl KernelStat {
            /// All of them, in the schema's order.
            pub const ALL: [Self; [$($key),*].len()] = [$(Self::$variant),*];

            /// The argument that states it.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$variant => $key,)*
                }
            }

            fn from_key(key: &str) -> Option<Self> {
                match key {
                    $($key => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

kernel_stats! {
    /// Dimensions of the launch, 1 to 3.
    WorkDimension = "work dimension",
    /// Vector registers used by each work-item.
    UsedVgprs = "registers per thread",
    /// Vector registers available.
    AvailableVgprs = "available vector registers",
    /// Accumulation registers used.
    AccumulationVgprs = "accumulation registers",
    /// Scalar registers used.
    UsedSgprs = "scalar registers",
    /// Scalar registers available.
    AvailableSgprs = "available scalar registers",
    /// Bytes of LDS, shared or local memory used by each work-group.
    UsedLdsBytes = "shared memory",
    /// Bytes of LDS available.
    AvailableLdsBytes = "available shared memory",
    /// Stack used.
    UsedStack = "stack size",
    /// Stack available.
    AvailableStack = "available stack size",
    /// Scratch registers.
    ScratchRegisters = "scratch registers",
    /// Bytes of scratch memory for each work-item.
    ScratchBytes = "scratch bytes",
    /// Work-items in a wavefront or warp.
    WavefrontSize = "wavefront size",
    /// Wavefronts on each SIMD.
    WavefrontsPerSimd = "wavefronts per SIMD",
}

/// The size and resources of a kernel launch. Whatever the source does not say is absent.
///
/// What differs from launch to launch (time, sequence id, counters) is with the event.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct KernelStats {
    /// Work-items in each dimension; 1 in unused ones.
    pub global_size: Option<[u64; 3]>,
    /// Work-items of one group in each dimension; 1 in unused ones.
    pub group_size: Option<[u32; 3]>,
    /// Occupancy in percent.
    pub occupancy_percent: Option<f32>,
    stats: [Option<u32>; KernelStat::ALL.len()],
}

impl KernelStats {
    /// The argument that states [`global_size`](Self::global_size) in work-items.
    pub const GLOBAL_SIZE: &str = "global size";
    /// The argument that states [`group_size`](Self::group_size).
    pub const GROUP_SIZE: &str = "block";
    /// The argument that states [`occupancy_percent`](Self::occupancy_percent).
    pub const OCCUPANCY: &str = "est. achieved occupancy %";

    /// One of the whole-number stats.
    pub fn get(&self, stat: KernelStat) -> Option<u32> {
        self.stats[stat as usize]
    }

    /// Sets or clears one of the whole-number stats.
    pub fn set(&mut self, stat: KernelStat, value: Option<u32>) {
        self.stats[stat as usize] = value;
    }

    /// The stats that the arguments of `site`, a kernel or its launch call, state.
    ///
    /// `grid_is_in_groups` gives the unit of a `grid` argument; if that is unknown, it is ignored.
    pub fn stated_by(site: Site<'_>, grid_is_in_groups: Option<bool>) -> Self {
        let mut stats = Self::default();
        let mut grid = None;
        for (key, value) in site.args() {
            match key {
                "grid" => grid = triple::<u64>(value),
                Self::GLOBAL_SIZE => stats.global_size = triple(value),
                Self::GROUP_SIZE => stats.group_size = triple(value),
                Self::OCCUPANCY => stats.occupancy_percent = value.as_f64().map(|percent| percent as f32),
                _ => KernelStat::from_key(key).into_iter().for_each(|stat| stats.set(stat, whole(value))),
            }
        }
        let from_grid = match (grid, stats.group_size, grid_is_in_groups) {
            (Some(grid), Some(group), Some(true)) => {
                Some(std::array::from_fn(|axis| grid[axis].saturating_mul(group[axis].into())))
            }
            (grid, _, Some(false)) => grid,
            _ => None,
        };
        stats.global_size = stats.global_size.or(from_grid);
        stats
    }

    /// These stats, with `other`'s wherever these are absent.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            global_size: self.global_size.or(other.global_size),
            group_size: self.group_size.or(other.group_size),
            occupancy_percent: self.occupancy_percent.or(other.occupancy_percent),
            stats: std::array::from_fn(|index| self.stats[index].or(other.stats[index])),
        }
    }
}

impl fmt::Debug for KernelStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.global_size.map(|size| ("global size", size)))
            .entries(self.group_size.map(|size| ("group size", size)))
            .entries(self.occupancy_percent.map(|percent| ("occupancy", percent)))
            .entries(KernelStat::ALL.iter().filter_map(|&stat| Some((stat, self.get(stat)?))))
            .finish()
    }
}

fn whole<T: TryFrom<i64>>(value: Value<'_>) -> Option<T> {
    value.as_i64()?.try_into().ok()
}

fn triple<T: TryFrom<i64> + From<u8>>(value: Value<'_>) -> Option<[T; 3]> {
    let mut items = value.items();
    let first = whole(items.next()?)?;
    let mut axis = || items.next().map_or(Some(1.into()), whole);
    Some([first, axis()?, axis()?])
}

pub(crate) const DEVICE_TYPE: &str = "device type";
pub(crate) const DEVICE: &str = "device";
pub(crate) const STREAM: &str = "stream";

pub(crate) fn is_described_by(key: &str) -> bool {
    matches!(key, DEVICE_TYPE | DEVICE | STREAM | "context" | KernelStats::OCCUPANCY)
        || KernelStat::from_key(key).is_some()
}

/// The device identifier and kernel stats that a site's own arguments and track state.
pub(crate) fn describe(site: Site<'_>) -> (Option<DeviceId>, Option<KernelStats>) {
    let activity = site.activity();
    let device = activity.is_on_device() || site.args().get(DEVICE_TYPE).is_some();
    let device = device.then(|| device_of(site)).flatten();
    // Only the launch call tells the unit of a ROCm grid.
    let in_groups = device.is_some_and(|id| id.device_type == DeviceType::CUDA).then_some(true);
    (device, (activity == ActivityType::KERNEL).then(|| KernelStats::stated_by(site, in_groups)))
}

fn device_of(site: Site<'_>) -> Option<DeviceId> {
    let args = site.args();
    let has = |key| args.get(key).is_some();
    let stated = args.get(DEVICE_TYPE).and_then(|value| {
        value.as_str().and_then(DeviceType::from_name).or_else(|| whole(value).map(DeviceType))
    });
    let device_type = stated.unwrap_or_else(|| match site.activity() {
        ActivityType::MTIA_CCP_EVENTS | ActivityType::MTIA_INSIGHT => DeviceType::MTIA,
        ActivityType::XPU_SYNC => DeviceType::SYCL,
        _ if has("sycl queue") || has("l0 queue") || has("appended") => DeviceType::SYCL,
        ActivityType::CUDA_SYNC | ActivityType::CUDA_EVENT | ActivityType::CUDA_PROFILER_RANGE => {
            DeviceType::CUDA
        }
        _ if has("context") || has(KernelStat::UsedVgprs.key()) => DeviceType::CUDA,
        _ if has("kind") => DeviceType::HIP,
        _ => DeviceType::UNKNOWN,
    });
    let number = |id| match id {
        Id::Number(number) => u32::try_from(number).ok(),
        Id::Text(text) => text.strip_prefix("stream ")?.parse().ok(),
        Id::Absent => None,
    };
    // Kineto lays a device out as a process, and moves a stream's waits to a row a million further on.
    let device = args.get(DEVICE).and_then(whole).or_else(|| number(site.process()))?;
    let instance = match args.get(STREAM) {
        Some(stream) => whole(stream),
        None if stated.is_some() => None,
        None if site.activity() == ActivityType::CUDA_SYNC => {
            number(site.thread()).map(|row| row % 1_000_000)
        }
        None => number(site.thread()),
    };
    Some(DeviceId { device_type, device, instance })
}

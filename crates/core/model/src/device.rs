//! Device identifiers and kernel stats, and the arguments that state them.
//!
//! Every source writes these arguments, under Kineto's names where Kineto has one, so that the
//! typed fields survive a trip through any format that keeps arguments.

use std::fmt;

use crate::DeviceType;
use crate::bytes::put_varint;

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

            /// The one that the argument called `key` states.
            pub fn from_key(key: &str) -> Option<Self> {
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

    /// Appends bytes that are equal only for equal stats.
    pub fn put_key(&self, key: &mut Vec<u8>) {
        let mut put = |number: Option<u64>| {
            key.push(number.is_some().into());
            put_varint(key, number.unwrap_or(0));
        };
        for axis in 0..3 {
            put(self.global_size.map(|size| size[axis]));
            put(self.group_size.map(|size| size[axis].into()));
        }
        put(self
            .occupancy_percent
            .map(|percent| percent.to_bits().into()));
        for stat in self.stats {
            put(stat.map(u64::from));
        }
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
            .entries(
                KernelStat::ALL
                    .iter()
                    .filter_map(|&stat| Some((stat, self.get(stat)?))),
            )
            .finish()
    }
}

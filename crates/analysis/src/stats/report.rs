//! What `stats` finds. Times are nanoseconds.

use serde::Serialize;
use tracereel_dialects::{aiter, data_types_text};
use tracereel_model::{ActivityType, KernelStat, Packer, Site, Value};

/// Where the time went.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Every group, largest total first.
    pub rows: Vec<StatsRow>,
    /// The sum of all self times: the time in spans, with nested ones counted once.
    pub total_ns: i64,
    /// Each device of each rank.
    pub devices: Vec<DeviceStats>,
    /// The rank that the others wait for, if there are several.
    pub straggler: Option<Straggler>,
    /// What makes the totals misleading.
    pub warnings: Vec<String>,
}

/// The spans of one group.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct StatsRow {
    /// The name as the trace has it, or whatever else the rows are grouped by.
    pub name: String,
    /// A mangled C++ name in readable form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// The type of the spans, or `mixed`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// How many there are.
    pub count: u64,
    /// The sum of their durations. One that is inside another of the row adds nothing.
    pub total_ns: i64,
    /// The sum of all their durations, less those of the selected spans directly inside them.
    pub self_ns: i64,
    /// The mean duration.
    pub mean_ns: i64,
    /// The median duration, by nearest rank.
    pub median_ns: i64,
    /// The 99th percentile, by nearest rank.
    pub p99_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// `total_ns` as a fraction of [`Stats::total_ns`].
    pub share: f64,
    /// The launch that these kernels share, if asked for.
    #[serde(flatten)]
    pub kernel: Option<Box<KernelDetail>>,
}

/// The size, resources and precision of a kernel launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelDetail {
    /// Work-items in each dimension.
    pub global_size: Option<[u64; 3]>,
    /// Groups in each dimension.
    pub grid: Option<[u64; 3]>,
    /// Work-items of a group in each dimension.
    pub group_size: Option<[u32; 3]>,
    /// Vector registers for each work-item.
    pub registers: Option<u32>,
    /// LDS or shared memory for each group.
    pub lds_bytes: Option<u32>,
    /// Occupancy in percent.
    pub occupancy_percent: Option<f32>,
    /// Element types.
    pub dtype: Option<String>,
    /// AITER's quantisation.
    pub quantisation: Option<String>,
    /// AITER's activation.
    pub activation: Option<String>,
}

/// How one device spent the time from its first activity to its last. Overlapping work counts once.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DeviceStats {
    /// Its rank.
    pub rank: Option<u32>,
    /// Its type and number, such as `cuda:0`.
    pub device: String,
    /// Its product name.
    pub name: Option<String>,
    /// Time with any work.
    pub busy_ns: i64,
    /// Time with none.
    pub idle_ns: i64,
    /// Time with a kernel that is no collective.
    pub compute_ns: i64,
    /// Time with a collective.
    pub communication_ns: i64,
    /// Time with a copy or a fill.
    pub copy_ns: i64,
    /// Time with a collective and no compute.
    pub exposed_communication_ns: i64,
    /// The busy fraction of each of equal parts of the time.
    pub utilisation: Vec<f64>,
}

/// The rank that the others wait for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Straggler {
    /// The rank.
    pub rank: u32,
    /// What gave it away: `least time in collectives`, since it arrives last, or else `most busy time`.
    pub reason: &'static str,
    /// Its own such time.
    pub time_ns: i64,
    /// The median over all ranks.
    pub median_ns: i64,
}

impl StatsRow {
    /// Whether it is anything but the profiler's own span.
    pub(crate) fn is_work(&self) -> bool {
        Some(self.type_name.as_str()) != ActivityType::TRACE.name()
    }
}

impl KernelDetail {
    pub(super) fn of(site: Site<'_>) -> Self {
        let stats = site.kernel().copied().unwrap_or_default();
        let mut grid = None;
        if let (Some(global), Some(group)) = (stats.global_size, stats.group_size) {
            grid = Some(std::array::from_fn(|axis| {
                global[axis].div_ceil(group[axis].max(1).into())
            }));
        }
        Self {
            global_size: stats.global_size,
            grid,
            group_size: stats.group_size,
            registers: stats.get(KernelStat::UsedVgprs),
            lds_bytes: stats.get(KernelStat::UsedLdsBytes),
            occupancy_percent: stats.occupancy_percent,
            dtype: data_types_text(site),
            quantisation: aiter::quantisation(site).map(|quantisation| quantisation.to_string()),
            activation: aiter::activation(site).map(|activation| activation.to_string()),
        }
    }

    /// Appends bytes that are equal only for equal details.
    pub(super) fn put_key(&self, key: &mut Packer) {
        for axis in 0..3 {
            key.push(
                self.global_size
                    .map_or(Value::Null, |size| size[axis].into()),
            );
            key.push(
                self.group_size
                    .map_or(Value::Null, |size| size[axis].into()),
            );
        }
        for number in [self.registers, self.lds_bytes] {
            key.push(number.map_or(Value::Null, Value::from));
        }
        key.push(self.occupancy_percent.map_or(Value::Null, Value::from));
        for text in [&self.dtype, &self.quantisation, &self.activation] {
            key.push(text.as_ref().map_or(Value::Null, Value::from));
        }
    }
}

//! The rows of the table: which spans share one, and their figures.

use std::path::Path;
use std::str::FromStr;

use tracereel_model::{Error, Interner, KernelStat, Result, Site};
use tracereel_timeline::Sorter;

use super::{KernelDetail, StatsRow};

/// What the rows of the table stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the thing that it names")]
pub enum GroupBy {
    #[default]
    Name,
    Type,
    Device,
    Stream,
    Rank,
    Step,
    Dtype,
}

impl FromStr for GroupBy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "name" => Self::Name,
            "type" => Self::Type,
            "device" => Self::Device,
            "stream" => Self::Stream,
            "rank" => Self::Rank,
            "step" => Self::Step,
            "dtype" => Self::Dtype,
            _ => return Err(Error::invalid("group by name, type, device, stream, rank, step or dtype")),
        })
    }
}

impl StatsRow {
    /// The profiler's own span lasts as long as the recording, whatever the job did.
    pub(crate) fn is_work(&self) -> bool {
        self.type_name != "trace"
    }
}

impl KernelDetail {
    pub(super) fn of(site: Site<'_>) -> Self {
        let stats = site.kernel().copied().unwrap_or_default();
        let groups = |(global, group): ([u64; 3], [u32; 3])| {
            std::array::from_fn(|axis| global[axis].div_ceil(group[axis].max(1).into()))
        };
        Self {
            global_size: stats.global_size,
            grid: stats.global_size.zip(stats.group_size).map(groups),
            group_size: stats.group_size,
            registers: stats.get(KernelStat::UsedVgprs),
            lds_bytes: stats.get(KernelStat::UsedLdsBytes),
            occupancy_percent: stats.occupancy_percent,
            dtype: site.data_types_text(),
            quantisation: site.quantisation().map(|quantisation| quantisation.to_string()),
            activation: site.activation().map(|activation| activation.to_string()),
        }
    }
}

/// A mangled C++ name in readable form. ROCm appends `.kd` to the names of kernels.
pub fn demangle(name: &str) -> Option<String> {
    name.starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name.trim_end_matches(".kd")).ok()?.demangle().ok())?
}

/// Ends each part of a group's key. It never occurs in UTF-8.
const KEY_PART_END: u8 = 0xff;

/// A row under way. There can be millions, so its name stays in its key until the end.
#[derive(Default)]
struct Group {
    /// Its number among [`Groups::type_names`].
    type_name: u32,
    count: u64,
    total_ns: i64,
    self_ns: i64,
    kernel: Option<Box<KernelDetail>>,
}

pub struct Groups {
    /// Each group's name, then whatever else tells it apart.
    keys: Interner,
    key: Vec<u8>,
    type_names: Interner,
    groups: Vec<Group>,
    /// A group's number, above its duration as an unsigned number in the same order.
    durations: Sorter<u128>,
}

impl Groups {
    pub fn new(folder: &Path) -> Self {
        Self {
            keys: Interner::default(),
            key: Vec::new(),
            type_names: Interner::default(),
            groups: Vec::new(),
            durations: Sorter::new(folder),
        }
    }

    /// The number of a group. Unless it is `split_by_type`, spans of any type share it.
    pub fn number(
        &mut self,
        name: &str,
        type_name: &str,
        split_by_type: bool,
        kernel: Option<KernelDetail>,
    ) -> u32 {
        self.key.clear();
        let detail = kernel.as_ref().map_or(String::new(), |kernel| format!("{kernel:?}"));
        for part in [name, if split_by_type { type_name } else { "" }, &detail] {
            self.key.extend_from_slice(part.as_bytes());
            self.key.push(KEY_PART_END);
        }
        let (number, is_new) = self.keys.intern(&self.key);
        let (type_name, _) = self.type_names.intern(type_name.as_bytes());
        if is_new {
            self.groups.push(Group { type_name, kernel: kernel.map(Box::new), ..Group::default() });
        } else if self.groups[number as usize].type_name != type_name {
            self.groups[number as usize].type_name = self.type_names.intern(b"mixed").0;
        }
        number
    }

    #[inline]
    pub fn add(&mut self, number: u32, duration: i64, parent: Option<u32>) -> Result<()> {
        let group = &mut self.groups[number as usize];
        group.count += 1;
        group.total_ns = group.total_ns.saturating_add(duration);
        group.self_ns = group.self_ns.saturating_add(duration);
        if let Some(parent) = parent.map(|parent| &mut self.groups[parent as usize]) {
            parent.self_ns = parent.self_ns.saturating_sub(duration);
        }
        self.durations.push(u128::from(number) << 64 | u128::from((duration ^ i64::MIN) as u64))
    }

    /// The rows, largest first, and the sum of their self times.
    pub fn finish(self) -> Result<(Vec<StatsRow>, i64)> {
        let mut durations = self.durations.finish()?;
        let mut rows = Vec::with_capacity(self.groups.len());
        for (group, number) in self.groups.into_iter().zip(0..).filter(|(group, _)| group.count > 0) {
            let name = self.keys.get(number).split(|&byte| byte == KEY_PART_END).next().unwrap_or_default();
            let name = String::from_utf8_lossy(name).into_owned();
            let mut row = StatsRow {
                demangled: demangle(&name),
                name,
                type_name: String::from_utf8_lossy(self.type_names.get(group.type_name)).into_owned(),
                count: group.count,
                total_ns: group.total_ns,
                self_ns: group.self_ns,
                mean_ns: group.total_ns / group.count as i64,
                kernel: group.kernel,
                ..StatsRow::default()
            };
            let (median, p99) = (row.count.div_ceil(2), (row.count * 99).div_ceil(100));
            for (position, record) in (1..=row.count).zip(&mut durations) {
                row.max_ns = record? as i64 ^ i64::MIN;
                row.median_ns = if position == median { row.max_ns } else { row.median_ns };
                row.p99_ns = if position == p99 { row.max_ns } else { row.p99_ns };
            }
            rows.push(row);
        }
        drop((durations, self.keys));
        let total =
            rows.iter().filter(|row| row.is_work()).fold(0i64, |sum, row| sum.saturating_add(row.self_ns));
        for row in &mut rows {
            row.share = row.total_ns as f64 / total.max(1) as f64;
        }
        rows.sort_by(|a, b| b.total_ns.cmp(&a.total_ns).then_with(|| a.name.cmp(&b.name)));
        Ok((rows, total))
    }
}

//! The rows of the table: which spans share one, and their figures.

use std::path::Path;
use std::str::FromStr;

use tracereel_model::{Error, Interner, KernelStat, Result, Site};
use tracereel_sort::Sorter;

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

pub struct Groups {
    keys: Interner,
    key: Vec<u8>,
    rows: Vec<StatsRow>,
    /// A group's number, above its duration as an unsigned number in the same order.
    durations: Sorter<u128>,
}

impl Groups {
    pub fn new(folder: &Path) -> Self {
        Self { keys: Interner::default(), key: Vec::new(), rows: Vec::new(), durations: Sorter::new(folder) }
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
            self.key.push(0xff);
        }
        let (number, is_new) = self.keys.intern(&self.key);
        if is_new {
            self.rows.push(StatsRow {
                name: name.to_owned(),
                type_name: type_name.to_owned(),
                kernel: kernel.map(Box::new),
                ..StatsRow::default()
            });
        } else if self.rows[number as usize].type_name != type_name {
            "mixed".clone_into(&mut self.rows[number as usize].type_name);
        }
        number
    }

    #[inline]
    pub fn add(&mut self, group: u32, duration: i64, parent: Option<u32>) -> Result<()> {
        let row = &mut self.rows[group as usize];
        (row.count, row.total_ns, row.self_ns) =
            (row.count + 1, row.total_ns.saturating_add(duration), row.self_ns.saturating_add(duration));
        if let Some(parent) = parent.map(|parent| &mut self.rows[parent as usize]) {
            parent.self_ns = parent.self_ns.saturating_sub(duration);
        }
        self.durations.push(u128::from(group) << 64 | u128::from((duration ^ i64::MIN) as u64))
    }

    /// The rows, largest first, and the sum of their self times.
    pub fn finish(mut self) -> Result<(Vec<StatsRow>, i64)> {
        let mut durations = self.durations.finish()?;
        self.rows.retain(|row| row.count > 0);
        let total = self
            .rows
            .iter()
            .filter(|row| row.is_work())
            .fold(0i64, |sum, row| sum.saturating_add(row.self_ns));
        for row in &mut self.rows {
            let (median, p99) = (row.count.div_ceil(2), (row.count * 99).div_ceil(100));
            for (position, record) in (1..=row.count).zip(&mut durations) {
                row.max_ns = record? as i64 ^ i64::MIN;
                row.median_ns = if position == median { row.max_ns } else { row.median_ns };
                row.p99_ns = if position == p99 { row.max_ns } else { row.p99_ns };
            }
            (row.mean_ns, row.share) =
                (row.total_ns / row.count as i64, row.total_ns as f64 / total.max(1) as f64);
            row.demangled = demangle(&row.name);
        }
        self.rows.sort_by(|a, b| b.total_ns.cmp(&a.total_ns).then_with(|| a.name.cmp(&b.name)));
        Ok((self.rows, total))
    }
}

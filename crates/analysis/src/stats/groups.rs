//! The rows of the table under way, and their figures.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Interner, Packer, Result};
use tracereel_timeline::{Sorted, Sorter};

use super::report::{KernelDetail, StatsRow};
use crate::demangle::demangle;

/// Ends the name in a group's key. It never occurs in UTF-8.
const NAME_END: u8 = 0xff;
/// The type of a row whose spans have several.
const MIXED: &[u8] = b"mixed";

/// Which spans share a row.
pub struct GroupKey<'a> {
    pub name: &'a str,
    /// `None` if spans of any type share it.
    pub type_name: Option<&'a str>,
    pub kernel: Option<KernelDetail>,
}

/// A row under way. There can be millions, so its name stays in its key until the end.
#[derive(Default)]
struct RowTotals {
    /// Its number among [`Groups::type_names`].
    type_name: u32,
    count: u64,
    total_ns: i64,
    self_ns: i64,
    kernel: Option<Box<KernelDetail>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed)]
struct Timing {
    group: u32,
    duration_ns: i64,
}

pub struct Groups {
    /// Each group's name, then whatever else tells it apart.
    keys: Interner,
    key: Vec<u8>,
    details: Packer,
    type_names: Interner,
    groups: Vec<RowTotals>,
    timings: Sorter<Timing>,
}

impl Groups {
    pub fn new(folder: &Path) -> Self {
        Self {
            keys: Interner::default(),
            key: Vec::new(),
            details: Packer::default(),
            type_names: Interner::default(),
            groups: Vec::new(),
            timings: Sorter::new(folder),
        }
    }

    /// The number of a group, which is to take spans of this type.
    pub fn number(&mut self, key: GroupKey<'_>, type_name: &str) -> u32 {
        self.details.clear();
        self.details.push(key.type_name.unwrap_or_default().into());
        if let Some(kernel) = &key.kernel {
            kernel.put_key(&mut self.details);
        }
        self.key.clear();
        self.key.extend_from_slice(key.name.as_bytes());
        self.key.push(NAME_END);
        self.key.extend_from_slice(self.details.as_bytes());
        let (number, is_new) = self.keys.intern(&self.key);
        let (type_name, _) = self.type_names.intern(type_name.as_bytes());
        if is_new {
            self.groups.push(RowTotals {
                type_name,
                kernel: key.kernel.map(Box::new),
                ..RowTotals::default()
            });
        } else if self.groups[number as usize].type_name != type_name {
            let (mixed, _) = self.type_names.intern(MIXED);
            self.groups[number as usize].type_name = mixed;
        }
        number
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    /// Counts a span in, but for its part in the total.
    #[inline]
    pub fn add(&mut self, number: u32, duration_ns: i64) -> Result<()> {
        let group = &mut self.groups[number as usize];
        group.count += 1;
        group.self_ns = group.self_ns.saturating_add(duration_ns);
        self.timings.push(Timing {
            group: number,
            duration_ns,
        })
    }

    #[inline]
    pub fn add_to_total(&mut self, number: u32, duration_ns: i64) {
        let group = &mut self.groups[number as usize];
        group.total_ns = group.total_ns.saturating_add(duration_ns);
    }

    #[inline]
    pub fn take_from_self_time(&mut self, number: u32, child_ns: i64) {
        let group = &mut self.groups[number as usize];
        group.self_ns = group.self_ns.saturating_sub(child_ns);
    }

    /// The rows, largest first, with their shares of `total_ns`.
    pub fn finish(self, total_ns: i64) -> Result<Vec<StatsRow>> {
        let mut timings = self.timings.finish()?;
        let mut rows = Vec::with_capacity(self.groups.len());
        for (group, number) in self
            .groups
            .into_iter()
            .zip(0..)
            .filter(|(group, _)| group.count > 0)
        {
            let name = self
                .keys
                .get(number)
                .split(|&byte| byte == NAME_END)
                .next()
                .unwrap_or_default();
            let name = String::from_utf8_lossy(name).into_owned();
            let mut row = StatsRow {
                demangled: demangle(&name),
                name,
                type_name: String::from_utf8_lossy(self.type_names.get(group.type_name))
                    .into_owned(),
                count: group.count,
                total_ns: group.total_ns,
                self_ns: group.self_ns,
                share: group.total_ns as f64 / total_ns.max(1) as f64,
                kernel: group.kernel,
                ..StatsRow::default()
            };
            take_timings(&mut row, &mut timings)?;
            rows.push(row);
        }
        // The sort below needs their memory.
        drop(timings);
        drop(self.keys);
        rows.sort_by(|a, b| {
            b.total_ns
                .cmp(&a.total_ns)
                .then_with(|| a.name.cmp(&b.name))
        });
        Ok(rows)
    }
}

/// Fills in the figures that need a row's durations in order, which are the next of `timings`.
fn take_timings(row: &mut StatsRow, timings: &mut Sorted<Timing>) -> Result<()> {
    let median_rank = row.count.div_ceil(2);
    let p99_rank = (row.count * 99).div_ceil(100);
    let mut sum = 0;
    for (rank, timing) in (1..=row.count).zip(timings) {
        let duration_ns = timing?.duration_ns;
        sum += i128::from(duration_ns);
        row.max_ns = duration_ns;
        if rank == median_rank {
            row.median_ns = duration_ns;
        }
        if rank == p99_rank {
            row.p99_ns = duration_ns;
        }
    }
    row.mean_ns = (sum / i128::from(row.count)) as i64;
    Ok(())
}

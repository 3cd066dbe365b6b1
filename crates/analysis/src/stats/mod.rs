//! Where the time went: by name or any other grouping, and on each device.

mod device;
mod groups;
mod report;
mod sweep;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use device::is_communication;
pub use groups::GroupBy;
pub(crate) use groups::demangle;
pub use report::{DeviceStats, KernelDetail, Stats, StatsRow, Straggler};
use tracereel_model::{Notes, Result, Severity, Source, Span, pump};

use self::groups::Groups;
use self::sweep::{Context, Spans};
use crate::cut::steps;
use crate::scan::{Scanner, SharedTrace};
use crate::{Cut, Launches, Selection};

/// What `stats` is to report.
#[derive(Clone, Debug, Default)]
pub struct StatsOptions {
    /// What the rows stand for.
    pub by: GroupBy,
    /// Whether to list kernels alone, with a row for each launch configuration.
    pub kernels: bool,
    /// Which events count.
    pub selection: Selection,
}

/// Adds traces up, one after another.
pub struct StatsBuilder {
    options: StatsOptions,
    folder: PathBuf,
    groups: Groups,
    devices: Vec<DeviceStats>,
    /// By rank, the time in collectives and the time in anything else.
    ranks: BTreeMap<u32, [i64; 2]>,
    warnings: Notes,
}

impl StatsBuilder {
    /// Starts with nothing. What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(options: &StatsOptions, folder: &Path) -> Self {
        let (devices, ranks, warnings) = Default::default();
        Self {
            options: options.clone(),
            folder: folder.to_owned(),
            groups: Groups::new(folder),
            devices,
            ranks,
            warnings,
        }
    }

    /// Whether one pass will do, so that [`add_source`](Self::add_source) can be used.
    pub fn takes_sources(&self) -> bool {
        let StatsOptions { by, kernels, selection } = &self.options;
        !kernels
            && selection.is_about_sites_alone()
            && matches!(by, GroupBy::Name | GroupBy::Type | GroupBy::Dtype)
    }

    /// Adds a trace in one pass. Tells whether the selection took anything from it, and its summary.
    pub fn add_source(&mut self, source: &mut dyn Source) -> Result<(bool, tracereel_model::Summary)> {
        self.add(source, Context::default())
    }

    /// Adds a trace. Tells whether the selection took anything from it, and its summary.
    pub fn add_trace(&mut self, trace: SharedTrace) -> Result<(bool, tracereel_model::Summary)> {
        let StatsOptions { by, kernels, selection } = &self.options;
        let mut context = Context { summary: Some(trace.summary()), ..Context::default() };
        if *by == GroupBy::Step {
            let mut scanner = Scanner::new(Arc::clone(&trace));
            context.steps =
                steps::find(&mut scanner, selection.step_name.as_deref(), Span::ALL, &self.folder)?;
            context.launches = Launches::of(&*trace)?;
        } else if *kernels {
            context.launches = Launches::for_kernel_stats(&*trace)?;
        }
        let mut selection = selection.clone();
        selection.drop_types.push("flow".to_owned());
        let selection =
            if self.options.selection.is_about_sites_alone() { Selection::default() } else { selection };
        let mut cut = Cut::new(Arc::clone(&trace), &selection, &self.folder)?
            .without_unmerging()
            .without_enclosing_spans();
        Ok((self.add(&mut cut, context)?.0, trace.summary().clone()))
    }

    fn add(
        &mut self,
        source: &mut dyn Source,
        context: Context<'_>,
    ) -> Result<(bool, tracereel_model::Summary)> {
        let mut spans = Spans::new(&self.options, context, &self.folder);
        pump(source, |batch| spans.add(batch, &mut self.groups))?;
        let found = spans.sweep(&mut self.groups)?;
        self.devices.extend(found.devices);
        self.warnings.count(
            Severity::Remark,
            "spans with a timestamp of zero count in totals, but not in busy time",
            found.lost_timestamps,
        );
        self.warnings.count(
            Severity::Remark,
            "kernels that span later kernels of their stream have inflated durations",
            found.inflated,
        );
        self.warnings.count(Severity::Remark, "spans that never end are not counted", found.unended);
        for (rank, times) in found.ranks {
            let total = self.ranks.entry(rank).or_default();
            *total = [0, 1].map(|index| total[index].saturating_add(times[index]));
        }
        Ok((found.spans > 0, found.summary))
    }

    /// The figures over all traces.
    pub fn finish(mut self) -> Result<Stats> {
        let (rows, total_ns) = self.groups.finish()?;
        self.devices.sort_by_key(|device| device.rank);
        let warnings = self.warnings.0.iter().map(|note| format!("{} ({})", note.text, note.count)).collect();
        Ok(Stats { rows, total_ns, devices: self.devices, straggler: straggler(&self.ranks), warnings })
    }
}

fn straggler(ranks: &BTreeMap<u32, [i64; 2]>) -> Option<Straggler> {
    let all_communicate = ranks.values().all(|&[communication, _]| communication > 0);
    let mut times: Vec<_> =
        ranks.iter().map(|(&rank, times)| (times[usize::from(!all_communicate)], rank)).collect();
    times.sort_unstable();
    let (reason, &(time_ns, rank)) = if all_communicate {
        ("least time in collectives", times.first()?)
    } else {
        ("most busy time", times.last()?)
    };
    (times.len() > 1).then(|| Straggler { rank, reason, time_ns, median_ns: times[times.len() / 2].0 })
}

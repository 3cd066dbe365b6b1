//! Adds traces up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_model::{Notes, Result, Severity, Source, Span, Summary};
use tracereel_timeline::{Launches, Passes, SharedTrace, Steps, pump};

use super::collect::{Collected, Known, SpanCollector};
use super::groups::Groups;
use super::options::{GroupBy, StatsOptions};
use super::report::{DeviceStats, Stats};
use super::straggler::{Effort, straggler};
use super::sweep::sweep;
use crate::cut::Cut;
use crate::selection::{FLOW_TYPE, Selection};

/// What one trace gave.
#[non_exhaustive]
pub struct Added {
    /// Whether the selection took anything from it.
    pub has_spans: bool,
    /// Its summary.
    pub summary: Summary,
}

/// Adds traces up, one after another.
pub struct StatsBuilder {
    options: StatsOptions,
    folder: PathBuf,
    groups: Groups,
    total_ns: i64,
    devices: Vec<DeviceStats>,
    ranks: BTreeMap<u32, Effort>,
    warnings: Notes,
}

impl StatsBuilder {
    /// Starts with nothing. What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(options: &StatsOptions, folder: &Path) -> Self {
        Self {
            options: options.clone(),
            folder: folder.to_owned(),
            groups: Groups::new(folder),
            total_ns: 0,
            devices: Vec::new(),
            ranks: BTreeMap::new(),
            warnings: Notes::default(),
        }
    }

    /// Whether one pass will do, so that [`add_source`](Self::add_source) can be used.
    pub fn takes_sources(&self) -> bool {
        let StatsOptions {
            by,
            kernels,
            selection,
        } = &self.options;
        !kernels
            && selection.is_about_sites_alone()
            && matches!(by, GroupBy::Name | GroupBy::Type | GroupBy::Dtype)
    }

    /// Adds a trace in one pass.
    pub fn add_source(&mut self, source: &mut dyn Source) -> Result<Added> {
        self.add(source, Known::default())
    }

    /// Adds a trace.
    pub fn add_trace(&mut self, trace: &SharedTrace) -> Result<Added> {
        let StatsOptions {
            by,
            kernels,
            selection,
        } = &self.options;
        let mut known = Known {
            summary: Some(trace.summary()),
            ..Known::default()
        };
        if *by == GroupBy::Step {
            let mut passes = Passes::new(Arc::clone(trace));
            known.steps = Steps::find(
                &mut passes,
                selection.step_name.as_deref(),
                Span::ALL,
                &self.folder,
            )?;
            known.launches = Launches::of(&**trace)?;
        } else if *kernels {
            known.launches = Launches::for_kernel_stats(&**trace)?;
        }
        let mut to_cut = Selection::default();
        if !selection.is_about_sites_alone() {
            to_cut = selection.clone();
            // Arrows take no time, so deciding them would be wasted.
            to_cut.drop_types.push(FLOW_TYPE.to_owned());
        }
        let mut cut = Cut::by_start(Arc::clone(trace), &to_cut, &self.folder)?.without_unmerging();
        self.add(&mut cut, known)
    }

    fn add(&mut self, source: &mut dyn Source, known: Known<'_>) -> Result<Added> {
        let mut collector = SpanCollector::new(&self.options, known, &self.folder);
        pump(source, |batch| collector.add(batch, &mut self.groups))?;
        let Collected {
            spans,
            devices,
            processes,
            summary,
            unended,
            negative,
        } = collector.finish()?;
        let swept = sweep(spans, devices, &summary, &mut self.groups)?;
        self.warn(
            "spans with a timestamp of zero count in totals, but not in busy time",
            swept.lost_timestamps,
        );
        self.warn(
            "kernels that span later kernels of their stream have inflated durations",
            swept.inflated,
        );
        self.warn("spans that never end are not counted", unended);
        self.warn("spans with a negative duration count as 0", negative);
        for device in &swept.devices {
            self.add_effort(
                device.rank,
                Effort {
                    collective_ns: device.communication_ns,
                    busy_ns: device.busy_ns,
                },
            );
        }
        // With devices, the host's threads mostly wait for them.
        if swept.devices.is_empty() {
            for (track, effort) in swept.efforts {
                let rank = processes
                    .get(&track)
                    .and_then(|process| summary.rank_of_process(process));
                self.add_effort(rank, effort);
            }
        }
        self.devices.extend(swept.devices);
        self.total_ns = self.total_ns.saturating_add(swept.total_ns);
        Ok(Added {
            has_spans: swept.spans > 0,
            summary,
        })
    }

    fn warn(&mut self, text: &str, count: u64) {
        self.warnings.count(Severity::Remark, text, count);
    }

    fn add_effort(&mut self, rank: Option<u32>, effort: Effort) {
        if let Some(rank) = rank {
            self.ranks.entry(rank).or_default().add(effort);
        }
    }

    /// The figures over all traces.
    pub fn finish(mut self) -> Result<Stats> {
        self.devices.sort_by_key(|device| device.rank);
        let warnings = self
            .warnings
            .0
            .iter()
            .map(|note| format!("{} ({})", note.text, note.count));
        Ok(Stats {
            rows: self.groups.finish(self.total_ns)?,
            total_ns: self.total_ns,
            devices: self.devices,
            straggler: straggler(&self.ranks),
            warnings: warnings.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{Kind, NewEvent};

    use super::*;
    use crate::testing::{kernel, trace_of};

    fn stats_of(events: &[NewEvent<'_>], by: GroupBy) -> Stats {
        let options = StatsOptions {
            by,
            ..StatsOptions::default()
        };
        let mut builder = StatsBuilder::new(&options, &std::env::temp_dir());
        builder.add_trace(&trace_of(events)).unwrap();
        builder.finish().unwrap()
    }

    /// Each row's name, count, total and self time.
    fn rows_of(stats: &Stats) -> Vec<(&str, u64, i64, i64)> {
        stats
            .rows
            .iter()
            .map(|row| (&*row.name, row.count, row.total_ns, row.self_ns))
            .collect()
    }

    #[test]
    fn recursion_counts_once_even_through_another_name() {
        let events = [
            NewEvent::span("fib", 1, 100),
            NewEvent::span("helper", 2, 50),
            NewEvent::span("fib", 3, 20),
            NewEvent::span("fib", 1, 30).on(1, 2),
        ];
        let stats = stats_of(&events, GroupBy::Name);
        assert_eq!(
            rows_of(&stats),
            [("fib", 3, 130, 100), ("helper", 1, 50, 30)]
        );
        assert_eq!(stats.rows[0].mean_ns, 50);
    }

    #[test]
    fn spans_that_cross_keep_their_children_and_cover_their_parent_once() {
        let events = [
            NewEvent::span("frame", 1, 300),
            NewEvent::span("enter", 1, 110),
            NewEvent::span("annotation", 101, 100),
            NewEvent::span("op", 115, 80),
        ];
        let expected = [
            ("frame", 1, 300, 100),
            ("enter", 1, 110, 110),
            ("annotation", 1, 100, 20),
            ("op", 1, 80, 80),
        ];
        assert_eq!(rows_of(&stats_of(&events, GroupBy::Name)), expected);
        assert_eq!(stats_of(&events, GroupBy::Rank).rows[0].total_ns, 300);
    }

    #[test]
    fn a_begin_and_its_end_count_only_in_the_step_in_which_they_start() {
        let events = [
            NewEvent::span("ProfilerStep#1", 1, 9).on(1, 2),
            NewEvent::span("ProfilerStep#2", 10, 10).on(1, 2),
            NewEvent::new(Kind::BEGIN, "load", 5),
            NewEvent::new(Kind::END, "", 15),
        ];
        let rows_in = |step| {
            let mut options = StatsOptions::default();
            options.selection.steps = Some(step..=step);
            let mut builder = StatsBuilder::new(&options, &std::env::temp_dir());
            builder.add_trace(&trace_of(&events)).unwrap();
            builder.finish().unwrap().rows.len()
        };
        assert_eq!([rows_in(1), rows_in(2)], [2, 1]);
    }

    #[test]
    fn async_spans_without_an_id_nest_only_within_their_process() {
        let mark = |kind, process, time| NewEvent::new(kind, "a", time).on(process, 0);
        let events = [
            mark(Kind::ASYNC_BEGIN, 1, 10),
            mark(Kind::ASYNC_BEGIN, 2, 11),
            mark(Kind::ASYNC_END, 2, 15),
            mark(Kind::ASYNC_END, 1, 20),
        ];
        assert_eq!(
            rows_of(&stats_of(&events, GroupBy::Name)),
            [("a", 2, 14, 14)]
        );
    }

    #[test]
    fn async_spans_nest_only_within_their_id_whatever_its_case() {
        let mark = |kind, name, time, id: &str| NewEvent::new(kind, name, time).attribute("id", id);
        let events = [
            mark(Kind::ASYNC_BEGIN, "inner", 20, "0xab"),
            mark(Kind::ASYNC_END, "inner", 30, "0xAB"),
            mark(Kind::ASYNC_BEGIN, "outer", 10, "0xAB"),
            mark(Kind::ASYNC_END, "outer", 90, "0xab"),
            mark(Kind::ASYNC_BEGIN, "other", 40, "0xcd"),
            mark(Kind::ASYNC_END, "other", 45, "0xcd"),
        ];
        let expected = [
            ("outer", 1, 80, 70),
            ("inner", 1, 10, 10),
            ("other", 1, 5, 5),
        ];
        assert_eq!(rows_of(&stats_of(&events, GroupBy::Name)), expected);
    }

    #[test]
    fn a_negative_duration_counts_as_zero_with_a_warning() {
        let stats = stats_of(
            &[kernel("good", 1000, 10), kernel("bad", 1020, -900)],
            GroupBy::Name,
        );
        assert_eq!(rows_of(&stats), [("good", 1, 10, 10), ("bad", 1, 0, 0)]);
        assert_eq!(
            stats.warnings,
            ["spans with a negative duration count as 0 (1)"]
        );
    }

    #[test]
    fn the_total_is_the_same_however_rows_are_grouped() {
        let events = [
            NewEvent::span("PyTorch Profiler", 1, 1000)
                .category("Trace")
                .on(1, 1),
            NewEvent::span("op", 5, 40).on(1, 1),
            NewEvent::span("around", 1, 2000).on(1, 1),
            kernel("gemm", 10, 7),
        ];
        for by in ["name", "type", "device", "stream", "rank", "step", "dtype"] {
            assert_eq!(
                stats_of(&events, by.parse().unwrap()).total_ns,
                2007,
                "{by}"
            );
        }
    }

    #[test]
    fn a_kernel_keeps_its_device_busy_as_a_span_or_as_a_begin_and_an_end() {
        let begin = NewEvent {
            kind: Kind::BEGIN,
            duration_ns: None,
            ..kernel("ncclAllReduce", 15, 0)
        };
        let events = [
            kernel("gemm", 10, 10),
            begin,
            NewEvent::new(Kind::END, "", 30).on(0, 7),
        ];
        let device = &stats_of(&events, GroupBy::Name).devices[0];
        assert_eq!(
            [
                device.busy_ns,
                device.communication_ns,
                device.exposed_communication_ns
            ],
            [20, 15, 10]
        );
    }
}

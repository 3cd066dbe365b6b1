//! Gathers one trace's spans for the sort.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use tracereel_builder::summarise;
use tracereel_dialects::{kineto, work_of};
use tracereel_model::{ActivityType, Batch, Id, Kind, Result, Site, Span, Summary};
use tracereel_timeline::{
    Bracket, Brackets, Family, Launches, Link, Slice, Sorted, Sorter, Steps, TrackNumbers,
};

use super::device::Devices;
use super::grouping::group_of;
use super::groups::Groups;
use super::options::{GroupBy, StatsOptions};
use super::tag::{Scope, Tag, work_tag};

/// Its track is a [`Scope`].
pub type TaggedSpan = Slice<()>;

/// What a first pass has told of the trace.
#[derive(Default)]
pub struct Known<'a> {
    pub summary: Option<&'a Summary>,
    pub launches: Launches,
    pub steps: Steps,
}

/// The device that a span keeps busy, and a [`work_tag`].
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Load {
    device: u32,
    work: u32,
}

impl Load {
    const NONE: Self = Self {
        device: u32::MAX,
        work: 0,
    };
}

/// What to do with each event of a site.
struct SpanPlan {
    track: u32,
    tag: Tag,
    load: Load,
    bracket: Option<Bracket>,
    /// Set if each event's row depends on its step.
    by_step: Option<StepPlan>,
}

struct StepPlan {
    rank: Option<u32>,
    launch: Option<Link>,
}

/// All of a trace's spans, ready to be swept.
pub struct Collected {
    pub spans: Sorted<TaggedSpan>,
    pub devices: Devices,
    /// The process of each of the host's tracks.
    pub processes: HashMap<u32, Id>,
    pub summary: Summary,
    pub unended: u64,
    pub negative: u64,
}

/// Spans on their way into the sort.
struct Intake {
    spans: Sorter<TaggedSpan>,
    devices: Devices,
}

impl Intake {
    #[inline(always)]
    fn push(&mut self, span: TaggedSpan, load: Load) -> Result<()> {
        self.spans.push(span)?;
        if load != Load::NONE {
            self.devices.cover(
                load.device,
                Span {
                    start_ns: span.start,
                    end_ns: span.end,
                },
            );
            self.spans.push(Slice {
                track: Scope::Device(load.device).code(),
                tag: load.work,
                ..span
            })?;
        }
        Ok(())
    }
}

pub struct SpanCollector<'a> {
    options: &'a StatsOptions,
    known: Known<'a>,
    /// Of the batches so far, unless the whole one is known.
    summary: Summary,
    intake: Intake,
    brackets: Brackets<Load>,
    tracks: TrackNumbers,
    processes: HashMap<u32, Id>,
    negative: u64,
}

impl<'a> SpanCollector<'a> {
    pub fn new(options: &'a StatsOptions, known: Known<'a>, folder: &Path) -> Self {
        Self {
            options,
            known,
            summary: Summary::default(),
            intake: Intake {
                spans: Sorter::new(folder),
                devices: Devices::default(),
            },
            brackets: Brackets::new(folder),
            tracks: TrackNumbers::default(),
            processes: HashMap::default(),
            negative: 0,
        }
    }

    fn summary(&self) -> &Summary {
        self.known.summary.unwrap_or(&self.summary)
    }

    fn is_selected(&self, site: Site<'_>) -> bool {
        let StatsOptions {
            by,
            kernels,
            selection,
        } = self.options;
        // In any other row, the profiler's own span would pass for work.
        let has_row =
            matches!(by, GroupBy::Name | GroupBy::Type) || !kineto::is_profilers_own(site);
        has_row && selection.admits(site) && (!kernels || site.activity() == ActivityType::KERNEL)
    }

    fn plan(&mut self, site: Site<'_>, track: u32, groups: &mut Groups) -> Option<SpanPlan> {
        let bracket = Bracket::of(site);
        let is_slice = site.is_timed() && (site.kind() == Kind::SPAN || site.kind().is_begin());
        let is_selected = is_slice && self.is_selected(site);
        // Any begin or end can decide which end closes a selected one.
        if !is_selected && bracket.is_none() {
            return None;
        }
        let mut plan = SpanPlan {
            track,
            tag: Tag::of(site),
            load: Load::NONE,
            bracket,
            by_step: None,
        };
        if !is_selected {
            return Some(plan);
        }
        if let (Some(work), Some(id)) = (work_of(site), site.device()) {
            plan.load = Load {
                device: self.intake.devices.number(site.process(), id),
                work: work_tag(work),
            };
        }
        if !site.activity().is_on_device() {
            self.processes
                .entry(track)
                .or_insert_with(|| site.process());
        }
        if self.options.by == GroupBy::Step {
            plan.by_step = Some(StepPlan {
                rank: self.summary().rank_of(site),
                launch: Link::of_launched(site),
            });
        } else {
            plan.tag =
                plan.tag
                    .in_group(group_of(site, None, self.options, self.summary(), groups));
        }
        Some(plan)
    }

    pub fn add(&mut self, mut batch: Batch, groups: &mut Groups) -> Result<()> {
        match self.known.summary {
            Some(summary) if self.options.kernels => {
                batch = self.known.launches.complete(batch, summary)?;
            }
            Some(_) => {}
            None => {
                summarise(&mut self.summary, &batch);
            }
        }
        let tracks = self.tracks.of_sites(&batch);
        let mut plans = Vec::with_capacity(tracks.len());
        for ((site, track), events) in batch.sites().zip(tracks).zip(batch.events_per_site()) {
            plans.push(if events > 0 {
                self.plan(site, track, groups)
            } else {
                None
            });
        }
        let rows = &batch.rows;
        let mut groups_by_step = HashMap::default();
        for (row, &site) in rows.sites.iter().enumerate() {
            let Some(plan) = &plans[site as usize] else {
                continue;
            };
            let Span {
                start_ns: start,
                end_ns: end,
            } = rows.span_of(row);
            let mut tag = plan.tag;
            if let Some(StepPlan { rank, launch }) = plan.by_step {
                let time = self
                    .known
                    .launches
                    .time_on_host(launch, start, rows.slots_of(row));
                let step = time.and_then(|time| self.known.steps.number_at(rank, time));
                let group = groups_by_step.entry((site, step)).or_insert_with(|| {
                    group_of(
                        *batch.event(row),
                        step,
                        self.options,
                        self.summary(),
                        groups,
                    )
                });
                tag = tag.in_group(*group);
            }
            let span = Slice {
                track: Scope::Track(plan.track).code(),
                tag: tag.0,
                start,
                end,
                payload: (),
            };
            if let Some(bracket) = &plan.bracket {
                self.brackets
                    .push(bracket, rows.slots_of(row), span.carrying(plan.load))?;
            } else {
                self.negative += u64::from(rows.durations[row] < 0);
                self.intake.push(span, plan.load)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Collected> {
        let mut unended = 0;
        self.brackets.pair(|pair| {
            if Tag(pair.begin.tag).group().is_none() {
                return Ok(());
            }
            if pair.end.is_none() {
                unended += 1;
                return Ok(());
            }
            let mut span = pair.begin.carrying(());
            if pair.family != Family::THREAD {
                span.track = Scope::Async(pair.family.number()).code();
            }
            self.intake.push(span, pair.begin.payload)
        })?;
        Ok(Collected {
            spans: self.intake.spans.finish()?,
            devices: self.intake.devices,
            processes: self.processes,
            summary: self.known.summary.cloned().unwrap_or(self.summary),
            unended,
            negative: self.negative,
        })
    }
}

//! Whether an event belongs to a selection on its own account.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use tracereel_dialects::kineto;
use tracereel_model::{
    ActivityType, Batch, ErrorKind, Kind, Result, Rows, Site, Span, Summary, number_ranges,
};
use tracereel_timeline::{
    ArrowEnd, Bracket, Interval, Launched, Link, Passes, StepMark, Steps, TrackNumbers,
};

use crate::selection::{FLOW_TYPE, Selection};

/// How the events of a site are judged.
#[derive(Clone, Copy)]
pub enum Criterion {
    Never,
    Always,
    /// By whether it meets the selected time.
    Time,
    /// A call, which belongs to the step in which it starts.
    Launch,
    /// A device activity, which belongs with its launch.
    Launched(Link),
    /// An annotation on a device, which belongs with the activities under it.
    OverLaunched,
    /// By time; the last before the selected time is kept too.
    Counter,
    /// With its partner. The begin's site decides whether the pair is admitted.
    Bracket {
        bracket: Bracket,
        is_admitted: bool,
    },
    /// With the slice that it is on, and with the other end of its arrow.
    Point(ArrowEnd),
}

impl Criterion {
    /// Whether an event can be kept for the sake of another.
    #[inline]
    pub fn is_linked(&self) -> bool {
        matches!(self, Self::Bracket { .. } | Self::Point(_) | Self::Counter)
    }
}

#[derive(Clone, Copy)]
pub struct SiteCriterion {
    pub rule: Criterion,
    /// That of its rank's selected steps, or without steps the selected time.
    pub time: Interval,
    pub track: u32,
    /// Whether an arrow can be on its events.
    pub holds_points: bool,
}

/// Which steps a span belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Belonging {
    /// All that it overlaps, so that each is a whole trace.
    ByOverlap,
    /// The one in which it starts, so that steps add up.
    ByStart,
}

/// By rank, the time of the selected steps.
type StepTimes = BTreeMap<Option<u32>, Interval>;

pub struct CutRules {
    pub selection: Selection,
    /// `None` unless steps are selected.
    step_times: Option<StepTimes>,
    /// The time between the selection's earliest and latest.
    time: Interval,
    /// Whether device activities belong with their launches, as they do to steps in a trace that has both.
    follows_launches: bool,
    launched: Launched,
    tracks: TrackNumbers,
    goes_by_start: bool,
}

impl CutRules {
    /// Finds the selected steps, and what they launched.
    pub fn new(
        passes: &mut Passes,
        selection: &Selection,
        belonging: Belonging,
        folder: &Path,
    ) -> Result<Self> {
        let summary = passes.summary();
        let from_start = |offset| summary.span().start_ns.saturating_add(offset);
        let is_call = |name: &String| {
            ActivityType::from_name(name).is_some_and(ActivityType::is_runtime_call)
        };
        let mut rules = Self {
            selection: selection.clone(),
            step_times: None,
            time: Interval {
                start: selection.from_ns.map_or(Interval::ALWAYS.start, from_start),
                end: selection.to_ns.map_or(Interval::ALWAYS.end, from_start),
            },
            follows_launches: selection.steps.is_some() && summary.types.keys().any(is_call),
            launched: Launched::default(),
            tracks: TrackNumbers::default(),
            goes_by_start: belonging == Belonging::ByStart && selection.steps.is_some(),
        };
        if let Some(wanted) = &selection.steps {
            let times = find_step_times(passes, selection, wanted, folder)?;
            // A call that is itself left out still brings its kernels.
            rules.launched = Launched::find(
                passes,
                &mut rules.tracks,
                span_of(&times),
                |site, summary| time_of_rank(&times, summary.rank_of(site)),
            )?;
            rules.step_times = Some(times);
        }
        Ok(rules)
    }

    /// The time in which anything is kept on its own account, over all ranks and devices.
    pub fn span(&self) -> Span {
        let on_host = self.step_times.as_ref().map_or(self.time.span(), span_of);
        on_host.union(self.launched.span())
    }

    /// The time that is selected of a site, by steps and otherwise.
    pub fn selected_time(&self, site: &SiteCriterion) -> Interval {
        site.time.within(self.time)
    }

    /// Whether a slice that begins then can belong to the selected steps.
    pub fn admits_start(&self, site: &SiteCriterion, start: i64) -> bool {
        !self.goes_by_start || site.time.holds(start)
    }

    pub fn of_sites(&mut self, batch: &Batch, summary: &Summary) -> Vec<SiteCriterion> {
        let tracks = self.tracks.of_sites(batch);
        let rules = batch.sites().zip(tracks).map(|(site, track)| {
            let rank = summary.rank_of(site);
            SiteCriterion {
                rule: if self.selection.admits_rank(rank) {
                    self.rule(site)
                } else {
                    Criterion::Never
                },
                time: self
                    .step_times
                    .as_ref()
                    .map_or(self.time, |times| time_of_rank(times, rank)),
                track,
                holds_points: site.kind() == Kind::SPAN || site.kind().is_instant(),
            }
        });
        rules.collect()
    }

    fn rule(&self, site: Site<'_>) -> Criterion {
        let selection = &self.selection;
        if site.is_blank() {
            return Criterion::Never;
        }
        if selection.takes_ranks_whole() {
            return Criterion::Always;
        }
        if site.kind() == Kind::METADATA || site.kind().is_flow() {
            return match ArrowEnd::of_flow(site) {
                _ if selection.drops_type(site) => Criterion::Never,
                Some(_) if selection.types.iter().any(|name| name == FLOW_TYPE) => Criterion::Time,
                Some(arrow) => Criterion::Point(arrow),
                None => Criterion::Always,
            };
        }
        let is_admitted = selection.admits(site);
        if let Some(bracket) = Bracket::of(site) {
            return Criterion::Bracket {
                bracket,
                is_admitted,
            };
        }
        let mark = StepMark::of(site, selection.step_name.as_deref());
        let is_other_step =
            matches!(mark, StepMark::Numbered(number) if selection.leaves_out_step(number));
        if !is_admitted || is_other_step || (!site.is_timed() && selection.limits_time()) {
            Criterion::Never
        } else if !site.is_timed() {
            Criterion::Always
        } else if site.kind() == Kind::COUNTER {
            Criterion::Counter
        } else if self.follows_launches {
            self.rule_by_launch(site)
        } else {
            Criterion::Time
        }
    }

    fn rule_by_launch(&self, site: Site<'_>) -> Criterion {
        if site.activity() == ActivityType::GPU_USER_ANNOTATION {
            let step =
                kineto::step_named(site.name()).filter(|_| self.selection.step_name.is_none());
            if step.is_some_and(|number| self.selection.leaves_out_step(number)) {
                Criterion::Never
            } else {
                Criterion::OverLaunched
            }
        } else if Link::of_launch_call(site).is_some() {
            Criterion::Launch
        } else {
            Link::of_launched(site).map_or(Criterion::Time, Criterion::Launched)
        }
    }

    /// Whether the event in `row` is kept, leaving aside what depends on other events of its kind.
    #[inline]
    pub fn keeps(&self, site: &SiteCriterion, rows: &Rows, row: usize) -> bool {
        let span = rows.span_of(row);
        let Span {
            start_ns: start,
            end_ns: end,
        } = span;
        let by_step = match site.rule {
            Criterion::Never | Criterion::Bracket { .. } | Criterion::Point(_) => return false,
            Criterion::Always => return true,
            Criterion::Time | Criterion::Launch if self.goes_by_start => site.time.holds(start),
            Criterion::Time | Criterion::Counter => site.time.meets(start, end),
            Criterion::Launch => {
                let encloses_steps = start < site.time.start && end >= site.time.end;
                site.time.holds(start) || (encloses_steps && site.time != Interval::NEVER)
            }
            Criterion::Launched(link) => self.launched.holds(&link, rows.slots_of(row)),
            Criterion::OverLaunched => self.launched.is_under(site.track, span),
        };
        by_step && self.time.meets(start, end)
    }
}

fn time_of_rank(times: &StepTimes, rank: Option<u32>) -> Interval {
    times.get(&rank).copied().unwrap_or(Interval::NEVER)
}

fn span_of(times: &StepTimes) -> Span {
    times
        .values()
        .map(|time| time.span())
        .fold(Span::NONE, Span::union)
}

fn find_step_times(
    passes: &mut Passes,
    selection: &Selection,
    wanted: &RangeInclusive<u64>,
    folder: &Path,
) -> Result<StepTimes> {
    let step_name = selection.step_name.as_deref();
    let mut searched = Span::ALL;
    if step_name.is_none() {
        let indexed = passes
            .summary()
            .steps
            .iter()
            .filter(|(number, _)| wanted.contains(number));
        searched = indexed.map(|(_, &span)| span).fold(Span::NONE, Span::union);
    }
    let found = Steps::find(passes, step_name, searched, folder)?;
    let mut times = StepTimes::new();
    for (rank, steps) in found
        .by_rank()
        .filter(|&(rank, _)| selection.admits_rank(rank))
    {
        let mut steps = steps.iter().filter(|step| wanted.contains(&step.number));
        if let Some(first) = steps.next() {
            let last = steps.next_back().unwrap_or(first);
            times.insert(
                rank,
                Interval {
                    start: first.time.start,
                    end: last.time.end,
                },
            );
        }
    }
    // The summary, from which other such errors are made, does not know these steps.
    if let Some(name) = step_name
        && times.is_empty()
        && selection.admits_rank(passes.summary().facts.rank)
    {
        let steps = found.by_rank().flat_map(|(_, steps)| steps);
        let numbers: BTreeSet<_> = steps.map(|step| step.number).collect();
        let contents = format!(
            "annotations named {name:?} make steps: {}",
            number_ranges(numbers)
        );
        return Err(ErrorKind::NoMatch(contents).into());
    }
    Ok(times)
}

//! Whether an event belongs to a selection on its own account.

use std::collections::BTreeMap;

use foldhash::HashMap;
use roaring::RoaringTreemap;
use tracereel_model::{ActivityType, Batch, Kind, Link, Site, Span, Summary};
use tracereel_timeline::Bracket;

use super::Selection;
use super::steps::step_of;
use crate::scan::TrackNumbers;

/// From a start up to but not including an end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub start: i64,
    pub end: i64,
}

impl Window {
    pub const ALWAYS: Self = Self { start: i64::MIN, end: i64::MAX };
    pub const NEVER: Self = Self { start: i64::MAX, end: i64::MIN };

    #[inline]
    pub fn holds(self, time: i64) -> bool {
        self.start <= time && time < self.end
    }

    /// Whether something starts within the window or reaches into it.
    #[inline]
    pub fn meets(self, start: i64, end: i64) -> bool {
        start < self.end && (start >= self.start || end > self.start) && self.start < self.end
    }

    pub fn span(self) -> Span {
        Span { start_ns: self.start, end_ns: self.end }
    }
}

/// How the events of a site are judged.
#[derive(Clone, Copy)]
pub enum Rule {
    Never,
    Always,
    /// By whether it meets the window.
    Time,
    /// A call, which belongs to the step in which it starts.
    Launch,
    /// A device activity, which belongs with its launch.
    Launched(Link),
    /// An annotation on a device, which belongs with the activities under it.
    OverLaunched,
    /// By time; the last before the window is kept too.
    Counter,
    /// With its partner. The begin's site decides whether the pair is admitted.
    Bracket(Bracket, bool),
    /// With the slice that it is on, and with the other end of its arrow.
    Point(Link),
}

#[derive(Clone, Copy)]
pub struct SiteRule {
    pub rule: Rule,
    pub window: Window,
    pub track: u32,
    /// Whether an arrow can be on its events.
    pub holds_points: bool,
}

pub struct Rules {
    pub selection: Selection,
    /// By rank, the time of the selected steps. `None` unless steps are selected.
    pub step_windows: Option<BTreeMap<Option<u32>, Window>>,
    /// The time that `--from` and `--to` select.
    pub window: Window,
    /// The correlation ids of the calls in the selected steps.
    pub launched: RoaringTreemap,
    /// By track, the time of the device activities that those launched.
    pub reach: HashMap<u32, Span>,
    pub tracks: TrackNumbers,
    /// Whether a span belongs only to the step in which it starts, as it must if steps are to add up.
    pub goes_by_start: bool,
}

impl Rules {
    /// The time that the host's events are selected from, over all ranks.
    pub fn host_span(&self) -> Span {
        let all = |windows: &BTreeMap<_, Window>| {
            windows.values().fold(Span::NONE, |all, window| all.union(window.span()))
        };
        self.step_windows.as_ref().map_or(self.window.span(), all)
    }

    pub fn of_sites(&mut self, batch: &Batch, summary: &Summary) -> Vec<SiteRule> {
        let has_launches = summary
            .types
            .keys()
            .any(|name| ActivityType::from_name(name).is_some_and(ActivityType::is_runtime_call));
        let tracks = self.tracks.of_sites(batch);
        let rules = batch.sites().zip(tracks).map(|(site, track)| {
            let rank = summary.rank_of(site);
            let window = self
                .step_windows
                .as_ref()
                .map_or(self.window, |windows| windows.get(&rank).copied().unwrap_or(Window::NEVER));
            let rule =
                if self.selection.admits_rank(rank) { self.rule(site, has_launches) } else { Rule::Never };
            SiteRule {
                rule,
                window,
                track,
                holds_points: site.kind() == Kind::SPAN || site.kind().is_instant(),
            }
        });
        rules.collect()
    }

    fn rule(&self, site: Site<'_>, has_launches: bool) -> Rule {
        let (kind, activity, selection) = (site.kind(), site.activity(), &self.selection);
        let is_admitted = selection.admits(site);
        let link = || Link::correlation(site).filter(|_| has_launches && selection.steps.is_some());
        let is_other_step = |number: Option<u64>| {
            selection.steps.as_ref().zip(number).is_some_and(|(steps, number)| !steps.contains(&number))
        };
        match Bracket::of(site) {
            _ if site.is_blank() => Rule::Never,
            _ if kind == Kind::METADATA || kind.is_flow() => match Link::of(site) {
                _ if selection.drops_type(site) => Rule::Never,
                Some(_) if selection.types.iter().any(|name| name == "flow") => Rule::Time,
                link => link.map_or(Rule::Always, Rule::Point),
            },
            Some(bracket) if site.layout().has_start => Rule::Bracket(bracket, is_admitted),
            _ if !is_admitted || is_other_step(step_of(site, selection.step_name.as_deref()).flatten()) => {
                Rule::Never
            }
            _ if !site.layout().has_start => {
                if selection.limits_time() {
                    Rule::Never
                } else {
                    Rule::Always
                }
            }
            _ if kind == Kind::COUNTER => Rule::Counter,
            _ if activity.is_runtime_call() => link().map_or(Rule::Time, |_| Rule::Launch),
            _ if activity == ActivityType::GPU_USER_ANNOTATION
                && has_launches
                && selection.steps.is_some() =>
            {
                let number = site.name().strip_prefix("ProfilerStep#").and_then(|number| number.parse().ok());
                if selection.step_name.is_none() && is_other_step(number) {
                    Rule::Never
                } else {
                    Rule::OverLaunched
                }
            }
            _ if activity.is_on_device() => link().map_or(Rule::Time, Rule::Launched),
            _ => Rule::Time,
        }
    }

    /// Whether the event in `row` is kept, leaving aside what depends on other events of its kind.
    #[inline]
    pub fn keeps(&self, site: &SiteRule, batch: &Batch, row: usize) -> bool {
        let Span { start_ns: start, end_ns: end } =
            Span::of(batch.rows.starts[row], batch.rows.durations[row]);
        let by_step = match site.rule {
            Rule::Never | Rule::Bracket(..) | Rule::Point(_) => return false,
            Rule::Always => return true,
            Rule::Time | Rule::Launch if self.goes_by_start => site.window.holds(start),
            Rule::Time | Rule::Counter => site.window.meets(start, end),
            Rule::Launch => {
                site.window.holds(start)
                    || (start < site.window.start && end >= site.window.end && site.window != Window::NEVER)
            }
            Rule::Launched(link) => self.launched.contains(link.id(batch.rows.slots_of(row)) as u64),
            Rule::OverLaunched => self.reach.get(&site.track).is_some_and(|reach| {
                start.saturating_add(1) < reach.end_ns && end.saturating_sub(1) > reach.start_ns
            }),
        };
        by_step && self.window.meets(start, end)
    }
}

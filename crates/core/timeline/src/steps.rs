//! The steps of each rank.

use std::collections::BTreeMap;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_dialects::kineto;
use tracereel_model::{Batch, Kind, Result, Site, Span, Summary};

use crate::pairing::{Bracket, Brackets};
use crate::scan::Passes;
use crate::slice::{Interval, Slice};

/// One step of one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// Its number.
    pub number: u64,
    /// Its time on the host.
    pub time: Interval,
}

/// What a site's events say of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepMark {
    /// They are none.
    NoStep,
    /// Each is a step, and they are numbered from 0 in time order.
    Unnumbered,
    /// They are the step of this number.
    Numbered(u64),
}

impl StepMark {
    /// Steps are the host's slices that have `step_name` in their names, or without it the profiler's own.
    pub fn of(site: Site<'_>, step_name: Option<&str>) -> Self {
        let Some(step_name) = step_name else {
            return kineto::step_number(site).map_or(Self::NoStep, Self::Numbered);
        };
        let is_host_slice =
            matches!(site.kind(), Kind::SPAN | Kind::BEGIN) && !site.activity().is_on_device();
        if !is_host_slice || !site.name().contains(step_name) {
            return Self::NoStep;
        }
        let number = site
            .name()
            .rsplit_once('#')
            .and_then(|(_, number)| number.parse().ok());
        number.map_or(Self::Unnumbered, Self::Numbered)
    }
}

/// A [`StepMark`] in the sort.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct PackedMark {
    number: u64,
    is_step: u8,
    is_numbered: u8,
}

impl From<StepMark> for PackedMark {
    fn from(mark: StepMark) -> Self {
        match mark {
            StepMark::NoStep => Self::zeroed(),
            StepMark::Unnumbered => Self {
                is_step: 1,
                ..Self::zeroed()
            },
            StepMark::Numbered(number) => Self {
                number,
                is_step: 1,
                is_numbered: 1,
            },
        }
    }
}

/// The track of a sighting is its rank, or this.
const NO_RANK: u32 = u32::MAX;

/// The slices that are steps, as they are found.
struct Sightings<'a> {
    step_name: Option<&'a str>,
    whole: Vec<Slice<PackedMark>>,
    brackets: Brackets<PackedMark>,
}

struct SightingPlan {
    rank: u32,
    mark: PackedMark,
    bracket: Option<Bracket>,
}

impl Sightings<'_> {
    fn plan(&self, site: Site<'_>, summary: &Summary) -> Option<SightingPlan> {
        let mark = StepMark::of(site, self.step_name);
        // Any begin or end can decide which end closes a step.
        let bracket = self.step_name.and_then(|_| Bracket::of(site));
        if !site.is_timed() || (mark == StepMark::NoStep && bracket.is_none()) {
            return None;
        }
        Some(SightingPlan {
            rank: summary.rank_of(site).unwrap_or(NO_RANK),
            mark: mark.into(),
            bracket,
        })
    }

    fn add(&mut self, batch: &Batch, summary: &Summary) -> Result<()> {
        let plans: Vec<_> = batch.sites().map(|site| self.plan(site, summary)).collect();
        for (row, &site) in batch.rows.sites.iter().enumerate() {
            let Some(plan) = &plans[site as usize] else {
                continue;
            };
            let span = batch.rows.span_of(row);
            let slice = Slice {
                track: plan.rank,
                tag: 0,
                start: span.start_ns,
                end: span.end_ns,
                payload: plan.mark,
            };
            match &plan.bracket {
                Some(bracket) => self
                    .brackets
                    .push(bracket, batch.rows.slots_of(row), slice)?,
                None => self.whole.push(slice),
            }
        }
        Ok(())
    }

    fn in_order(mut self) -> Result<Vec<Slice<PackedMark>>> {
        self.brackets.pair(|pair| {
            if pair.begin.payload.is_step != 0 {
                self.whole.push(pair.begin);
            }
            Ok(())
        })?;
        self.whole.sort();
        Ok(self.whole)
    }
}

/// The steps of each rank, in time order. No two of a rank overlap.
#[derive(Default)]
pub struct Steps(BTreeMap<Option<u32>, Vec<Step>>);

impl Steps {
    /// Finds the steps, as [`StepMark::of`] tells them, in the batches that touch `span`.
    pub fn find(
        passes: &mut Passes,
        step_name: Option<&str>,
        span: Span,
        folder: &Path,
    ) -> Result<Self> {
        let mut sightings = Sightings {
            step_name,
            whole: Vec::new(),
            brackets: Brackets::new(folder),
        };
        passes.scan(
            |outline| outline.span.touches(span),
            |_, batch, summary| sightings.add(batch, summary),
        )?;
        let mut steps = Self::default();
        for sighting in sightings.in_order()? {
            let rank = Some(sighting.track).filter(|&rank| rank != NO_RANK);
            let mark = sighting.payload;
            let number = (mark.is_numbered != 0).then_some(mark.number);
            steps.add(
                rank,
                number,
                Interval {
                    start: sighting.start,
                    end: sighting.end,
                },
            );
        }
        Ok(steps)
    }

    fn add(&mut self, rank: Option<u32>, number: Option<u64>, time: Interval) {
        let steps = self.0.entry(rank).or_default();
        if let Some(last) = steps.last_mut() {
            // One step can be seen on several threads, or inside itself.
            let is_same = match number {
                Some(number) => number == last.number,
                None => time.start < last.time.end && time.end <= last.time.end,
            };
            if is_same {
                last.time.end = last.time.end.max(time.end);
                return;
            }
            // Rounding can make steps overlap, and a launch must belong to only one.
            last.time.end = last.time.end.min(time.start);
        }
        steps.push(Step {
            number: number.unwrap_or(steps.len() as u64),
            time,
        });
    }

    /// Each rank, with its steps.
    pub fn by_rank(&self) -> impl Iterator<Item = (Option<u32>, &[Step])> {
        self.0.iter().map(|(&rank, steps)| (rank, steps.as_slice()))
    }

    /// The number of the step that a rank is in at this time.
    pub fn number_at(&self, rank: Option<u32>, time: i64) -> Option<u64> {
        let steps = self.0.get(&rank)?;
        let begun = steps.partition_point(|step| step.time.start <= time);
        let step = steps[..begun].last()?;
        step.time.holds(time).then_some(step.number)
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::NewEvent;

    use super::*;
    use crate::testing::trace_of;

    fn numbers_at(
        events: &[NewEvent<'_>],
        step_name: Option<&str>,
        times: [i64; 3],
    ) -> [Option<u64>; 3] {
        let mut passes = Passes::new(trace_of(events));
        let steps = Steps::find(&mut passes, step_name, Span::ALL, &std::env::temp_dir()).unwrap();
        times.map(|time| steps.number_at(None, time))
    }

    #[test]
    fn of_steps_that_overlap_the_later_has_the_shared_time() {
        let events = [
            NewEvent::span("ProfilerStep#8", 9, 10),
            NewEvent::span("ProfilerStep#7", 0, 10),
        ];
        assert_eq!(
            numbers_at(&events, None, [8, 9, 19]),
            [Some(7), Some(8), None]
        );
    }

    #[test]
    fn steps_without_numbers_count_from_zero_and_once_each() {
        let events = [
            NewEvent::new(Kind::END, "", 30),
            NewEvent::new(Kind::BEGIN, "iteration", 20),
            NewEvent::span("iteration", 0, 10),
            NewEvent::span("inner iteration", 2, 3),
        ];
        assert_eq!(
            numbers_at(&events, Some("iteration"), [3, 15, 29]),
            [Some(0), None, Some(1)]
        );
    }
}

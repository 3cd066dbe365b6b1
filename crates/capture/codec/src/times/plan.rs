//! The encoder's choices about time: which events share a lane, which way it runs and how its clock ticks.
//!
//! None of this is part of the format. Any plan decodes; a good one is smaller.

use foldhash::HashMap;
use tracereel_model::bytes::gcd;
use tracereel_model::{ActivityType, Batch, SiteRecord};

use super::tick::tick;
use crate::sites::Stems;
use crate::{fb, sample};

/// Enough steps between neighbours to find a tick from.
const STEPS_PER_LANE: usize = 96;
/// A group does without a lane only if its echoes outnumber its other events by more than this factor.
const ECHOES_PER_MISS: i32 = 8;

/// Producers write these as separate passes over a thread, often from different clocks.
#[derive(PartialEq, Eq, Hash)]
enum Pass {
    Flows,
    Python,
    DeviceAnnotations,
    RuntimeCalls,
    Async,
    Other,
}

impl Pass {
    fn of(site: &SiteRecord) -> Self {
        match site.activity {
            _ if site.kind.is_flow() => Self::Flows,
            ActivityType::PYTHON_FUNCTION => Self::Python,
            ActivityType::GPU_USER_ANNOTATION => Self::DeviceAnnotations,
            activity if activity.is_runtime_call() => Self::RuntimeCalls,
            _ if site.kind.is_async() => Self::Async,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
struct Extent {
    start: i64,
    end: i64,
}

/// What the sample shows of a group: one pass over one track.
#[derive(Default)]
struct Evidence {
    is_flow: bool,
    previous: Option<Extent>,
    /// Events that started with the one before them in the batch, less a multiple of those that did not.
    echoes: i32,
    /// Events that ended after their predecessor but started before it, less those that did the opposite.
    children_first: i32,
    steps: Vec<u64>,
    first_start: Option<i64>,
    longest_step: u64,
}

impl Evidence {
    fn observe(&mut self, start: i64, duration: i64, is_echo: bool) {
        if is_echo {
            self.echoes += 1;
        } else {
            self.echoes -= ECHOES_PER_MISS;
        }
        // Ever longer steps pin a clock's period down.
        let first_start = *self.first_start.get_or_insert(start);
        let elapsed = start.abs_diff(first_start);
        if elapsed / 3 > self.longest_step / 2 {
            self.longest_step = elapsed;
            self.steps.push(elapsed);
        }
        let end = start.wrapping_add(duration);
        let Some(previous) = self.previous.replace(Extent { start, end }) else {
            return;
        };
        if start < previous.start && end >= previous.end {
            self.children_first += 1;
        } else if start >= previous.start && end < previous.end {
            self.children_first -= 1;
        }
        if self.steps.len() < STEPS_PER_LANE {
            for step in [duration.unsigned_abs(), start.abs_diff(previous.start)] {
                if step > 0 {
                    self.steps.push(step);
                }
            }
        }
    }

    /// Whether its events are best coded from the event before them. Flows are, unless shown otherwise.
    fn is_echo(&self) -> bool {
        self.echoes > 0 || (self.echoes == 0 && self.is_flow)
    }
}

/// The stems that have times, by track and pass.
struct TimeGroups {
    evidence: Vec<Evidence>,
    of_stem: Vec<Option<usize>>,
}

impl TimeGroups {
    fn new(batch: &Batch, stems: &[SiteRecord]) -> Self {
        let mut numbers = HashMap::default();
        let mut evidence = Vec::new();
        let mut of_stem = Vec::with_capacity(stems.len());
        for stem in stems {
            if !batch.tables.layout_of(stem).has_start {
                of_stem.push(None);
                continue;
            }
            let next = evidence.len();
            let group = *numbers.entry((stem.track, Pass::of(stem))).or_insert(next);
            if group == next {
                evidence.push(Evidence {
                    is_flow: stem.kind.is_flow(),
                    ..Evidence::default()
                });
            }
            of_stem.push(Some(group));
        }
        Self { evidence, of_stem }
    }
}

/// The lanes of a chunk.
pub struct LanePlan {
    pub lanes: Vec<fb::Lane>,
    /// For each stem, 1 plus its lane, or 0.
    pub of_stem: Vec<u32>,
}

impl LanePlan {
    pub fn new(batch: &Batch, stems: &Stems) -> Self {
        let mut groups = TimeGroups::new(batch, &stems.records);
        let rows = &batch.rows;
        for row in sample::stretches(rows.len()).flatten() {
            let stem = stems.of_site[rows.sites[row] as usize];
            if let Some(group) = groups.of_stem[stem as usize] {
                let start = rows.starts[row];
                let is_echo = row > 0 && rows.starts[row - 1] == start;
                groups.evidence[group].observe(start, rows.durations[row], is_echo);
            }
        }

        let all_steps = groups.evidence.iter().flat_map(|group| &group.steps);
        let common_tick = all_steps.copied().fold(0, gcd);
        let mut lanes = Vec::new();
        let mut lane_of_group = Vec::new();
        for group in &mut groups.evidence {
            if group.is_echo() {
                lane_of_group.push(0);
                continue;
            }
            let is_reversed = group.children_first > 0;
            lanes.push(fb::Lane::new(
                tick(&mut group.steps, common_tick),
                is_reversed,
            ));
            lane_of_group.push(lanes.len() as u32);
        }
        let of_stem = groups
            .of_stem
            .iter()
            .map(|group| group.map_or(0, |group| lane_of_group[group]))
            .collect();
        Self { lanes, of_stem }
    }
}

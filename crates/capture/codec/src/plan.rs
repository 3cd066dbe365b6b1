//! The encoder's choices about time: which events share a lane, which way it runs and how its clock ticks.
//!
//! None of this is part of the format. Any plan decodes; a good one is smaller.

use std::ops::Range;

use foldhash::HashMap;
use tracereel_model::bytes::gcd;
use tracereel_model::{ActivityType, Batch, SiteRecord};

use crate::fb;
use crate::times::TICK_BITS;

const STEPS_PER_LANE: usize = 96;

/// Windows that cover a small batch and about a twelfth of a large one.
pub fn sample(rows: usize) -> impl Iterator<Item = Range<usize>> {
    const WINDOW: usize = 128;
    let stride = (rows / 16).clamp(WINDOW, 12 * WINDOW + 1);
    (0..rows)
        .step_by(stride)
        .map(move |start| start..rows.min(start + WINDOW))
}

/// Producers write these as separate passes over a thread, often from different clocks.
fn pass_of(site: &SiteRecord) -> u8 {
    match site.activity {
        _ if site.kind.is_flow() => 1,
        ActivityType::PYTHON_FUNCTION => 2,
        ActivityType::GPU_USER_ANNOTATION => 3,
        activity if activity.is_runtime_call() => 4,
        _ if site.kind.is_async() => 5,
        _ => 0,
    }
}

#[derive(Default)]
struct Evidence {
    is_flow: bool,
    previous: Option<(i64, i64)>,
    /// Events that started with the one before them in the batch, less a multiple of those that did not.
    echoes: i32,
    /// Events that ended after their predecessor but started before it, less those that did the opposite.
    children_first: i32,
    steps: Vec<u64>,
    first_start: Option<i64>,
    longest_step: u64,
}

/// The lanes, and for each of `stems` 1 plus its lane, or 0.
pub fn lanes(
    batch: &Batch,
    stems: &[SiteRecord],
    stem_of_site: &[u32],
) -> (Vec<fb::Lane>, Vec<u32>) {
    let mut numbers = HashMap::default();
    let mut evidence: Vec<Evidence> = Vec::new();
    let mut group_of = |stem: &SiteRecord| {
        *numbers
            .entry((stem.track, pass_of(stem)))
            .or_insert_with(|| {
                evidence.push(Evidence {
                    is_flow: stem.kind.is_flow(),
                    ..Evidence::default()
                });
                evidence.len() - 1
            })
    };
    let groups: Vec<_> = stems
        .iter()
        .map(|stem| {
            batch
                .tables
                .layout_of(stem)
                .has_start
                .then(|| group_of(stem))
        })
        .collect();

    let rows = &batch.rows;
    for row in sample(rows.len()).flatten() {
        let Some(group) = groups[stem_of_site[rows.sites[row] as usize] as usize] else {
            continue;
        };
        let (lane, start, duration) = (&mut evidence[group], rows.starts[row], rows.durations[row]);
        let end = start.wrapping_add(duration);
        lane.echoes += if row > 0 && rows.starts[row - 1] == start {
            1
        } else {
            -8
        };
        // Ever longer steps pin a clock's period down.
        let elapsed = start.abs_diff(*lane.first_start.get_or_insert(start));
        if elapsed / 3 > lane.longest_step / 2 {
            lane.longest_step = elapsed;
            lane.steps.push(elapsed);
        }
        if let Some((previous_start, previous_end)) = lane.previous.replace((start, end)) {
            lane.children_first += i32::from(start < previous_start && end >= previous_end);
            lane.children_first -= i32::from(start >= previous_start && end < previous_end);
            if lane.steps.len() < STEPS_PER_LANE {
                lane.steps.extend(
                    [duration.unsigned_abs(), start.abs_diff(previous_start)]
                        .into_iter()
                        .filter(|&step| step > 0),
                );
            }
        }
    }

    let common_tick = evidence
        .iter()
        .flat_map(|lane| &lane.steps)
        .fold(0, |divisor, &step| gcd(divisor, step));
    let mut lanes = Vec::new();
    let lane_of_group: Vec<u32> = evidence
        .iter_mut()
        .map(|lane| {
            if lane.echoes > 0 || (lane.echoes == 0 && lane.is_flow) {
                return 0;
            }
            lanes.push(fb::Lane::new(
                tick(&mut lane.steps, common_tick),
                lane.children_first > 0,
            ));
            lanes.len() as u32
        })
        .collect();
    (
        lanes,
        groups
            .iter()
            .map(|group| group.map_or(0, |group| lane_of_group[group]))
            .collect(),
    )
}

/// The period of the clock that made `steps`. It need not be whole: a counter that runs at a
/// nominal 100 MHz is scaled to nanoseconds by a measured factor, and rounded.
fn tick(steps: &mut [u64], common_tick: u64) -> u64 {
    const NOMINAL_PERIODS: [f64; 8] = [10.0, 20.0, 25.0, 32.0, 40.0, 125.0 / 3.0, 52.083, 100.0];
    let divisor = if steps.len() < 8 {
        common_tick
    } else {
        steps.iter().fold(0, |divisor, &step| gcd(divisor, step))
    };
    // A few odd times among whole microseconds, as where two clocks meet, should not hide the rest.
    if divisor < 1000 && steps.iter().filter(|&&step| step % 1000 == 0).count() * 2 > steps.len() {
        return 1000 << TICK_BITS;
    }
    if divisor >= 8 || steps.len() < 24 {
        return if (1..=1_000_000).contains(&divisor) {
            divisor
        } else {
            1
        } << TICK_BITS;
    }
    steps.sort_unstable();
    let period = NOMINAL_PERIODS
        .iter()
        .rev()
        .find_map(|&nominal| fit(steps, nominal));
    (period.unwrap_or(divisor as f64) * f64::from(1 << TICK_BITS)).round() as u64
}

/// Refines a period by least squares, from short steps to long. `None` unless most steps fit it.
fn fit(ascending_steps: &[u64], nominal: f64) -> Option<f64> {
    let (mut products, mut squares) = (nominal * 400.0, 400.0f64);
    let (mut tried, mut fitted) = (0, 0);
    for &step in ascending_steps {
        let (step, period) = (step as f64, products / squares);
        let ticks = (step / period + 0.5) as u64 as f64;
        let doubt = ticks / squares.sqrt();
        if doubt > period / 2.0 {
            break;
        }
        tried += 1;
        if (step - ticks * period).abs() <= 1.1 + doubt / 3.0 {
            fitted += 1;
            products += step * ticks;
            squares += ticks * ticks;
        }
    }
    (tried >= 16 && fitted * 4 >= tried * 3).then_some(products / squares)
}

//! Starts and durations.
//!
//! Each lane is coded as the walk that its thread made: the time from one begin or end to the next.
//! A parent's duration is then only what follows its last child, so no stretch of time is paid for
//! twice. Each step is predicted from earlier steps between the same two names, in ticks of the
//! lane's clock.

use crate::channel::{Column, Residuals};
use crate::fb;
use crate::noise::Noise;

/// Fraction bits of [`fb::Lane::tick`].
pub const TICK_BITS: u32 = 24;
/// Stands for "no parent" among row numbers.
pub const NO_ROW: u32 = u32::MAX;

const DEEPEST: usize = 255;
const CONTEXT_BITS: u32 = 14;

/// What the time coder needs to know of a site.
#[derive(Clone, Copy)]
pub struct TimedSite {
    /// 1 plus the lane, or 0.
    pub lane: u32,
    pub name: u32,
    pub has_start: bool,
    pub has_duration: bool,
}

/// A running estimate of a step and of its error, both in sixteenths of a tick.
#[derive(Clone, Copy, Default)]
struct Estimate {
    level: i32,
    spread: u32,
    /// The stream for the next residual. It is kept so that decoding need not wait for it.
    class: u8,
    samples: u8,
}

/// Twice the binary logarithm of `value`, rounded down at 1 and 1.5 times each power of two.
#[inline(always)]
fn half_octaves(value: u32) -> u8 {
    ((f64::from(value).to_bits() >> 51) - 2 * 1023) as u8
}

impl Estimate {
    #[inline(always)]
    fn code(&mut self, noise: &mut impl Noise, actual: i64, is_learning: bool) -> i64 {
        const RATES: [u8; 8] = [0, 1, 1, 2, 2, 2, 2, 3];
        let predicted = i64::from(self.level + 8) >> 4;
        let ticks =
            predicted.wrapping_add(noise.code(self.class.into(), actual.wrapping_sub(predicted)));
        if self.samples == 7 && !is_learning {
            return ticks;
        }
        let sample = ticks.clamp(-(1 << 23), 1 << 23) as i32 * 16;
        if self.samples == 0 {
            let spread = sample.unsigned_abs() / 4;
            *self = Self {
                level: sample,
                spread,
                class: 48 + (half_octaves(spread + 4) - 4) / 4,
                samples: 1,
            };
            return ticks;
        }
        // Outliers (a page fault, a preemption) say little about the next step.
        let (error, reach, rate) = (
            sample - self.level,
            self.spread + 4,
            RATES[usize::from(self.samples & 7)],
        );
        self.level += error.clamp(-2 * reach as i32, 2 * reach as i32) >> rate;
        self.spread =
            self.spread - (self.spread >> rate) + (error.unsigned_abs().min(3 * reach) >> rate);
        self.class = (half_octaves(self.spread + 4) - 3).min(47);
        self.samples = (self.samples + 1).min(7);
        ticks
    }
}

#[derive(Clone, Copy)]
struct OpenSpan {
    row: u32,
    name: u32,
    start: i64,
    /// Known only when encoding.
    end: i64,
}

struct Clock {
    tick: i64,
    /// With 62 fraction bits.
    ticks_per_ns: i64,
    /// How far past a whole nanosecond the last tick is thought to have been.
    phase: i64,
}

struct Lane {
    clock: Clock,
    reversed: bool,
    cursor: i64,
    steps: u32,
    /// Stands for the begin or end at the cursor.
    last_mark: u32,
    open: Vec<OpenSpan>,
}

/// The columns that the time coder reads or fills.
pub struct TimeColumns<'a, C> {
    pub sites: &'a [u32],
    pub starts: C,
    pub durations: C,
    /// How many spans of its lane end before each event.
    pub closes: &'a mut [u8],
    /// The row of each event's parent. Filled in both directions.
    pub parents: &'a mut [u32],
}

pub struct TimeCoder<N, R> {
    pub noise: N,
    /// Nanoseconds that ticks do not account for.
    pub jitter: R,
    /// The times of events outside lanes.
    pub echoes: R,
    by_marks: Box<[Estimate; 1 << CONTEXT_BITS]>,
    usual_closes: Box<[u8; 1 << CONTEXT_BITS]>,
}

#[inline(always)]
fn context(from_mark: u32, to_mark: u32) -> usize {
    (from_mark
        .wrapping_mul(0x9e37_79b1)
        .wrapping_add(to_mark)
        .wrapping_mul(0x85eb_ca6b)
        >> (32 - CONTEXT_BITS)) as usize
}

impl<N: Noise, R: Residuals> TimeCoder<N, R> {
    pub fn new(noise: N, jitter: R, echoes: R) -> Self {
        fn table<T: Clone + Default, const SIZE: usize>() -> Box<[T; SIZE]> {
            vec![T::default(); SIZE]
                .try_into()
                .ok()
                .expect("the size is right")
        }
        let (by_marks, usual_closes) = (table(), table());
        Self {
            noise,
            jitter,
            echoes,
            by_marks,
            usual_closes,
        }
    }

    #[inline(never)]
    pub fn run<C: Column>(
        &mut self,
        sites: &[TimedSite],
        lanes: &[fb::Lane],
        origin: i64,
        columns: &mut TimeColumns<C>,
    ) {
        let mut lanes: Vec<Lane> = lanes.iter().map(|lane| Lane::new(lane, origin)).collect();
        self.walk::<false, C>(sites, &mut lanes, columns);
        if lanes.iter().any(|lane| lane.reversed) {
            self.walk::<true, C>(sites, &mut lanes, columns);
        }
        if sites.iter().any(|site| site.lane == 0) {
            self.echo(sites, origin, columns);
        }
    }

    fn walk<const REVERSED: bool, C: Column>(
        &mut self,
        sites: &[TimedSite],
        lanes: &mut [Lane],
        columns: &mut TimeColumns<C>,
    ) {
        let rows = columns.sites.len();
        for step in 0..rows {
            let row = if REVERSED { rows - 1 - step } else { step };
            let index = columns.sites[row];
            let site = sites[index as usize];
            let Some(lane) = lanes.get_mut((site.lane as usize).wrapping_sub(1)) else {
                continue;
            };
            if lane.reversed != REVERSED {
                continue;
            }
            let (mut start, mut end) = (0, 0);
            if R::ENCODING {
                start = columns.starts.get(row);
                end = start.wrapping_add(columns.durations.get(row));
                if REVERSED {
                    (start, end) = (end.wrapping_neg(), start.wrapping_neg());
                }
                let usual = &mut self.usual_closes[context(lane.last_mark, index)];
                *usual = lane.closes_before(start, end, *usual);
                columns.closes[row] = *usual;
            }
            for _ in 0..columns.closes[row] {
                self.close::<REVERSED, C>(lane, columns);
            }
            let mark = site.name << 1;
            let estimate = &mut self.by_marks[context(lane.last_mark, mark)];
            start = lane.advance(start, estimate, &mut self.noise, &mut self.jitter);
            lane.last_mark = mark;
            columns.parents[row] = lane.open.last().map_or(NO_ROW, |parent| parent.row);
            columns.starts.set(
                row,
                if REVERSED {
                    start.wrapping_neg()
                } else {
                    start
                },
            );
            if site.has_duration {
                lane.open.push(OpenSpan {
                    row: row as u32,
                    name: site.name,
                    start,
                    end,
                });
            }
        }
        for lane in lanes {
            while !lane.open.is_empty() {
                self.close::<REVERSED, C>(lane, columns);
            }
        }
    }

    #[inline(always)]
    fn close<const REVERSED: bool, C: Column>(
        &mut self,
        lane: &mut Lane,
        columns: &mut TimeColumns<C>,
    ) {
        let Some(span) = lane.open.pop() else { return };
        let mark = span.name << 1 | 1;
        let shared = &mut self.by_marks[context(lane.last_mark, mark)];
        let end = lane.advance(span.end, shared, &mut self.noise, &mut self.jitter);
        lane.last_mark = mark;
        columns
            .durations
            .set(span.row as usize, end.wrapping_sub(span.start));
        if REVERSED {
            columns.starts.set(span.row as usize, end.wrapping_neg());
        }
    }

    fn echo<C: Column>(&mut self, sites: &[TimedSite], origin: i64, columns: &mut TimeColumns<C>) {
        let mut previous = origin;
        for (row, &site) in columns.sites.iter().enumerate() {
            let site = sites[site as usize];
            if site.lane == 0 && site.has_start {
                let start = self.echoes.code(columns.starts.get(row), previous);
                columns.starts.set(row, start);
            }
            if site.lane == 0 && site.has_duration {
                let duration = self.echoes.code(columns.durations.get(row), 0);
                columns.durations.set(row, duration);
            }
            previous = if site.has_start {
                columns.starts.get(row)
            } else {
                previous
            };
        }
    }
}

impl Lane {
    fn new(lane: &fb::Lane, origin: i64) -> Self {
        let tick = lane.tick() as i64;
        Self {
            clock: Clock {
                tick,
                ticks_per_ns: ((1i128 << (62 + TICK_BITS)) / i128::from(tick.max(1))) as i64,
                phase: 0,
            },
            reversed: lane.reversed(),
            cursor: if lane.reversed() {
                origin.wrapping_neg()
            } else {
                origin
            },
            steps: 0,
            last_mark: 0,
            open: Vec::new(),
        }
    }

    /// How many open spans end before an event. Where a coarse clock leaves a choice, the usual
    /// number is taken, so that every step of a job has the same shape.
    #[inline(always)]
    fn closes_before(&self, start: i64, end: i64, usual: u8) -> u8 {
        let encloses = |span: &OpenSpan| span.start <= start && end <= span.end;
        let mut kept = self.open.len().min(DEEPEST - 1);
        while kept > 0 && !encloses(&self.open[kept - 1]) {
            kept -= 1;
        }
        while self.open.len() - kept < usize::from(usual)
            && kept > 0
            && self.open[kept - 1].end == start
        {
            kept -= 1;
        }
        (self.open.len() - kept) as u8
    }

    /// Codes the step from the cursor to `time`, and moves there.
    #[inline(always)]
    fn advance<R: Residuals>(
        &mut self,
        time: i64,
        estimate: &mut Estimate,
        noise: &mut impl Noise,
        jitter: &mut R,
    ) -> i64 {
        const FRACTION: i64 = (1 << TICK_BITS) - 1;
        let clock = &mut self.clock;
        let step = time.wrapping_sub(self.cursor);
        // Any count of ticks decodes correctly, so this rounding affects only the size.
        let ticks = if R::ENCODING {
            ((i128::from(step) * i128::from(clock.ticks_per_ns) + (1 << 61)) >> 62) as i64
        } else {
            0
        };
        // A settled estimate learns from one step in four, which is as good and much faster.
        let ticks = estimate.code(noise, ticks, self.steps & 0x60 == 0);
        self.steps = self.steps.wrapping_add(1);
        let exact = i128::from(ticks) * i128::from(clock.tick) + i128::from(clock.phase);
        let predicted = (exact >> TICK_BITS) as i64;
        let step = jitter.code(step, predicted);
        clock.phase = exact as i64 & FRACTION;
        if step != predicted {
            clock.phase = if step > predicted { 0 } else { FRACTION };
        }
        self.cursor = self.cursor.wrapping_add(step);
        self.cursor
    }
}

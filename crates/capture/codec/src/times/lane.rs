//! Where one thread's walk has got to, and the spans that are open there.

use super::estimate::Estimate;
use super::tick::TICK_BITS;
use crate::channel::Residuals;
use crate::fb;
use crate::noise::Noise;

/// The most spans that stay open, so that a count of closes fits a byte.
const DEEPEST: usize = 255;
/// Fraction bits of [`Clock::ticks_per_ns`].
const RECIPROCAL_BITS: u32 = 62;
/// A settled estimate learns only while these bits of the lane's step count are clear.
/// That is one step in four, which is as good and much faster.
const RESTING_STEPS: u32 = 0x60;

#[derive(Clone, Copy)]
pub struct OpenSpan {
    pub row: u32,
    pub name: u32,
    pub start: i64,
    /// Known only when encoding.
    pub end: i64,
}

struct Clock {
    /// In nanoseconds, with [`TICK_BITS`] fraction bits.
    tick: i64,
    ticks_per_ns: i64,
    /// How far past a whole nanosecond the last tick is thought to have been.
    phase: i64,
}

pub struct Lane {
    clock: Clock,
    /// Whether it is walked from its last event to its first, in negated time.
    pub reversed: bool,
    cursor: i64,
    steps: u32,
    /// Stands for the begin or end at the cursor.
    pub last_mark: u32,
    pub open: Vec<OpenSpan>,
}

impl Lane {
    pub fn new(lane: &fb::Lane, origin: i64) -> Self {
        let tick = lane.tick() as i64;
        let ticks_per_ns = (1i128 << (RECIPROCAL_BITS + TICK_BITS)) / i128::from(tick.max(1));
        Self {
            clock: Clock {
                tick,
                ticks_per_ns: ticks_per_ns as i64,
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
    pub fn closes_before(&self, start: i64, end: i64, usual: u8) -> u8 {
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
    pub fn advance<R: Residuals>(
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
            let scaled = i128::from(step) * i128::from(clock.ticks_per_ns);
            ((scaled + (1 << (RECIPROCAL_BITS - 1))) >> RECIPROCAL_BITS) as i64
        } else {
            0
        };
        let ticks = estimate.code(noise, ticks, self.steps & RESTING_STEPS == 0);
        self.steps = self.steps.wrapping_add(1);
        let exact = i128::from(ticks) * i128::from(clock.tick) + i128::from(clock.phase);
        let predicted = (exact >> TICK_BITS) as i64;
        let step = jitter.code(step, predicted);
        clock.phase = exact as i64 & FRACTION;
        if step != predicted {
            // The phase was off, so it moves as far as it can toward the true step.
            clock.phase = if step > predicted { 0 } else { FRACTION };
        }
        self.cursor = self.cursor.wrapping_add(step);
        self.cursor
    }
}

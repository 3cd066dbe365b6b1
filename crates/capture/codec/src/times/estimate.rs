//! What a step between two marks is expected to take.

use crate::noise::Noise;

/// Levels and spreads are in sixteenths of a tick.
const FRACTION_BITS: u32 = 4;
const HALF_TICK: i32 = 1 << (FRACTION_BITS - 1);
/// Longer steps are learnt as this long, so that the arithmetic fits 32 bits.
const LONGEST_SAMPLE: i64 = 1 << 23;
/// With this many samples an estimate is settled.
const SETTLED: u8 = 7;
/// By the count of samples, the shift that gives the next one its weight: about that of a mean.
const RATES: [u8; SETTLED as usize + 1] = [0, 1, 1, 2, 2, 2, 2, 3];
/// Added to a spread, so that one of 0 can still grow and has a logarithm.
const LEAST_REACH: u32 = 4;
/// An estimate of one sample has only a guess at its spread, so it gets the classes from here up.
const FIRST_GUESSED_CLASS: u8 = 48;

/// A running estimate of a step and of its error, both in sixteenths of a tick.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    level: i32,
    spread: u32,
    /// The stream for the next residual. It is kept so that decoding need not wait for it.
    class: u8,
    samples: u8,
}

/// Twice the binary logarithm of `value`, rounded down at 1 and 1.5 times each power of two.
#[inline(always)]
fn half_octaves(value: u32) -> u8 {
    // These are a float's exponent, less its bias, and its first fraction bit.
    ((f64::from(value).to_bits() >> 51) - 2 * 1023) as u8
}

impl Estimate {
    /// Gives the true count of ticks. A settled estimate learns from it only if `is_learning`.
    #[inline(always)]
    pub fn code(&mut self, noise: &mut impl Noise, actual: i64, is_learning: bool) -> i64 {
        let predicted = i64::from(self.level + HALF_TICK) >> FRACTION_BITS;
        let residual = noise.code(self.class.into(), actual.wrapping_sub(predicted));
        let ticks = predicted.wrapping_add(residual);
        if self.samples == SETTLED && !is_learning {
            return ticks;
        }
        let sample = (ticks.clamp(-LONGEST_SAMPLE, LONGEST_SAMPLE) as i32) << FRACTION_BITS;
        if self.samples == 0 {
            *self = Self::of_first(sample);
        } else {
            self.learn(sample);
        }
        ticks
    }

    #[inline(always)]
    fn of_first(sample: i32) -> Self {
        let spread = sample.unsigned_abs() / 4;
        // A class for every two octaves above the least reach.
        let class = FIRST_GUESSED_CLASS + (half_octaves(spread + LEAST_REACH) - 4) / 4;
        Self {
            level: sample,
            spread,
            class,
            samples: 1,
        }
    }

    #[inline(always)]
    fn learn(&mut self, sample: i32) {
        let error = sample - self.level;
        let rate = RATES[usize::from(self.samples) % RATES.len()];
        // Outliers (a page fault, a preemption) say little about the next step.
        let reach = self.spread + LEAST_REACH;
        self.level += error.clamp(-2 * reach as i32, 2 * reach as i32) >> rate;
        self.spread -= self.spread >> rate;
        self.spread += error.unsigned_abs().min(3 * reach) >> rate;
        // A class for each half octave, from 1: class 0 is for estimates without a sample.
        self.class = (half_octaves(self.spread + LEAST_REACH) - 3).min(FIRST_GUESSED_CLASS - 1);
        self.samples = (self.samples + 1).min(SETTLED);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::NoiseWriter;

    #[test]
    fn an_outlier_hardly_moves_an_estimate() {
        let mut estimate = Estimate::default();
        let mut noise = NoiseWriter::new();
        for ticks in [100, 100, 100, 100, 100, 100, 100, 1_000_000] {
            assert_eq!(estimate.code(&mut noise, ticks, true), ticks);
        }
        assert!((100..103).contains(&(estimate.level >> FRACTION_BITS)));
    }
}

//! Finds the period of a lane's clock from the steps between its times.

use tracereel_model::bytes::gcd;

/// Fraction bits of [`Lane::tick`](crate::fb::Lane::tick).
pub const TICK_BITS: u32 = 24;

const MICROSECOND: u64 = 1000;
/// A common divisor above a millisecond is taken for chance.
const LONGEST_TICK: u64 = 1_000_000;
/// A common divisor from this up is the tick, and no finer fit is sought.
const CLEAR_TICK: u64 = 8;
/// Fewer steps than this may share a divisor by chance.
const STEPS_FOR_DIVISOR: usize = 8;
/// Fewer steps than this may fit a period by chance.
const STEPS_FOR_FIT: usize = 24;
/// Of which this many must be short enough to test it.
const TESTS_FOR_FIT: u32 = 16;
/// The periods in nanoseconds of common hardware counters, from 100 MHz down to 10.
const NOMINAL_PERIODS: [f64; 8] = [10.0, 20.0, 25.0, 32.0, 40.0, 125.0 / 3.0, 52.083, 100.0];
/// A fit starts as if one step of 20 ticks had shown the nominal period. This is its square.
const NOMINAL_WEIGHT: f64 = 400.0;
/// A little over the nanosecond by which rounding both of its ends can change a step.
const ROUNDING_NS: f64 = 1.1;

/// The period of the clock that made `steps`. It need not be whole: a counter that runs at a
/// nominal 100 MHz is scaled to nanoseconds by a measured factor, and rounded.
pub fn tick(steps: &mut [u64], common_tick: u64) -> u64 {
    let divisor = if steps.len() < STEPS_FOR_DIVISOR {
        common_tick
    } else {
        steps.iter().copied().fold(0, gcd)
    };
    // A few odd times among whole microseconds, as where two clocks meet, should not hide the rest.
    let whole_steps = steps
        .iter()
        .filter(|&&step| step % MICROSECOND == 0)
        .count();
    if divisor < MICROSECOND && whole_steps * 2 > steps.len() {
        return MICROSECOND << TICK_BITS;
    }
    if divisor >= CLEAR_TICK || steps.len() < STEPS_FOR_FIT {
        let period = if (1..=LONGEST_TICK).contains(&divisor) {
            divisor
        } else {
            1
        };
        return period << TICK_BITS;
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
    let mut products = nominal * NOMINAL_WEIGHT;
    let mut squares = NOMINAL_WEIGHT;
    let mut tried = 0;
    let mut fitted = 0;
    for &step in ascending_steps {
        let step = step as f64;
        let period = products / squares;
        let ticks = (step / period + 0.5) as u64 as f64;
        // How far the period's own error could put a step this long off, in nanoseconds.
        let doubt = ticks / squares.sqrt();
        if doubt > period / 2.0 {
            break;
        }
        tried += 1;
        if (step - ticks * period).abs() <= ROUNDING_NS + doubt / 3.0 {
            fitted += 1;
            products += step * ticks;
            squares += ticks * ticks;
        }
    }
    let is_good = tried >= TESTS_FOR_FIT && fitted * 4 >= tried * 3;
    is_good.then_some(products / squares)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_ticks_are_found_and_survive_an_odd_step() {
        let mut steps: Vec<u64> = (1..30).map(|ticks| ticks * 32).collect();
        assert_eq!(tick(&mut steps, 1), 32 << TICK_BITS);
        assert_eq!(tick(&mut [1000, 5000, 7], 1), 1000 << TICK_BITS);
    }

    #[test]
    fn a_period_that_is_not_whole_is_fitted() {
        let mut steps: Vec<u64> = (1..60)
            .map(|ticks| (f64::from(ticks) * 52.083).round() as u64)
            .collect();
        let period = tick(&mut steps, 1) as f64 / f64::from(1 << TICK_BITS);
        assert!((period - 52.083).abs() < 0.01, "{period}");
    }
}

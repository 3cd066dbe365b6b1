//! Codes a decimal that is an amount divided by a time near the event's duration, as a copy's bandwidth is.

use tracereel_model::Decimal;

use crate::channel::Residuals;

/// A [`Decimal`] has its scale in this many low bits.
const SCALE_BITS: u32 = 5;
const SCALE_MASK: i64 = (1 << SCALE_BITS) - 1;
/// The decimals of a small double that is printed in full.
const USUAL_SCALE: i64 = 16;

#[inline(never)]
pub fn code_rate<R: Residuals>(amount: i64, duration: i64, actual: i64, stream: &mut R) -> i64 {
    let decimal = Decimal(actual);
    let scale = stream.code(decimal.scale().into(), USUAL_SCALE) & SCALE_MASK;
    let divide_by = |divisor| scaled_quotient(amount, scale as u32, divisor).unwrap_or(0) as i64;
    // The time that the producer must have divided by.
    let time = if R::ENCODING {
        divide_by(decimal.mantissa())
    } else {
        0
    };
    let time = stream.code(time, duration);
    let mantissa = stream.code(decimal.mantissa(), divide_by(time));
    mantissa << SCALE_BITS | scale
}

/// `amount * 10^scale / divisor`, rounded.
fn scaled_quotient(amount: i64, scale: u32, divisor: i64) -> Option<i128> {
    let scaled = 10i128.checked_pow(scale)?.checked_mul(amount.into())?;
    scaled
        .checked_add(i128::from(divisor / 2))?
        .checked_div(divisor.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::{ResidualReader, ResidualWriter};

    #[test]
    fn an_exact_rate_costs_nothing() {
        let third = Decimal::new(3_333_333_333_333_333, 16).unwrap().0;
        let mut writer = ResidualWriter::default();
        code_rate(100, 300, third, &mut writer);
        assert!(writer.into_bytes().is_empty());
        assert_eq!(code_rate(100, 300, 0, &mut ResidualReader::new(&[])), third);
    }
}

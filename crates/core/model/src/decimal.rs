//! Decimal fractions that keep their digits.

/// The low bits of a decimal, which hold its scale.
const SCALE_BITS: u32 = 5;
const SCALES: u32 = 1 << SCALE_BITS;

/// `mantissa / 10^scale`, packed into 64 bits as `mantissa * 32 + scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal(pub i64);

impl Decimal {
    /// The decimal, if the mantissa fits 59 bits and the scale 5.
    #[inline]
    pub fn new(mantissa: i64, scale: u32) -> Option<Self> {
        if scale >= SCALES {
            return None;
        }
        Some(Self(
            mantissa.checked_mul(SCALES.into())? | i64::from(scale),
        ))
    }

    /// All the digits, without the point.
    #[inline]
    pub fn mantissa(self) -> i64 {
        self.0 >> SCALE_BITS
    }

    /// How many digits follow the point.
    #[inline]
    pub fn scale(self) -> u32 {
        self.0 as u32 % SCALES
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        /// The highest power of ten that a float holds exactly.
        const EXACT_SCALE: u32 = 22;
        // One division of two exact floats rounds correctly; past that, only parsing does.
        if self.mantissa().unsigned_abs() < 1 << f64::MANTISSA_DIGITS && self.scale() <= EXACT_SCALE
        {
            return self.mantissa() as f64 / 10u128.pow(self.scale()) as f64;
        }
        format!("{}e-{}", self.mantissa(), self.scale())
            .parse()
            .unwrap_or(f64::NAN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_decimal_keeps_its_digits() {
        let decimal = Decimal::new(-1250, 3).unwrap();
        assert_eq!((decimal.mantissa(), decimal.scale()), (-1250, 3));
        assert_eq!(decimal.to_f64(), -1.25);
        assert_eq!(Decimal::new(i64::MAX, 0), None);
    }
}

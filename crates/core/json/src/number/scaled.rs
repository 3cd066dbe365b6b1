//! Reads a number however it is written, a digit at a time.

/// No more digits than this are looked at before the point, whatever the exponent says.
const MOST_WHOLE_DIGITS: i64 = 400;

/// Any decimal number times `10^shift`, rounded to the nearest whole number without passing through a float.
pub fn read_scaled(text: &str, shift: i32) -> Option<i64> {
    let is_negative = text.starts_with('-');
    let rest = if is_negative {
        &text[1..]
    } else {
        text.trim_start_matches('+')
    };
    let (mantissa, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent: i16 = exponent.parse().ok()?;
    let point = whole.len() as i64 + i64::from(exponent) + i64::from(shift);
    let all = || whole.bytes().chain(fraction.bytes());
    if !all().all(|byte| byte.is_ascii_digit()) || all().next().is_none() {
        return None;
    }
    let Ok(point) = usize::try_from(point.min(MOST_WHOLE_DIGITS)) else {
        return Some(0);
    };
    let mut digits = all()
        .map(|byte| i64::from(byte - b'0'))
        .chain(std::iter::repeat(0));
    let mut magnitude = 0i64;
    for digit in digits.by_ref().take(point) {
        magnitude = magnitude.checked_mul(10)?.checked_add(digit)?;
    }
    if digits.next() >= Some(5) {
        magnitude = magnitude.checked_add(1)?;
    }
    Some(if is_negative { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_are_exact_and_halves_round_away_from_zero() {
        assert_eq!(
            read_scaled("1.712345678901234567e15", 3),
            Some(1_712_345_678_901_234_567)
        );
        assert_eq!(read_scaled("-0.0015", 3), Some(-2));
        assert_eq!(read_scaled("1e-30", 3), Some(0));
        assert_eq!(read_scaled("1e30", 3), None);
        assert_eq!(read_scaled(".", 3), None);
    }
}

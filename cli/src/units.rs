//! Numbers as people read them.

const TIME_UNITS: [(f64, &str); 3] = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];

/// A time in the unit that suits it, to three or four digits.
pub fn duration(ns: i64) -> String {
    let fits = |&(size, _): &(f64, &str)| ns.unsigned_abs() as f64 >= size;
    let Some((size, unit)) = TIME_UNITS.into_iter().find(fits) else {
        return format!("{ns} ns");
    };
    let value = ns as f64 / size;
    let decimals = if value.abs() >= 100.0 { 1 } else { 2 };
    format!("{value:.decimals$} {unit}")
}

/// A bar of `width` cells, filled to `fraction`.
pub fn bar(fraction: f64, width: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let parts = (fraction.clamp(0.0, 1.0) * (PARTS.len() * width) as f64).round() as usize;
    "█".repeat(parts / PARTS.len()) + PARTS[parts % PARTS.len()]
}

/// One character for each fraction.
pub fn sparkline(fractions: &[f64]) -> String {
    const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let highest = (LEVELS.len() - 1) as f64;
    let level = |fraction: &f64| LEVELS[(fraction.clamp(0.0, 1.0) * highest).ceil() as usize];
    fractions.iter().map(level).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_takes_the_largest_unit_that_it_fills() {
        assert_eq!(
            [999, 1_500, -250_000_000].map(duration),
            ["999 ns", "1.50 µs", "-250.0 ms"]
        );
    }
}

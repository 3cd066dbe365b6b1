//! Tables that fit the terminal.

use crate::console::printable;

const NARROWEST_NAME: usize = 24;

/// Lays out `rows`, the header first. The last column is a name, which is shortened to fit.
pub fn lay_out(rows: Vec<Vec<String>>, left_aligned: &[usize]) -> Vec<String> {
    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().map(printable).collect()).collect();
    let columns = rows.first().map_or(0, |header| header.len() - 1);
    let widths: Vec<_> = (0..columns)
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let terminal =
        terminal_size::terminal_size_of(std::io::stdout()).map_or(160, |(width, _)| usize::from(width.0));
    let room = terminal.saturating_sub(widths.iter().map(|width| width + 2).sum()).max(NARROWEST_NAME);
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells.map(|(column, (cell, &width))| {
            if left_aligned.contains(&column) {
                format!("{cell:width$}  ")
            } else {
                format!("{cell:>width$}  ")
            }
        });
        cells.collect::<String>() + &shorten(&row[columns], room)
    };
    rows.iter().map(line).collect()
}

/// Drops from a C++ name its return type and parameters, then its deepest template arguments, and last its middle.
fn shorten(name: &str, room: usize) -> String {
    let fits = |name: &String| name.chars().count() <= room;
    if fits(&name.to_owned()) {
        return name.to_owned();
    }
    let bare = name.trim_start_matches("void ").replace("(anonymous namespace)::", "");
    let bare = bare.rsplit_once(">(").map_or(bare.clone(), |(template, _)| format!("{template}>"));
    let down_to = |deepest: usize| {
        let mut depth = 0usize;
        let kept = bare.chars().filter_map(|c| {
            depth -= usize::from(c == '>' && depth > 0);
            let is_kept = depth < deepest;
            depth += usize::from(c == '<');
            is_kept.then(|| if c == '<' && depth == deepest { "<…".to_owned() } else { c.to_string() })
        });
        kept.collect::<String>()
    };
    // Kernels are often told apart only by their first template arguments.
    [bare.clone(), down_to(3), down_to(2)].into_iter().find(fits).unwrap_or_else(|| {
        let whole: Vec<_> = down_to(2).chars().collect();
        let (head, tail) = (room / 2, room - room / 2 - 1);
        whole[..head].iter().chain(&['…']).chain(&whole[whole.len() - tail..]).collect()
    })
}

/// A bar of `width` cells, filled to `fraction`.
pub fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// One character for each fraction.
pub fn sparkline(fractions: &[f64]) -> String {
    fractions
        .iter()
        .map(|fraction| {
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(fraction.clamp(0.0, 1.0) * 8.0).ceil() as usize]
        })
        .collect()
}

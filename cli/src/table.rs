//! Tables that fit the terminal.

use comfy_table::{CellAlignment, presets};

use crate::console::printable;
use crate::names::shorten;

const NARROWEST_NAME: usize = 24;
/// The width of a table that goes to a file or a pipe.
const DEFAULT_WIDTH: usize = 160;
const GAP: u16 = 2;

/// A column's heading, and the side to which its cells keep.
#[derive(Clone, Copy)]
pub enum Heading {
    Left(&'static str),
    Right(&'static str),
}

/// Lays out `rows`. The last column is a name, which is shortened to fit.
pub fn lay_out(headings: &[Heading], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let header = headings
        .iter()
        .map(|&(Heading::Left(text) | Heading::Right(text))| text.to_owned());
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    let mut names = Vec::new();
    for mut row in std::iter::once(header.collect()).chain(rows) {
        names.push(printable(row.pop().unwrap_or_default()));
        table.add_row(row.into_iter().map(printable));
    }
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, GAP));
        if let Heading::Right(_) = heading {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let widths = table.column_max_content_widths();
    let taken: usize = widths
        .into_iter()
        .map(|width| usize::from(width) + usize::from(GAP))
        .sum();
    let terminal = terminal_size::terminal_size_of(std::io::stdout());
    let whole = terminal.map_or(DEFAULT_WIDTH, |(width, _)| width.0.into());
    let room = whole.saturating_sub(taken).max(NARROWEST_NAME);
    table
        .lines()
        .zip(names)
        .map(|(cells, name)| cells + &shorten(&name, room))
        .collect()
}

//! Prints the events of a batch, with their times in the form that each had.

use std::io::Write;
use std::ops::Range;

use tracereel_json::number::{Room, TimePrinter, put_int};
use tracereel_json::{Hole, Templates, Text, print_in_order};
use tracereel_model::bytes::{Cursor, OrMalformed};
use tracereel_model::{Batch, Result};

use super::interludes::{self, Interlude};
use super::templates;
use crate::spelling::{LONGEST_TIME, Spelling, form};

/// Writes the bytes from which [`ChromeSource`](crate::ChromeSource) read `batch`.
pub fn restore(batch: &Batch, output: &mut (dyn Write + Send)) -> Result<()> {
    let plan = PrintPlan::new(batch).or_malformed("JSON spelling")?;
    print_in_order(&plan.pieces, output, |piece, out| plan.print(piece, out))?;
    for interlude in &plan.interludes {
        if interlude.row == batch.len() {
            output.write_all(interlude.bytes)?;
        }
    }
    Ok(())
}

/// All that printing needs, checked beforehand so that printing cannot fail.
struct PrintPlan<'a> {
    batch: &'a Batch,
    spelling: Spelling<&'a [u8]>,
    templates: Templates,
    interludes: Vec<Interlude<'a>>,
    pieces: Vec<PrintedPiece<'a>>,
}

/// Events that are printed together.
struct PrintedPiece<'a> {
    rows: Range<usize>,
    /// The odd times from the first of them on.
    odd_times: Cursor<'a>,
}

impl<'a> PrintPlan<'a> {
    fn new(batch: &'a Batch) -> Option<Self> {
        let spelling = Spelling::from_section(batch.original.as_ref()?)?;
        if spelling.start_forms.len() != batch.len() || spelling.duration_forms.len() != batch.len()
        {
            return None;
        }
        let interludes = interludes::read(spelling.interludes, &batch.properties)?;
        let templates = templates::build(&batch.tables, &spelling)?;
        let mut odd_times = Cursor(spelling.odd_times);
        let mut pieces = Vec::new();
        for rows in templates.pieces(&batch.rows.sites, 0..batch.len()) {
            let forms = spelling.start_forms[rows.clone()]
                .iter()
                .chain(&spelling.duration_forms[rows.clone()]);
            pieces.push(PrintedPiece { rows, odd_times });
            if !odd_times.is_empty() {
                for _ in forms.filter(|form| matches!(**form, form::FINER | form::VERBATIM)) {
                    odd_times.counted()?;
                }
            }
        }
        Some(Self {
            batch,
            spelling,
            templates,
            interludes,
            pieces,
        })
    }

    fn print(&self, piece: &PrintedPiece<'_>, out: &mut Text) {
        let rows = &self.batch.rows;
        let first_row = piece.rows.start;
        // Slices of one length, so that indexing them needs no further check.
        let count = piece.rows.len();
        let sites = &rows.sites[first_row..][..count];
        let slot_ends = &rows.slot_ends[first_row..][..count];
        let starts = &rows.starts[first_row..][..count];
        let durations = &rows.durations[first_row..][..count];
        let start_forms = &self.spelling.start_forms[first_row..][..count];
        let duration_forms = &self.spelling.duration_forms[first_row..][..count];

        let earlier = self
            .interludes
            .partition_point(|interlude| interlude.row < first_row);
        let mut interludes = &self.interludes[earlier..];
        let mut odd_times = piece.odd_times;
        let mut start_printer = TimePrinter::default();
        let mut duration_printer = TimePrinter::default();
        let mut first_slot = rows.first_slot(first_row);
        for index in 0..count {
            while let [interlude, rest @ ..] = interludes
                && interlude.row == first_row + index
            {
                out.push(interlude.bytes);
                interludes = rest;
            }
            let slots = &rows.slots[first_slot..];
            first_slot = slot_ends[index] as usize;
            let start = PrintedTime {
                ns: starts[index],
                form: start_forms[index],
            };
            let duration = PrintedTime {
                ns: durations[index],
                form: duration_forms[index],
            };
            self.templates.render(
                sites[index] as usize,
                slots,
                out,
                #[inline(always)]
                |hole, room| match hole {
                    Hole::Start => start.put(room, &mut start_printer, &mut odd_times),
                    Hole::Duration => duration.put(room, &mut duration_printer, &mut odd_times),
                },
            );
        }
    }
}

/// A start or duration, and its [`form`].
#[derive(Clone, Copy)]
struct PrintedTime {
    ns: i64,
    form: u8,
}

impl PrintedTime {
    /// Prints it, and tells its length.
    #[inline(always)]
    fn put(self, room: &mut Room, printer: &mut TimePrinter, odd_times: &mut Cursor<'_>) -> usize {
        if self.form <= form::THREE_DECIMALS {
            printer.put(room, self.ns, self.form)
        } else {
            self.put_odd(room, printer, odd_times)
        }
    }

    #[inline(never)]
    fn put_odd(
        self,
        room: &mut Room,
        printer: &mut TimePrinter,
        odd_times: &mut Cursor<'_>,
    ) -> usize {
        if self.form == form::NANOSECONDS {
            return put_int(room, self.ns);
        }
        let text = odd_times
            .counted()
            .filter(|text| text.len() <= LONGEST_TIME)
            .unwrap_or_default();
        let mut at = 0;
        if self.form == form::FINER {
            let was_rounded_up = text.first().is_some_and(|&digit| digit >= b'5');
            let truncated = self.ns.wrapping_sub(was_rounded_up.into());
            at = printer.put(room, truncated, form::THREE_DECIMALS);
        }
        room[at..at + text.len()].copy_from_slice(text);
        at + text.len()
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::Source;

    use super::*;
    use crate::read::ChromeSource;

    #[test]
    fn times_keep_their_form_and_a_spelling_that_is_short_is_refused() {
        let json = br#"[{"ph":"X","ts":1.50,"dur":2.99951}, {"ph":"X","ts":"3","dur":1e3}]"#;
        let mut batch = ChromeSource::new(&json[..], 0)
            .unwrap()
            .next_batch()
            .unwrap()
            .unwrap();
        let mut restored = Vec::new();
        restore(&batch, &mut restored).unwrap();
        assert_eq!(restored, json);
        batch.original.as_mut().unwrap().streams.pop();
        assert!(restore(&batch, &mut restored).is_err());
    }
}

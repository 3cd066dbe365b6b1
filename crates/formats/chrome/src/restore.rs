//! Gives a source's bytes back from a batch and its spelling.

use std::io::Write;
use std::ops::Range;

use tracereel_json::number::{Room, TimePrinter, put_int};
use tracereel_json::{Hole, Style, TemplateBuilder, Templates, Text, print, print_in_order};
use tracereel_model::bytes::{Cursor, OrMalformed};
use tracereel_model::{Batch, Holds, Result, SiteRecord, Tables, Value, ValueId, limits};

use crate::spelling::{LONGEST_TIME, Spelling, ValueSpelling, form, interlude, part};

/// Writes the bytes from which [`ChromeSource`](crate::ChromeSource) read `batch`.
pub fn restore(batch: &Batch, output: &mut (dyn Write + Send)) -> Result<()> {
    let plan = Plan::new(batch).or_malformed("JSON spelling")?;
    print_in_order(&plan.pieces, output, |piece, out| plan.print(piece, out))?;
    let mut last = plan
        .interludes
        .iter()
        .filter(|&&(row, _)| row == batch.len());
    Ok(last.try_for_each(|(_, bytes)| output.write_all(bytes))?)
}

struct Plan<'a> {
    batch: &'a Batch,
    spelling: Spelling<&'a [u8]>,
    templates: Templates,
    interludes: Vec<(usize, &'a [u8])>,
    pieces: Vec<Piece<'a>>,
}

/// Events that are printed together.
struct Piece<'a> {
    rows: Range<usize>,
    /// The odd times from the first of them on.
    odd_times: Cursor<'a>,
}

impl<'a> Plan<'a> {
    fn new(batch: &'a Batch) -> Option<Self> {
        let spelling = Spelling::from_section(batch.original.as_ref()?)?;
        if spelling.start_forms.len() != batch.len() || spelling.duration_forms.len() != batch.len()
        {
            return None;
        }
        let (mut cursor, mut properties) = (Cursor(spelling.interludes), batch.properties.iter());
        let mut interludes = Vec::new();
        while !cursor.is_empty() {
            let (row, kind, bytes) = (cursor.index()?, cursor.byte()?, cursor.counted()?);
            let property = if kind == interlude::BYTES {
                None
            } else {
                Some(properties.next()?.json.as_bytes())
            };
            interludes.push((
                row,
                property
                    .filter(|_| kind == interlude::PROPERTY)
                    .unwrap_or(bytes),
            ));
        }
        interludes.is_sorted_by_key(|&(row, _)| row).then_some(())?;

        let templates = templates(&batch.tables, &spelling)?;
        let mut odd_times = Cursor(spelling.odd_times);
        let mut pieces = Vec::new();
        for rows in templates.pieces(&batch.rows.sites, 0..batch.len()) {
            let forms = spelling.start_forms[rows.clone()]
                .iter()
                .chain(&spelling.duration_forms[rows.clone()]);
            pieces.push(Piece { rows, odd_times });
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

    fn print(&self, piece: &Piece<'_>, out: &mut Text) {
        let (rows, range) = (&self.batch.rows, piece.rows.clone());
        let mut odd_times = piece.odd_times;
        let mut interludes = &self.interludes[self
            .interludes
            .partition_point(|&(row, _)| row < range.start)..];
        let (mut starts, mut durations) = (TimePrinter::default(), TimePrinter::default());
        let mut first_slot = rows.first_slot(range.start);
        let times = rows.starts[range.clone()]
            .iter()
            .zip(&rows.durations[range.clone()]);
        let forms = self.spelling.start_forms[range.clone()]
            .iter()
            .zip(&self.spelling.duration_forms[range.clone()]);
        let events = rows.sites[range.clone()]
            .iter()
            .zip(&rows.slot_ends[range.clone()])
            .zip(times)
            .zip(forms)
            .zip(range);
        for ((((&site, &slot_end), (&start, &duration)), (&start_form, &duration_form)), row) in
            events
        {
            while let [(before, bytes), rest @ ..] = interludes
                && *before == row
            {
                out.push(bytes);
                interludes = rest;
            }
            let slots = &rows.slots[std::mem::replace(&mut first_slot, slot_end as usize)..];
            self.templates.render(
                site as usize,
                slots,
                out,
                #[inline(always)]
                |hole, room| {
                    let (printer, ns, form) = if hole == Hole::Start {
                        (&mut starts, start, start_form)
                    } else {
                        (&mut durations, duration, duration_form)
                    };
                    if form < form::FINER {
                        printer.put(room, ns, form)
                    } else {
                        put_odd_time(room, printer, ns, form, &mut odd_times)
                    }
                },
            );
        }
    }
}

#[inline(never)]
fn put_odd_time(
    room: &mut Room,
    printer: &mut TimePrinter,
    ns: i64,
    form: u8,
    odd_times: &mut Cursor<'_>,
) -> usize {
    if form == form::NANOSECONDS {
        return put_int(room, ns);
    }
    let text = odd_times
        .counted()
        .filter(|text| text.len() <= LONGEST_TIME)
        .unwrap_or_default();
    let was_rounded_up = text.first().is_some_and(|&digit| digit >= b'5');
    let at = if form == form::FINER {
        printer.put(room, ns.wrapping_sub(was_rounded_up.into()), 3)
    } else {
        0
    };
    room[at..at + text.len()].copy_from_slice(text);
    at + text.len()
}

/// The text of every value in the pool.
struct ValueTexts {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl ValueTexts {
    fn new(tables: &Tables, spellings: &[u8]) -> Option<Self> {
        let (mut cursor, mut style) = (Cursor(spellings), Style::Spaced);
        let mut texts = Self {
            text: Vec::with_capacity(2 * tables.pool.as_bytes().len()),
            ends: vec![0, 0],
        };
        for id in 1..=tables.pool.last_id().0 {
            match ValueSpelling::take(&mut cursor)? {
                ValueSpelling::Verbatim(text) => texts.text.extend_from_slice(text),
                spelling => {
                    style = if let ValueSpelling::Restyled(new) = spelling {
                        new
                    } else {
                        style
                    };
                    print(&mut texts.text, tables.pool.get(ValueId(id))?, style);
                }
            }
            texts
                .ends
                .push(Some(texts.text.len()).filter(|&length| length <= limits::CHUNK_BYTES)?);
        }
        Some(texts)
    }

    fn get(&self, id: ValueId) -> &[u8] {
        &self.text[self.ends[id.0 as usize]..self.ends[id.0 as usize + 1]]
    }
}

fn templates(tables: &Tables, spelling: &Spelling<&[u8]>) -> Option<Templates> {
    let values = ValueTexts::new(tables, spelling.values)?;
    let mut cursor = Cursor(spelling.layouts);
    let mut layouts = Vec::new();
    for _ in &tables.layouts {
        let mut pieces = Vec::new();
        while pieces.last().is_none_or(|&(_, part)| part != part::END) {
            pieces.push((cursor.counted()?, cursor.byte()?));
        }
        layouts.push(pieces);
    }
    let mut templates = TemplateBuilder::with_capacity(tables.sites.len().min(1 << 16));
    for site in &tables.sites {
        add_template(
            &mut templates,
            tables,
            site,
            &layouts[site.layout as usize],
            &values,
        )?;
    }
    Some(templates.finish())
}

fn add_template(
    templates: &mut TemplateBuilder,
    tables: &Tables,
    site: &SiteRecord,
    pieces: &[(&[u8], u8)],
    values: &ValueTexts,
) -> Option<()> {
    let mut fields = tables
        .layout_of(site)
        .fields()
        .iter()
        .filter(|field| field.holds != Holds::Map);
    let (mut constants, mut slots) = (tables.constants[tables.constants_of(site)].iter(), 0..);
    for &(text, part) in pieces {
        templates.text().extend_from_slice(text);
        let mut value = ValueId::ABSENT;
        match part {
            part::END => templates.end(),
            part::START => templates.hole(Hole::Start),
            part::DURATION => templates.hole(Hole::Duration),
            part::PHASE => templates.text().extend([b'"', site.kind.0, b'"']),
            part::NAME => value = site.name,
            part::CATEGORY => value = site.category,
            part::PROCESS => value = site.track.process,
            part::THREAD => value = site.track.thread,
            _ => match fields.next()?.holds {
                Holds::Slot(slot_type) => templates.value(Value::Varying(slots.next()?, slot_type)),
                _ => value = *constants.next()?,
            },
        }
        templates.text().extend_from_slice(values.get(value));
        (templates.text().len() <= limits::CHUNK_BYTES).then_some(())?;
    }
    Some(())
}

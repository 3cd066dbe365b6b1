//! Gathers the runs of every thread into one batch, numbering sites and values by first use.

use tracereel_builder::SiteIndex;
use tracereel_json::print_text;
use tracereel_model::bytes::{put_counted, put_varint};
use tracereel_model::{
    Batch, Checkpoint, Contents, Facts, Field, Interner, Kind, Layout, Notes, Property, SiteRecord,
    ValueId, limits,
};

use super::parser::{Imports, Parser};
use super::shape::Shape;
use super::sites::{Constant, UNKNOWN};
use super::values::ValueTable;
use crate::format::{FORMAT, READING};
use crate::spelling::{Spelling, interlude, part};

/// A batch also ends once its spelling and the text of its sites are this long.
const MOST_TEXT_BYTES: usize = 2 * limits::BATCH_BYTES;
/// The length expected of an input that has filled one batch, since it is likely to fill the next.
const VERY_LONG: usize = usize::MAX >> 8;
/// Hardly any event is shorter, which bounds how far one run can overfill a batch.
const SHORT_EVENT_BYTES: usize = 16;

/// The batch under way.
#[derive(Default)]
pub struct Assembler {
    pub facts: Facts,
    pub properties: Vec<Property>,
    contents: Contents,
    /// Roughly how long the input is.
    expected_bytes: usize,
    batch_number: u64,
    /// Its `values` are with the value table until the batch is taken.
    spelling: Spelling<Vec<u8>>,
    /// These number the batch's values by their text, its layouts by shape, and its sites by content.
    values: ValueTable,
    layouts: Interner,
    sites: SiteIndex,
    /// The length of the first event of each site, added up.
    site_text_bytes: usize,
    property_bytes: usize,
    /// Those of the site being imported. Kept for its memory.
    constants: Vec<ValueId>,
}

impl Assembler {
    pub fn new(expected_bytes: usize) -> Self {
        let mut assembler = Self {
            expected_bytes,
            ..Self::default()
        };
        assembler.facts.source = Some(FORMAT.to_owned());
        assembler
    }

    pub fn is_full(&self) -> bool {
        let filling_bytes = self.contents.filling_bytes() + self.property_bytes;
        let text_bytes = self.site_text_bytes
            + self.values.spellings.len()
            + self.spelling.layouts.len()
            + self.spelling.odd_times.len()
            + self.spelling.interludes.len();
        limits::fills_batch(self.contents.len(), filling_bytes) || text_bytes >= MOST_TEXT_BYTES
    }

    /// Ends the batch, and starts the next.
    pub fn take(&mut self, mut checkpoint: Checkpoint) -> Batch {
        let next = Self {
            batch_number: self.batch_number + 1,
            expected_bytes: VERY_LONG,
            ..Self::default()
        };
        let mut done = std::mem::replace(self, next);
        done.spelling.values = done.values.spellings;
        checkpoint.reading = READING;
        let mut batch =
            Batch::new(done.contents).expect("the assembler gave out every number in the batch");
        batch.facts = done.facts;
        batch.properties = done.properties;
        batch.original = Some(done.spelling.into_section(checkpoint));
        batch
    }

    pub fn notes(&mut self) -> &mut Notes {
        &mut self.facts.notes
    }

    /// Keeps text that is no event.
    pub fn keep(&mut self, text: &[u8]) {
        if !text.is_empty() {
            self.interlude(self.contents.len(), interlude::BYTES, text);
        }
    }

    /// Keeps a top-level value that was written as `text`.
    pub fn keep_property(&mut self, property: Property, text: &[u8]) {
        let row = self.contents.len();
        if property.json.as_bytes() == text {
            self.interlude(row, interlude::PROPERTY, &[]);
        } else {
            self.interlude(row, interlude::REPAIRED_PROPERTY, text);
        }
        self.property_bytes += property.size_in_bytes();
        self.properties.push(property);
    }

    fn interlude(&mut self, row: usize, kind: u8, text: &[u8]) {
        put_varint(&mut self.spelling.interludes, row as u64);
        self.spelling.interludes.push(kind);
        put_counted(&mut self.spelling.interludes, text);
    }

    /// Adds the run that `parser` made of `text`, which starts at `offset` in the input.
    pub fn append(&mut self, parser: &mut Parser, text: &[u8], offset: u64) {
        for skipped in &parser.run.skipped {
            let row = self.contents.len() + skipped.row;
            self.interlude(row, interlude::BYTES, &text[skipped.span.clone()]);
        }
        for note in &mut parser.run.notes.0 {
            note.first_offset = note.first_offset.map(|at| offset + at);
        }
        self.notes().absorb(&parser.run.notes);
        if self.contents.is_empty() && !parser.run.rows.is_empty() {
            self.reserve(parser, text.len());
        }
        self.append_sites(parser);
        self.append_columns(parser);
    }

    /// Sets memory aside for the whole batch, judging by its first run.
    /// Untouched memory costs nothing, while growing by doubling would copy and touch it twice over.
    fn reserve(&mut self, parser: &Parser, run_bytes: usize) {
        let run_events = parser.run.rows.len();
        let runs = self.expected_bytes / run_bytes + 1;
        // Both estimates are generous, since later runs may be denser.
        let events = runs
            .saturating_mul(run_events * 3 / 2)
            .min(limits::BATCH_EVENTS + run_bytes / SHORT_EVENT_BYTES);
        let slots_per_event = parser.draft.slots.len() / run_events + 2;
        let slots = (events * slots_per_event).min(limits::BATCH_BYTES / size_of::<i64>());
        self.contents.rows.reserve(events, slots);
        self.spelling.start_forms.reserve(events);
        self.spelling.duration_forms.reserve(events);
    }

    /// Adds the site of each event, importing those that the batch has not had from this parser.
    fn append_sites(&mut self, parser: &mut Parser) {
        let mut imports = std::mem::take(&mut parser.imports);
        if imports.batch_number != self.batch_number {
            imports = Imports {
                batch_number: self.batch_number,
                ..Imports::default()
            };
        }
        imports.sites.resize(parser.sites.sites.len(), UNKNOWN);
        imports.layouts.resize(parser.shapes.shapes.len(), UNKNOWN);
        let mut sites = std::mem::take(&mut self.contents.rows.sites);
        sites.extend(parser.run.rows.iter().map(|row| {
            let site = &mut imports.sites[row.site as usize];
            if *site == UNKNOWN {
                *site = self.import_site(parser, row.site as usize, &mut imports.layouts);
            }
            *site
        }));
        self.contents.rows.sites = sites;
        parser.imports = imports;
    }

    fn append_columns(&mut self, parser: &Parser) {
        let run = &parser.run.rows;
        let rows = &mut self.contents.rows;
        let first_slot = rows.slots.len() as u32;
        rows.slot_ends
            .extend(run.iter().map(|row| first_slot + row.slot_end));
        rows.starts.extend(run.iter().map(|row| row.start));
        rows.durations.extend(run.iter().map(|row| row.duration));
        rows.slots.extend_from_slice(&parser.draft.slots);
        self.spelling
            .start_forms
            .extend(run.iter().map(|row| row.start_form));
        self.spelling
            .duration_forms
            .extend(run.iter().map(|row| row.duration_form));
        self.spelling
            .odd_times
            .extend_from_slice(&parser.draft.odd_times);
    }

    /// Values are added in the order in which the codec meets them: name, keys, category and track, constants.
    fn import_site(&mut self, parser: &Parser, site: usize, layouts: &mut [u32]) -> u32 {
        let shape_number = parser.sites.sites[site].shape;
        let shape = &parser.shapes.shapes[shape_number as usize];
        let values = parser.sites.constants_of(site);
        let part_of = |value: &Constant<'_>| shape.parts[value.position];
        let mut record = SiteRecord::default();
        if let Some(name) = values.clone().find(|value| part_of(value) == part::NAME) {
            record.name = self.intern(name);
        }
        let layout = &mut layouts[shape_number as usize];
        if *layout == UNKNOWN {
            *layout = self.import_layout(shape, parser.shapes.signatures.get(shape_number));
        }
        record.layout = *layout;
        for value in values.clone() {
            match part_of(&value) {
                // The character between the quotes.
                part::PHASE => record.kind = Kind(value.text[1]),
                part::CATEGORY => record.category = self.intern(value),
                part::PROCESS => record.track.process = self.intern(value),
                part::THREAD => record.track.thread = self.intern(value),
                _ => {}
            }
        }
        self.constants.clear();
        for value in values.clone() {
            if part_of(&value) == part::FIELD {
                let id = self.intern(value);
                self.constants.push(id);
            }
        }

        let (number, is_new) =
            self.sites
                .find_or_add(&mut self.contents.tables, record, &self.constants);
        if is_new {
            let value_bytes: usize = values.map(|value| value.text.len()).sum();
            self.site_text_bytes += shape.spelling.len() + value_bytes;
        }
        number
    }

    fn import_layout(&mut self, shape: &Shape, signature: &[u8]) -> u32 {
        let (number, is_new) = self.layouts.intern(signature);
        if !is_new {
            return number;
        }
        let tables = &mut self.contents.tables;
        let mut fields = Vec::with_capacity(shape.fields.len());
        let mut text = Vec::new();
        for field in &shape.fields {
            text.clear();
            print_text(&mut text, &field.key);
            fields.push(Field {
                key: self.values.intern(&mut tables.pool, &text, &text),
                depth: field.depth,
                holds: field.holds,
            });
        }
        let has_start = shape.parts.contains(&part::START);
        let has_duration = shape.parts.contains(&part::DURATION);
        let layout =
            Layout::new(has_start, has_duration, fields).expect("the fields come from nested JSON");
        tables.layouts.push(layout);
        self.spelling.layouts.extend_from_slice(&shape.spelling);
        number
    }

    #[inline]
    fn intern(&mut self, constant: Constant<'_>) -> ValueId {
        let pool = &mut self.contents.tables.pool;
        self.values.intern(pool, constant.text, constant.onward)
    }
}

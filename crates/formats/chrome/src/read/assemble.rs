//! Gathers the runs of every thread into one batch, numbering sites and values by first use.

use tracereel_builder::SiteIndex;
use tracereel_json::{Style, pack_tokens, parse, print, print_text, scan_tolerantly, unescape};
use tracereel_model::bytes::{put_counted, put_varint};
use tracereel_model::{
    Batch, Checkpoint, Contents, Facts, Field, Interner, Kind, Layout, Notes, Packer, Property,
    SiteRecord, Value, ValueId, limits,
};

use super::parser::Parser;
use super::shape::Shape;
use super::sites::UNKNOWN;
use crate::spelling::{Spelling, ValueSpelling, interlude, part};

/// What one parser's sites and shapes are called in the batch under way.
#[derive(Default)]
pub struct Imports {
    batch_number: u64,
    sites: Vec<u32>,
    layouts: Vec<u32>,
}

#[derive(Default)]
pub struct Assembler {
    pub facts: Facts,
    pub properties: Vec<Property>,
    contents: Contents,
    /// Roughly how long the input is.
    pub expected_bytes: usize,
    batch_number: u64,
    spelling: Spelling<Vec<u8>>,
    style: Option<Style>,
    /// These number the batch's values by their text, its layouts by shape, and its sites by content.
    values: Interner,
    layouts: Interner,
    sites: SiteIndex,
    /// The length of the first event of each site, added up.
    site_text_bytes: usize,
    property_bytes: usize,
    packer: Packer,
    scratch: Vec<u8>,
    constants: Vec<ValueId>,
}

impl Assembler {
    pub fn is_full(&self) -> bool {
        let Spelling {
            layouts,
            values,
            odd_times,
            interludes,
            ..
        } = &self.spelling;
        limits::fills_batch(
            self.contents.len(),
            self.contents.filling_bytes() + self.property_bytes,
        ) || self.site_text_bytes
            + layouts.len()
            + values.len()
            + odd_times.len()
            + interludes.len()
            >= 2 * limits::BATCH_BYTES
    }

    pub fn take(&mut self, checkpoint: Checkpoint) -> Batch {
        /// An input that has filled one batch is likely to fill the next.
        const VERY_LONG: usize = usize::MAX >> 8;
        let next = Self {
            batch_number: self.batch_number + 1,
            expected_bytes: VERY_LONG,
            ..Self::default()
        };
        let Self {
            facts,
            properties,
            contents,
            spelling,
            ..
        } = std::mem::replace(self, next);
        let mut batch =
            Batch::new(contents).expect("the assembler gave out every number in the batch");
        batch.facts = facts;
        batch.properties = properties;
        batch.original = Some(spelling.into_section(Checkpoint {
            reading: crate::READING,
            ..checkpoint
        }));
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
        match property.json.as_bytes() == text {
            true => self.interlude(self.contents.len(), interlude::PROPERTY, &[]),
            false => self.interlude(self.contents.len(), interlude::REPAIRED_PROPERTY, text),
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
        for (row, span) in &parser.run.skipped {
            self.interlude(
                self.contents.len() + row,
                interlude::BYTES,
                &text[span.clone()],
            );
        }
        parser
            .run
            .notes
            .0
            .iter_mut()
            .for_each(|note| note.first_offset = note.first_offset.map(|at| offset + at));
        self.notes().absorb(&parser.run.notes);

        let mut imports = std::mem::take(&mut parser.imports);
        if imports.batch_number != self.batch_number {
            imports = Imports {
                batch_number: self.batch_number,
                ..Imports::default()
            };
        }
        imports.sites.resize(parser.sites.sites.len(), UNKNOWN);
        imports.layouts.resize(parser.shapes.shapes.len(), UNKNOWN);
        let run = &parser.run.rows;
        if self.contents.is_empty() && !run.is_empty() {
            // Untouched memory costs nothing, while growing by doubling would copy and touch it twice over.
            let events = (self.expected_bytes / text.len() + 1).saturating_mul(run.len() * 3 / 2);
            let events = events.min(limits::BATCH_EVENTS + text.len() / 16);
            self.contents.rows.reserve(
                events,
                (events * (parser.draft.slots.len() / run.len() + 2)).min(limits::BATCH_BYTES / 8),
            );
            [
                &mut self.spelling.start_forms,
                &mut self.spelling.duration_forms,
            ]
            .into_iter()
            .for_each(|forms| forms.reserve(events));
        }
        let mut sites = std::mem::take(&mut self.contents.rows.sites);
        sites.extend(run.iter().map(|row| {
            let site = &mut imports.sites[row.site as usize];
            if *site == UNKNOWN {
                *site = self.import_site(parser, row.site as usize, &mut imports.layouts);
            }
            *site
        }));
        let rows = &mut self.contents.rows;
        let first_slot = rows.slots.len() as u32;
        rows.sites = sites;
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
        parser.imports = imports;
    }

    /// Values are added in the order in which the codec meets them: name, keys, category and track, constants.
    fn import_site(&mut self, parser: &Parser, site: usize, layouts: &mut [u32]) -> u32 {
        let shape_number = parser.sites.sites[site].shape;
        let shape = &parser.shapes.shapes[shape_number as usize];
        let values = parser
            .sites
            .constants_of(site)
            .map(|(position, text, rest)| (shape.parts[position], text, rest));
        let mut record = SiteRecord::default();
        if let Some((_, text, rest)) = values.clone().find(|&(part, ..)| part == part::NAME) {
            record.name = self.intern(text, rest);
        }
        let layout = &mut layouts[shape_number as usize];
        if *layout == UNKNOWN {
            *layout = self.import_layout(shape, parser.shapes.signatures.get(shape_number));
        }
        record.layout = *layout;
        for (part, text, rest) in values.clone() {
            match part {
                part::PHASE => record.kind = Kind(text[1]),
                part::CATEGORY => record.category = self.intern(text, rest),
                part::PROCESS => record.track.process = self.intern(text, rest),
                part::THREAD => record.track.thread = self.intern(text, rest),
                _ => {}
            }
        }
        let mut constants = std::mem::take(&mut self.constants);
        constants.clear();
        constants.extend(
            values
                .clone()
                .filter(|&(part, ..)| part == part::FIELD)
                .map(|(_, text, rest)| self.intern(text, rest)),
        );

        let (number, is_new) =
            self.sites
                .find_or_add(&mut self.contents.tables, record, &constants);
        if is_new {
            self.site_text_bytes +=
                shape.spelling.len() + values.map(|(_, text, _)| text.len()).sum::<usize>();
        }
        self.constants = constants;
        number
    }

    fn import_layout(&mut self, shape: &Shape, signature: &[u8]) -> u32 {
        let (number, is_new) = self.layouts.intern(signature);
        if is_new {
            let mut text = Vec::new();
            let fields = shape.fields.iter().map(|&(ref key, depth, holds)| {
                text.clear();
                print_text(&mut text, key);
                Field {
                    key: self.intern(&text, &text),
                    depth,
                    holds,
                }
            });
            let layout = Layout::new(
                shape.parts.contains(&part::START),
                shape.parts.contains(&part::DURATION),
                fields.collect(),
            );
            self.contents
                .tables
                .layouts
                .push(layout.expect("the fields come from nested JSON"));
            self.spelling.layouts.extend_from_slice(&shape.spelling);
        }
        number
    }

    /// The value written as `text`. `rest` is `text` and what follows it.
    #[inline]
    fn intern(&mut self, text: &[u8], rest: &[u8]) -> ValueId {
        let (index, is_new) = self.values.intern(text);
        if is_new {
            self.add_value(text, rest);
        }
        ValueId(index + 1)
    }

    fn add_value(&mut self, text: &[u8], rest: &[u8]) {
        if parse(rest, &mut self.packer) != Some(text.len()) {
            pack_repaired(text, &mut self.packer);
        }
        let pool = &mut self.contents.tables.pool;
        let id = pool.push_packed(&self.packer);
        let value = pool.get(id).unwrap_or(Value::Null);
        let mut prints_as_written = |style| {
            self.scratch.clear();
            print(&mut self.scratch, value, style);
            self.scratch == text
        };
        let spelling = if prints_as_written(self.style.unwrap_or(Style::Spaced)) {
            ValueSpelling::Usual
        } else if let Some(style) = [Style::of(text), Style::Compact]
            .into_iter()
            .find(|&style| prints_as_written(style))
        {
            self.style = Some(style);
            ValueSpelling::Restyled(style)
        } else {
            ValueSpelling::Verbatim(text)
        };
        spelling.put(&mut self.spelling.values);
    }
}

/// Reads a value that is not valid JSON, and whose extent is known.
fn pack_repaired(text: &[u8], packer: &mut Packer) {
    packer.clear();
    let (closed, mut tokens) = ([text, b"}"].concat(), Vec::new());
    match text {
        [b'"', inside @ .., b'"'] => packer.push(Value::Text(&unescape(inside))),
        _ if scan_tolerantly(&closed, 0, &mut tokens, |rest| rest == b"}").is_ok() => {
            pack_tokens(&closed, &tokens, packer)
        }
        _ => packer.push(Value::Text(&String::from_utf8_lossy(text))),
    }
}

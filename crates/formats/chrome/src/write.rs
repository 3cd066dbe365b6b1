//! Writes any batches as strict Chrome JSON.

use std::io::{self, Seek, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;
use tracereel_dialects::facts;
use tracereel_dialects::kineto::DISTRIBUTED;
use tracereel_json::number::TimePrinter;
use tracereel_json::{
    Hole, Style, TemplateBuilder, Text, parse, print, print_in_order, print_text, scan,
};
use tracereel_model::{
    Batch, Copies, Facts, Kind, Notes, Packer, Property, Result, Sink, Site, Value, Window,
};

/// Top-level values that wait for the end of the events go to a temporary file past this size.
const LATE_MEMORY_BYTES: usize = 16 << 20;

/// Writes a JSON object with `traceEvents`, one event to a line, times in microseconds exact to the nanosecond.
pub struct ChromeSink<W> {
    output: W,
    has_opened_object: bool,
    has_opened_array: bool,
    /// Top-level values that came too late to precede the events.
    late: SpooledTempFile,
    keys: Vec<String>,
    facts: Facts,
}

impl<W: Write + Send> ChromeSink<W> {
    /// Starts a trace.
    pub fn new(output: W) -> Self {
        Self {
            output,
            has_opened_object: false,
            has_opened_array: false,
            late: SpooledTempFile::new(LATE_MEMORY_BYTES),
            keys: Vec::new(),
            facts: Facts::default(),
        }
    }

    /// Writes the start of a member that precedes the events, or is their array.
    fn put_early(&mut self, member: &[u8]) -> Result<()> {
        self.output.write_all(if self.has_opened_object {
            b",\n"
        } else {
            b"{\n"
        })?;
        self.has_opened_object = true;
        Ok(self.output.write_all(member)?)
    }

    fn open_array(&mut self) -> Result<()> {
        self.has_opened_array = true;
        self.put_early(b"\"traceEvents\": [")
    }

    fn add_property(&mut self, property: &Property) -> Result<()> {
        self.keys.push(property.key.clone());
        let member = as_member(property);
        if !self.has_opened_array {
            return self.put_early(&member);
        }
        self.late.write_all(b",\n")?;
        Ok(self.late.write_all(&member)?)
    }

    fn write_window(&mut self, batch: &Batch, window: &Window) -> Result<()> {
        let mut templates = TemplateBuilder::default();
        for site in window.sites(batch) {
            if let Some(site) = site.filter(|site| !site.is_blank()) {
                add_template(&mut templates, site);
            }
            templates.end();
        }
        let templates = templates.finish();
        let rows = &batch.rows;
        let render = |range: &Range<usize>, out: &mut Text| {
            let (mut starts, mut durations) = (TimePrinter::default(), TimePrinter::default());
            for row in range.clone() {
                templates.render(
                    rows.sites[row] as usize,
                    rows.slots_of(row),
                    out,
                    #[inline(always)]
                    |hole, room| match hole {
                        Hole::Start => starts.put(room, rows.starts[row], 0),
                        Hole::Duration => durations.put(room, rows.durations[row], 0),
                    },
                );
            }
        };
        let mut unwritten = window.rows.clone();
        if !self.has_opened_array {
            let Some(first) = unwritten.find(|&row| !batch.event(row).is_blank()) else {
                return Ok(());
            };
            self.open_array()?;
            // Every template starts with a comma, which the very first event must not have.
            let mut opening = Text::default();
            render(&(first..first + 1), &mut opening);
            self.output.write_all(&opening.as_bytes()[1..])?;
        }
        print_in_order(
            &templates.pieces(&rows.sites, unwritten),
            &mut self.output,
            render,
        )
    }
}

impl<W: Write + Send> Sink for ChromeSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        batch
            .properties
            .iter()
            .try_for_each(|property| self.add_property(property))?;
        self.facts.absorb(&batch.facts);
        batch.for_each_window(Copies::PerSite, |window| self.write_window(batch, window))
    }

    fn close(&mut self) -> Result<Notes> {
        facts::unstated(&self.facts, &self.keys)
            .iter()
            .try_for_each(|property| self.add_property(property))?;
        if !self.has_opened_array {
            self.open_array()?;
        }
        self.output.write_all(b"\n]")?;
        self.late.rewind()?;
        io::copy(&mut self.late, &mut self.output)?;
        self.output.write_all(b"\n}\n")?;
        self.output.flush()?;
        Ok(Notes::default())
    }
}

/// A property as a member of the top-level object.
fn as_member(Property { key, json }: &Property) -> Vec<u8> {
    let mut member = Vec::new();
    print_text(&mut member, key);
    member.extend_from_slice(b": ");
    let padded = [json.as_bytes(), b" "].concat();
    let mut packer = Packer::default();
    // HolisticTraceAnalysis finds the rank only if a space follows its colon, and many parsers refuse half a surrogate pair.
    let needs_respelling = key == DISTRIBUTED || json.contains("\\ud") || json.contains("\\uD");
    if scan(&padded, 0, drop) != Ok(json.len()) || key == "traceEvents" {
        print_text(&mut member, json);
    } else if needs_respelling && parse(&padded, &mut packer).is_some() {
        print(&mut member, packer.value(), Style::Spaced);
    } else {
        member.extend_from_slice(json.as_bytes());
    }
    member
}

fn add_template(templates: &mut TemplateBuilder, site: Site<'_>) {
    let (record, layout) = (site.record(), site.layout());
    let phase = char::from(site.kind().0).to_string();
    let identity = [
        (
            "ph",
            (site.kind() != Kind::NONE).then_some(Value::Text(&phase)),
        ),
        ("cat", site.value(record.category)),
        ("name", site.value(record.name)),
        ("pid", site.value(record.track.process)),
        ("tid", site.value(record.track.thread)),
    ];
    let times = [
        ("ts", layout.has_start.then_some(Hole::Start)),
        ("dur", layout.has_duration.then_some(Hole::Duration)),
    ];
    let is_overridden = |key| {
        identity
            .iter()
            .any(|&(name, value)| name == key && value.is_some())
            || times
                .iter()
                .any(|&(name, hole)| name == key && hole.is_some())
    };
    let mut separator: &[u8] = b",\n{";
    let mut add_key = |templates: &mut TemplateBuilder, key| {
        templates
            .text()
            .extend_from_slice(std::mem::replace(&mut separator, b","));
        print_text(templates.text(), key);
        templates.text().push(b':');
    };
    for (key, value) in identity
        .iter()
        .filter_map(|&(key, value)| Some((key, value?)))
    {
        add_key(templates, key);
        templates.value(value);
    }
    for (key, hole) in times.iter().filter_map(|&(key, hole)| Some((key, hole?))) {
        add_key(templates, key);
        templates.hole(hole);
    }
    for (key, value) in site.fields().filter(|&(key, _)| !is_overridden(key)) {
        add_key(templates, key);
        templates.value(value);
    }
    templates.text().push(b'}');
}

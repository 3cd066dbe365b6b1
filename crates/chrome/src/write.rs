//! Writes any batches as strict Chrome JSON.

use std::io::Write;
use std::ops::Range;

use tracereel_json::facts::{self, DISTRIBUTED};
use tracereel_json::number::TimePrinter;
use tracereel_json::{Hole, Style, TemplateBuilder, Text, parse, print, print_text, scan};
use tracereel_model::{Batch, Facts, Kind, Notes, Packer, Property, Result, Sink, Site, Value};

use tracereel_json::print_in_order;

/// Writes a JSON object with `traceEvents`, one event to a line, times in microseconds exact to the nanosecond.
pub struct ChromeSink<W> {
    output: W,
    has_begun: bool,
    has_events: bool,
    /// Top-level values that came too late to precede the events.
    late: Vec<u8>,
    keys: Vec<String>,
    facts: Facts,
}

impl<W: Write + Send> ChromeSink<W> {
    /// Starts a trace.
    pub fn new(output: W) -> Self {
        Self {
            output,
            has_begun: false,
            has_events: false,
            late: Vec::new(),
            keys: Vec::new(),
            facts: Facts::default(),
        }
    }

    fn begin(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            let early = std::mem::take(&mut self.late);
            let members = early.get(2..).map_or(Vec::new(), |members| [members, b",\n"].concat());
            self.output.write_all(&[b"{\n", &*members, b"\"traceEvents\": ["].concat())?;
        }
        Ok(())
    }

    fn add_property(&mut self, Property { key, json }: &Property) {
        let padded = [json.as_bytes(), b" "].concat();
        let mut packer = Packer::default();
        if scan(&padded, 0, drop) != Ok(json.len()) || key == "traceEvents" {
            self.add_member(key, json.as_str().into());
        } else if (key == DISTRIBUTED || json.contains("\\ud") || json.contains("\\uD"))
            && parse(&padded, &mut packer).is_some()
        {
            // HolisticTraceAnalysis finds the rank only if a space follows its colon, and many parsers refuse half a surrogate pair.
            self.add_member(key, packer.value());
        } else {
            self.add_key(key);
            self.late.extend_from_slice(json.as_bytes());
        }
    }

    fn add_key(&mut self, key: &str) {
        self.keys.push(key.to_owned());
        self.late.extend_from_slice(b",\n");
        print_text(&mut self.late, key);
        self.late.extend_from_slice(b": ");
    }

    fn add_member(&mut self, key: &str, value: Value<'_>) {
        self.add_key(key);
        print(&mut self.late, value, Style::Spaced);
    }
}

impl<W: Write + Send> Sink for ChromeSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        batch.properties.iter().for_each(|property| self.add_property(property));
        self.facts.absorb(&batch.facts);
        let mut templates = TemplateBuilder::default();
        batch.sites().for_each(|site| add_template(&mut templates, site));
        let templates = templates.finish();
        let Some(first) = batch.events().position(|event| !event.is_blank()) else { return Ok(()) };
        self.begin()?;
        let rows = &batch.rows;
        let render = |range: Range<usize>, out: &mut Text| {
            let (mut starts, mut durations) = (TimePrinter::default(), TimePrinter::default());
            for row in range {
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
        // Every template starts with a comma, which the very first event must not have.
        let mut opening = Text::default();
        render(first..first + 1, &mut opening);
        self.output
            .write_all(&opening.as_bytes()[usize::from(!std::mem::replace(&mut self.has_events, true))..])?;
        let rest = first + 1;
        print_in_order(batch.len() - rest, &mut self.output, |range, out| {
            render(rest + range.start..rest + range.end, out);
            Ok(())
        })
    }

    fn close(&mut self) -> Result<Notes> {
        facts::unstated(&self.facts, &self.keys).iter().for_each(|property| self.add_property(property));
        self.begin()?;
        self.output.write_all(b"\n]")?;
        self.output.write_all(&self.late)?;
        self.output.write_all(b"\n}\n")?;
        self.output.flush()?;
        Ok(Notes::default())
    }
}

fn add_template(templates: &mut TemplateBuilder, site: Site<'_>) {
    if site.is_blank() {
        return templates.end();
    }
    let (record, layout) = (site.record(), site.layout());
    let phase = char::from(site.kind().0).to_string();
    let identity = [
        ("ph", (site.kind() != Kind::NONE).then_some(Value::Text(&phase))),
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
        identity.iter().any(|&(name, value)| name == key && value.is_some())
            || times.iter().any(|&(name, hole)| name == key && hole.is_some())
    };
    let mut separator: &[u8] = b",\n{";
    let mut add_key = |templates: &mut TemplateBuilder, key| {
        templates.text().extend_from_slice(std::mem::replace(&mut separator, b","));
        print_text(templates.text(), key);
        templates.text().push(b':');
    };
    for (key, value) in identity.iter().filter_map(|&(key, value)| Some((key, value?))) {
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
    templates.end();
}

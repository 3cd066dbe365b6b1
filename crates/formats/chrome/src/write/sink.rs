//! The top-level object: its values, and the array of events among them.

use std::io::{self, Seek, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;
use tracereel_dialects::facts;
use tracereel_json::number::TimePrinter;
use tracereel_json::{Hole, TemplateBuilder, Text, print_in_order};
use tracereel_model::{Batch, Copies, Facts, Notes, Property, Result, Sink, Window};

use super::event::add_template;
use super::member::as_member;

/// Top-level values that wait for the end of the events go to a temporary file past this size.
const LATE_MEMORY_BYTES: usize = 16 << 20;

/// Writes a JSON object with `traceEvents`, one event to a line, times in microseconds exact to the nanosecond.
pub struct ChromeSink<W> {
    output: W,
    has_opened_object: bool,
    has_opened_array: bool,
    /// Top-level values that came too late to precede the events.
    late: SpooledTempFile,
    /// Those of the properties so far.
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
        let separator = if self.has_opened_object {
            b",\n"
        } else {
            b"{\n"
        };
        self.output.write_all(separator)?;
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
            let mut starts = TimePrinter::default();
            let mut durations = TimePrinter::default();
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
        for property in &batch.properties {
            self.add_property(property)?;
        }
        self.facts.absorb(&batch.facts);
        batch.for_each_window(Copies::PerSite, |window| self.write_window(batch, window))
    }

    fn close(&mut self) -> Result<Notes> {
        for property in facts::unstated(&self.facts, &self.keys) {
            self.add_property(&property)?;
        }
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

#[cfg(test)]
mod tests {
    use tracereel_builder::BatchBuilder;
    use tracereel_model::NewEvent;

    use super::*;

    #[test]
    fn a_value_that_comes_after_events_follows_their_array() {
        let mut output = Vec::new();
        let mut sink = ChromeSink::new(&mut output);
        let mut builder = BatchBuilder::default();
        builder.push(&NewEvent::span("a", 1500, 2000).on(1, 2));
        sink.write_batch(&builder.take()).unwrap();
        builder.push_property(Property {
            key: "late".to_owned(),
            json: "1".to_owned(),
        });
        sink.write_batch(&builder.take()).unwrap();
        sink.close().unwrap();
        let event = r#"{"ph":"X","name":"a","pid":1,"tid":2,"ts":1.5,"dur":2}"#;
        assert_eq!(
            String::from_utf8(output).unwrap(),
            format!("{{\n\"traceEvents\": [\n{event}\n],\n\"late\": 1\n}}\n")
        );
    }
}

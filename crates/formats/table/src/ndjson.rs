//! The table as one JSON object to a line.

use std::collections::BTreeMap;
use std::io::Write;

use tracereel_builder::summarise;
use tracereel_json::number::put_int;
use tracereel_json::{Hole, TemplateBuilder, print_in_order, print_text};
use tracereel_model::{Batch, Copies, Id, Notes, Result, Sink, Site, Summary, Value, Window};

use crate::columns::{COLUMNS, SiteCell, TableColumn, add_object, correlation};

/// Writes the table as one JSON object to a line. Columns without a value are left out.
pub struct NdjsonSink<W> {
    output: W,
    summary: Summary,
}

impl<W: Write + Send> NdjsonSink<W> {
    /// Starts a table.
    pub fn new(output: W) -> Self {
        Self {
            output,
            summary: Summary::default(),
        }
    }

    /// Tells it each process's rank now, for a source that can give a process's events before its rank.
    #[must_use]
    pub fn with_ranks(mut self, ranks: BTreeMap<Id, u32>) -> Self {
        self.summary.process_ranks = ranks;
        self
    }

    fn write_window(&mut self, batch: &Batch, window: &Window) -> Result<()> {
        let mut templates = TemplateBuilder::default();
        for site in window.sites(batch) {
            if let Some(site) = site.filter(|site| !site.is_blank()) {
                self.add_template(&mut templates, site);
            }
            templates.end();
        }
        let templates = templates.finish();
        let rows = &batch.rows;
        let base = self.summary.facts.base_time_ns.unwrap_or(0);
        print_in_order(
            &templates.pieces(&rows.sites, window.rows.clone()),
            &mut self.output,
            |piece, out| {
                for row in piece.clone() {
                    let fill = |hole, room: &mut _| match hole {
                        Hole::Start => put_int(room, rows.starts[row].saturating_add(base)),
                        Hole::Duration => put_int(room, rows.durations[row]),
                    };
                    templates.render(rows.sites[row] as usize, rows.slots_of(row), out, fill);
                }
            },
        )
    }

    fn add_template(&self, templates: &mut TemplateBuilder, site: Site<'_>) {
        let mut line = Line {
            templates,
            is_begun: false,
        };
        for (name, column) in COLUMNS {
            match column {
                TableColumn::Start if site.layout().has_start => {
                    line.member(name).hole(Hole::Start);
                }
                TableColumn::Duration if site.layout().has_duration => {
                    line.member(name).hole(Hole::Duration);
                }
                TableColumn::Correlation => {
                    if let Some(id) = correlation(site) {
                        line.member(name).value(id);
                    }
                }
                TableColumn::Args | TableColumn::Attributes => {
                    if let Some(members) = column.members(site) {
                        add_object(line.member(name), members);
                    }
                }
                _ => match column.cell(site, &self.summary) {
                    Some(SiteCell::Text(text)) => line.member(name).value(Value::Text(&text)),
                    Some(SiteCell::Int(number)) => line.member(name).value(Value::Int(number)),
                    Some(SiteCell::Float(number)) => line.member(name).value(Value::Float(number)),
                    None => {}
                },
            }
        }
        templates.text().extend_from_slice(b"}\n");
    }
}

/// The template of one site's lines, under way.
struct Line<'a> {
    templates: &'a mut TemplateBuilder,
    is_begun: bool,
}

impl Line<'_> {
    /// Writes a key, and gives the builder for its value.
    fn member(&mut self, key: &str) -> &mut TemplateBuilder {
        self.templates
            .text()
            .push(if self.is_begun { b',' } else { b'{' });
        self.is_begun = true;
        print_text(self.templates.text(), key);
        self.templates.text().push(b':');
        self.templates
    }
}

impl<W: Write + Send> Sink for NdjsonSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        summarise(&mut self.summary, batch);
        batch.for_each_window(Copies::PerSite, |window| self.write_window(batch, window))?;
        Ok(self.output.flush()?)
    }

    fn close(&mut self) -> Result<Notes> {
        Ok(Notes::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::kernel_and_instant;

    #[test]
    fn a_line_has_the_rank_and_base_time_and_leaves_out_what_is_not_known() {
        let mut text = Vec::new();
        NdjsonSink::new(&mut text)
            .write_batch(&kernel_and_instant())
            .unwrap();
        let text = String::from_utf8(text).unwrap();
        let (kernel, instant) = text.split_once('\n').unwrap();
        assert!(kernel.contains(
            r#""device_type":"cuda","device":0,"stream":7,"correlation":9,"global_size_x":128"#
        ));
        let expected = r#"{"rank":3,"kind":"instant","type":"instant","name":"a \"mark\"","start_ns":1700000000000000021}"#;
        assert_eq!(instant.trim_end(), expected);
    }
}

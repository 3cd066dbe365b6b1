use std::io::Write;

use tracereel_json::number::put_int;
use tracereel_json::{Hole, TemplateBuilder, print_in_order, print_text};
use tracereel_model::{Batch, Notes, Result, Sink, Site, SlotType, Summary, Value};

use crate::columns::{COLUMNS, Cell, Column, add_object, correlation};

/// Writes the table as one JSON object to a line. Columns without a value are left out.
pub struct NdjsonSink<W> {
    output: W,
    summary: Summary,
}

impl<W: Write + Send> NdjsonSink<W> {
    /// Starts a table.
    pub fn new(output: W) -> Self {
        Self { output, summary: Summary::default() }
    }

    fn add_template(&self, templates: &mut TemplateBuilder, site: Site<'_>) {
        let mut separator = b'{';
        for (name, column) in COLUMNS {
            let mut key = |templates: &mut TemplateBuilder| {
                templates.text().push(std::mem::replace(&mut separator, b','));
                print_text(templates.text(), name);
                templates.text().push(b':');
            };
            let mut member = |value: Value<'_>| (key(templates), templates.value(value)).0;
            match (column, column.cell(site, &self.summary)) {
                (_, Some(Cell::Text(text))) => member(Value::Text(&text)),
                (_, Some(Cell::Int(number))) => member(Value::Int(number)),
                (_, Some(Cell::Float(number))) => member(Value::Float(number)),
                (Column::Correlation, _) => match correlation(site).zip(site.args().get("correlation")) {
                    Some((_, Value::Varying(slot, _))) => member(Value::Varying(slot, SlotType::Int)),
                    fixed => fixed.into_iter().for_each(|(link, _)| member(Value::Int(link.id(&[])))),
                },
                (Column::Start, _) if site.layout().has_start => {
                    (key(templates), templates.hole(Hole::Start)).0
                }
                (Column::Duration, _) if site.layout().has_duration => {
                    (key(templates), templates.hole(Hole::Duration)).0
                }
                (Column::Args | Column::Attributes, _) => column
                    .members(site)
                    .into_iter()
                    .for_each(|members| (key(templates), add_object(templates, members)).0),
                _ => {}
            }
        }
        templates.text().extend_from_slice(b"}\n");
    }
}

impl<W: Write + Send> Sink for NdjsonSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        self.summary.add(batch);
        let mut templates = TemplateBuilder::default();
        for site in batch.sites() {
            if !site.is_blank() {
                self.add_template(&mut templates, site);
            }
            templates.end();
        }
        let (templates, rows, base) =
            (templates.finish(), &batch.rows, self.summary.facts.base_time_ns.unwrap_or(0));
        print_in_order(rows.len(), &mut self.output, |range, out| {
            for row in range {
                templates.render(rows.sites[row] as usize, rows.slots_of(row), out, |hole, room| {
                    put_int(
                        room,
                        if hole == Hole::Start {
                            rows.starts[row].saturating_add(base)
                        } else {
                            rows.durations[row]
                        },
                    )
                });
            }
            Ok(())
        })?;
        Ok(self.output.flush()?)
    }

    fn close(&mut self) -> Result<Notes> {
        Ok(Notes::default())
    }
}

use std::io::Write;

use tracereel_json::number::put_int;
use tracereel_json::{Hole, TemplateBuilder, print_in_order, print_text};
use tracereel_model::{Batch, Copies, Notes, Result, Sink, Site, SlotType, Summary, Value, Window};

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

    fn write_window(&mut self, batch: &Batch, window: &Window) -> Result<()> {
        let mut templates = TemplateBuilder::default();
        for site in window.sites(batch) {
            if let Some(site) = site.filter(|site| !site.is_blank()) {
                self.add_template(&mut templates, site);
            }
            templates.end();
        }
        let templates = templates.finish();
        let (rows, base) = (&batch.rows, self.summary.facts.base_time_ns.unwrap_or(0));
        print_in_order(&templates.pieces(&rows.sites, window.rows.clone()), &mut self.output, |piece, out| {
            for row in piece.clone() {
                let fill = |hole, room: &mut _| match hole {
                    Hole::Start => put_int(room, rows.starts[row].saturating_add(base)),
                    Hole::Duration => put_int(room, rows.durations[row]),
                };
                templates.render(rows.sites[row] as usize, rows.slots_of(row), out, fill);
            }
        })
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
        batch.for_each_window(Copies::PerSite, |window| self.write_window(batch, window))?;
        Ok(self.output.flush()?)
    }

    fn close(&mut self) -> Result<Notes> {
        Ok(Notes::default())
    }
}

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;
use tracereel_json::{TemplateBuilder, Text};
use tracereel_model::{Batch, Copies, Error, Interner, Result, Site, Summary, Window};

use crate::columns::{COLUMNS, Cell, Column, add_object, correlation};

/// A record batch holds at most this many rows.
const MOST_ROWS: usize = 64 << 10;

/// The columns of the table. Text that is the same for a site is dictionary-encoded.
pub fn schema() -> SchemaRef {
    let fields = COLUMNS.iter().map(|&(name, column)| {
        let data_type = match column {
            Column::Text(_) => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
            Column::Args | Column::Attributes => DataType::Utf8,
            Column::Occupancy => DataType::Float64,
            _ => DataType::Int64,
        };
        Field::new(name, data_type, true)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Turns the batches of one trace, in order, into Arrow record batches.
#[derive(Default)]
pub struct ArrowRows {
    summary: Summary,
    /// The first row of the current batch that has not been converted.
    next_row: usize,
}

impl ArrowRows {
    /// Moves on to the next batch.
    pub fn enter(&mut self, batch: &Batch) {
        self.summary.add(batch);
        self.next_row = 0;
    }

    /// More rows of the batch that was last entered, some tens of megabytes at a time. `None` after its last.
    pub fn next_rows(&mut self, batch: &Batch) -> Result<Option<Vec<RecordBatch>>> {
        let window = batch.window(self.next_row, Copies::PerEvent)?;
        if window.rows.is_empty() {
            return Ok(None);
        }
        self.next_row = window.rows.end;
        self.convert(batch, &window).map(Some)
    }

    fn convert(&self, batch: &Batch, window: &Window) -> Result<Vec<RecordBatch>> {
        let sites: Vec<_> = window.sites(batch).map(|site| site.filter(|site| !site.is_blank())).collect();
        let is_event = |&row: &usize| sites[batch.rows.sites[row] as usize].is_some();
        let rows: Vec<_> = window.rows.clone().filter(is_event).collect();
        let pieces: Vec<_> = rows.chunks(MOST_ROWS).collect();
        let columns: Vec<Vec<ArrayRef>> = COLUMNS
            .par_iter()
            .with_max_len(1)
            .map(|&(_, column)| self.arrays(column, batch, &sites, &pieces))
            .collect();
        let batches = (0..pieces.len()).map(|piece| {
            RecordBatch::try_new(schema(), columns.iter().map(|arrays| Arc::clone(&arrays[piece])).collect())
        });
        batches.map(|batch| batch.map_err(|error| Error::invalid(error.to_string()))).collect()
    }

    /// One column's array for each piece. `sites` has those that the pieces use.
    fn arrays(
        &self,
        column: Column,
        batch: &Batch,
        sites: &[Option<Site<'_>>],
        pieces: &[&[usize]],
    ) -> Vec<ArrayRef> {
        let (rows, base) = (&batch.rows, self.summary.facts.base_time_ns.unwrap_or(0));
        let site = |row: usize| rows.sites[row] as usize;
        let each = |array: &dyn Fn(&[usize]) -> ArrayRef| pieces.iter().map(|piece| array(piece)).collect();
        let whole_numbers = |number: &dyn Fn(usize) -> Option<i64>| {
            each(&|piece| Arc::new(piece.iter().map(|&row| number(row)).collect::<Int64Array>()))
        };
        let cells: Vec<_> = sites.iter().map(|&site| column.cell(site?, &self.summary)).collect();
        match column {
            Column::Start => {
                whole_numbers(&|row| batch.event(row).start_ns().map(|start| start.saturating_add(base)))
            }
            Column::Duration => whole_numbers(&|row| batch.event(row).duration_ns()),
            Column::Correlation => {
                let links: Vec<_> = sites.iter().map(|&site| correlation(site?)).collect();
                whole_numbers(&|row| Some(links[site(row)]?.id(rows.slots_of(row))))
            }
            Column::Args | Column::Attributes => json_arrays(column, batch, sites, pieces),
            Column::Text(_) => {
                let (mut distinct, mut values) = (Interner::default(), Vec::new());
                let keys = cells.iter().map(|cell| {
                    let Some(Cell::Text(text)) = cell else { return None };
                    let (key, is_new) = distinct.intern(text.as_bytes());
                    values.extend(is_new.then_some(text));
                    Some(key as i32)
                });
                let keys: Vec<_> = keys.collect();
                // Parquet's writer wants a dictionary to have an entry.
                let values: ArrayRef = Arc::new(StringArray::from_iter_values(
                    values.iter().map(|text| text.as_str()).chain(values.is_empty().then_some("")),
                ));
                each(&|piece| {
                    Arc::new(DictionaryArray::new(
                        piece.iter().map(|&row| keys[site(row)]).collect::<Int32Array>(),
                        Arc::clone(&values),
                    ))
                })
            }
            Column::Occupancy => {
                each(&|piece| {
                    Arc::new(
                        piece
                            .iter()
                            .map(|&row| {
                                if let Some(Cell::Float(value)) = cells[site(row)] {
                                    Some(value)
                                } else {
                                    None
                                }
                            })
                            .collect::<Float64Array>(),
                    )
                })
            }
            _ if cells.iter().all(Option::is_none) => {
                each(&|piece| Arc::new(Int64Array::new_null(piece.len())))
            }
            _ => {
                each(&|piece| {
                    Arc::new(
                        piece
                            .iter()
                            .map(|&row| {
                                if let Some(Cell::Int(value)) = cells[site(row)] { Some(value) } else { None }
                            })
                            .collect::<Int64Array>(),
                    )
                })
            }
        }
    }
}

fn json_arrays(
    column: Column,
    batch: &Batch,
    sites: &[Option<Site<'_>>],
    pieces: &[&[usize]],
) -> Vec<ArrayRef> {
    let mut templates = TemplateBuilder::default();
    for site in sites {
        if let Some(members) = site.and_then(|site| column.members(site)) {
            add_object(&mut templates, members);
        }
        templates.end();
    }
    let templates = templates.finish();
    let array = |piece: &&[usize]| -> ArrayRef {
        let (mut array, mut text) =
            (StringBuilder::with_capacity(piece.len(), 64 * piece.len()), Text::default());
        for &row in *piece {
            text.clear();
            templates.render(batch.rows.sites[row] as usize, batch.rows.slots_of(row), &mut text, |_, _| 0);
            array.append_option(str::from_utf8(text.as_bytes()).ok().filter(|json| !json.is_empty()));
        }
        Arc::new(array.finish())
    };
    pieces.par_iter().map(array).collect()
}

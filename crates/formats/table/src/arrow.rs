//! The table as Arrow record batches.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;
use tracereel_builder::summarise;
use tracereel_json::{TemplateBuilder, Text};
use tracereel_model::{Batch, Copies, Error, Interner, Result, Site, Summary, Value, Window};

use crate::columns::{COLUMNS, SiteCell, TableColumn, add_object, correlation};

/// A record batch holds at most this many rows.
const MOST_ROWS: usize = 64 << 10;
/// A guess at the JSON of one row.
const JSON_BYTES_PER_ROW: usize = 64;

/// The columns of the table. Text that is the same for a site is dictionary-encoded.
pub fn schema() -> SchemaRef {
    let fields = COLUMNS.iter().map(|&(name, column)| {
        let data_type = match column {
            TableColumn::Text(_) => {
                DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
            }
            TableColumn::Args | TableColumn::Attributes => DataType::Utf8,
            TableColumn::Occupancy => DataType::Float64,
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
        summarise(&mut self.summary, batch);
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
        let sites: Vec<_> = window
            .sites(batch)
            .map(|site| site.filter(|site| !site.is_blank()))
            .collect();
        let is_event = |&row: &usize| sites[batch.rows.sites[row] as usize].is_some();
        let rows: Vec<_> = window.rows.clone().filter(is_event).collect();
        let pieces = RowRuns {
            batch,
            sites,
            rows: rows.chunks(MOST_ROWS).collect(),
            summary: &self.summary,
        };
        let columns: Vec<Vec<ArrayRef>> = COLUMNS
            .par_iter()
            .with_max_len(1)
            .map(|&(_, column)| pieces.arrays(column))
            .collect();
        let mut records = Vec::new();
        for piece in 0..pieces.rows.len() {
            let arrays = columns.iter().map(|arrays| Arc::clone(&arrays[piece]));
            let made = RecordBatch::try_new(schema(), arrays.collect());
            records.push(made.map_err(|error| Error::invalid(error.to_string()))?);
        }
        Ok(records)
    }
}

/// Runs of a batch's rows, each of which becomes a record batch.
struct RowRuns<'a> {
    batch: &'a Batch,
    /// `None` for those that no piece uses.
    sites: Vec<Option<Site<'a>>>,
    rows: Vec<&'a [usize]>,
    summary: &'a Summary,
}

impl RowRuns<'_> {
    /// One column's array for each piece.
    fn arrays(&self, column: TableColumn) -> Vec<ArrayRef> {
        match column {
            TableColumn::Start => {
                let base = self.summary.facts.base_time_ns.unwrap_or(0);
                self.of_rows::<Int64Array, _>(|row| {
                    Some(self.batch.event(row).start_ns()?.saturating_add(base))
                })
            }
            TableColumn::Duration => {
                self.of_rows::<Int64Array, _>(|row| self.batch.event(row).duration_ns())
            }
            TableColumn::Correlation => self.correlations(),
            TableColumn::Args | TableColumn::Attributes => self.json(column),
            TableColumn::Text(_) => self.texts(column),
            TableColumn::Occupancy => {
                let cells = self.cells(column);
                self.of_rows::<Float64Array, _>(|row| match cells[self.site_of(row)] {
                    Some(SiteCell::Float(value)) => Some(value),
                    _ => None,
                })
            }
            _ => self.whole_numbers(column),
        }
    }

    fn site_of(&self, row: usize) -> usize {
        self.batch.rows.sites[row] as usize
    }

    /// Each site's cell.
    fn cells(&self, column: TableColumn) -> Vec<Option<SiteCell>> {
        self.sites
            .iter()
            .map(|&site| column.cell(site?, self.summary))
            .collect()
    }

    fn of_rows<A: Array + FromIterator<T> + 'static, T>(
        &self,
        value: impl Fn(usize) -> T,
    ) -> Vec<ArrayRef> {
        let array = |piece: &&[usize]| -> ArrayRef {
            Arc::new(piece.iter().map(|&row| value(row)).collect::<A>())
        };
        self.rows.iter().map(array).collect()
    }

    fn whole_numbers(&self, column: TableColumn) -> Vec<ArrayRef> {
        let cells = self.cells(column);
        if cells.iter().all(Option::is_none) {
            let nulls =
                |piece: &&[usize]| -> ArrayRef { Arc::new(Int64Array::new_null(piece.len())) };
            return self.rows.iter().map(nulls).collect();
        }
        self.of_rows::<Int64Array, _>(|row| match cells[self.site_of(row)] {
            Some(SiteCell::Int(value)) => Some(value),
            _ => None,
        })
    }

    fn correlations(&self) -> Vec<ArrayRef> {
        let ids: Vec<_> = self.sites.iter().map(|&site| correlation(site?)).collect();
        self.of_rows::<Int64Array, _>(|row| match ids[self.site_of(row)]? {
            Value::Varying(slot, _) => Some(self.batch.rows.slots_of(row)[slot]),
            constant => constant.as_i64(),
        })
    }

    fn texts(&self, column: TableColumn) -> Vec<ArrayRef> {
        let cells = self.cells(column);
        let mut distinct = Interner::default();
        let mut values = Vec::new();
        let mut keys = vec![None; cells.len()];
        for (key, cell) in keys.iter_mut().zip(&cells) {
            let Some(SiteCell::Text(text)) = cell else {
                continue;
            };
            let (number, is_new) = distinct.intern(text.as_bytes());
            if is_new {
                values.push(text.as_str());
            }
            *key = Some(number as i32);
        }
        // Parquet's writer wants a dictionary to have an entry.
        if values.is_empty() {
            values.push("");
        }
        let values: ArrayRef = Arc::new(StringArray::from_iter_values(values));
        let array = |piece: &&[usize]| -> ArrayRef {
            let keys: Int32Array = piece.iter().map(|&row| keys[self.site_of(row)]).collect();
            Arc::new(DictionaryArray::new(keys, Arc::clone(&values)))
        };
        self.rows.iter().map(array).collect()
    }

    fn json(&self, column: TableColumn) -> Vec<ArrayRef> {
        let mut templates = TemplateBuilder::default();
        for site in &self.sites {
            if let Some(members) = site.and_then(|site| column.members(site)) {
                add_object(&mut templates, members);
            }
            templates.end();
        }
        let templates = templates.finish();
        let array = |piece: &&[usize]| -> ArrayRef {
            let mut array =
                StringBuilder::with_capacity(piece.len(), JSON_BYTES_PER_ROW * piece.len());
            let mut text = Text::default();
            for &row in *piece {
                text.clear();
                templates.render(
                    self.site_of(row),
                    self.batch.rows.slots_of(row),
                    &mut text,
                    |_, _| 0,
                );
                array.append_option(
                    str::from_utf8(text.as_bytes())
                        .ok()
                        .filter(|json| !json.is_empty()),
                );
            }
            Arc::new(array.finish())
        };
        self.rows.par_iter().map(array).collect()
    }
}

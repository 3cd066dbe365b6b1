use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;
use tracereel_model::{Batch, Error, Notes, Result, Sink};

use crate::{ArrowRows, schema};

/// Writes the table as one Parquet file, with the columns of each row group coded in parallel.
pub struct ParquetSink<W: Write> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    rows: ArrowRows,
}

fn plain(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast::<std::io::Error>()
            .map_or_else(|cause| Error::invalid(cause.to_string()), |cause| (*cause).into()),
        other => Error::invalid(other.to_string()),
    }
}

impl<W: Write + Send> ParquetSink<W> {
    /// Starts a file. One that is part of a data set partitioned by rank must not have that column too.
    pub fn new(output: W, with_rank: bool) -> Result<Self> {
        let schema = SchemaRef::new(arrow_schema::Schema::new(&schema().fields()[usize::from(!with_rank)..]));
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk);
        for name in ["start_ns", "duration_ns", "correlation"] {
            properties = properties
                .set_column_dictionary_enabled(name.into(), false)
                .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
        for name in ["args", "attributes"] {
            properties = properties
                .set_column_dictionary_enabled(name.into(), false)
                .set_column_statistics_enabled(name.into(), EnabledStatistics::None);
        }
        let options =
            ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let (file, factory) = ArrowWriter::try_new_with_options(output, SchemaRef::clone(&schema), options)
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(plain)?;
        Ok(Self { file, factory, schema, rows: ArrowRows::default() })
    }

    fn write_row_group(&mut self, pieces: &[RecordBatch]) -> Result<(), ParquetError> {
        let writers = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        let columns = writers.into_par_iter().zip(self.schema.fields().par_iter()).with_max_len(1).map(
            |(mut writer, field)| {
                for array in pieces.iter().filter_map(|piece| piece.column_by_name(field.name())) {
                    compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
                }
                writer.close()
            },
        );
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let mut row_group = self.file.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to_row_group(&mut row_group))?;
        row_group.close().map(drop)
    }
}

impl<W: Write + Send> Sink for ParquetSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        self.rows.enter(batch);
        while let Some(pieces) = self.rows.next_rows(batch)? {
            if !pieces.is_empty() {
                self.write_row_group(&pieces).map_err(plain)?;
            }
        }
        Ok(())
    }

    fn close(&mut self) -> Result<Notes> {
        self.file.finish().map(|_| Notes::default()).map_err(plain)
    }
}

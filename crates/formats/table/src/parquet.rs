//! The table as a Parquet file.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;
use tracereel_model::{Batch, Error, Notes, Result, Sink};

use crate::arrow::{ArrowRows, schema};

/// Whether a file has the column `rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RankColumn {
    /// It has.
    Present,
    /// It is part of a data set, whose folders give the rank.
    InFolderName,
}

/// Writes the table as one Parquet file, with the columns of each row group coded in parallel.
pub struct ParquetSink<W: Write> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    rows: ArrowRows,
}

/// A failure of the output itself stays one, so that a closed pipe is known for what it is.
fn plain(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(of_output) => Error::from(*of_output),
            Err(other) => Error::invalid(other.to_string()),
        },
        other => Error::invalid(other.to_string()),
    }
}

impl<W: Write + Send> ParquetSink<W> {
    /// Starts a file.
    pub fn new(output: W, rank: RankColumn) -> Result<Self> {
        let mut fields = schema().fields().to_vec();
        if rank == RankColumn::InFolderName {
            fields.retain(|field| field.name() != "rank");
        }
        let schema = SchemaRef::new(Schema::new(fields));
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
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let (file, factory) =
            ArrowWriter::try_new_with_options(output, SchemaRef::clone(&schema), options)
                .and_then(ArrowWriter::into_serialized_writer)
                .map_err(plain)?;
        Ok(Self {
            file,
            factory,
            schema,
            rows: ArrowRows::default(),
        })
    }

    fn write_row_group(&mut self, pieces: &[RecordBatch]) -> Result<(), ParquetError> {
        let writers = self
            .factory
            .create_column_writers(self.file.flushed_row_groups().len())?;
        let columns = writers
            .into_par_iter()
            .zip(self.schema.fields().par_iter())
            .with_max_len(1)
            .map(|(mut writer, field)| {
                for array in pieces
                    .iter()
                    .filter_map(|piece| piece.column_by_name(field.name()))
                {
                    for leaf in compute_leaves(field, array)? {
                        writer.write(&leaf)?;
                    }
                }
                writer.close()
            });
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let mut row_group = self.file.next_row_group()?;
        for column in columns {
            column.append_to_row_group(&mut row_group)?;
        }
        row_group.close()?;
        Ok(())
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
        self.file.finish().map_err(plain)?;
        Ok(Notes::default())
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int64Type;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

    use super::*;
    use crate::testing::kernel_and_instant;

    fn read_back(rank: RankColumn) -> RecordBatch {
        let file = tempfile::tempfile().unwrap();
        let mut sink = ParquetSink::new(file.try_clone().unwrap(), rank).unwrap();
        sink.write_batch(&kernel_and_instant()).unwrap();
        sink.close().unwrap();
        let mut reader = ParquetRecordBatchReader::try_new(file, 100).unwrap();
        reader.next().unwrap().unwrap()
    }

    #[test]
    fn a_file_reads_back_with_exact_times_kernel_stats_and_nulls() {
        let table = read_back(RankColumn::Present);
        let numbers = |name: &str| Vec::from_iter(table[name].as_primitive::<Int64Type>());
        let texts = |name: &str| Vec::from_iter(table[name].as_string::<i32>());
        assert_eq!(numbers("rank"), [Some(3), Some(3)]);
        assert_eq!(numbers("start_ns")[0], Some(1_700_000_000_000_000_011));
        assert_eq!(numbers("duration_ns"), [Some(5), None]);
        assert_eq!(numbers("correlation"), [Some(9), None]);
        assert_eq!(numbers("global_size_x"), [Some(128), None]);
        assert_eq!(texts("name"), [Some("gemm"), Some("a \"mark\"")]);
        let args = r#"{"context":1,"correlation":9,"grid":[4,1,1],"block":[32,1,1]}"#;
        assert_eq!(texts("args"), [Some(args), None]);
    }

    #[test]
    fn a_part_of_a_data_set_lacks_only_the_rank() {
        let table = read_back(RankColumn::InFolderName);
        assert!(table.column_by_name("rank").is_none());
        assert_eq!(table.num_columns(), schema().fields().len() - 1);
    }
}

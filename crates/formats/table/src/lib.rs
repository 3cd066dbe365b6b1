//! A trace as a table with one row for each event: as Arrow, as Parquet, or as one JSON object to a line.
//!
//! Rank and base time are taken from the batches as they come, so the first batch should carry the
//! trace's facts, as that of a `Cut` does.

#[cfg(feature = "parquet")]
mod arrow;
mod columns;
mod ndjson;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(test)]
mod testing;

#[cfg(feature = "parquet")]
pub use arrow::{ArrowRows, schema};
pub use ndjson::NdjsonSink;
#[cfg(feature = "parquet")]
pub use parquet::{ParquetSink, RankColumn};

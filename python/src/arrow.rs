//! Events through the Arrow C stream interface, which pyarrow, pandas, Polars and DuckDB all read.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracereel::model::{Batch, Source};
use tracereel::table::ArrowRows;
use tracereel::{ErrorKind, Result};

use crate::errors::TraceError;

/// The batch after the current one.
#[derive(Default)]
enum Following {
    #[default]
    Unread,
    /// `None` if there is none.
    Read(Option<Box<Batch>>),
}

struct RowReader {
    /// The batch that is being converted.
    current: Option<Batch>,
    following: Following,
    source: Box<dyn Source>,
    pool: rayon::ThreadPool,
    rows: ArrowRows,
    ready: VecDeque<RecordBatch>,
    opened_on: ThreadId,
}

impl RowReader {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        while self.ready.is_empty()
            && let Some(batch) = &self.current
        {
            self.check_signals()?;
            let read_ahead = || match std::mem::take(&mut self.following) {
                Following::Unread => self.source.next_batch(),
                Following::Read(batch) => Ok(batch.map(|batch| *batch)),
            };
            let (records, following) = self.pool.join(|| self.rows.next_rows(batch), read_ahead);
            match records? {
                Some(records) => {
                    self.ready = records.into();
                    self.following = Following::Read(following?.map(Box::new));
                }
                None => self.enter(following?),
            }
        }
        Ok(self.ready.pop_front())
    }

    fn enter(&mut self, batch: Option<Batch>) {
        if let Some(batch) = &batch {
            self.rows.enter(batch);
        }
        self.current = batch;
    }

    /// A consumer's own threads must not wait for the GIL, which the thread that started them may hold.
    fn check_signals(&self) -> Result<()> {
        if thread::current().id() != self.opened_on {
            return Ok(());
        }
        Python::attach(|py| {
            if py.check_signals().is_ok() {
                return Ok(());
            }
            // The consumer turns any error into one of its own, so the interrupt is raised again for afterwards.
            _ = py
                .import("_thread")
                .and_then(|thread| thread.call_method0("interrupt_main"));
            Err(ErrorKind::Interrupted.into())
        })
    }
}

/// One pass over a trace's rows.
#[pyclass(frozen, module = "tracereel._native")]
pub struct Stream(Mutex<Option<RowReader>>);

impl Stream {
    pub fn new(first: Batch, source: Box<dyn Source>, pool: rayon::ThreadPool) -> Self {
        let mut records = RowReader {
            current: None,
            following: Following::Unread,
            source,
            pool,
            rows: ArrowRows::default(),
            ready: VecDeque::new(),
            opened_on: thread::current().id(),
        };
        records.enter(Some(first));
        Self(Mutex::new(Some(records)))
    }
}

#[pymethods]
impl Stream {
    /// The capsule of the stream, the first time; then `None`.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyCapsule>>> {
        let Some(mut records) = self.0.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return Ok(None);
        };
        let batches = std::iter::from_fn(move || {
            records
                .read()
                .map_err(|error| ArrowError::ExternalError(error.into()))
                .transpose()
        });
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(
            batches,
            tracereel::table::schema(),
        )));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream").map(Some)
    }
}

/// The capsule of the table's schema.
#[pyfunction]
pub fn schema(py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = FFI_ArrowSchema::try_from(&*tracereel::table::schema())
        .map_err(|error| TraceError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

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

struct Records {
    /// The batch that is being converted, and the one after it once that has been read.
    current: Option<Batch>,
    following: Option<Option<Batch>>,
    source: Box<dyn Source>,
    pool: rayon::ThreadPool,
    rows: ArrowRows,
    ready: VecDeque<RecordBatch>,
    opened_on: ThreadId,
}

impl Records {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        while self.ready.is_empty()
            && let Some(batch) = &self.current
        {
            self.check_signals()?;
            let read_ahead = || self.following.take().map_or_else(|| self.source.next_batch(), Ok);
            let (records, following) = self.pool.join(|| self.rows.next_rows(batch), read_ahead);
            match records? {
                Some(records) => {
                    self.ready = records.into();
                    self.following = Some(following?);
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
        let check = |py: Python<'_>| {
            // The consumer turns any error into one of its own, so the interrupt is raised again for afterwards.
            py.check_signals().map_err(|_| {
                _ = py.import("_thread").and_then(|thread| thread.call_method0("interrupt_main"))
            })
        };
        let is_interrupted = thread::current().id() == self.opened_on && Python::attach(check).is_err();
        if is_interrupted { Err(ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}

/// One pass over a trace's rows.
#[pyclass(frozen, module = "tracereel._native")]
pub struct Stream(Mutex<Option<Records>>);

impl Stream {
    pub fn new(first: Batch, source: Box<dyn Source>, pool: rayon::ThreadPool) -> Self {
        let mut records = Records {
            current: None,
            following: None,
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
            records.read().map_err(|error| ArrowError::ExternalError(error.into())).transpose()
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
        .map_err(|error| crate::TraceError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

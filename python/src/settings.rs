//! The keyword arguments that every function takes, and how they run its work.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use tracereel::Job;

use crate::errors::{TraceError, exception};

/// How soon Ctrl-C is noticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(FromPyObject, Clone, Copy)]
#[pyo3(from_item_all)]
pub struct Settings {
    overwrite: bool,
    strict: bool,
    threads: Option<usize>,
}

impl Settings {
    /// A pool of its own, since a global one would not survive the forks that data loaders make.
    pub fn pool(self) -> PyResult<rayon::ThreadPool> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.unwrap_or(0))
            .build();
        pool.map_err(|error| PyOSError::new_err(error.to_string()))
    }

    /// Runs `work` without the GIL, and stops it on Ctrl-C.
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Job) -> tracereel::Result<T> + Send,
    ) -> PyResult<T> {
        let pool = self.pool()?;
        let mut job = Job::default();
        job.overwrite = self.overwrite;
        job.strict = self.strict;
        let job = &job;
        py.detach(|| {
            let (sender, receiver) = mpsc::channel();
            pool.in_place_scope(|scope| {
                // After Ctrl-C, nobody waits for the result.
                scope.spawn(move |_| _ = sender.send(work(job)));
                wait(&receiver, job)
            })
        })
    }
}

fn wait<T>(receiver: &Receiver<tracereel::Result<T>>, job: &Job) -> PyResult<T> {
    loop {
        match receiver.recv_timeout(SIGNAL_INTERVAL) {
            Ok(result) => return result.map_err(exception),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(TraceError::new_err("the work ended without a result"));
            }
            Err(RecvTimeoutError::Timeout) => {
                if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                    job.stop();
                    return Err(interrupt);
                }
            }
        }
    }
}

//! One capture, while events still come for it.

use std::io;
use std::path::PathBuf;

use tracereel_model::{NewEvent, Notes, Result, keys};

use super::reservation::Reservation;
use super::writer_thread::{RunEnd, WriterThread};
use crate::events::OpenBatch;

/// A capture to which nothing more is written.
pub struct FinishedCapture {
    pub path: PathBuf,
    /// Their number, or why the capture could not be completed.
    pub events: Result<u64>,
}

struct RankedProcess {
    process: u32,
    rank: u32,
}

pub struct OpenCapture {
    path: PathBuf,
    /// The events that are not yet written.
    pub batch: OpenBatch,
    ranked: Vec<RankedProcess>,
    writer: WriterThread,
}

impl OpenCapture {
    pub fn new(path: PathBuf, reservation: io::Result<Reservation>, base_time_ns: i64) -> Self {
        let mut batch = OpenBatch::default();
        batch.facts().source = Some("tracereel record".to_owned());
        batch.facts().base_time_ns = Some(base_time_ns);
        Self {
            path,
            batch,
            ranked: Vec::new(),
            writer: WriterThread::start(reservation),
        }
    }

    pub fn add_rank(&mut self, process: u32, rank: u32) {
        self.ranked.push(RankedProcess { process, rank });
    }

    /// Hands the batch to the writer.
    pub fn seal(&mut self) {
        if !self.batch.is_empty() {
            self.writer.send(self.batch.take());
        }
    }

    pub fn finish(mut self, notes: &Notes, end: RunEnd) -> FinishedCapture {
        self.batch.facts().notes.absorb(notes);
        self.state_ranks();
        self.seal();
        let events = self.writer.finish(end);
        FinishedCapture {
            events: events.map_err(|error| error.in_file(&self.path)),
            path: self.path,
        }
    }

    /// States one rank for the whole capture, or else the rank of each process.
    fn state_ranks(&mut self) {
        let first_rank = self.ranked.first().map(|first| first.rank);
        if self
            .ranked
            .iter()
            .all(|other| Some(other.rank) == first_rank)
        {
            self.batch.facts().rank = first_rank;
            return;
        }
        for &RankedProcess { process, rank } in &self.ranked {
            let event = NewEvent::metadata(keys::PROCESS_RANK)
                .on(process, process)
                .arg("rank", rank);
            self.batch.push_event(&event);
        }
    }
}

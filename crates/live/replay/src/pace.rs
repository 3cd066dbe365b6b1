//! Gives events out as their time comes.

use std::time::{Duration, Instant};

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Error, Result, Source};

/// A source in time order, slowed down to a multiple of the speed at which its events happened.
///
/// Each batch holds the events that are due, and waits for one if none is.
pub struct Paced<S> {
    source: S,
    speed: f64,
    /// The time at which the trace starts, and when that was played.
    first_ns: i64,
    began: Option<Instant>,
    batch: Batch,
    next_row: usize,
}

impl<S: Source> Paced<S> {
    /// Plays `source` at `speed` times its own pace. Events before `first_ns` are due at once.
    ///
    /// # Errors
    /// Fails unless `speed` is above 0.
    pub fn new(source: S, speed: f64, first_ns: i64) -> Result<Self> {
        if speed.is_nan() || speed <= 0.0 {
            return Err(Error::invalid("the speed must be above 0"));
        }
        Ok(Self {
            source,
            speed,
            first_ns,
            began: None,
            batch: Batch::default(),
            next_row: 0,
        })
    }

    fn due_after(&self, row: usize) -> Duration {
        let event = self.batch.event(row);
        let start_ns = event
            .start_ns()
            .filter(|_| event.is_timed())
            .unwrap_or(i64::MIN);
        let seconds = start_ns.saturating_sub(self.first_ns).max(0) as f64 / 1e9 / self.speed;
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

impl<S: Source> Source for Paced<S> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.next_row == self.batch.len() {
            match self.source.next_batch()? {
                Some(batch) if !batch.is_empty() => self.batch = batch,
                other => return Ok(other),
            }
            self.next_row = 0;
        }
        let began = *self.began.get_or_insert_with(Instant::now);
        std::thread::sleep(
            self.due_after(self.next_row)
                .saturating_sub(began.elapsed()),
        );
        let first = self.next_row;
        let elapsed = began.elapsed();
        self.next_row += 1;
        while self.next_row < self.batch.len() && self.due_after(self.next_row) <= elapsed {
            self.next_row += 1;
        }
        let mut builder = BatchBuilder::default();
        builder.copy_rows(&self.batch, first..self.next_row);
        let mut due = builder.take();
        due.facts = std::mem::take(&mut self.batch.facts);
        due.properties = std::mem::take(&mut self.batch.properties);
        Ok(Some(due))
    }
}

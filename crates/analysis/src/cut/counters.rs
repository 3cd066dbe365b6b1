//! Each counter's last sample before the selected time, which is its value when that starts.

use foldhash::HashMap;
use tracereel_model::{Batch, Event, Packer, Value};
use tracereel_timeline::Position;

/// Later samples are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlacedSample {
    time: i64,
    position: Position,
}

#[derive(Default)]
pub struct LastSamples {
    by_counter: HashMap<Packer, PlacedSample>,
    /// Those of the batch in hand, by site and id, which are quicker to tell than a counter.
    of_batch: HashMap<(u32, Option<i64>), PlacedSample>,
}

impl LastSamples {
    pub fn add(&mut self, batch: &Batch, position: Position) {
        let row = position.row();
        let id = batch
            .event(row)
            .fields()
            .get("id")
            .and_then(|id| id.as_i64());
        let sample = PlacedSample {
            time: batch.rows.starts[row],
            position,
        };
        let last = self
            .of_batch
            .entry((batch.rows.sites[row], id))
            .or_insert(sample);
        *last = sample.max(*last);
    }

    pub fn end_batch(&mut self, batch: &Batch) {
        for (_, sample) in self.of_batch.drain() {
            let counter = identity(batch.event(sample.position.row()));
            let last = self.by_counter.entry(counter).or_insert(sample);
            *last = sample.max(*last);
        }
    }

    pub fn into_positions(self) -> impl Iterator<Item = Position> {
        self.by_counter.into_values().map(|sample| sample.position)
    }
}

fn identity(sample: Event<'_>) -> Packer {
    let mut identity = Packer::default();
    identity.push(sample.process().value());
    identity.push(sample.name().into());
    identity.push(sample.fields().get("id").unwrap_or(Value::Null));
    for (series, _) in sample.args() {
        identity.push(series.into());
    }
    identity
}

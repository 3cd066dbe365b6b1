//! Numbers for the tracks of a trace.

use foldhash::HashMap;
use tracereel_model::{Batch, Interner, Packer};

/// Numbers the tracks of a trace across its batches.
#[derive(Default)]
pub struct TrackNumbers(Interner);

impl TrackNumbers {
    /// The number of each site's track.
    pub fn of_sites(&mut self, batch: &Batch) -> Vec<u32> {
        let mut known = HashMap::default();
        let mut key = Packer::default();
        let mut numbers = Vec::with_capacity(batch.sites().len());
        for site in batch.sites() {
            let number = known.entry(site.record().track).or_insert_with(|| {
                key.clear();
                key.push(site.process().value());
                key.push(site.thread().value());
                let (number, _) = self.0.intern(key.as_bytes());
                number
            });
            numbers.push(*number);
        }
        numbers
    }
}

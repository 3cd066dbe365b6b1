//! The calls of about a second, on their way to becoming a batch.

use std::sync::Arc;

use tracereel_model::{Batch, BatchBuilder, Facts, Interner, Kind, NewEvent, PROCESS_RANK, limits};
use tracereel_shims::callbacks::Signature;
use tracereel_shims::wire::WireRecord;

use crate::rings::Source;
use crate::spelling::Spelling;

/// What a call's record does not say about it.
#[derive(Clone)]
pub struct Origin {
    pub source: Source,
    /// The function that an OpenMP construct is in, or the name of a Kokkos section.
    pub label: Option<Arc<str>>,
    pub has_old_device_ids: bool,
}

/// How a scope ended.
#[derive(Clone, Copy)]
pub enum Ending {
    /// With the call at this position.
    Reported(u32),
    /// At this time, with a scope around it.
    Unreported(i64),
    /// At this time, with its process.
    Unfinished(i64),
}

/// One event.
pub struct Row {
    pub kind: Kind,
    /// The position of its call, or of the begin that it ends.
    pub call: u32,
    pub ending: Option<Ending>,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Chunk {
    calls: Vec<u64>,
    pub rows: Vec<Row>,
    /// Events that stand for no callback.
    builder: BatchBuilder,
}

/// The text of a parameter, or nothing.
pub fn text_of(record: WireRecord<'_>, index: usize) -> String {
    String::from_utf8_lossy(&record.text(index).unwrap_or_default()).into_owned()
}

impl Chunk {
    /// An empty chunk with room for as much as this one.
    pub fn successor(&self) -> Self {
        let (calls, rows) = (Vec::with_capacity(self.calls.len()), Vec::with_capacity(self.rows.len()));
        Self { calls, rows, builder: BatchBuilder::default() }
    }

    /// Stores a call's record with another time, and tells its position.
    #[inline]
    pub fn keep(&mut self, words: &[u64], time_ns: i64) -> u32 {
        let position = self.calls.len();
        self.calls.extend_from_slice(words);
        self.calls[position + 1] = time_ns as u64;
        position as u32
    }

    #[inline]
    pub fn call(&self, position: u32) -> WireRecord<'_> {
        WireRecord::first_of(&self.calls[position as usize..]).expect("only whole records are kept")
    }

    pub fn push(&mut self, event: &NewEvent<'_>) {
        self.builder.push(event);
    }

    pub fn facts(&mut self) -> &mut Facts {
        &mut self.builder.batch_mut().facts
    }

    /// States one rank for the whole capture, or else the rank of each process.
    pub fn state_ranks(&mut self, ranks: &[(u32, u32)]) {
        if ranks.iter().all(|&(_, rank)| rank == ranks[0].1) {
            self.facts().rank = ranks.first().map(|&(_, rank)| rank);
        } else {
            for &(process, rank) in ranks {
                self.push(&NewEvent::metadata(PROCESS_RANK).on(process, process).arg("rank", rank));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
            && self.builder.batch().is_empty()
            && self.builder.batch().facts == Facts::default()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.rows.len() + self.builder.batch().len() >= limits::BATCH_EVENTS / 2
            || size_of_val(&*self.calls) >= limits::BATCH_BYTES
    }

    pub fn into_batch(mut self) -> Batch {
        let mut builder = std::mem::take(&mut self.builder);
        let usual_ends: Vec<_> =
            (0..128).map(|id| Signature::of(id).map(Signature::usual_end).unwrap_or_default()).collect();
        let (mut known, mut sites) = (Interner::default(), Vec::new());
        let (mut key, mut slots) = (Vec::new(), Vec::new());
        for row in &self.rows {
            let call = self.call(row.call);
            let signature = Signature::of(call.id()).expect("rows are callbacks");
            let end = match row.ending {
                Some(Ending::Reported(end)) => Some(self.call(end)),
                _ => None,
            };
            let spelling =
                Spelling { row, signature, call, end, usual_end: &usual_ends[usize::from(signature.id)] };
            spelling.identify(&mut key, &mut slots);
            match known.intern(bytemuck::cast_slice(&key)) {
                (_, true) => sites.push(spelling.push_new(&mut builder)),
                (site, false) => {
                    let (start_ns, duration_ns) = spelling.times();
                    builder.push_row(sites[site as usize], start_ns, duration_ns, &slots);
                }
            }
        }
        builder.take()
    }
}

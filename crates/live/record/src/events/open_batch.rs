//! The calls of about a second, on their way to becoming a batch.

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Facts, NewEvent, limits};
use tracereel_shims::callbacks::{ID_LIMIT, Signature};
use tracereel_shims::wire::{TIME_WORD, WireRecord};

use super::call_event::CallEvent;
use super::row::{CallPosition, CallRow, ScopeEnd};
use super::sites::KnownSites;

/// Half of what a batch may hold, which leaves room for the ends that a process's exit adds.
const MOST_EVENTS: usize = limits::BATCH_EVENTS / 2;

#[derive(Default)]
pub struct OpenBatch {
    /// The words of the calls' records.
    calls: Vec<u64>,
    pub rows: Vec<CallRow>,
    /// Events that stand for no callback.
    builder: BatchBuilder,
}

impl OpenBatch {
    /// Takes all that it holds, and leaves it with room for as much again.
    pub fn take(&mut self) -> Self {
        let empty = Self {
            calls: Vec::with_capacity(self.calls.len()),
            rows: Vec::with_capacity(self.rows.len()),
            builder: BatchBuilder::default(),
        };
        std::mem::replace(self, empty)
    }

    /// Stores a call's record with another time.
    #[inline]
    pub fn keep_call(&mut self, words: &[u64], time_ns: i64) -> CallPosition {
        let position = self.calls.len();
        self.calls.extend_from_slice(words);
        self.calls[position + TIME_WORD] = time_ns as u64;
        CallPosition(position as u32)
    }

    #[inline]
    pub fn call(&self, CallPosition(position): CallPosition) -> WireRecord<'_> {
        WireRecord::first_of(&self.calls[position as usize..]).expect("only whole records are kept")
    }

    /// Adds an event that stands for no callback.
    pub fn push_event(&mut self, event: &NewEvent<'_>) {
        self.builder.push(event);
    }

    pub fn facts(&mut self) -> &mut Facts {
        &mut self.builder.facts
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.builder.says_nothing()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        let events = self.rows.len() + self.builder.contents().len();
        events >= MOST_EVENTS || size_of_val(self.calls.as_slice()) >= limits::BATCH_BYTES
    }

    pub fn into_batch(mut self) -> Batch {
        let mut builder = std::mem::take(&mut self.builder);
        let usual_ends: Vec<_> = (0..ID_LIMIT)
            .map(|id| {
                Signature::of(id)
                    .map(Signature::usual_end)
                    .unwrap_or_default()
            })
            .collect();
        let mut sites = KnownSites::default();
        for row in &self.rows {
            let call = self.call(row.call);
            let end_call = match row.end {
                Some(ScopeEnd::Reported(position)) => Some(self.call(position)),
                _ => None,
            };
            let event = CallEvent {
                row,
                signature: Signature::of(call.id()).expect("rows are callbacks"),
                call,
                end_call,
                usual_end: &usual_ends[usize::from(call.id())],
            };
            sites.push(&event, &mut builder);
        }
        builder.take()
    }
}

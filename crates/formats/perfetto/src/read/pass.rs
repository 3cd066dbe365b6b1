//! One pass over the packets, which gives their events before begins and ends are joined.

use std::io::Read;
use std::sync::Arc;

use tracereel_model::{Batch, Result, Severity};

use super::decode::Decoder;
use super::descriptors::Descriptors;
use super::staging::Staging;
use crate::packets::{Group, Packets};

/// One batch's worth of a trace.
pub struct Unjoined {
    pub group: Group,
    pub batch: Batch,
    /// The row of `batch` at which the group's events start. Earlier ones have been given out.
    pub first_row: usize,
    /// Where each packet's rows end.
    pub row_ends: Vec<usize>,
    /// Whether the packets so far are the file's own, none of them inflated.
    pub is_exact: bool,
}

pub struct DecodingPass<R> {
    packets: Packets<R>,
    /// Packets that were read with the last batch's, but whose events did not fit in it.
    left_over: Option<Group>,
    decoder: Decoder,
    has_ended: bool,
}

impl<R: Read> DecodingPass<R> {
    pub fn new(input: R, descriptors: &Arc<Descriptors>) -> Self {
        let mut decoder = Decoder::default();
        decoder.tracks.described = Arc::clone(descriptors);
        Self {
            packets: Packets::new(input),
            left_over: None,
            decoder,
            has_ended: false,
        }
    }

    /// The same bytes always give the same parts, and there is at least one.
    pub fn next_part(&mut self) -> Result<Option<Unjoined>> {
        if self.has_ended {
            return Ok(None);
        }
        let mut staging = Staging::default();
        let mut group = match self.left_over.take() {
            Some(group) => group,
            None => self.packets.next_group(&mut staging.builder.facts.notes)?,
        };
        let row_ends = self.decode(&group, &mut staging);
        self.left_over = group.split_off(row_ends.len());
        self.has_ended = group.ending.is_some();
        Ok(Some(Unjoined {
            group,
            batch: staging.into_batch(),
            first_row: 0,
            row_ends,
            is_exact: !self.packets.has_inflated,
        }))
    }

    /// Decodes a group's packets until they fill a batch. Tells where each one's rows end.
    fn decode(&mut self, group: &Group, staging: &mut Staging) -> Vec<usize> {
        self.decoder.tracks.begin_batch();
        let mut row_ends = Vec::with_capacity(group.packets.len());
        for bytes in group.contents() {
            self.decoder.decode(bytes, staging);
            row_ends.push(staging.builder.contents().len());
            if staging.builder.is_full() {
                break;
            }
        }
        let text =
            "lists and categories whose interned strings come to more than an event can hold";
        staging
            .builder
            .facts
            .notes
            .count(Severity::Untyped, text, staging.oversized);
        row_ends
    }
}

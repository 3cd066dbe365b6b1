//! Groups of packets to batches.

use std::io::Read;

use prost::Message;
use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Checkpoint, Digester, Notes, Result, Section, Severity, Source};
use tracereel_timeline::{Fate, join_batch};

use super::decode::Decoder;
use super::size;
use super::staging::Staging;
use crate::packets::{Group, Packets};
use crate::protos::{TrackDescriptor, field};
use crate::split::{self, PacketRows};
use crate::{FORMAT, wire};

/// This reader's [`Checkpoint::reading`]. `schema/FORMAT.md` says what each revision changed.
const READING: u16 = 1;

/// What a source keeps of the bytes that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// All that [`restore`](crate::restore) needs.
    Bytes,
    /// Only their checkpoints, which takes far less time.
    Checkpoints,
}

/// How far the events that were read from a Perfetto trace can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The trace was one batch, so its begins and ends are joined.
    Joined,
    /// It was longer, and is still to be [joined](tracereel_timeline::Joined).
    Unjoined,
    /// An earlier release read it, perhaps wrongly. Its bytes are to be read again.
    Outdated,
}

impl Standing {
    /// That of the trace, given the checkpoint of any one of its batches.
    pub fn of(checkpoint: Option<Checkpoint>) -> Self {
        match checkpoint.filter(|checkpoint| checkpoint.reading >= READING) {
            Some(only) if only.first_byte == 0 && only.ending.is_some() => Self::Joined,
            Some(_) => Self::Unjoined,
            None => Self::Outdated,
        }
    }
}

/// A Perfetto trace, read in groups of packets. See [`Standing`] for what its events are.
pub struct PerfettoSource<R> {
    packets: Packets<R>,
    keep: Keep,
    /// Packets that were read with the last batch's, but whose events did not fit in it.
    left_over: Option<Group>,
    decoder: Decoder,
    digester: Digester,
    has_begun: bool,
    has_ended: bool,
}

impl<R: Read + Send> PerfettoSource<R> {
    /// Starts reading.
    pub fn new(input: R, keep: Keep) -> Self {
        Self {
            packets: Packets::new(input),
            keep,
            left_over: None,
            decoder: Decoder::default(),
            digester: Digester::default(),
            has_begun: false,
            has_ended: false,
        }
    }

    /// Reads packets, and takes in their track descriptors, since a track can be described after its first use.
    fn read_group(&mut self, notes: &mut Notes) -> Result<Group> {
        let group = self.packets.next_group(notes)?;
        let packets = group.contents().filter(|packet| size::is_decodable(packet));
        for field in packets.flat_map(wire::fields) {
            if field.number == field::TRACK_DESCRIPTOR
                && let Ok(track) = TrackDescriptor::decode(field.bytes)
            {
                self.decoder.tracks.describe(track);
            }
        }
        Ok(group)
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

    fn checkpoint(&mut self, group: &Group) -> Checkpoint {
        self.digester.add(&group.bytes);
        self.digester.add(&group.rubbish);
        Checkpoint {
            is_exact: !self.packets.has_inflated,
            reading: READING,
            ..self.digester.checkpoint(group.ending)
        }
    }
}

impl<R: Read + Send> Source for PerfettoSource<R> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.has_ended {
            return Ok(None);
        }
        let mut staging = Staging::default();
        let is_first = !self.has_begun;
        if is_first {
            self.has_begun = true;
            staging.builder.facts.source = Some(FORMAT.to_owned());
        }
        let mut group = match self.left_over.take() {
            Some(group) => group,
            None => self.read_group(&mut staging.builder.facts.notes)?,
        };
        let row_ends = self.decode(&group, &mut staging);
        self.left_over = group.split_off(row_ends.len());
        self.has_ended = group.ending.is_some();

        let mut batch = staging.into_batch();
        let mut fates = vec![Fate::Kept; batch.len()];
        // In a longer trace, a packet of any other batch could change which end is whose.
        if is_first && self.has_ended {
            (batch, fates) = join_batch(batch, &std::env::temp_dir())?;
        }
        let checkpoint = self.checkpoint(&group);
        let section = match self.keep {
            Keep::Bytes => {
                batch = compacted(batch);
                split::split(
                    &group,
                    &rows_of_packets(&row_ends, &fates),
                    &batch,
                    checkpoint,
                )
            }
            Keep::Checkpoints => Section {
                name: FORMAT.to_owned(),
                streams: Vec::new(),
                least_level: 0,
                checkpoint: Some(checkpoint),
            },
        };
        batch.original = Some(section);
        Ok(Some(batch))
    }
}

/// A copy has only the values that are in use, in the order in which the codec numbers them for free.
fn compacted(batch: Batch) -> Batch {
    let mut builder = BatchBuilder::default();
    builder.copy_rows(&batch, 0..batch.len());
    let mut copy = builder.take();
    copy.facts = batch.facts;
    copy.properties = batch.properties;
    copy
}

/// What each packet stands for, given where its rows ended before the join and what became of those.
fn rows_of_packets(row_ends: &[usize], fates: &[Fate]) -> Vec<PacketRows> {
    let mut kept_before = Vec::with_capacity(fates.len() + 1);
    let mut kept = 0;
    kept_before.push(kept);
    for &fate in fates {
        kept += u32::from(fate == Fate::Kept);
        kept_before.push(kept);
    }
    let ended_span = |fate: &Fate| match fate {
        Fate::Ends(begin) => Some(kept_before[begin.row()]),
        Fate::Kept => None,
    };
    let mut packets = Vec::with_capacity(row_ends.len());
    let mut start = 0;
    for &end in row_ends {
        packets.push(PacketRows {
            count: kept_before[end] - kept_before[start],
            ends: fates[start..end].iter().find_map(ended_span),
        });
        start = end;
    }
    packets
}

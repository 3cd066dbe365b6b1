//! Packets to batches of spans.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Checkpoint, Digester, Result, Section, Source};
use tracereel_timeline::{Fate, JoinSurvey, Joiner};

use super::again::{Copied, Copying};
use super::descriptors::Descriptors;
use super::pass::{DecodingPass, Unjoined};
use crate::FORMAT;
use crate::packets::Group;
use crate::split::{self, PacketRows};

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

/// Whether a batch with this checkpoint was read by an earlier release, and so perhaps wrongly.
pub fn is_outdated(checkpoint: Option<Checkpoint>) -> bool {
    checkpoint.is_none_or(|checkpoint| checkpoint.reading < READING)
}

/// A Perfetto trace, with its begins and ends joined.
pub struct PerfettoSource {
    /// Packets that have been decoded, and not yet given out.
    in_hand: Option<Unjoined>,
    /// `None` if the trace is one batch, which need not be decoded again.
    pass: Option<DecodingPass<Copied>>,
    joiner: Joiner,
    keep: Keep,
    digester: Digester,
}

impl PerfettoSource {
    /// Reads all of `input` now, since any packet can change which track an event is on and which end
    /// is whose. For the later passes, a long trace is copied to an unnamed file in `folder`.
    pub fn new(input: impl Read, keep: Keep, folder: &Path) -> Result<Self> {
        let mut input = Copying::new(input, folder);
        let descriptors = Arc::new(Descriptors::read(&mut input)?);
        let mut copy = input.again()?;
        let mut survey = JoinSurvey::new(folder);
        let only_part = survey_all(DecodingPass::new(&mut copy, &descriptors), &mut survey)?;
        copy.rewind()?;
        Ok(Self {
            pass: only_part
                .is_none()
                .then(|| DecodingPass::new(copy, &descriptors)),
            in_hand: only_part,
            joiner: survey.into_joiner()?,
            keep,
            digester: Digester::default(),
        })
    }

    fn next_part(&mut self) -> Result<Option<Unjoined>> {
        match (self.in_hand.take(), &mut self.pass) {
            (None, Some(pass)) => pass.next_part(),
            (in_hand, _) => Ok(in_hand),
        }
    }

    fn checkpoint(&mut self, group: &Group, is_exact: bool) -> Checkpoint {
        self.digester.add(&group.bytes);
        self.digester.add(&group.rubbish);
        Checkpoint {
            is_exact,
            reading: READING,
            ..self.digester.checkpoint(group.ending)
        }
    }
}

/// If the trace is one batch, gives that back.
fn survey_all(
    mut pass: DecodingPass<impl Read>,
    survey: &mut JoinSurvey,
) -> Result<Option<Unjoined>> {
    let mut is_first = true;
    while let Some(part) = pass.next_part()? {
        survey.add(&part.batch)?;
        if is_first && part.group.ending.is_some() {
            return Ok(Some(part));
        }
        is_first = false;
    }
    Ok(None)
}

impl Source for PerfettoSource {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(mut part) = self.next_part()? else {
            return Ok(None);
        };
        let is_between_packets = |row| part.row_ends.binary_search(&row).is_ok();
        let (mut batch, fates) =
            self.joiner
                .join(&part.batch, part.first_row, is_between_packets)?;
        let next_row = part.first_row + fates.len();
        let packets = part.row_ends.partition_point(|&end| end <= next_row);
        let rest = part.group.split_off(packets);
        let checkpoint = self.checkpoint(&part.group, part.is_exact);
        let section = match self.keep {
            Keep::Bytes => {
                batch = compacted(&batch);
                let row_ends = part.row_ends[..packets]
                    .iter()
                    .map(|end| end - part.first_row);
                split::split(
                    &part.group,
                    &rows_of_packets(row_ends, &fates),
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
        batch.facts = std::mem::take(&mut part.batch.facts);
        batch.properties = std::mem::take(&mut part.batch.properties);
        if checkpoint.first_byte == 0 {
            batch.facts.source = Some(FORMAT.to_owned());
        }
        if let Some(group) = rest {
            part.row_ends.drain(..packets);
            self.in_hand = Some(Unjoined {
                group,
                first_row: next_row,
                ..part
            });
        }
        Ok(Some(batch))
    }
}

/// A copy has only the values that are in use, in the order in which the codec numbers them for free.
fn compacted(batch: &Batch) -> Batch {
    let mut builder = BatchBuilder::default();
    builder.copy_rows(batch, 0..batch.len());
    builder.take()
}

/// What each packet stands for, given where its rows ended before the join and what became of those.
fn rows_of_packets(row_ends: impl Iterator<Item = usize>, fates: &[Fate]) -> Vec<PacketRows> {
    let mut kept_before = Vec::with_capacity(fates.len() + 1);
    let mut kept = 0;
    kept_before.push(kept);
    for &fate in fates {
        kept += u32::from(fate == Fate::Kept);
        kept_before.push(kept);
    }
    let ended_span = |fate: &Fate| match fate {
        Fate::Ends(begin) => Some(kept_before[*begin]),
        Fate::Kept | Fate::EndsElsewhere => None,
    };
    let mut packets = Vec::new();
    let mut start = 0;
    for end in row_ends {
        packets.push(PacketRows {
            count: kept_before[end] - kept_before[start],
            ends: fates[start..end].iter().find_map(ended_span),
        });
        start = end;
    }
    packets
}

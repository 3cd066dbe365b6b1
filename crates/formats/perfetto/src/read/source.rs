//! Packets to batches of spans.

use std::io::Read;
use std::path::Path;

use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Checkpoint, Digester, Result, Section, Source};
use tracereel_timeline::{Fate, JoinSurvey, Joiner};

use super::pass::{Pass, Unjoined};
use super::twice::{Copied, Copying};
use crate::FORMAT;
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

enum SecondPass {
    /// The trace is one batch, which the first pass has left.
    Kept(Option<Box<Unjoined>>),
    Again(Box<Pass<Copied>>),
}

/// A Perfetto trace, with its begins and ends joined.
pub struct PerfettoSource {
    parts: SecondPass,
    joiner: Joiner,
    keep: Keep,
    digester: Digester,
}

impl PerfettoSource {
    /// Reads all of `input` once, since any packet can change which end is whose. For the second
    /// pass, a long trace is copied to an unnamed file in `folder`.
    pub fn new(input: impl Read, keep: Keep, folder: &Path) -> Result<Self> {
        let mut pass = Pass::new(Copying::new(input, folder));
        let mut survey = JoinSurvey::new(folder);
        let mut only_part = None;
        let mut is_first = true;
        while let Some(part) = pass.next_part()? {
            survey.add(&part.batch)?;
            if is_first && part.group.ending.is_some() {
                only_part = Some(Box::new(part));
            }
            is_first = false;
        }
        let input = pass.into_input();
        let parts = match only_part {
            Some(part) => SecondPass::Kept(Some(part)),
            None => SecondPass::Again(Box::new(Pass::new(input.again()?))),
        };
        Ok(Self {
            parts,
            joiner: survey.into_joiner()?,
            keep,
            digester: Digester::default(),
        })
    }

    fn checkpoint(&mut self, part: &Unjoined) -> Checkpoint {
        self.digester.add(&part.group.bytes);
        self.digester.add(&part.group.rubbish);
        Checkpoint {
            is_exact: part.is_exact,
            reading: READING,
            ..self.digester.checkpoint(part.group.ending)
        }
    }
}

impl Source for PerfettoSource {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let part = match &mut self.parts {
            SecondPass::Kept(part) => part.take().map(|part| *part),
            SecondPass::Again(pass) => pass.next_part()?,
        };
        let Some(part) = part else { return Ok(None) };
        let checkpoint = self.checkpoint(&part);
        let (mut batch, fates) = self.joiner.join(part.batch)?;
        if checkpoint.first_byte == 0 {
            batch.facts.source = Some(FORMAT.to_owned());
        }
        let section = match self.keep {
            Keep::Bytes => {
                batch = compacted(batch);
                split::split(
                    &part.group,
                    &rows_of_packets(&part.row_ends, &fates),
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
        Fate::Ends(begin) => Some(kept_before[*begin]),
        Fate::Kept | Fate::EndsElsewhere => None,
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

//! A batch to a chunk's payload.

use std::ops::Range;

use rayon::prelude::*;
use tracereel_model::{Batch, Contents, Result, Rows};

use super::coded_sites::CodedSites;
use super::segments::{self, Joined, Parts, TIME_STREAMS, take_front};
use super::tables::{self, Choices};
use crate::channel::ResidualWriter;
use crate::noise::NoiseWriter;
use crate::sites::Stems;
use crate::slots::{SlotModel, SlotPlan, SlotRows, SlottedSite, choose_predictors};
use crate::streams::{self, Texture};
use crate::times::{LanePlan, NO_ROW, TimeCoder, TimeColumns, TimedSite};
use crate::{fb, records, sequence, sites};

/// Encodes a batch as a chunk's payload.
///
/// # Errors
/// Fails if it is past any limit that [`decode_chunk`](crate::decode_chunk) has.
pub fn encode_chunk(batch: &Batch) -> Result<Vec<u8>> {
    let Contents { tables, rows } = &**batch;
    batch.counts().check()?;
    let stems = sites::stems(tables);
    let mut choices = choose(batch, &stems);
    let coded = CodedSites::new(tables, &choices.stems, &stems.of_site);
    let ranges = segments::ranges(rows.len(), choices.segment_count);

    let CodedTimes {
        mut parts,
        closes,
        parents,
    } = encode_times(rows, &coded.timed, &choices, &ranges);
    let mut sequence = Vec::new();
    let ((), site_vectors) = rayon::join(
        || {
            encode_slots(
                rows,
                &coded.slotted,
                &parents,
                &ranges,
                &mut choices.slots,
                &mut parts,
            );
        },
        || {
            sequence = sequence::encode(&rows.sites, &closes, tables.sites.len());
            sites::encode(tables, &stems.of_site)
        },
    );

    let table_bytes = tables::store(batch, &choices, &site_vectors);
    // What the decoder would refuse must not be written.
    records::root::<fb::Chunk>(&table_bytes)?;
    compress(batch, &table_bytes, &sequence, &segments::join(parts))
}

/// Every choice but the slots' bases, which depend on the parents that coding the times finds.
fn choose(batch: &Batch, stems: &Stems) -> Choices {
    let lanes = LanePlan::new(batch, stems);
    let slots = SlotPlan::new(&batch.tables, &stems.records);
    let stored_stems = stems.records.iter().enumerate().map(|(index, stem)| {
        records::store_stem(stem, lanes.of_stem[index], slots.first_of_stem[index])
    });
    let first_start = batch.rows.starts.iter().copied().find(|&start| start != 0);
    Choices {
        stems: stored_stems.collect(),
        lanes: lanes.lanes,
        origin_ns: first_start.unwrap_or(0),
        segment_count: segments::count_for(batch.rows.len()),
        slots,
    }
}

struct CodedTimes {
    /// By segment, its time streams.
    parts: Vec<Parts>,
    /// By row, as in [`TimeColumns`].
    closes: Vec<u8>,
    parents: Vec<u32>,
}

fn encode_times(
    rows: &Rows,
    sites: &[TimedSite],
    choices: &Choices,
    ranges: &[Range<usize>],
) -> CodedTimes {
    let mut closes = vec![0; rows.len()];
    let mut parents = vec![NO_ROW; rows.len()];
    let mut rest_of_closes = &mut closes[..];
    let mut rest_of_parents = &mut parents[..];
    let mut segments = Vec::new();
    for range in ranges {
        segments.push(TimeColumns {
            sites: &rows.sites[range.clone()],
            starts: &rows.starts[range.clone()],
            durations: &rows.durations[range.clone()],
            closes: take_front(&mut rest_of_closes, range.len()),
            parents: take_front(&mut rest_of_parents, range.len()),
        });
    }
    let parts = segments.into_par_iter().map(|mut columns| {
        let mut coder = TimeCoder::new(
            NoiseWriter::new(),
            ResidualWriter::default(),
            ResidualWriter::default(),
        );
        coder.run(sites, &choices.lanes, choices.origin_ns, &mut columns);
        let mut parts = vec![coder.jitter.into_bytes(), coder.echoes.into_bytes()];
        parts.extend(coder.noise.into_streams());
        parts
    });
    CodedTimes {
        parts: parts.collect(),
        closes,
        parents,
    }
}

/// Chooses the predictors of `plan`, and adds the residuals of each register to each segment's `parts`.
fn encode_slots(
    rows: &Rows,
    sites: &[SlottedSite],
    parents: &[u32],
    ranges: &[Range<usize>],
    plan: &mut SlotPlan,
    parts: &mut [Parts],
) {
    let all_parents = parents_in_batch(parents, ranges);
    let all_rows = slot_rows(rows, &all_parents, &(0..rows.len()));
    let model = SlotModel::new(sites, &all_rows, plan.predictors.len(), plan.registers);
    choose_predictors(model, plan, &rows.slots);

    parts.par_iter_mut().zip(ranges).for_each(|(parts, range)| {
        let own_rows = slot_rows(rows, parents, range);
        let slots = &rows.slots[rows.first_slot(range.start)..];
        let mut residuals = vec![ResidualWriter::default(); plan.registers];
        let model = SlotModel::new(sites, &own_rows, plan.predictors.len(), plan.registers);
        model.run(&plan.predictors, slots, &mut residuals);
        parts.extend(residuals.into_iter().map(ResidualWriter::into_bytes));
    });
}

fn slot_rows<'a>(rows: &'a Rows, parents: &'a [u32], range: &Range<usize>) -> SlotRows<'a> {
    SlotRows {
        sites: &rows.sites[range.clone()],
        first_slot: rows.first_slot(range.start) as u32,
        slot_ends: &rows.slot_ends[range.clone()],
        starts: &rows.starts[range.clone()],
        durations: &rows.durations[range.clone()],
        parents: &parents[range.clone()],
    }
}

/// Parents as rows of the batch rather than of their segment.
fn parents_in_batch(parents: &[u32], segments: &[Range<usize>]) -> Vec<u32> {
    let mut all = Vec::with_capacity(parents.len());
    for range in segments {
        all.extend(
            parents[range.clone()]
                .iter()
                .map(|parent| parent.saturating_add(range.start as u32)),
        );
    }
    all
}

/// Puts a chunk's streams in order, and compresses them.
fn compress(
    batch: &Batch,
    table_bytes: &[u8],
    sequence: &[u8],
    columns: &Joined,
) -> Result<Vec<u8>> {
    let least_level = batch
        .original
        .as_ref()
        .map_or(0, |section| section.least_level);
    let repeating =
        |bytes: &[u8]| Texture::Repeating(level(bytes.len(), batch.len()).max(least_level));
    let (time_streams, residuals) = columns.streams.split_at(TIME_STREAMS);

    let mut all = Vec::new();
    for bytes in [
        table_bytes,
        batch.tables.pool.as_bytes(),
        sequence,
        &columns.lengths,
    ] {
        all.push((bytes, repeating(bytes)));
    }
    for bytes in time_streams {
        all.push((bytes, Texture::Noise));
    }
    for bytes in residuals {
        all.push((bytes, repeating(bytes)));
    }
    for property in &batch.properties {
        let bytes = property.json.as_bytes();
        all.push((bytes, repeating(bytes)));
    }
    if let Some(section) = &batch.original {
        for bytes in &section.streams {
            all.push((bytes, repeating(bytes)));
        }
    }
    streams::join(&all)
}

/// The zstd level at which a stream takes a small share of the time spent on the chunk's events.
fn level(stream_bytes: usize, events: usize) -> i32 {
    let events_per_byte = events / stream_bytes.max(1);
    match events_per_byte {
        0 => 3,
        1..4 => 5,
        _ => 7,
    }
}

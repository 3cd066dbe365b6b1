//! A chunk's payload to a batch. Nothing in it is trusted: sizes are checked before memory is
//! set aside, and references before the column coders follow them.

use std::ops::Range;

use rayon::prelude::*;
use tracereel_model::bytes::OrMalformed;
use tracereel_model::limits::ChunkCounts;
use tracereel_model::{Batch, Contents, Error, Property, Result, Rows, Section};

use super::coded_sites::CodedSites;
use super::segments::{self, ECHOES, FIRST_NOISE, JITTER, TIME_STREAMS, take_front};
use super::tables::{self, Loaded};
use crate::channel::ResidualReader;
use crate::noise::NoiseReader;
use crate::records::{self, items};
use crate::sequence::{self, Sequence};
use crate::slots::{Predictor, REGISTERS, SlotModel, SlotRows, SlottedSite};
use crate::times::{NO_ROW, TimeCoder, TimeColumns};
use crate::{fb, streams};

/// The streams of a chunk that have not been taken yet.
type Unread = std::vec::IntoIter<Vec<u8>>;

/// Decodes the payload of a chunk of `events` events, which has passed its checksum.
pub fn decode_chunk(payload: &[u8], events: u32) -> Result<Batch> {
    decode_streams(streams::split(payload)?, events)
}

/// Decodes a chunk from its decompressed streams.
pub fn decode_streams(streams: Vec<Vec<u8>>, events: u32) -> Result<Batch> {
    let mut unread = streams.into_iter();
    let table_bytes = unread.next().or_malformed("stream list")?;
    let pool = unread.next().or_malformed("stream list")?;
    let sequence = unread.next().or_malformed("stream list")?;
    let lengths = unread.next().or_malformed("stream list")?;
    let chunk = records::root::<fb::Chunk>(&table_bytes)?;
    let mut counts = ChunkCounts {
        events: events as usize,
        sites: chunk.sites().map_or(0, |sites| sites.count() as usize),
        layouts: chunk.layouts().map_or(0, |layouts| layouts.len()),
        ..ChunkCounts::default()
    };
    counts.check()?;
    let columns = take(&mut unread, TIME_STREAMS + chunk.register_count() as usize)?;
    let parts =
        segments::split(&columns, &lengths, chunk.segment_count()).or_malformed("segment list")?;
    let properties = take_properties(&mut unread, chunk)?;
    let original = take_original(&mut unread, chunk)?;

    let stems: Vec<fb::Stem> = items(chunk.stems()).copied().collect();
    let (loaded, sequence) = rayon::join(
        || tables::load(chunk, &stems, pool),
        || sequence::decode(&sequence, counts.events, counts.sites),
    );
    let Loaded {
        tables,
        stem_of_site,
    } = loaded.or_malformed("site table")?;
    let plan = ColumnPlan::load(chunk, CodedSites::new(&tables, &stems, &stem_of_site))?;
    let Sequence { sites, mut closes } = sequence.or_malformed("event sequence")?;

    let mut rows = blank_rows(sites, &plan.sites.slotted, &mut counts)?;
    divide(&mut rows, &mut closes, parts.len())
        .into_par_iter()
        .zip(&parts)
        .for_each(|(segment, parts)| plan.decode(segment, parts));

    let mut batch = Batch::new(Contents { tables, rows })?;
    batch.facts = records::load_facts(chunk.facts());
    batch.properties = properties;
    batch.original = original;
    Ok(batch)
}

fn take(unread: &mut Unread, count: usize) -> Result<Vec<Vec<u8>>> {
    if unread.len() < count {
        return Err(Error::corrupt("malformed stream list"));
    }
    Ok(unread.take(count).collect())
}

fn take_properties(unread: &mut Unread, chunk: fb::Chunk<'_>) -> Result<Vec<Property>> {
    let keys: Vec<_> = items(chunk.property_keys()).collect();
    let texts = take(unread, keys.len())?;
    let mut properties = Vec::new();
    for (key, text) in keys.into_iter().zip(texts) {
        let json = String::from_utf8(text).ok().or_malformed("property")?;
        properties.push(Property {
            key: key.to_owned(),
            json,
        });
    }
    Ok(properties)
}

fn take_original(unread: &mut Unread, chunk: fb::Chunk<'_>) -> Result<Option<Section>> {
    let streams = take(unread, chunk.original_streams() as usize)?;
    Ok(chunk.original().map(|name| Section {
        name: name.to_owned(),
        streams,
        least_level: 0,
        checkpoint: chunk.checkpoint().map(records::load_checkpoint),
    }))
}

/// Rows of these `sites` whose times and slots are all 0, unless `counts` has no room for the slots.
fn blank_rows(sites: Vec<u32>, slotted: &[SlottedSite], counts: &mut ChunkCounts) -> Result<Rows> {
    let mut slot_count = 0usize;
    let slot_ends = sites.iter().map(|&site| {
        slot_count = slot_count.saturating_add(slotted[site as usize].slots as usize);
        slot_count as u32
    });
    let slot_ends = slot_ends.collect();
    counts.slots = slot_count;
    counts.check()?;
    // Zeroing fresh memory takes long enough to share.
    let ([starts, durations], slots) = rayon::join(
        || [vec![0; sites.len()], vec![0; sites.len()]],
        || vec![0; slot_count],
    );
    Ok(Rows {
        sites,
        starts,
        durations,
        slot_ends,
        slots,
    })
}

/// One segment's share of the rows.
struct Segment<'a> {
    sites: &'a [u32],
    first_slot: u32,
    slot_ends: &'a [u32],
    closes: &'a mut [u8],
    starts: &'a mut [i64],
    durations: &'a mut [i64],
    slots: &'a mut [i64],
}

fn divide<'a>(rows: &'a mut Rows, mut closes: &'a mut [u8], count: usize) -> Vec<Segment<'a>> {
    let mut starts = &mut rows.starts[..];
    let mut durations = &mut rows.durations[..];
    let mut slots = &mut rows.slots[..];
    let mut first_slot = 0;
    let mut segments = Vec::with_capacity(count);
    for Range { start, end } in segments::ranges(rows.sites.len(), count) {
        let slot_ends = &rows.slot_ends[start..end];
        let slot_end = slot_ends.last().copied().unwrap_or(first_slot);
        segments.push(Segment {
            sites: &rows.sites[start..end],
            first_slot,
            slot_ends,
            closes: take_front(&mut closes, end - start),
            starts: take_front(&mut starts, end - start),
            durations: take_front(&mut durations, end - start),
            slots: take_front(&mut slots, (slot_end - first_slot) as usize),
        });
        first_slot = slot_end;
    }
    segments
}

/// How the columns of a chunk were coded.
struct ColumnPlan {
    sites: CodedSites,
    lanes: Vec<fb::Lane>,
    origin_ns: i64,
    predictors: Vec<Predictor>,
    registers: usize,
}

impl ColumnPlan {
    fn load(chunk: fb::Chunk<'_>, sites: CodedSites) -> Result<Self> {
        let plan = Self {
            sites,
            lanes: items(chunk.lanes()).copied().collect(),
            origin_ns: chunk.origin_ns(),
            predictors: items(chunk.predictors()).map(Predictor::from).collect(),
            registers: chunk.register_count() as usize,
        };
        if !plan.is_consistent() {
            return Err(Error::corrupt("malformed column plan"));
        }
        Ok(plan)
    }

    /// Whether every register, base, predictor and lane that it names exists.
    fn is_consistent(&self) -> bool {
        let predictors_are_known = self.predictors.iter().all(|predictor| {
            usize::from(predictor.register) < self.registers
                && predictor.base.variant_name().is_some()
        });
        let slots_have_predictors = self
            .sites
            .slotted
            .iter()
            .all(|site| site.predictors().end <= self.predictors.len());
        let lanes_are_known = self.sites.timed.iter().all(|site| {
            site.lane == 0 || (site.has_start && site.lane as usize <= self.lanes.len())
        });
        self.registers <= REGISTERS
            && predictors_are_known
            && slots_have_predictors
            && lanes_are_known
    }

    /// Fills a segment from its `parts` of the streams: first the times, from which slots may be predicted.
    fn decode(&self, segment: Segment<'_>, parts: &[&[u8]]) {
        let mut parents = vec![NO_ROW; segment.sites.len()];
        let mut columns = TimeColumns {
            sites: segment.sites,
            starts: &mut *segment.starts,
            durations: &mut *segment.durations,
            closes: segment.closes,
            parents: &mut parents,
        };
        let mut times = TimeCoder::new(
            NoiseReader::new(&parts[FIRST_NOISE..]),
            ResidualReader::new(parts[JITTER]),
            ResidualReader::new(parts[ECHOES]),
        );
        times.run(&self.sites.timed, &self.lanes, self.origin_ns, &mut columns);

        let rows = SlotRows {
            sites: segment.sites,
            first_slot: segment.first_slot,
            slot_ends: segment.slot_ends,
            starts: segment.starts,
            durations: segment.durations,
            parents: &parents,
        };
        let mut readers: Vec<_> = parts[TIME_STREAMS..]
            .iter()
            .map(|bytes| ResidualReader::new(bytes))
            .collect();
        let model = SlotModel::new(
            &self.sites.slotted,
            &rows,
            self.predictors.len(),
            self.registers,
        );
        model.run(&self.predictors, segment.slots, &mut readers);
    }
}

use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, OrMalformed};
use tracereel_model::limits::ChunkCounts;
use tracereel_model::{Batch, Contents, Layout, Pool, Property, Result, Rows, Section, Tables};

use super::{TIME_STREAMS, take_front};
use crate::channel::ResidualReader;
use crate::noise::NoiseReader;
use crate::records::{self, items};
use crate::slots::{Predictor, REGISTERS, SlotModel, SlotRows};
use crate::times::{NO_ROW, TimeCoder, TimeColumns};
use crate::{fb, sequence, sites, streams};

/// Decodes the payload of a chunk of `events` events, which has passed its checksum.
pub fn decode_chunk(payload: &[u8], events: u32) -> Result<Batch> {
    decode_streams(streams::split(payload)?, events)
}

/// Decodes a chunk from its decompressed streams.
pub fn decode_streams(streams: Vec<Vec<u8>>, events: u32) -> Result<Batch> {
    let mut streams = streams.into_iter();
    let mut take = |count: usize| {
        Some(streams.by_ref().take(count).collect::<Vec<_>>())
            .filter(|taken| taken.len() == count)
            .or_malformed("stream list")
    };
    let [table_bytes, pool, sequence, lengths] = take(4)?.try_into().expect("four were taken");
    let chunk = records::root::<fb::Chunk>(&table_bytes)?;
    let mut counts = ChunkCounts {
        events: events as usize,
        sites: chunk.sites().map_or(0, |sites| sites.count() as usize),
        layouts: chunk.layouts().map_or(0, |layouts| layouts.len()),
        ..ChunkCounts::default()
    };
    counts.check()?;
    let registers = chunk.register_count() as usize;
    let columns = take(TIME_STREAMS + registers)?;
    let parts =
        split_segments(&columns, &lengths, chunk.segment_count()).or_malformed("segment list")?;
    let keys: Vec<_> = items(chunk.property_keys()).collect();
    let properties = keys.iter().zip(take(keys.len())?).map(|(&key, json)| {
        Some(Property {
            key: key.to_owned(),
            json: String::from_utf8(json).ok()?,
        })
    });
    let properties = properties.collect::<Option<_>>().or_malformed("property")?;
    let original_streams = take(chunk.original_streams() as usize)?;

    let stems: Vec<fb::Stem> = items(chunk.stems()).copied().collect();
    let (tables, sequence) = rayon::join(
        || load_tables(chunk, &stems, pool),
        || sequence::decode(&sequence, counts.events, counts.sites),
    );
    let (tables, stem_of_site) = tables.or_malformed("site table")?;
    let (timed, slotted) = super::coded_sites(&tables, &stems, &stem_of_site);
    let predictors: Vec<Predictor> = items(chunk.predictors()).map(Predictor::from).collect();
    let lanes: Vec<fb::Lane> = items(chunk.lanes()).copied().collect();
    let is_consistent = registers <= REGISTERS
        && predictors.iter().all(|predictor| {
            (predictor.register as usize) < registers && predictor.base.variant_name().is_some()
        })
        && slotted
            .iter()
            .all(|site| site.first_predictor as usize + site.slots as usize <= predictors.len())
        && timed
            .iter()
            .all(|site| site.lane as usize <= if site.has_start { lanes.len() } else { 0 });
    is_consistent.then_some(()).or_malformed("column plan")?;

    let (sites, mut closes) = sequence.or_malformed("event sequence")?;
    let slot_ends = sites.iter().map(|&site| {
        counts.slots = counts
            .slots
            .saturating_add(slotted[site as usize].slots as usize);
        counts.slots as u32
    });
    let slot_ends: Vec<u32> = slot_ends.collect();
    counts.check()?;
    let zeros = || vec![0; sites.len()];
    // Zeroing fresh memory takes long enough to share.
    let ((mut starts, mut durations), mut slots) =
        rayon::join(|| (zeros(), zeros()), || vec![0; counts.slots]);

    let first_slot = |row: usize| row.checked_sub(1).map_or(0, |before| slot_ends[before]);
    let mut rest = (&mut *starts, &mut *durations, &mut *closes, &mut *slots);
    let segments = super::segments(sites.len(), parts.len())
        .into_iter()
        .map(|range| {
            let slots = take_front(
                &mut rest.3,
                (first_slot(range.end) - first_slot(range.start)) as usize,
            );
            (
                take_front(&mut rest.0, range.len()),
                take_front(&mut rest.1, range.len()),
                take_front(&mut rest.2, range.len()),
                slots,
                range,
            )
        });
    segments
        .collect::<Vec<_>>()
        .into_par_iter()
        .zip(&parts)
        .for_each(|((starts, durations, closes, slots, range), part)| {
            let (sites, mut parents) = (&sites[range.clone()], vec![NO_ROW; range.len()]);
            let mut columns = TimeColumns {
                sites,
                starts: &mut *starts,
                durations: &mut *durations,
                closes,
                parents: &mut parents,
            };
            let mut times = TimeCoder::new(
                NoiseReader::new(&part[2..]),
                ResidualReader::new(part[0]),
                ResidualReader::new(part[1]),
            );
            times.run(&timed, &lanes, chunk.origin_ns(), &mut columns);

            let rows = SlotRows {
                sites,
                first_slot: first_slot(range.start),
                slot_ends: &slot_ends[range],
                starts,
                durations,
                parents: &parents,
            };
            let mut readers: Vec<_> = part[TIME_STREAMS..]
                .iter()
                .map(|bytes| ResidualReader::new(bytes))
                .collect();
            SlotModel::new(&slotted, &rows, predictors.len(), registers).run(
                &predictors,
                slots,
                &mut readers,
            );
        });

    let rows = Rows {
        sites,
        starts,
        durations,
        slot_ends,
        slots,
    };
    let original = chunk.original().map(|name| Section {
        name: name.to_owned(),
        streams: original_streams,
        least_level: 0,
        checkpoint: chunk.checkpoint().map(records::load_checkpoint),
    });
    let mut batch = Batch::new(Contents { tables, rows })?;
    batch.facts = records::load_facts(chunk.facts());
    batch.properties = properties;
    batch.original = original;
    Ok(batch)
}

/// For each segment, its part of each stream.
fn split_segments<'a>(
    streams: &'a [Vec<u8>],
    lengths: &[u8],
    count: u32,
) -> Option<Vec<Vec<&'a [u8]>>> {
    (1..=64).contains(&count).then_some(())?;
    let (mut lengths, mut rests) = (
        Cursor(lengths),
        streams
            .iter()
            .map(|bytes| Cursor(bytes))
            .collect::<Vec<_>>(),
    );
    let mut next_segment = || {
        rests
            .iter_mut()
            .map(|rest| rest.take(lengths.index()?))
            .collect::<Option<Vec<_>>>()
    };
    let mut parts = (1..count)
        .map(|_| next_segment())
        .collect::<Option<Vec<_>>>()?;
    parts.push(rests.iter().map(|rest| rest.0).collect());
    Some(parts)
}

fn load_tables(
    chunk: fb::Chunk<'_>,
    stems: &[fb::Stem],
    pool: Vec<u8>,
) -> Option<(Tables, Vec<u32>)> {
    let mut tables = Tables {
        pool: Pool::from_bytes(pool)?,
        ..Tables::default()
    };
    let last_value = tables.pool.last_id();
    let mut fields = items(chunk.fields())
        .map(|field| records::load_field(field).filter(|field| field.key <= last_value));
    let stored_sites = chunk.sites()?;
    for layout in items(chunk.layouts()) {
        let own = (0..layout.field_count())
            .map(|_| fields.next()?)
            .collect::<Option<_>>()?;
        tables
            .layouts
            .push(Layout::new(layout.has_start(), layout.has_duration(), own)?);
    }
    let stems = stems.iter().map(records::load_stem).map(|stem| {
        let values = [stem.category, stem.track.process, stem.track.thread];
        (values.iter().all(|&id| id <= last_value) && (stem.layout as usize) < tables.layouts.len())
            .then_some(stem)
    });
    let stems: Vec<_> = stems.collect::<Option<_>>()?;
    let kernels = items(chunk.kernels()).map(records::load_kernel).collect();
    let stem_of_site = sites::decode(stored_sites, &stems, kernels, &mut tables)?;
    Some((tables, stem_of_site))
}

use tracereel_model::bytes::OrMalformed;
use tracereel_model::{Batch, Error, Layout, Pool, Property, Result, Rows, Section, Tables, limits};

use crate::channel::ResidualReader;
use crate::noise::{CLASSES, NoiseReader};
use crate::records::{self, items};
use crate::slots::{Predictor, SlotModel, SlotRows};
use crate::times::{NO_ROW, TimeCoder, TimeColumns};
use crate::{fb, sequence, sites, streams};

/// Decodes the payload of a chunk of `events` events, which has passed its checksum.
pub fn decode_chunk(payload: &[u8], events: u32) -> Result<Batch> {
    decode_streams(streams::split(payload)?, events)
}

/// Decodes a chunk from its decompressed streams.
pub fn decode_streams(streams: Vec<Vec<u8>>, events: u32) -> Result<Batch> {
    if events as usize > limits::CHUNK_EVENTS {
        return Err(Error::limit("the number of events in a chunk", limits::CHUNK_EVENTS));
    }
    let mut streams = streams.into_iter();
    let mut take = |count: usize| {
        Some(streams.by_ref().take(count).collect::<Vec<_>>())
            .filter(|taken| taken.len() == count)
            .or_malformed("stream list")
    };
    let [table_bytes, pool, sequence] = take(3)?.try_into().expect("three were taken");
    let chunk = records::root::<fb::Chunk>(&table_bytes)?;
    let (time_streams, residuals) = (take(3 + CLASSES)?, take(chunk.register_count() as usize)?);
    let keys: Vec<_> = items(chunk.property_keys()).collect();
    let properties = keys
        .iter()
        .zip(take(keys.len())?)
        .map(|(&key, json)| Some(Property { key: key.to_owned(), json: String::from_utf8(json).ok()? }));
    let properties = properties.collect::<Option<_>>().or_malformed("property")?;
    let original_streams = take(chunk.original_streams() as usize)?;

    let stems: Vec<fb::Stem> = items(chunk.stems()).copied().collect();
    let (tables, stem_of_site) = load_tables(chunk, &stems, pool).or_malformed("site table")?;
    let (timed, slotted) = super::coded_sites(&tables, &stems, &stem_of_site);
    let predictors: Vec<Predictor> = items(chunk.predictors()).map(Predictor::from).collect();
    let lanes: Vec<fb::Lane> = items(chunk.lanes()).copied().collect();
    let is_consistent = predictors.iter().all(|predictor| (predictor.register as usize) < residuals.len())
        && slotted.iter().all(|site| site.first_predictor as usize + site.slots as usize <= predictors.len())
        && timed.iter().all(|site| site.lane as usize <= if site.has_start { lanes.len() } else { 0 });
    is_consistent.then_some(()).or_malformed("column plan")?;

    let (sites, mut closes) =
        sequence::decode(&sequence, events as usize, tables.sites.len()).or_malformed("event sequence")?;
    let mut slot_count = 0u64;
    let slot_ends = sites
        .iter()
        .map(|&site| (slot_count += u64::from(slotted[site as usize].slots), slot_count as u32).1)
        .collect();
    let site_slots: u64 = slotted.iter().map(|site| u64::from(site.slots)).sum();
    if 8 * slot_count + 24 * site_slots > limits::CHUNK_BYTES as u64 / 2 {
        return Err(Error::limit("the size of a chunk's varying values in bytes", limits::CHUNK_BYTES / 2));
    }
    let zeros = || vec![0; sites.len()];
    let mut rows =
        Rows { starts: zeros(), durations: zeros(), slots: vec![0; slot_count as usize], slot_ends, sites };

    let mut parents = vec![NO_ROW; rows.len()];
    let (starts, durations) = (&mut *rows.starts, &mut *rows.durations);
    let mut columns =
        TimeColumns { sites: &rows.sites, starts, durations, closes: &mut closes, parents: &mut parents };
    let [jitter, echoes] = [0, 1].map(|index| ResidualReader::new(&time_streams[index]));
    TimeCoder::new(NoiseReader::new(&time_streams[2..]), jitter, echoes).run(
        &timed,
        &lanes,
        chunk.origin_ns(),
        &mut columns,
    );

    let slot_rows = SlotRows {
        sites: &rows.sites,
        slot_ends: &rows.slot_ends,
        durations: &rows.durations,
        parents: &parents,
    };
    let mut readers: Vec<_> = residuals.iter().map(|bytes| ResidualReader::new(bytes)).collect();
    SlotModel::new(&slotted, &slot_rows, predictors.len(), readers.len()).run(
        &predictors,
        &mut *rows.slots,
        &mut readers,
    );

    let original = chunk.original().map(|name| Section { name: name.to_owned(), streams: original_streams });
    Ok(Batch { tables, rows, facts: records::load_facts(chunk.facts()), properties, original })
}

fn load_tables(chunk: fb::Chunk<'_>, stems: &[fb::Stem], pool: Vec<u8>) -> Option<(Tables, Vec<u32>)> {
    let mut tables = Tables { pool: Pool::from_bytes(pool)?, ..Tables::default() };
    let last_value = tables.pool.last_id();
    let mut fields =
        items(chunk.fields()).map(|field| records::load_field(field).filter(|field| field.key <= last_value));
    let stored_sites = chunk.sites().filter(|sites| sites.count() as usize <= limits::CHUNK_EVENTS / 2)?;
    for layout in items(chunk.layouts()).take(limits::CHUNK_EVENTS / 2) {
        let own = (0..layout.field_count()).map(|_| fields.next()?).collect::<Option<_>>()?;
        tables.layouts.push(Layout::new(layout.has_start(), layout.has_duration(), own)?);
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

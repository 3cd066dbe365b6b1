use std::ops::Range;

use flatbuffers::FlatBufferBuilder;
use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_model::bytes::put_varint;
use tracereel_model::{Batch, Contents, Result, SiteRecord, SlotType, Tables, keys};

use crate::channel::ResidualWriter;
use crate::noise::NoiseWriter;
use crate::records::{self, store_strings};
use crate::sites::SiteVectors;
use crate::slots::{Predictor, REGISTERS, SlotKind, SlotModel, SlotRows};
use crate::streams::{self, Texture};
use crate::times::{NO_ROW, TimeCoder, TimeColumns};
use crate::{fb, plan, sequence, sites};

/// A predictor for each slot, shared by the stems of one kind, category and layout.
#[derive(Default)]
struct SlotPlan {
    predictors: Vec<Predictor>,
    kinds: Vec<SlotKind>,
    registers: usize,
    first_of_stem: Vec<u32>,
}

impl SlotPlan {
    fn new(tables: &Tables, stems: &[SiteRecord]) -> Self {
        let mut plan = Self::default();
        let (mut groups, mut registers) = (HashMap::default(), HashMap::default());
        for stem in stems {
            let first = *groups
                .entry((stem.kind, stem.category, stem.layout))
                .or_insert_with(|| {
                    let first = plan.predictors.len() as u32;
                    for (key, slot_type) in tables.layout_of(stem).slots() {
                        // Keys that are themselves data would otherwise get a stream each.
                        let next = (registers.len() % REGISTERS) as u16;
                        let register = *registers.entry((key, slot_type)).or_insert(next);
                        plan.predictors.push(Predictor {
                            base: fb::Base::LAST,
                            operand: register.into(),
                            register,
                        });
                        plan.kinds.push(match slot_type {
                            SlotType::Decimal => SlotKind::Decimal,
                            SlotType::Int if tables.pool.is_text(key, keys::THREAD_TIME) => {
                                SlotKind::ThreadTime
                            }
                            _ => SlotKind::Other,
                        });
                    }
                    first
                });
            plan.first_of_stem.push(first);
        }
        Self {
            registers: registers.len().min(REGISTERS),
            ..plan
        }
    }
}

/// Encodes a batch as a chunk's payload.
///
/// # Errors
/// Fails if it is past any limit that [`decode_chunk`](crate::decode_chunk) has.
pub fn encode_chunk(batch: &Batch) -> Result<Vec<u8>> {
    let Contents { tables, rows } = &**batch;
    batch.counts().check()?;
    let (stems, stem_of_site) = sites::stems(tables);
    let (lanes, lane_of_stem) = plan::lanes(batch, &stems, &stem_of_site);
    let mut slot_plan = SlotPlan::new(tables, &stems);
    let stems = stems.iter().zip(lane_of_stem).zip(&slot_plan.first_of_stem);
    let stems: Vec<_> = stems
        .map(|((stem, lane), &first)| records::store_stem(stem, lane, first))
        .collect();
    let (timed, slotted) = super::coded_sites(tables, &stems, &stem_of_site);
    let origin = rows
        .starts
        .iter()
        .copied()
        .find(|&start| start != 0)
        .unwrap_or(0);

    let segments = super::segments(rows.len(), segment_count(rows.len()));
    let (mut closes, mut parents) = (vec![0; rows.len()], vec![NO_ROW; rows.len()]);
    let (mut rest_of_closes, mut rest_of_parents) = (&mut *closes, &mut *parents);
    let columns = segments.iter().map(|range| TimeColumns {
        sites: &rows.sites[range.clone()],
        starts: &rows.starts[range.clone()],
        durations: &rows.durations[range.clone()],
        closes: super::take_front(&mut rest_of_closes, range.len()),
        parents: super::take_front(&mut rest_of_parents, range.len()),
    });
    let times = columns
        .collect::<Vec<_>>()
        .into_par_iter()
        .map(|mut columns| {
            let mut coder = TimeCoder::new(
                NoiseWriter::new(),
                ResidualWriter::default(),
                ResidualWriter::default(),
            );
            coder.run(&timed, &lanes, origin, &mut columns);
            [coder.jitter.into_bytes(), coder.echoes.into_bytes()]
                .into_iter()
                .chain(coder.noise.into_streams())
                .collect()
        });
    let mut parts: Vec<Vec<Vec<u8>>> = times.collect();

    let code_slots = || {
        let slot_rows = |range: &Range<usize>| SlotRows {
            sites: &rows.sites[range.clone()],
            first_slot: rows.first_slot(range.start) as u32,
            slot_ends: &rows.slot_ends[range.clone()],
            starts: &rows.starts[range.clone()],
            durations: &rows.durations[range.clone()],
            parents: &parents[range.clone()],
        };
        let SlotPlan {
            predictors,
            kinds,
            registers,
            ..
        } = &mut slot_plan;
        let all_parents = parents_in_batch(&parents, &segments);
        let all = SlotRows {
            parents: &all_parents,
            ..slot_rows(&(0..rows.len()))
        };
        SlotModel::new(&slotted, &all, kinds.len(), *registers).choose(
            predictors,
            kinds,
            &rows.slots,
            plan::sample(rows.len()),
        );
        parts
            .par_iter_mut()
            .zip(&segments)
            .for_each(|(part, range)| {
                let mut residuals = vec![ResidualWriter::default(); *registers];
                let slots = &rows.slots[rows.first_slot(range.start)..];
                SlotModel::new(&slotted, &slot_rows(range), kinds.len(), *registers).run(
                    predictors,
                    slots,
                    &mut residuals,
                );
                part.extend(residuals.into_iter().map(ResidualWriter::into_bytes));
            });
    };
    let code_sites = || {
        (
            sequence::encode(&rows.sites, &closes, tables.sites.len()),
            sites::encode(tables, &stem_of_site),
        )
    };
    let ((), (sequence, site_vectors)) = rayon::join(code_slots, code_sites);

    let table_bytes = build_tables(
        batch,
        &stems,
        &site_vectors,
        &lanes,
        origin,
        segments.len(),
        &slot_plan,
    );
    records::root::<fb::Chunk>(&table_bytes)?;
    let (columns, lengths) = concatenate(parts);
    let (time_streams, residuals) = columns.split_at(super::TIME_STREAMS);
    let first = [&table_bytes, tables.pool.as_bytes(), &sequence, &lengths];
    let properties = batch
        .properties
        .iter()
        .map(|property| property.json.as_bytes());
    let original = batch
        .original
        .iter()
        .flat_map(|section| &section.streams)
        .map(Vec::as_slice);
    let least_level = batch
        .original
        .as_ref()
        .map_or(0, |section| section.least_level);
    let repeating = |bytes| {
        (
            bytes,
            Texture::Repeating(level(<[u8]>::len(bytes), rows.len()).max(least_level)),
        )
    };
    let all = first
        .into_iter()
        .map(repeating)
        .chain(time_streams.iter().map(|bytes| (&**bytes, Texture::Noise)));
    let all = all.chain(
        residuals
            .iter()
            .map(Vec::as_slice)
            .chain(properties)
            .chain(original)
            .map(repeating),
    );
    streams::join(&all.collect::<Vec<_>>())
}

/// Each segment learns its estimates afresh, so there are only as many as can pay for that.
fn segment_count(rows: usize) -> usize {
    match rows {
        ..12_000 => 1,
        12_000..300_000 => 2,
        _ => 4,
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

/// Joins the segments' parts of each stream, and lists the lengths of all but the last segment's.
fn concatenate(parts: Vec<Vec<Vec<u8>>>) -> (Vec<Vec<u8>>, Vec<u8>) {
    let mut lengths = Vec::new();
    parts[..parts.len() - 1]
        .iter()
        .flatten()
        .for_each(|part| put_varint(&mut lengths, part.len() as u64));
    let joined = parts.into_iter().reduce(|mut streams, next| {
        streams
            .iter_mut()
            .zip(next)
            .for_each(|(stream, part)| stream.extend(part));
        streams
    });
    (joined.unwrap_or_default(), lengths)
}

/// The zstd level at which a stream takes a small share of the time spent on the chunk's events.
fn level(stream_bytes: usize, events: usize) -> i32 {
    match events * 16 / stream_bytes.max(1) {
        64.. => 7,
        16.. => 5,
        _ => 3,
    }
}

fn build_tables(
    batch: &Batch,
    stems: &[fb::Stem],
    vectors: &SiteVectors,
    lanes: &[fb::Lane],
    origin_ns: i64,
    segments: usize,
    slots: &SlotPlan,
) -> Vec<u8> {
    let builder = &mut FlatBufferBuilder::new();
    let layouts = &batch.tables.layouts;
    let sites = fb::SitesArgs {
        count: batch.tables.sites.len() as u32,
        stems: Some(builder.create_vector(&vectors.stems)),
        names: Some(builder.create_vector(&vectors.names)),
        constants: Some(builder.create_vector(&vectors.constants)),
        kernels: Some(builder.create_vector(&vectors.kernels)),
    };
    let fields: Vec<_> = layouts
        .iter()
        .flat_map(|layout| layout.fields())
        .map(records::store_field)
        .collect();
    let layouts = layouts.iter().map(|layout| {
        fb::Layout::new(
            layout.fields().len() as u32,
            layout.has_start,
            layout.has_duration,
        )
    });
    let predictors = slots.predictors.iter().map(|predictor| {
        fb::Predictor::new(predictor.operand, predictor.register.into(), predictor.base)
    });
    let checkpoint = batch
        .original
        .as_ref()
        .and_then(|section| section.checkpoint);
    let args = fb::ChunkArgs {
        sites: Some(fb::Sites::create(builder, &sites)),
        stems: Some(builder.create_vector(stems)),
        layouts: Some(builder.create_vector_from_iter(layouts)),
        fields: Some(builder.create_vector(&fields)),
        kernels: Some(builder.create_vector(&vectors.kernel_stats)),
        lanes: Some(builder.create_vector(lanes)),
        origin_ns,
        segment_count: segments as u32,
        predictors: Some(builder.create_vector_from_iter(predictors)),
        register_count: slots.registers as u32,
        facts: Some(records::store_facts(builder, &batch.facts)),
        property_keys: store_strings(
            builder,
            batch.properties.iter().map(|property| &property.key),
        ),
        original: batch
            .original
            .as_ref()
            .map(|section| builder.create_string(&section.name)),
        original_streams: batch
            .original
            .as_ref()
            .map_or(0, |section| section.streams.len() as u32),
        checkpoint: checkpoint.map(|checkpoint| records::store_checkpoint(builder, checkpoint)),
    };
    let root = fb::Chunk::create(builder, &args);
    builder.finish_minimal(root);
    builder.finished_data().to_vec()
}

use flatbuffers::FlatBufferBuilder;
use foldhash::HashMap;
use tracereel_model::{Batch, Error, Result, SiteRecord, SlotType, Tables, limits};

use crate::channel::ResidualWriter;
use crate::noise::NoiseWriter;
use crate::records::{self, store_strings};
use crate::sites::SiteVectors;
use crate::slots::{Predictor, SlotModel, SlotRows};
use crate::streams::{self, Stream, Texture};
use crate::times::{NO_ROW, TimeCoder, TimeColumns};
use crate::{fb, plan, sequence, sites};

/// A predictor for each slot, shared by the stems of one kind, category and layout.
#[derive(Default)]
struct SlotPlan {
    predictors: Vec<Predictor>,
    types: Vec<SlotType>,
    registers: usize,
    first_of_stem: Vec<u32>,
}

impl SlotPlan {
    fn new(tables: &Tables, stems: &[SiteRecord]) -> Self {
        let mut plan = Self::default();
        let (mut groups, mut registers) = (HashMap::default(), HashMap::default());
        for stem in stems {
            let first = *groups.entry((stem.kind, stem.category, stem.layout)).or_insert_with(|| {
                let first = plan.predictors.len() as u32;
                for (key, slot_type) in tables.layout_of(stem).slots() {
                    // Keys that are themselves data would otherwise get a stream each.
                    let next = registers.len() as u32 % 1024;
                    let register = *registers.entry((key, slot_type)).or_insert(next);
                    plan.predictors.push(Predictor { base: fb::Base::LAST, operand: register, register });
                    plan.types.push(slot_type);
                }
                first
            });
            plan.first_of_stem.push(first);
        }
        Self { registers: registers.len().min(1024), ..plan }
    }
}

/// Encodes a batch as a chunk's payload.
pub fn encode_chunk(batch: &Batch) -> Result<Vec<u8>> {
    let Batch { tables, rows, .. } = batch;
    if batch.len() > limits::CHUNK_EVENTS {
        return Err(Error::limit("the number of events in a chunk", limits::CHUNK_EVENTS));
    }
    let (stems, stem_of_site) = sites::stems(tables);
    let (lanes, lane_of_stem) = plan::lanes(batch, &stems, &stem_of_site);
    let mut slot_plan = SlotPlan::new(tables, &stems);
    let stems = stems.iter().zip(lane_of_stem).zip(&slot_plan.first_of_stem);
    let stems: Vec<_> = stems.map(|((stem, lane), &first)| records::store_stem(stem, lane, first)).collect();
    let (timed, slotted) = super::coded_sites(tables, &stems, &stem_of_site);
    let origin = rows.starts.iter().copied().find(|&start| start != 0).unwrap_or(0);

    let (mut closes, mut parents) = (vec![0; rows.len()], vec![NO_ROW; rows.len()]);
    let code_times = || {
        let mut coder =
            TimeCoder::new(NoiseWriter::new(), ResidualWriter::default(), ResidualWriter::default());
        let (starts, durations) = (&*rows.starts, &*rows.durations);
        let mut columns =
            TimeColumns { sites: &rows.sites, starts, durations, closes: &mut closes, parents: &mut parents };
        coder.run(&timed, &lanes, origin, &mut columns);
        coder
    };
    let (times, site_vectors) = rayon::join(code_times, || sites::encode(tables, &stem_of_site));
    let code_slots = || {
        let slot_rows = SlotRows {
            sites: &rows.sites,
            slot_ends: &rows.slot_ends,
            durations: &rows.durations,
            parents: &parents,
        };
        let SlotPlan { predictors, types, registers, .. } = &mut slot_plan;
        let model = || SlotModel::new(&slotted, &slot_rows, types.len(), *registers);
        model().choose(predictors, types, &rows.slots, plan::sample(rows.len()));
        let mut residuals = vec![ResidualWriter::default(); *registers];
        model().run(predictors, &*rows.slots, &mut residuals);
        residuals
    };
    let (residuals, sequence) =
        rayon::join(code_slots, || sequence::encode(&rows.sites, &closes, tables.sites.len()));

    let table_bytes = build_tables(batch, &stems, &site_vectors, &lanes, origin, &slot_plan);
    let repeating = |bytes: std::borrow::Cow<'static, [u8]>| -> Stream<'static> {
        let texture = Texture::Repeating(level(bytes.len(), rows.len()));
        (bytes, texture)
    };
    let borrowed = |bytes| -> Stream<'_> {
        (std::borrow::Cow::Borrowed(bytes), Texture::Repeating(level(<[u8]>::len(bytes), rows.len())))
    };
    let mut all =
        vec![repeating(table_bytes.into()), borrowed(tables.pool.as_bytes()), repeating(sequence.into())];
    all.extend([times.jitter, times.echoes].map(|stream| (stream.into_bytes().into(), Texture::Noise)));
    all.extend(times.noise.into_streams().map(|bytes| (bytes.into(), Texture::Noise)));
    all.extend(residuals.into_iter().map(|stream| repeating(stream.into_bytes().into())));
    all.extend(batch.properties.iter().map(|property| borrowed(property.json.as_bytes())));
    all.extend(batch.original.iter().flat_map(|section| &section.streams).map(|bytes| borrowed(bytes)));
    streams::join(&all)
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
    let fields: Vec<_> =
        layouts.iter().flat_map(|layout| layout.fields()).map(records::store_field).collect();
    let layouts = layouts
        .iter()
        .map(|layout| fb::Layout::new(layout.fields().len() as u32, layout.has_start, layout.has_duration));
    let predictors = slots
        .predictors
        .iter()
        .map(|predictor| fb::Predictor::new(predictor.operand, predictor.register, predictor.base));
    let args = fb::ChunkArgs {
        sites: Some(fb::Sites::create(builder, &sites)),
        stems: Some(builder.create_vector(stems)),
        layouts: Some(builder.create_vector_from_iter(layouts)),
        fields: Some(builder.create_vector(&fields)),
        kernels: Some(builder.create_vector(&vectors.kernel_stats)),
        lanes: Some(builder.create_vector(lanes)),
        origin_ns,
        predictors: Some(builder.create_vector_from_iter(predictors)),
        register_count: slots.registers as u32,
        facts: Some(records::store_facts(builder, &batch.facts)),
        property_keys: store_strings(builder, batch.properties.iter().map(|property| &property.key)),
        original: batch.original.as_ref().map(|section| builder.create_string(&section.name)),
        original_streams: batch.original.as_ref().map_or(0, |section| section.streams.len() as u32),
    };
    let root = fb::Chunk::create(builder, &args);
    builder.finish_minimal(root);
    builder.finished_data().to_vec()
}

//! A chunk's first stream: its tables, and how its columns were coded.

use flatbuffers::FlatBufferBuilder;
use tracereel_model::{Batch, Layout, Pool, Tables};

use crate::fb;
use crate::records::{self, items, store_strings};
use crate::sites::{self, SiteVectors};
use crate::slots::SlotPlan;

/// What the encoder has chosen, and the decoder must be told.
pub struct Choices {
    pub stems: Vec<fb::Stem>,
    pub lanes: Vec<fb::Lane>,
    pub origin_ns: i64,
    pub segment_count: usize,
    pub slots: SlotPlan,
}

/// The bytes of an [`fb::Chunk`].
pub fn store(batch: &Batch, choices: &Choices, vectors: &SiteVectors) -> Vec<u8> {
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
    let predictors = choices.slots.predictors.iter().map(|predictor| {
        fb::Predictor::new(predictor.operand, predictor.register.into(), predictor.base)
    });
    let original = batch.original.as_ref();
    let checkpoint = original.and_then(|section| section.checkpoint);
    let property_keys = batch.properties.iter().map(|property| &property.key);
    let args = fb::ChunkArgs {
        sites: Some(fb::Sites::create(builder, &sites)),
        stems: Some(builder.create_vector(&choices.stems)),
        layouts: Some(builder.create_vector_from_iter(layouts)),
        fields: Some(builder.create_vector(&fields)),
        kernels: Some(builder.create_vector(&vectors.kernel_stats)),
        lanes: Some(builder.create_vector(&choices.lanes)),
        origin_ns: choices.origin_ns,
        segment_count: choices.segment_count as u32,
        predictors: Some(builder.create_vector_from_iter(predictors)),
        register_count: choices.slots.registers as u32,
        facts: Some(records::store_facts(builder, &batch.facts)),
        property_keys: store_strings(builder, property_keys),
        original: original.map(|section| builder.create_string(&section.name)),
        original_streams: original.map_or(0, |section| section.streams.len() as u32),
        checkpoint: checkpoint.map(|checkpoint| records::store_checkpoint(builder, checkpoint)),
    };
    let root = fb::Chunk::create(builder, &args);
    builder.finish_minimal(root);
    builder.finished_data().to_vec()
}

/// A chunk's tables, in which every reference has been checked.
pub struct Loaded {
    pub tables: Tables,
    pub stem_of_site: Vec<u32>,
}

pub fn load(chunk: fb::Chunk<'_>, stems: &[fb::Stem], pool: Vec<u8>) -> Option<Loaded> {
    let mut tables = Tables {
        pool: Pool::from_bytes(pool)?,
        ..Tables::default()
    };
    let last_value = tables.pool.last_id();
    let mut stored_fields = items(chunk.fields());
    for layout in items(chunk.layouts()) {
        let mut fields = Vec::new();
        for _ in 0..layout.field_count() {
            let field = records::load_field(stored_fields.next()?)?;
            if field.key > last_value {
                return None;
            }
            fields.push(field);
        }
        let layout = Layout::new(layout.has_start(), layout.has_duration(), fields)?;
        tables.layouts.push(layout);
    }
    let stems: Vec<_> = stems.iter().map(records::load_stem).collect();
    for stem in &stems {
        let values = [stem.category, stem.track.process, stem.track.thread];
        if values.iter().any(|&id| id > last_value) || stem.layout as usize >= tables.layouts.len()
        {
            return None;
        }
    }
    let kernels = items(chunk.kernels()).map(records::load_kernel).collect();
    let stem_of_site = sites::decode(chunk.sites()?, &stems, kernels, &mut tables)?;
    Some(Loaded {
        tables,
        stem_of_site,
    })
}

//! The index: where the chunks are, and the summary that `info` prints.

use flatbuffers::FlatBufferBuilder;
use tracereel_model::bytes::OrMalformed;
use tracereel_model::{AtZero, ChunkOutline, Id, Result, Span, Streams, Summary, Value};

use crate::fb;
use crate::records::{
    self, items, load_device, load_span, store_device, store_span, store_strings,
};
use crate::streams::{self, Texture};

/// zstd's default. An index is too small for a higher one to matter.
const LEVEL: i32 = 3;

/// Where a chunk is and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkEntry {
    /// Where its frame starts in the file.
    pub offset: u64,
    /// What it holds.
    pub outline: ChunkOutline,
}

/// The last frame of a capture.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    /// The chunks in order.
    pub chunks: Vec<ChunkEntry>,
    /// Counts and ranges over all of them.
    pub summary: Summary,
}

impl Index {
    /// Encodes it as a frame's payload.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let builder = &mut FlatBufferBuilder::new();
        let summary = &self.summary;
        let chunks = self.chunks.iter().map(|&ChunkEntry { offset, outline }| {
            fb::ChunkEntry::new(
                offset,
                &store_span(outline.span),
                outline.events,
                outline.contents,
            )
        });
        let streams = summary
            .streams
            .iter()
            .map(|(&id, &count)| fb::StreamCount::new(&store_device(Some(id)), count));
        let steps = summary
            .steps
            .iter()
            .map(|(&number, &span)| fb::Step::new(number, &store_span(span)));
        let original = summary
            .original
            .as_deref()
            .filter(|_| summary.has_original());
        let checkpoint = original.and(summary.checkpoint);
        let args = fb::IndexArgs {
            chunks: Some(builder.create_vector_from_iter(chunks)),
            type_names: store_strings(builder, summary.types.keys()),
            type_counts: Some(builder.create_vector_from_iter(summary.types.values().copied())),
            nonzero_span: Some(&store_span(summary.nonzero_span)),
            events_at_zero: summary.at_zero.events,
            latest_end_at_zero_ns: summary.at_zero.latest_end_ns,
            streams: Some(builder.create_vector_from_iter(streams)),
            steps: Some(builder.create_vector_from_iter(steps)),
            ranked_processes: store_strings(
                builder,
                summary.process_ranks.keys().map(Id::to_string),
            ),
            process_ranks: Some(
                builder.create_vector_from_iter(summary.process_ranks.values().copied()),
            ),
            facts: Some(records::store_facts(builder, &summary.facts)),
            original: original.map(|name| builder.create_string(name)),
            checkpoint: checkpoint.map(|checkpoint| records::store_checkpoint(builder, checkpoint)),
            writer: summary
                .writer
                .as_deref()
                .map(|writer| builder.create_string(writer)),
        };
        let root = fb::Index::create(builder, &args);
        builder.finish_minimal(root);
        records::root::<fb::Index>(builder.finished_data())?;
        streams::join(&[(builder.finished_data(), Texture::Repeating(LEVEL))])
    }

    /// Decodes a frame's payload.
    pub fn decode(payload: &[u8]) -> Result<Self> {
        let streams = streams::split(payload)?;
        let index = records::root::<fb::Index>(streams.first().or_malformed("index")?)?;
        let chunks = items(index.chunks()).map(|entry| ChunkEntry {
            offset: entry.offset(),
            outline: ChunkOutline {
                events: entry.events(),
                span: load_span(entry.span()),
                contents: entry.contents(),
            },
        });
        let chunks: Vec<_> = chunks.collect();
        let summary = load_summary(index, chunks.len() as u64);
        Ok(Self { chunks, summary })
    }
}

fn load_summary(index: fb::Index<'_>, batches: u64) -> Summary {
    let processes = items(index.ranked_processes()).map(|id| Id::of(Some(Value::Text(id))));
    let mut device_streams = Streams::default();
    for stream in items(index.streams()) {
        if let Some(id) = load_device(stream.device()) {
            device_streams.add(id, stream.activities());
        }
    }
    Summary {
        types: items(index.type_names())
            .map(str::to_owned)
            .zip(items(index.type_counts()))
            .collect(),
        nonzero_span: index.nonzero_span().map_or(Span::NONE, load_span),
        at_zero: AtZero {
            events: index.events_at_zero(),
            latest_end_ns: index.latest_end_at_zero_ns(),
        },
        streams: device_streams,
        steps: items(index.steps())
            .map(|step| (step.number(), load_span(step.span())))
            .collect(),
        process_ranks: processes.zip(items(index.process_ranks())).collect(),
        facts: records::load_facts(index.facts()),
        original: index.original().map(str::to_owned),
        checkpoint: index.checkpoint().map(records::load_checkpoint),
        writer: index.writer().map(str::to_owned),
        batches,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_comes_back() {
        let span = Span {
            start_ns: 5,
            end_ns: 9,
        };
        let outline = ChunkOutline {
            events: 3,
            span,
            contents: 1,
        };
        let mut index = Index::default();
        index.chunks.push(ChunkEntry {
            offset: 16,
            outline,
        });
        index.summary.batches = 1;
        index.summary.types.insert("kernel".to_owned(), 3);
        index.summary.steps.insert(2, span);
        index.summary.facts.rank = Some(4);
        assert_eq!(Index::decode(&index.encode().unwrap()).unwrap(), index);
    }
}

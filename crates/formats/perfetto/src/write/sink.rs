//! Collects batches, and at the end sorts and writes their events.

use std::io::Write;
use std::path::{Path, PathBuf};

use tracereel_dialects::facts;
use tracereel_model::{Batch, Error, Facts, Notes, Packer, Property, Result, Severity, Sink};

use super::blocks::PacketWriter;
use super::collect::ItemCollector;
use super::emit::Emitter;
use super::{describe, flows};
use crate::protos::{ChromeEventBundle, ChromeMetadata, TracePacket};

/// Top-level values past this size are data of their own, not facts to show on Perfetto's info page.
const LONGEST_METADATA: usize = 256 << 10;

/// Writes a trace of interned, deflated track events. Events are sorted, so nearly all of the work is in `close`.
pub struct PerfettoSink<W> {
    packets: PacketWriter<W>,
    /// `None` once it is closed.
    collector: Option<ItemCollector>,
    folder: PathBuf,
    facts: Facts,
    keys: Vec<String>,
    notes: Notes,
}

impl<W: Write + Send> PerfettoSink<W> {
    /// Starts a trace. What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(output: W, folder: &Path) -> Self {
        Self {
            packets: PacketWriter::new(output),
            collector: Some(ItemCollector::new(folder)),
            folder: folder.to_owned(),
            facts: Facts::default(),
            keys: Vec::new(),
            notes: Notes::default(),
        }
    }

    fn write_property(&mut self, Property { key, json }: &Property) -> Result<()> {
        if json.len() > LONGEST_METADATA {
            self.notes
                .count(Severity::LeftOut, "top-level values over 256 KB", 1);
            return Ok(());
        }
        self.keys.push(key.clone());
        let mut metadata = ChromeMetadata {
            name: Some(key.as_str().into()),
            ..Default::default()
        };
        let mut parsed = Packer::default();
        match tracereel_json::parse(json.as_bytes(), &mut parsed)
            .and_then(|_| parsed.value().as_str())
        {
            Some(text) => metadata.string_value = Some(text.into()),
            None => metadata.json_value = Some(json.as_str().into()),
        }
        let bundle = ChromeEventBundle {
            metadata: vec![metadata],
        };
        self.packets.write(&TracePacket {
            chrome_events: Some(bundle),
            ..Default::default()
        })
    }
}

fn closed() -> Error {
    Error::invalid("the trace is finished")
}

impl<W: Write + Send> Sink for PerfettoSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        self.facts.absorb(&batch.facts);
        for property in &batch.properties {
            self.write_property(property)?;
        }
        self.collector.as_mut().ok_or_else(closed)?.add(batch)
    }

    fn close(&mut self) -> Result<Notes> {
        let collector = self.collector.take().ok_or_else(closed)?;
        for property in facts::unstated(&self.facts, &self.keys) {
            self.write_property(&property)?;
        }
        let (mut items, mut kept) = collector.sort()?;
        let flows = flows::survey(&mut items, &mut kept, &self.folder)?;
        describe::all(&kept.rows, &self.facts, &mut |track| {
            self.packets.write(&TracePacket {
                track_descriptor: Some(track),
                ..Default::default()
            })
        })?;
        self.notes.absorb(&kept.notes);
        let shift = kept.earliest.unsigned_abs();
        if shift > 0 {
            self.notes.remark(&format!(
                "every time is {shift} ns later, since Perfetto has no negative times"
            ));
        }
        items.rewind()?;
        Emitter::new(&mut self.packets, kept, shift).emit(items, flows)?;
        self.packets.finish()?;
        Ok(std::mem::take(&mut self.notes))
    }
}

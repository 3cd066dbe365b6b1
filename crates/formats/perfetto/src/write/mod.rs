//! Writes any batches as Perfetto track events.

mod collect;
mod emit;
mod flows;
mod layout;
mod packets;
mod payload;
mod programs;

use std::io::Write;
use std::path::{Path, PathBuf};

use tracereel_json::facts;
use tracereel_model::{Batch, Facts, Notes, Packer, Property, Result, Severity, Sink};

use self::collect::Collector;
use self::emit::Emitter;
use self::packets::PacketWriter;
use crate::protos::{ChromeEventBundle, ChromeMetadata, TracePacket};

/// Top-level values past this size are data of their own, not facts to show on Perfetto's info page.
const LONGEST_METADATA: usize = 256 << 10;

/// Writes a trace of interned, deflated track events. Events are sorted, so nearly all of the work is in `close`.
pub struct PerfettoSink<W> {
    packets: PacketWriter<W>,
    collector: Collector,
    folder: PathBuf,
    facts: Facts,
    keys: Vec<String>,
}

impl<W: Write + Send> PerfettoSink<W> {
    /// Starts a trace. What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(output: W, folder: &Path) -> Self {
        Self {
            packets: PacketWriter::new(output),
            collector: Collector::new(folder),
            folder: folder.to_owned(),
            facts: Facts::default(),
            keys: Vec::new(),
        }
    }

    fn write_property(&mut self, Property { key, json }: &Property) -> Result<()> {
        if json.len() > LONGEST_METADATA {
            self.collector.notes.count(Severity::LeftOut, "top-level values over 256 KB", 1);
            return Ok(());
        }
        self.keys.push(key.clone());
        let mut parsed = Packer::default();
        let text = tracereel_json::parse(json.as_bytes(), &mut parsed).and_then(|_| parsed.value().as_str());
        let (string_value, json_value) = (text.map(Vec::from), text.is_none().then(|| json.as_str().into()));
        let metadata = vec![ChromeMetadata {
            name: Some(key.as_str().into()),
            string_value,
            json_value,
            ..Default::default()
        }];
        self.packets
            .write(&TracePacket { chrome_events: Some(ChromeEventBundle { metadata }), ..Default::default() })
    }
}

impl<W: Write + Send> Sink for PerfettoSink<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        self.facts.absorb(&batch.facts);
        batch.properties.iter().try_for_each(|property| self.write_property(property))?;
        self.collector.add(batch)
    }

    fn close(&mut self) -> Result<Notes> {
        facts::unstated(&self.facts, &self.keys)
            .iter()
            .try_for_each(|property| self.write_property(property))?;
        let mut records = self.collector.sort(&self.folder)?;
        let flows = flows::survey(&mut records, &mut self.collector, &self.folder)?;
        self.collector.layout.describe_all(&self.facts, |track| {
            self.packets.write(&TracePacket { track_descriptor: Some(track), ..Default::default() })
        })?;
        let shift = self.collector.earliest.unsigned_abs();
        if shift > 0 {
            self.collector
                .notes
                .remark(&format!("every time is {shift} ns later, since Perfetto has no negative times"));
        }
        records.rewind()?;
        Emitter { packets: &mut self.packets, collector: &mut self.collector, shift }.emit(records, flows)?;
        self.packets.finish()?;
        Ok(std::mem::take(&mut self.collector.notes))
    }
}

//! Reads a Perfetto trace: track events become typed events, and every packet is kept.

mod annotations;
mod clocks;
mod decode;
mod packets;
mod tracks;

use std::io::Read;

use foldhash::HashSet;
pub use packets::{Group, looks_like_perfetto};
use prost::Message;
use tracereel_json::{Style, facts};
use tracereel_model::{
    Batch, BatchBuilder, Kind, NewEvent, Notes, Property, Result, Severity, Source, Value,
};

use self::decode::{Decoded, Decoder, text};
use self::packets::Packets;
use crate::protos::{self, ChromeMetadata, TracePacket, TrackDescriptor, field};
use crate::split::{self, PacketRows};
use crate::wire;

/// A Perfetto trace, read in groups of packets.
pub struct PerfettoSource<R> {
    packets: Packets<R>,
    decoder: Decoder,
    open_flows: HashSet<u64>,
    has_begun: bool,
}

impl<R: Read + Send> PerfettoSource<R> {
    /// Starts reading.
    pub fn new(input: R) -> Self {
        Self {
            packets: Packets::new(input),
            decoder: Decoder::default(),
            open_flows: HashSet::default(),
            has_begun: false,
        }
    }

    /// Decodes a group. Tells where each packet's events end among all of them.
    fn decode(&mut self, group: &Group, batch: &mut Batch) -> (Vec<Decoded>, Vec<usize>) {
        const TRACK_DESCRIPTOR: u32 = 60;
        // A track can be described after its first use.
        let descriptors =
            group.contents().flat_map(wire::fields).filter(|field| field.number == TRACK_DESCRIPTOR);
        descriptors
            .filter_map(|field| TrackDescriptor::decode(field.bytes).ok())
            .for_each(|track| self.decoder.tracks.describe(track));
        let (mut events, mut ends) =
            (Vec::with_capacity(group.packets.len()), Vec::with_capacity(group.packets.len()));
        for bytes in group.contents() {
            let notes = &mut batch.facts.notes;
            match TracePacket::decode(bytes) {
                Ok(packet) => {
                    count_untyped(bytes, notes);
                    let properties: Vec<_> = packet
                        .chrome_events
                        .iter()
                        .flat_map(|bundle| &bundle.metadata)
                        .map(property)
                        .collect();
                    if !self.decoder.decode(packet, &mut events) {
                        notes.count(Severity::Untyped, "track events whose earlier packets were lost", 1);
                    }
                    properties.iter().for_each(|property| facts::learn(&mut batch.facts, property));
                    batch.properties.extend(properties);
                }
                Err(_) => notes.count(Severity::Damaged, "packets that cannot be understood", 1),
            }
            ends.push(events.len());
        }
        (events, ends)
    }

    /// Perfetto's flows are chains, whose first link in time is the start.
    fn start_flows(&mut self, events: &mut [Decoded]) {
        let mut flows: Vec<_> = events.iter_mut().filter(|event| event.flow.is_some()).collect();
        flows.sort_by_key(|event| event.time);
        for event in flows {
            let id = event.flow.unwrap_or_default();
            if event.kind == Kind::FLOW_END {
                // It must not pass for the end of a later flow with the same id.
                event.name = (!self.open_flows.remove(&id)).then(|| "flow without a start".into());
            } else if self.open_flows.insert(id) {
                event.kind = Kind::FLOW_START;
            }
        }
    }
}

/// Turns each begin whose end is in the same group into a span. Tells, for each end, the begin that took it.
fn pair_slices(events: &mut [Decoded]) -> Vec<Option<u32>> {
    let mut marks: Vec<usize> =
        (0..events.len()).filter(|&index| matches!(events[index].kind, Kind::BEGIN | Kind::END)).collect();
    marks.sort_by_key(|&index| (events[index].place, events[index].time));
    let (mut begins, mut open) = (vec![None; events.len()], Vec::<usize>::new());
    for index in marks {
        if open.last().is_some_and(|&last| events[last].place != events[index].place) {
            open.clear();
        }
        if events[index].kind == Kind::BEGIN {
            open.push(index);
        } else if let Some(Ok([begin, end])) = open
            .pop()
            .map(|begin| (begins[index] = Some(begin as u32), events.get_disjoint_mut([begin, index])).1)
        {
            let difference = |begin: Option<i64>, end: Option<i64>| Some(end?.wrapping_sub(begin?));
            (begin.kind, begin.duration) = (Kind::SPAN, difference(begin.time, end.time));
            begin.thread_duration = difference(begin.thread_time, end.thread_time);
            begin.attributes.extend(&end.attributes);
            begin.args.extend(&end.args);
        }
    }
    begins
}

fn push(builder: &mut BatchBuilder, event: Decoded) {
    let mut new = match event.flow {
        Some(id) => NewEvent::flow(
            event.kind,
            event.name.as_deref().unwrap_or("flow"),
            event.time.unwrap_or_default(),
            id,
        ),
        None => NewEvent {
            kind: event.kind,
            name: event.name.as_deref(),
            category: event.category.as_deref(),
            start_ns: event.time,
            duration_ns: event.duration,
            args: event.args,
            ..NewEvent::default()
        },
    };
    if let Some(thread_time) = event.thread_time {
        new = event
            .thread_duration
            .into_iter()
            .fold(new.attribute(split::THREAD_TIME, thread_time), |new, us| {
                new.attribute(split::THREAD_DURATION, us)
            });
    }
    new.attributes.extend(&event.attributes);
    builder.push(&new.on(event.place.0, event.place.1));
}

impl<R: Read + Send> Source for PerfettoSource<R> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let mut builder = BatchBuilder::default();
        let group = self.packets.next_group(&mut builder.batch_mut().facts.notes)?;
        if group.packets.is_empty() && group.rubbish.is_empty() && builder.batch().facts.notes.0.is_empty() {
            return Ok(None);
        }
        builder.batch_mut().facts.source =
            (!std::mem::replace(&mut self.has_begun, true)).then(|| crate::FORMAT.to_owned());
        let (mut events, ends) = self.decode(&group, builder.batch_mut());
        self.start_flows(&mut events);
        let begins = pair_slices(&mut events);
        let mut rows = begins
            .iter()
            .scan(0, |row, begin| Some((*row, *row += u32::from(begin.is_none())).0))
            .collect::<Vec<u32>>();
        events
            .into_iter()
            .zip(&begins)
            .filter(|(_, begin)| begin.is_none())
            .for_each(|(event, _)| push(&mut builder, event));
        let batch = builder.take();
        rows.push(batch.len() as u32);
        let starts = std::iter::once(0).chain(ends.iter().copied());
        let packet_rows = starts.zip(&ends).map(|(start, &end)| PacketRows {
            count: rows[end] - rows[start],
            ends: begins[start..end].iter().flatten().next().map(|&begin| rows[begin as usize]),
        });
        let original = Some(split::split(&group, packet_rows, &batch));
        Ok(Some(Batch { original, ..batch }))
    }
}

fn property(metadata: &ChromeMetadata) -> Property {
    let json = metadata.json_value.as_deref().map(text);
    let valid = json
        .as_deref()
        .filter(|json| tracereel_json::scan(format!("{json} ").as_bytes(), 0, drop) == Ok(json.len()));
    let string = metadata.string_value.as_deref().map(text).or(json.clone());
    let value = metadata
        .int_value
        .map(Value::Int)
        .or(metadata.bool_value.map(Value::Bool))
        .or(string.as_deref().map(Value::Text));
    let json = valid.map_or_else(
        || tracereel_json::to_string(value.unwrap_or(Value::Null), Style::Compact),
        str::to_owned,
    );
    Property { key: text(metadata.name()).to_string(), json }
}

/// Counts what a packet holds beyond the fields that are read.
fn count_untyped(packet: &[u8], notes: &mut Notes) {
    let is_read =
        |message, number| protos::FIELDS.iter().any(|field| field.2 == number && field.0 == message);
    for field in wire::fields(packet).filter(|field| field.wire_type == wire::BYTES) {
        let what = match field.number {
            field::TRACK_EVENT => {
                let is_usual = |number| {
                    matches!(number, field::DEBUG_ANNOTATIONS | 6 | 22 | 23) || is_read("TrackEvent", number)
                };
                if wire::fields(field.bytes)
                    .all(|field| field.wire_type != wire::BYTES || is_usual(field.number))
                {
                    continue;
                }
                "producer-specific fields of track events"
            }
            field::COMPRESSED_PACKETS | field::ZSTD_COMPRESSED_PACKETS => {
                notes.count(Severity::Damaged, "compressed packets that cannot be opened", 1);
                continue;
            }
            1 => "ftrace packets",
            2 | 9 => "process packets",
            7 => "system statistics packets",
            37 | 54 | 56 | 66 | 73 => "profile and sample packets",
            38 | 40 => "battery and power packets",
            39 => "Android log packets",
            52 | 53 | 62 | 63 | 65 | 71 => "GPU packets",
            76 => "frame timeline packets",
            // The tracing service's own configuration, statistics and markers.
            33..=36 | 45 | 46 | 69 | 89 => "bookkeeping packets",
            number if is_read("TracePacket", number) => continue,
            _ => "other packets",
        };
        notes.count(Severity::Untyped, what, 1);
    }
}

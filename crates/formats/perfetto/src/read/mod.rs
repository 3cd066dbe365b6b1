//! Reads a Perfetto trace: track events become typed events, and every packet is kept.

mod annotations;
mod clocks;
mod decode;
mod packets;
mod size;
mod staging;
mod tracks;

use std::io::Read;

use foldhash::HashSet;
pub use packets::{Group, copy_packets, looks_like_perfetto};
use prost::Message;
use tracereel_json::{Style, facts};
use tracereel_model::{
    Batch, BatchBuilder, Checkpoint, Digester, Kind, Notes, PooledEvent, PooledField, Property, Result,
    Severity, Source, Track, Value,
};

use self::decode::Decoder;
use self::packets::Packets;
use self::staging::{Decoded, Staging, text};
use crate::protos::{self, ChromeMetadata, TracePacket, TrackDescriptor, field};
use crate::split::{self, PacketRows};
use crate::wire;

/// A Perfetto trace, read in groups of packets.
pub struct PerfettoSource<R> {
    packets: Packets<R>,
    /// Packets that were read with the last batch's, but whose events did not fit in it.
    left_over: Option<Group>,
    decoder: Decoder,
    open_flows: HashSet<u64>,
    digester: Digester,
    has_begun: bool,
    has_ended: bool,
}

impl<R: Read + Send> PerfettoSource<R> {
    /// Starts reading.
    pub fn new(input: R) -> Self {
        Self {
            packets: Packets::new(input),
            left_over: None,
            decoder: Decoder::default(),
            open_flows: HashSet::default(),
            digester: Digester::default(),
            has_begun: false,
            has_ended: false,
        }
    }

    /// Reads packets, and takes in their track descriptors, since a track can be described after its first use.
    fn read_group(&mut self, notes: &mut Notes) -> Result<Group> {
        const TRACK_DESCRIPTOR: u32 = 60;
        let group = self.packets.next_group(notes)?;
        let fields = group.contents().filter(|packet| size::is_decodable(packet)).flat_map(wire::fields);
        for field in fields.filter(|field| field.number == TRACK_DESCRIPTOR) {
            if let Ok(track) = TrackDescriptor::decode(field.bytes) {
                self.decoder.tracks.describe(track);
            }
        }
        Ok(group)
    }

    /// Decodes a group's packets until they fill a batch. Tells where each one's events end in `staging`.
    fn decode(&mut self, group: &Group, staging: &mut Staging, batch: &mut Batch) -> Vec<usize> {
        self.decoder.tracks.begin_batch();
        let mut ends = Vec::with_capacity(group.packets.len());
        for bytes in group.contents() {
            self.decode_packet(bytes, staging, batch);
            ends.push(staging.events.len());
            if staging.is_full() {
                break;
            }
        }
        let text = "lists and categories whose interned strings come to more than an event can hold";
        batch.facts.notes.count(Severity::Untyped, text, staging.oversized);
        ends
    }

    fn decode_packet(&mut self, bytes: &[u8], staging: &mut Staging, batch: &mut Batch) {
        let notes = &mut batch.facts.notes;
        if !size::is_decodable(bytes) {
            return notes.count(Severity::Untyped, "packets with more values than an event can hold", 1);
        }
        let Ok(packet) = TracePacket::decode(bytes) else {
            return notes.count(Severity::Damaged, "packets that cannot be understood", 1);
        };
        count_untyped(bytes, notes);
        let properties: Vec<_> =
            packet.chrome_events.iter().flat_map(|bundle| &bundle.metadata).map(property).collect();
        if !self.decoder.decode(packet, staging) {
            notes.count(Severity::Untyped, "track events whose earlier packets were lost", 1);
        }
        for property in properties {
            facts::learn(&mut batch.facts, &property);
            staging.property_bytes += property.size_in_bytes();
            batch.properties.push(property);
        }
    }

    fn checkpoint(&mut self, group: &Group) -> Checkpoint {
        self.digester.add(&group.bytes);
        self.digester.add(&group.rubbish);
        Checkpoint { is_exact: !self.packets.has_inflated, ..self.digester.checkpoint(group.ending) }
    }

    /// Perfetto's flows are chains, whose first link in time is the start.
    fn start_flows(&mut self, staging: &mut Staging) {
        let mut flows: Vec<_> = staging.events.iter_mut().filter(|event| event.flow.is_some()).collect();
        flows.sort_by_key(|event| event.time);
        for event in flows {
            let id = event.flow.unwrap_or_default();
            let mut name = "flow";
            if event.kind == Kind::FLOW_END && !self.open_flows.remove(&id) {
                // It must not pass for the end of a later flow with the same id.
                name = "flow without a start";
            } else if event.kind != Kind::FLOW_END && self.open_flows.insert(id) {
                event.kind = Kind::FLOW_START;
            }
            event.name = staging.builder.pool(name.into());
            event.category = event.name;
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
            begin.attributes.append(&mut end.attributes);
            begin.args.append(&mut end.args);
        }
    }
    begins
}

/// Adds an event to the builder whose pool has its values. `fields` is scratch space.
fn push(builder: &mut BatchBuilder, event: &Decoded, fields: &mut Vec<PooledField>) {
    fields.clear();
    let attributes = [
        ("id", event.flow.map(Value::from)),
        ("bp", (event.flow.is_some() && event.kind == Kind::FLOW_END).then_some("e".into())),
        (split::THREAD_TIME, event.thread_time.map(Value::Int)),
        (split::THREAD_DURATION, event.thread_time.and(event.thread_duration).map(Value::Int)),
    ];
    for (key, value) in attributes {
        if let Some(value) = value {
            let key = builder.pool(key.into());
            builder.pool_field(key, 0, value, fields);
        }
    }
    fields.extend_from_slice(&event.attributes);
    if !event.args.is_empty() {
        fields.push(PooledField::map(builder.pool("args".into()), 0));
        fields.extend_from_slice(&event.args);
    }
    let (process, thread) = event.place;
    let track = Track { process: builder.pool(process.into()), thread: builder.pool(thread.into()) };
    builder.push_pooled(&PooledEvent {
        kind: event.kind,
        name: event.name,
        category: event.category,
        track,
        start_ns: event.time,
        duration_ns: event.duration,
        fields,
    });
}

/// The events that no begin has taken, as a batch. Tells, for each of all the events, how many rows precede it.
fn into_batch(staging: Staging, begins: &[Option<u32>]) -> (Batch, Vec<u32>) {
    let Staging { events, mut builder, .. } = staging;
    let (mut rows, mut fields) = (vec![0], Vec::new());
    for (event, begin) in events.into_iter().zip(begins) {
        if begin.is_none() {
            push(&mut builder, &event, &mut fields);
        }
        rows.push(builder.batch().len() as u32);
    }
    // A copy has only the values that are in use, in the order in which the codec numbers them for free.
    let staged = builder.take();
    builder.copy_rows(&staged, 0..staged.len());
    (builder.take(), rows)
}

impl<R: Read + Send> Source for PerfettoSource<R> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.has_ended {
            return Ok(None);
        }
        let mut around_events = Batch::default();
        if !std::mem::replace(&mut self.has_begun, true) {
            around_events.facts.source = Some(crate::FORMAT.to_owned());
        }
        let mut group = match self.left_over.take() {
            Some(group) => group,
            None => self.read_group(&mut around_events.facts.notes)?,
        };
        let mut staging = Staging::default();
        let ends = self.decode(&group, &mut staging, &mut around_events);
        self.left_over = group.split_off(ends.len());
        self.has_ended = group.ending.is_some();

        self.start_flows(&mut staging);
        let begins = pair_slices(&mut staging.events);
        let (batch, rows) = into_batch(staging, &begins);
        let starts = std::iter::once(0).chain(ends.iter().copied());
        let packet_rows = starts.zip(&ends).map(|(start, &end)| PacketRows {
            count: rows[end] - rows[start],
            ends: begins[start..end].iter().flatten().next().map(|&begin| rows[begin as usize]),
        });
        let original = Some(split::split(&group, packet_rows, &batch, self.checkpoint(&group)));
        Ok(Some(Batch { tables: batch.tables, rows: batch.rows, original, ..around_events }))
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

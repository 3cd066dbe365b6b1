//! Packets to events, with all that they refer to resolved.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::{Kind, Packer, Value, ValueId};

use super::annotations::Interned;
use super::clocks::Clocks;
use super::staging::{Decoded, Place, Recipe, Staging, text};
use super::tracks::Tracks;
use crate::protos::{self, LegacyEvent, TracePacket, TracePacketDefaults, TrackEvent};

#[derive(Default)]
struct Sequence {
    /// Whether its state has been cleared, and no packet has been lost since.
    is_valid: bool,
    interned: Interned,
    defaults: TracePacketDefaults,
    counters: HashMap<u64, i64>,
    float_counters: HashMap<u64, f64>,
    /// What producers used before tracks and clocks: one thread, and deltas in microseconds.
    thread: Option<Place>,
    reference_us: i64,
    reference_thread_us: i64,
}

#[derive(Default)]
pub struct Decoder {
    pub tracks: Tracks,
    clocks: Clocks,
    sequences: HashMap<u32, Sequence>,
}

impl Decoder {
    /// Adds a packet's events to `out`. `false` if it has one that cannot be read, since state was lost.
    pub fn decode(&mut self, packet: TracePacket, out: &mut Staging) -> bool {
        out.begin_packet();
        let id = packet.trusted_packet_sequence_id();
        let sequence = self.sequences.entry(id).or_default();
        if packet.incremental_state_cleared() || packet.sequence_flags() & protos::STATE_CLEARED != 0 {
            *sequence = Sequence { is_valid: true, thread: sequence.thread, ..Sequence::default() };
        } else if packet.previous_packet_dropped() {
            sequence.is_valid = false;
        }
        if packet.sequence_flags() & protos::NEEDS_STATE != 0 && !sequence.is_valid {
            return packet.track_event.is_none();
        }
        sequence.defaults =
            packet.trace_packet_defaults.unwrap_or_else(|| std::mem::take(&mut sequence.defaults));
        packet.interned_data.iter().for_each(|data| sequence.interned.add(data));
        if let Some(thread) = &packet.thread_descriptor {
            sequence.thread = Some((thread.pid().into(), thread.tid()));
            (sequence.reference_us, sequence.reference_thread_us) =
                (thread.reference_timestamp_us(), thread.reference_thread_time_us());
        }
        self.tracks.announce(packet.process_descriptor.as_ref(), packet.thread_descriptor.as_ref(), out);
        if let Some(track) = &packet.track_descriptor {
            self.tracks.announce(track.process.as_ref(), track.thread.as_ref(), out);
        }
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.add(snapshot, id);
            return true;
        }
        let clock = packet
            .timestamp_clock_id
            .or(sequence.defaults.timestamp_clock_id)
            .unwrap_or(self.clocks.trace_clock());
        let time = packet.timestamp.map(|timestamp| self.clocks.resolve(clock, id, timestamp));
        let Some(event) = packet.track_event else { return true };
        sequence.reference_us = sequence.reference_us.wrapping_add(event.timestamp_delta_us());
        let legacy_time =
            event.timestamp_delta_us.map(|_| sequence.reference_us).or(event.timestamp_absolute_us);
        let Some(time) = legacy_time.map(|us| us.wrapping_mul(1000)).or(time) else { return false };
        EventReader { tracks: &mut self.tracks, sequence, time, out }.read(&event);
        true
    }
}

struct EventReader<'a> {
    tracks: &'a mut Tracks,
    sequence: &'a mut Sequence,
    time: i64,
    out: &'a mut Staging,
}

impl EventReader<'_> {
    fn read(mut self, event: &TrackEvent) {
        let defaults = self.sequence.defaults.track_event_defaults.as_ref();
        // An async event names track 0 when its id alone decides where it goes.
        let is_async =
            event.legacy_event.as_ref().is_some_and(|legacy| Kind(legacy.phase() as u8).is_async());
        let uuid = event
            .track_uuid
            .filter(|&uuid| uuid != 0 || !is_async)
            .or(defaults.and_then(|defaults| defaults.track_uuid));
        let name = self.name(event);
        let phase = event
            .legacy_event
            .as_ref()
            .and_then(|legacy| legacy.phase)
            .and_then(|phase| u8::try_from(phase).ok());
        let kind = match (phase, event.r#type()) {
            (Some(phase @ b'#'..=b'~'), _) => Kind(phase),
            (_, protos::TYPE_SLICE_BEGIN) => Kind::BEGIN,
            (_, protos::TYPE_SLICE_END) => Kind::END,
            (_, protos::TYPE_COUNTER) => {
                let value =
                    event.double_counter_value.map_or(Value::Int(event.counter_value()), Value::Float);
                self.count(uuid.unwrap_or(0), value, name);
                return;
            }
            _ => Kind::INSTANT,
        };
        let place = match (uuid, self.sequence.thread) {
            (None, Some(thread)) => thread,
            _ => self.tracks.place(uuid.unwrap_or(0), self.out),
        };
        let category = self.category(event);
        let mut decoded = Decoded { name, category, ..Decoded::new(kind, place, Some(self.time)) };
        for annotation in &event.debug_annotations {
            self.sequence.interned.add_fields(annotation, 1, self.out, &mut decoded.args);
        }
        if let Some(legacy) = &event.legacy_event {
            add_legacy(legacy, &mut decoded, self.out);
        }
        self.sequence.reference_thread_us =
            self.sequence.reference_thread_us.wrapping_add(event.thread_time_delta_us());
        decoded.thread_time = event
            .thread_time_delta_us
            .map(|_| self.sequence.reference_thread_us)
            .or(event.thread_time_absolute_us);
        let (own, place) = (self.out.events.len(), decoded.place);
        self.out.push(decoded);
        if let Some(thread_time) = self.extra_counters(event) {
            self.out.events[own].thread_time = Some(thread_time);
        }
        let going_on = event.flow_ids.iter().chain(&event.flow_ids_old).map(|id| (Kind::FLOW_STEP, id));
        let ending = event
            .terminating_flow_ids
            .iter()
            .chain(&event.terminating_flow_ids_old)
            .map(|id| (Kind::FLOW_END, id));
        for (kind, &id) in going_on.chain(ending) {
            self.out.push(Decoded { flow: Some(id), ..Decoded::new(kind, place, Some(self.time)) });
        }
    }

    fn name(&mut self, event: &TrackEvent) -> ValueId {
        let iid = event.name_iid.or(event.legacy_event.as_ref().and_then(|legacy| legacy.name_iid));
        match (iid.and_then(|iid| self.sequence.interned.names.get(&iid)), &event.name) {
            (Some(name), _) => self.out.pool_shared(name),
            (None, Some(name)) => self.out.pool_bytes(name),
            (None, None) => ValueId::ABSENT,
        }
    }

    /// An event's categories, with commas between them.
    fn category(&mut self, event: &TrackEvent) -> ValueId {
        let known = &self.sequence.interned.categories;
        let interned: Vec<&Arc<str>> = event.category_iids.iter().filter_map(|iid| known.get(iid)).collect();
        match (&*interned, &*event.categories) {
            ([], []) => return ValueId::ABSENT,
            ([only], []) => return self.out.pool_shared(only),
            ([], [only]) => return self.out.pool_bytes(only),
            _ => {}
        }
        let spelt: Vec<_> = event.categories.iter().map(|category| text(category)).collect();
        // With no list around its parts, this is no annotation's recipe.
        let mut recipe = Recipe::default();
        for category in &interned {
            self.out.refer_to(category, &mut recipe);
        }
        for category in &spelt {
            recipe.packer.push(Value::Text(category));
        }
        let all: Vec<&str> = interned.into_iter().chain(&spelt).map(|category| &**category).collect();
        self.out.pool_composed(recipe, |packer| packer.push(Value::Text(&all.join(",")))).unwrap_or_default()
    }

    /// Adds the samples that ride on an event, and tells the one of the thread's own clock.
    fn extra_counters(&mut self, event: &TrackEvent) -> Option<i64> {
        let mut thread_time = None;
        let ints = event.extra_counter_values.iter().map(|&value| Value::Int(value)).enumerate();
        for (index, value) in
            ints.chain(event.extra_double_counter_values.iter().map(|&value| Value::Float(value)).enumerate())
        {
            let defaults = self.sequence.defaults.track_event_defaults.as_ref();
            let (own, usual) = match value {
                Value::Int(_) => (
                    &event.extra_counter_track_uuids,
                    defaults.map(|defaults| &defaults.extra_counter_track_uuids),
                ),
                _ => (
                    &event.extra_double_counter_track_uuids,
                    defaults.map(|defaults| &defaults.extra_double_counter_track_uuids),
                ),
            };
            if let Some(&uuid) = usual.filter(|_| own.is_empty()).unwrap_or(own).get(index) {
                thread_time = self.count(uuid, value, ValueId::ABSENT).or(thread_time);
            }
        }
        thread_time
    }

    /// Adds a counter's sample, or, for a thread's own clock, tells it in microseconds.
    fn count(&mut self, uuid: u64, value: Value<'_>, event_name: ValueId) -> Option<i64> {
        let counter = self.tracks.counter(uuid).cloned().unwrap_or_default();
        let multiplier = counter.unit_multiplier.filter(|&multiplier| multiplier > 0).unwrap_or(1);
        let value = match value {
            Value::Int(step) if counter.is_incremental() => {
                let total = self.sequence.counters.entry(uuid).or_default();
                *total = total.wrapping_add(step.wrapping_mul(multiplier));
                Value::Int(*total)
            }
            Value::Int(value) => Value::Int(value.wrapping_mul(multiplier)),
            step if counter.is_incremental() => {
                let total = self.sequence.float_counters.entry(uuid).or_default();
                *total += step.as_f64()? * multiplier as f64;
                Value::Float(*total)
            }
            other => Value::Float(other.as_f64()? * multiplier as f64),
        };
        if counter.r#type() == protos::COUNTER_THREAD_TIME {
            return Some(value.as_i64()? / 1000);
        }
        let (process, thread) = self.tracks.owner(uuid);
        let mut sample = Decoded::new(Kind::COUNTER, (process, thread.unwrap_or(0)), Some(self.time));
        sample.name = self.tracks.counter_name(uuid, event_name, self.out);
        // Chrome's counters belong to a process, so those of its threads need an id to stay apart.
        if let Some(thread) = thread {
            self.out.add_attribute(&mut sample, "id", Value::Digits(thread));
        }
        self.out.add_argument(&mut sample, "value", value);
        self.out.push(sample);
        None
    }
}

fn add_legacy(legacy: &LegacyEvent, event: &mut Decoded, staging: &mut Staging) {
    const FLOW_IN: i32 = 1;
    const FLOW_OUT: i32 = 2;
    event.place = (
        legacy.pid_override.map_or(event.place.0, i64::from),
        legacy.tid_override.map_or(event.place.1, i64::from),
    );
    event.duration = legacy.duration_us.map(|us| us.wrapping_mul(1000));
    event.thread_duration = legacy.thread_duration_us;
    let (scope, mut scoped) = (legacy.id_scope.as_deref().map(text), Packer::default());
    for (key, id) in [("local", legacy.local_id), ("global", legacy.global_id)]
        .into_iter()
        .filter_map(|(key, id)| Some((key, id?)))
        .take(1)
    {
        scoped.open_map();
        scoped.push(key.into());
        scoped.push(Value::Hex(id));
        scoped.close();
    }
    let direction = |bit: i32| (legacy.flow_direction() & bit != 0).then_some(Value::Bool(true));
    let attributes = [
        ("id", legacy.unscoped_id.map(Value::Hex)),
        ("id2", scoped.values().next()),
        ("scope", scope.as_deref().map(Value::Text)),
        ("bind_id", legacy.bind_id.map(Value::Hex)),
        ("flow_in", direction(FLOW_IN)),
        ("flow_out", direction(FLOW_OUT)),
        ("bp", legacy.bind_to_enclosing().then_some("e".into())),
        (
            "s",
            ["g", "p", "t"]
                .get((legacy.instant_event_scope() as usize).wrapping_sub(1))
                .map(|&scope| scope.into()),
        ),
    ];
    attributes
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .for_each(|(key, value)| staging.add_attribute(event, key, value));
}

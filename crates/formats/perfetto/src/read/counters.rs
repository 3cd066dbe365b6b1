//! The samples of counters, with their units and increments applied.

use tracereel_model::Value;

use super::sequence::{NS_PER_US, PacketSequence};
use super::tracks::Tracks;
use crate::protos::{self, TrackEvent};

pub struct Sample {
    pub track: u64,
    pub value: Value<'static>,
    /// A thread's own clock becomes an attribute of its events, not a counter.
    pub is_thread_clock: bool,
}

impl Sample {
    pub fn thread_time_us(&self) -> Option<i64> {
        let ns = self.value.as_i64().filter(|_| self.is_thread_clock)?;
        Some(ns / NS_PER_US)
    }
}

#[derive(Clone, Copy)]
enum RawValue {
    Whole(i64),
    Float(f64),
}

/// The sample of an event that is one.
pub fn own_sample(
    event: &TrackEvent,
    track: u64,
    tracks: &Tracks,
    sequence: &mut PacketSequence,
) -> Sample {
    let stated = event
        .double_counter_value
        .map_or(RawValue::Whole(event.counter_value()), RawValue::Float);
    sample(track, stated, tracks, sequence)
}

/// The samples that ride on an event of another kind.
pub fn extra_samples(
    event: &TrackEvent,
    tracks: &Tracks,
    sequence: &mut PacketSequence,
) -> Vec<Sample> {
    let mut whole_tracks = &event.extra_counter_track_uuids;
    let mut float_tracks = &event.extra_double_counter_track_uuids;
    if let Some(defaults) = sequence.event_defaults() {
        if whole_tracks.is_empty() {
            whole_tracks = &defaults.extra_counter_track_uuids;
        }
        if float_tracks.is_empty() {
            float_tracks = &defaults.extra_double_counter_track_uuids;
        }
    }
    let wholes = event
        .extra_counter_values
        .iter()
        .copied()
        .map(RawValue::Whole);
    let floats = event
        .extra_double_counter_values
        .iter()
        .copied()
        .map(RawValue::Float);
    let wholes = whole_tracks.iter().copied().zip(wholes);
    let floats = float_tracks.iter().copied().zip(floats);
    let stated: Vec<_> = wholes.chain(floats).collect();
    stated
        .into_iter()
        .map(|(track, value)| sample(track, value, tracks, sequence))
        .collect()
}

fn sample(track: u64, stated: RawValue, tracks: &Tracks, sequence: &mut PacketSequence) -> Sample {
    let counter = tracks.described.counter(track).cloned().unwrap_or_default();
    let multiplier = counter
        .unit_multiplier
        .filter(|&multiplier| multiplier > 0)
        .unwrap_or(1);
    let value = match stated {
        RawValue::Whole(step) if counter.is_incremental() => {
            let total = sequence.counters.entry(track).or_default();
            *total = total.wrapping_add(step.wrapping_mul(multiplier));
            Value::Int(*total)
        }
        RawValue::Float(step) if counter.is_incremental() => {
            let total = sequence.float_counters.entry(track).or_default();
            *total += step * multiplier as f64;
            Value::Float(*total)
        }
        RawValue::Whole(value) => Value::Int(value.wrapping_mul(multiplier)),
        RawValue::Float(value) => Value::Float(value * multiplier as f64),
    };
    Sample {
        track,
        value,
        is_thread_clock: counter.r#type() == protos::COUNTER_THREAD_TIME,
    }
}

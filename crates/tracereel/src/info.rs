//! What `info` tells of a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use tracereel_builder::summarise;
use tracereel_dialects::merged;
use tracereel_model::{Checkpoint, DeviceId, DeviceInfo, Note, Result, Summary};
use tracereel_timeline::pump;

use crate::input::{Input, InputFormat, snapshot};
use crate::job::Job;

/// A trace at a glance. Times are nanoseconds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// Whether the file is a capture.
    pub is_capture: bool,
    /// The format or recorder that the trace first came from.
    pub source: Option<String>,
    /// Whether `unpack` can give an original back.
    pub has_original: bool,
    /// The file that was packed or, if this is no capture, that would be.
    pub original: Option<OriginalInfo>,
    /// The program that wrote the capture, and its version.
    pub writer: Option<String>,
    /// The size of the file.
    pub bytes: u64,
    /// The number of events.
    pub events: u64,
    /// Events by type.
    pub types: BTreeMap<String, u64>,
    /// The earliest start, counted from the base time.
    pub start_ns: Option<i64>,
    /// From there to the latest end.
    pub span_ns: Option<i64>,
    /// What to add to a start to get the source's absolute time.
    pub base_time_ns: Option<i64>,
    /// The ranks.
    pub ranks: Vec<u32>,
    /// The devices that have activities.
    pub devices: Vec<DeviceUse>,
    /// The numbers of the profiler steps.
    pub steps: Vec<u64>,
    /// What was noticed in the source.
    #[serde(serialize_with = "as_text")]
    pub notes: Vec<Note>,
}

/// The bytes that `unpack` gives.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OriginalInfo {
    /// How many there are.
    pub bytes: u64,
    /// Their hash, as `xxhsum -H3` prints it.
    pub xxh3: String,
    /// Whether they are the file's own, once any gzip or zstd is removed, rather than their equivalent.
    pub is_exact: bool,
    /// When the file was last modified, in RFC 3339 form.
    pub modified: Option<String>,
}

impl From<Checkpoint> for OriginalInfo {
    fn from(checkpoint: Checkpoint) -> Self {
        Self {
            bytes: checkpoint.digest.bytes,
            xxh3: format!("{:016x}", checkpoint.digest.xxh3),
            is_exact: checkpoint.is_exact,
            modified: checkpoint
                .modified_ns
                .map(|ns| snapshot::timestamp(ns).to_string()),
        }
    }
}

/// A device and how much of the trace is on it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeviceUse {
    /// Its type and number, such as `cuda:0`.
    pub id: String,
    /// Its product name.
    pub name: Option<String>,
    /// Its streams.
    pub streams: Vec<u32>,
    /// The number of activities on it.
    pub activities: u64,
    /// Its whole-number properties.
    pub properties: BTreeMap<String, i64>,
}

fn as_text<S: serde::Serializer>(notes: &[Note], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(notes.iter().map(Note::to_string))
}

/// The summary of a trace's events as they are shown, with what it says of their original.
fn summary_of(input: Input) -> Result<Summary> {
    if let Some(capture) = input.mapped_if_current()? {
        return Ok(capture.summary().clone());
    }
    let mut reading = input.read(&std::env::temp_dir())?;
    let mut summary = Summary::default();
    pump(reading.with_checkpoints(), |batch| {
        summarise(&mut summary, &batch);
        Ok(())
    })?;
    if let Some(stored) = reading.outdated {
        summary.original = stored.original;
        summary.checkpoint = stored.checkpoint;
        summary.writer = stored.writer;
    }
    Ok(summary)
}

/// Summarises a trace. Of a capture this reads only the index, unless an earlier release packed it from Perfetto.
pub fn info(path: &Path, job: &Job) -> Result<Info> {
    let input = Input::open(path, job)?;
    let is_capture = input.format() == InputFormat::Capture;
    let summary = summary_of(input)?;
    let bytes = match path.metadata() {
        Ok(about) if about.is_file() => about.len(),
        _ => job.bytes_read(),
    };
    let span = Some(summary.span()).filter(|span| !span.is_none());
    Ok(Info {
        is_capture,
        source: summary.facts.source.clone(),
        has_original: is_capture && summary.has_original(),
        original: summary
            .checkpoint
            .filter(|_| summary.has_original())
            .map(OriginalInfo::from),
        writer: summary.writer.clone().filter(|_| is_capture),
        bytes,
        events: summary.events(),
        start_ns: span.map(|span| span.start_ns),
        span_ns: span.map(|span| span.duration_ns()),
        base_time_ns: summary.facts.base_time_ns,
        ranks: summary.ranks(),
        devices: devices(&summary),
        steps: summary.steps.keys().copied().collect(),
        notes: summary.notes().0,
        types: summary.types,
    })
}

fn devices(summary: &Summary) -> Vec<DeviceUse> {
    let mut descriptions = BTreeMap::<u32, Vec<&DeviceInfo>>::new();
    for info in &summary.facts.devices {
        descriptions.entry(info.device).or_default().push(info);
    }
    let mut devices = BTreeMap::new();
    for (&stream, &activities) in summary.streams.iter() {
        let id = DeviceId {
            instance: None,
            ..summary.with_known_type(stream)
        };
        let of_number = descriptions.get(&id.device).map_or(&[][..], Vec::as_slice);
        let device = devices
            .entry(id)
            .or_insert_with(|| DeviceUse::described(id, of_number));
        device.activities = device.activities.saturating_add(activities);
        device.streams.extend(stream.instance);
    }
    for device in devices.values_mut() {
        device.streams.sort_unstable();
        device.streams.dedup();
    }
    devices.into_values().collect()
}

impl DeviceUse {
    /// One with no activities, given the descriptions of all devices with its number.
    ///
    /// In a merged trace it stands for that device of every rank, so it can have several names.
    fn described(id: DeviceId, of_number: &[&DeviceInfo]) -> Self {
        let type_of = |info: &DeviceInfo| info.properties.get(merged::DEVICE_TYPE).copied();
        let mut own = of_number.to_vec();
        if own.iter().any(|info| type_of(info).is_some()) {
            own.retain(|info| type_of(info) == Some(id.device_type.0.into()));
        } else {
            own.truncate(1);
        }
        let names = own
            .iter()
            .map(|info| info.name.as_str())
            .filter(|name| !name.is_empty());
        let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
        let mut properties = own
            .first()
            .map(|info| info.properties.clone())
            .unwrap_or_default();
        properties.retain(|key, value| {
            key != merged::DEVICE_TYPE
                && own
                    .iter()
                    .all(|info| info.properties.get(key) == Some(value))
        });
        Self {
            id: id.to_string(),
            name: (!names.is_empty()).then(|| names.join(", ")),
            streams: Vec::new(),
            activities: 0,
            properties,
        }
    }
}

//! What `info` tells of a trace.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use tracereel_model::{Checkpoint, DeviceId, Note, Result, Summary};

use crate::{Input, InputFormat, Job, snapshot};
use tracereel_model::pump;

/// A trace at a glance. Times are nanoseconds.
#[derive(Clone, Debug, Serialize)]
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
            modified: checkpoint.modified_ns.map(|ns| snapshot::timestamp(ns).to_string()),
        }
    }
}

/// A device and how much of the trace is on it.
#[derive(Clone, Debug, Serialize)]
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

/// Summarises a trace. For a capture this reads only the index.
pub fn info(path: &Path, job: &Job) -> Result<Info> {
    let input = Input::open(path, job)?;
    let is_capture = input.format() == InputFormat::Capture;
    let (mut summary, mut bytes) = (Summary::default(), job.bytes_read());
    if let Some(capture) = input.mapped()? {
        (summary, bytes) = (capture.summary().clone(), capture.size_in_bytes());
    } else {
        pump(&mut *input.source()?, |batch| Ok(_ = summary.add(&batch)))?;
        bytes = path
            .metadata()
            .ok()
            .filter(|about| about.is_file())
            .map_or(bytes.max(job.bytes_read()), |about| about.len());
    }
    let span = Some(summary.span()).filter(|span| !span.is_none());
    Ok(Info {
        is_capture,
        source: summary.facts.source.clone(),
        has_original: is_capture && summary.has_original(),
        original: summary.checkpoint.filter(|_| summary.has_original()).map(OriginalInfo::from),
        writer: summary.writer.clone(),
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
    let mut devices = BTreeMap::new();
    let directory = summary.facts.device_directory();
    for (&stream, &activities) in summary.streams.iter() {
        let id = DeviceId { instance: None, ..summary.with_known_type(stream) };
        let described = directory.get(None, id.device);
        let device = devices.entry(id).or_insert_with(|| DeviceUse {
            id: id.to_string(),
            name: described.map(|info| info.name.clone()).filter(|name| !name.is_empty()),
            streams: Vec::new(),
            activities: 0,
            properties: described.map(|info| info.properties.clone()).unwrap_or_default(),
        });
        device.activities = device.activities.saturating_add(activities);
        device.streams.extend(stream.instance);
    }
    for device in devices.values_mut() {
        device.streams.sort_unstable();
        device.streams.dedup();
    }
    devices.into_values().collect()
}

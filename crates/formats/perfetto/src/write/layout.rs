//! Processes, threads and the other rows of the timeline, with their names and order.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_model::{DeviceId, Event, Facts, Id, PROCESS_RANK, Result, Site};

use crate::RANK_LABEL;
use crate::protos::{self, CounterDescriptor, ProcessDescriptor, ThreadDescriptor, TrackDescriptor};

/// Above the process ids that Linux gives out.
const FIRST_MADE_UP_PID: i32 = 5_000_000;

/// A row within a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Row {
    Thread(Id),
    /// Async spans of one name, or the process's own instants.
    Named(String),
    Counter(String),
}

pub struct Track {
    /// `None` for the instants of the whole trace.
    process: Option<Id>,
    pub row: Row,
    device: Option<DeviceId>,
    pub events: u64,
    /// Whether any of its times is not a whole microsecond.
    pub has_nanoseconds: bool,
    /// How many tracks it takes so that no two slices cross on one.
    pub lanes: u32,
}

#[derive(Default)]
struct Label {
    name: Option<String>,
    labels: Option<String>,
    sort_index: Option<i64>,
    rank: Option<i64>,
}

#[derive(Default)]
pub struct Layout {
    pub tracks: Vec<Track>,
    numbers: HashMap<(Option<Id>, Row), u32>,
    /// By process and, for a thread, thread.
    labels: HashMap<(Id, Option<Id>), Label>,
}

/// The uuid of a track's lane. Those of first lanes are small, and processes take the even ones.
pub fn uuid(track: u32, lane: u32) -> u64 {
    u64::from(lane) << 33 | u64::from(track) << 1 | 1
}

impl Layout {
    pub fn track(&mut self, site: Site<'_>, process: Option<Id>, row: Row) -> u32 {
        let number = *self.numbers.entry((process, row)).or_insert_with_key(|(process, row)| {
            self.tracks.push(Track {
                process: process.clone(),
                row: row.clone(),
                device: None,
                events: 0,
                has_nanoseconds: false,
                lanes: 0,
            });
            self.tracks.len() as u32 - 1
        });
        let track = &mut self.tracks[number as usize];
        track.device = track.device.or(site.device().filter(|_| site.activity().is_on_device()));
        number
    }

    /// Takes in a metadata event. `false` if Perfetto has no place for what it says.
    pub fn learn(&mut self, event: Event<'_>) -> bool {
        let (of_thread, what) = match event.name().split_once('_') {
            Some(("thread", what)) => (true, what),
            Some(("process", what)) => (false, what),
            _ => return false,
        };
        let label = self.labels.entry((event.process(), of_thread.then(|| event.thread()))).or_default();
        let text = |key| {
            event
                .arg(key)
                .map(|value| value.as_str().map_or_else(|| Id::of(Some(value)).to_string(), str::to_owned))
        };
        match what {
            "name" => label.name = text("name"),
            "labels" => label.labels = text("labels"),
            "sort_index" => label.sort_index = event.arg("sort_index").and_then(|value| value.as_i64()),
            _ if event.name() == PROCESS_RANK => {
                label.rank = event.arg("rank").and_then(|value| value.as_i64())
            }
            _ => return false,
        }
        true
    }

    /// Gives `take` the descriptor of every process and track that has events.
    pub fn describe_all(
        &self,
        facts: &Facts,
        mut take: impl FnMut(TrackDescriptor) -> Result<()>,
    ) -> Result<()> {
        let described = facts.device_directory();
        let unlabelled = Label::default();
        let label = |process: &Id, thread: Option<&Id>| {
            self.labels.get(&(process.clone(), thread.cloned())).unwrap_or(&unlabelled)
        };
        let mut processes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (track, number) in self.tracks.iter().zip(0..).filter(|(track, _)| track.lanes > 0) {
            let order = track
                .process
                .as_ref()
                .map(|id| (label(id, None).rank, label(id, None).sort_index.unwrap_or(0), id));
            processes.entry(order).or_default().push((number, track));
        }
        for ((order, mut tracks), index) in processes.into_iter().zip(0..) {
            let process = order.map(|(.., id)| id);
            let device = tracks.iter().find_map(|(_, track)| track.device);
            let pid = process.map(|id| {
                small_number(id).filter(|&pid| pid < FIRST_MADE_UP_PID).unwrap_or(FIRST_MADE_UP_PID + index)
            });
            let parent_uuid = process.map(|_| 2 * (index as u64 + 1));
            if let Some(id) = process {
                let label = label(id, None);
                let rank = label.rank.map(|rank| format!("{RANK_LABEL}{rank}"));
                let product = device
                    .and_then(|id| described.get(label.rank.map(|rank| rank as u32), id.device))
                    .map(|info| &*info.name);
                let process = ProcessDescriptor {
                    pid,
                    legacy_sort_index: Some(index),
                    process_name: Some(process_name(id, label, device, product).into()),
                    process_labels: label
                        .labels
                        .iter()
                        .cloned()
                        .chain(rank)
                        .map(String::into_bytes)
                        .collect(),
                };
                let child_ordering = Some(protos::ORDER_EXPLICIT);
                take(TrackDescriptor {
                    uuid: parent_uuid,
                    process: Some(process),
                    child_ordering,
                    ..Default::default()
                })?;
            }
            let thread_label = |track: &Track| match (process, &track.row) {
                (Some(process), Row::Thread(thread)) => label(process, Some(thread)),
                _ => &unlabelled,
            };
            tracks.sort_by_cached_key(|(_, track)| match &track.row {
                Row::Thread(id) => (0, thread_label(track).sort_index.unwrap_or(0), id.clone()),
                Row::Named(name) => (1, 0, Id::Text(name.as_str().into())),
                Row::Counter(name) => (2, 0, Id::Text(name.as_str().into())),
            });
            let mut names = HashMap::<String, u32>::default();
            for ((number, track), rank) in tracks.into_iter().zip(0..) {
                let mut descriptor =
                    describe(track, thread_label(track), pid.filter(|_| device.is_none()), rank);
                // Perfetto would show tracks of one name as one row.
                let uses = descriptor.name.as_ref().map_or(1, |name| {
                    *names
                        .entry(String::from_utf8_lossy(name).into())
                        .and_modify(|uses| *uses += 1)
                        .or_insert(1)
                });
                descriptor
                    .name
                    .iter_mut()
                    .filter(|_| uses > 1)
                    .for_each(|name| name.extend(format!(" ({uses})").bytes()));
                for lane in 0..track.lanes {
                    take(TrackDescriptor {
                        uuid: Some(uuid(number, lane)),
                        parent_uuid,
                        ..descriptor.clone()
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// The id, if Perfetto can use it. It gives 0 to the kernel's idle task.
fn small_number(id: &Id) -> Option<i32> {
    id.value().as_i64().filter(|_| matches!(id, Id::Number(1..)))?.try_into().ok()
}

fn process_name(id: &Id, label: &Label, device: Option<DeviceId>, product: Option<&str>) -> String {
    let own = label.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| match id {
        Id::Text(name) if !name.is_empty() => name.to_string(),
        _ => format!("Process {id}"),
    });
    let labels = label.labels.clone().filter(|labels| !labels.is_empty());
    let role = labels.or(device.map(|id| format!("GPU {}", id.device))).filter(|role| !own.contains(role));
    let details: Vec<_> = role
        .as_deref()
        .into_iter()
        .chain(product.filter(|name| !name.is_empty() && !own.contains(name)))
        .collect();
    if details.is_empty() { own } else { format!("{own} ({})", details.join(", ")) }
}

/// `pid` is set if the track's process can have real threads.
fn describe(track: &Track, label: &Label, pid: Option<i32>, rank: i32) -> TrackDescriptor {
    let mut descriptor = TrackDescriptor { sibling_order_rank: Some(rank), ..Default::default() };
    let name = label.name.as_deref().map(str::trim);
    descriptor.name = Some(match &track.row {
        // Only tracks that are not threads can share a row, which the lanes of crossing slices must.
        Row::Thread(id) if pid.is_some() && track.lanes == 1 && small_number(id).is_some() => {
            let (tid, thread_name) = (small_number(id).map(i64::from), name.map(Vec::from));
            descriptor.thread = Some(ThreadDescriptor {
                pid,
                tid,
                thread_name,
                legacy_sort_index: Some(rank),
                ..Default::default()
            });
            return descriptor;
        }
        Row::Thread(id) => match (name, id) {
            (Some(name), _) => name.into(),
            (None, Id::Text(name)) if !name.is_empty() => name.as_bytes().into(),
            (None, _) => format!("{} {id}", if track.device.is_some() { "stream" } else { "thread" }).into(),
        },
        Row::Named(name) => name.as_str().into(),
        Row::Counter(name) => {
            descriptor.counter = Some(CounterDescriptor::default());
            name.as_str().into()
        }
    });
    descriptor
}

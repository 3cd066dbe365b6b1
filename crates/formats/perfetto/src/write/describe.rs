//! The descriptors of processes and tracks, with their names and order.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_model::{DeviceDirectory, DeviceId, Facts, Id, Result};

use super::rows::{Caption, OutputTrack, RowKind, TrackTable, uuid};
use crate::RANK_LABEL;
use crate::protos::{
    self, CounterDescriptor, ProcessDescriptor, ThreadDescriptor, TrackDescriptor,
};

/// Above the process ids that Linux gives out.
const FIRST_MADE_UP_PID: i32 = 5_000_000;

type Take<'a> = &'a mut dyn FnMut(TrackDescriptor) -> Result<()>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProcessOrder<'a> {
    rank: Option<i64>,
    sort_index: i64,
    id: &'a Id,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RowOrder<'a> {
    Thread { sort_index: i64, id: &'a Id },
    Named(&'a str),
    Counter(&'a str),
}

/// What tracks are under.
#[derive(Clone, Copy, Default)]
struct Parent {
    uuid: Option<u64>,
    /// Set if it is a process that can have real threads.
    host_pid: Option<i32>,
}

/// Gives `take` the descriptor of every process and track that has events.
pub fn all(table: &TrackTable, facts: &Facts, take: Take<'_>) -> Result<()> {
    let devices = facts.device_directory();
    let mut processes: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    for (track, number) in table
        .tracks
        .iter()
        .zip(0..)
        .filter(|(track, _)| track.lanes > 0)
    {
        let order = track.process.as_ref().map(|id| {
            let caption = table.caption_of_process(id);
            ProcessOrder {
                rank: caption.rank,
                sort_index: caption.sort_index.unwrap_or(0),
                id,
            }
        });
        processes.entry(order).or_default().push(number);
    }
    for ((order, numbers), index) in processes.into_iter().zip(0..) {
        let mut parent = Parent::default();
        if let Some(ProcessOrder { id, .. }) = order {
            let device = numbers
                .iter()
                .find_map(|&number| table.tracks[number as usize].device);
            let process =
                describe_process(id, table.caption_of_process(id), device, &devices, index);
            parent = Parent {
                uuid: Some(2 * (index as u64 + 1)),
                host_pid: process.pid.filter(|_| device.is_none()),
            };
            take(TrackDescriptor {
                uuid: parent.uuid,
                process: Some(process),
                child_ordering: Some(protos::ORDER_EXPLICIT),
                ..Default::default()
            })?;
        }
        describe_tracks(table, numbers, parent, take)?;
    }
    Ok(())
}

fn describe_process(
    id: &Id,
    caption: &Caption,
    device: Option<DeviceId>,
    devices: &DeviceDirectory<'_>,
    index: i32,
) -> ProcessDescriptor {
    let own_pid = small_number(id).filter(|&pid| pid < FIRST_MADE_UP_PID);
    let rank = caption.rank.map(|rank| rank as u32);
    let product = device
        .and_then(|id| devices.get(rank, id.device))
        .map(|info| info.name.as_str());
    let rank_label = caption.rank.map(|rank| format!("{RANK_LABEL}{rank}"));
    let labels = caption.labels.iter().cloned().chain(rank_label);
    ProcessDescriptor {
        pid: Some(own_pid.unwrap_or(FIRST_MADE_UP_PID + index)),
        legacy_sort_index: Some(index),
        process_name: Some(process_name(id, caption, device, product).into()),
        process_labels: labels.map(String::into_bytes).collect(),
    }
}

/// The id, if Perfetto can use it. It gives 0 to the kernel's idle task.
fn small_number(id: &Id) -> Option<i32> {
    match id {
        Id::Number(number @ 1..) => i32::try_from(*number).ok(),
        _ => None,
    }
}

fn process_name(
    id: &Id,
    caption: &Caption,
    device: Option<DeviceId>,
    product: Option<&str>,
) -> String {
    let own = match (&caption.name, id) {
        (Some(name), _) if !name.is_empty() => name.clone(),
        (_, Id::Text(name)) if !name.is_empty() => name.to_string(),
        _ => format!("Process {id}"),
    };
    let labels = caption.labels.clone().filter(|labels| !labels.is_empty());
    let role = labels.or(device.map(|id| format!("GPU {}", id.device)));
    let mut details: Vec<_> = role.as_deref().into_iter().chain(product).collect();
    details.retain(|detail| !own.contains(detail));
    if details.is_empty() {
        own
    } else {
        format!("{own} ({})", details.join(", "))
    }
}

fn describe_tracks(
    table: &TrackTable,
    mut numbers: Vec<u32>,
    parent: Parent,
    take: Take<'_>,
) -> Result<()> {
    numbers.sort_by_cached_key(|&number| {
        let track = &table.tracks[number as usize];
        match &track.row {
            RowKind::Thread(id) => RowOrder::Thread {
                sort_index: table.caption_of_track(track).sort_index.unwrap_or(0),
                id,
            },
            RowKind::Named(name) => RowOrder::Named(name),
            RowKind::Counter(name) => RowOrder::Counter(name),
        }
    });
    let mut uses_of_name = HashMap::<Vec<u8>, u32>::default();
    for (number, place) in numbers.into_iter().zip(0..) {
        let track = &table.tracks[number as usize];
        let mut descriptor = describe_track(track, table.caption_of_track(track), parent, place);
        // Perfetto would show tracks of one name as one row.
        if let Some(name) = &mut descriptor.name {
            let uses = uses_of_name.entry(name.clone()).or_default();
            *uses += 1;
            if *uses > 1 {
                name.extend(format!(" ({uses})").bytes());
            }
        }
        for lane in 0..track.lanes {
            take(TrackDescriptor {
                uuid: Some(uuid(number, lane)),
                ..descriptor.clone()
            })?;
        }
    }
    Ok(())
}

fn describe_track(
    track: &OutputTrack,
    caption: &Caption,
    parent: Parent,
    place: i32,
) -> TrackDescriptor {
    let mut descriptor = TrackDescriptor {
        parent_uuid: parent.uuid,
        sibling_order_rank: Some(place),
        ..Default::default()
    };
    let name = caption.name.as_deref().map(str::trim);
    match &track.row {
        // Only tracks that are not threads can share a row, which the lanes of crossing slices must.
        RowKind::Thread(id)
            if parent.host_pid.is_some() && track.lanes == 1 && small_number(id).is_some() =>
        {
            descriptor.thread = Some(ThreadDescriptor {
                pid: parent.host_pid,
                tid: small_number(id).map(i64::from),
                thread_name: name.map(Vec::from),
                legacy_sort_index: Some(place),
                ..Default::default()
            });
        }
        RowKind::Thread(id) => {
            descriptor.name = Some(match (name, id) {
                (Some(name), _) => name.into(),
                (None, Id::Text(name)) if !name.is_empty() => name.as_bytes().into(),
                (None, _) if track.device.is_some() => format!("stream {id}").into(),
                (None, _) => format!("thread {id}").into(),
            });
        }
        RowKind::Named(name) => descriptor.name = Some(name.as_str().into()),
        RowKind::Counter(name) => {
            descriptor.name = Some(name.as_str().into());
            descriptor.counter = Some(CounterDescriptor::default());
        }
    }
    descriptor
}

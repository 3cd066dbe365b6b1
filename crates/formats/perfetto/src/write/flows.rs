//! The first sweep: counts each track's lanes, and finds the two slices of every arrow.
//!
//! Perfetto chains all slices that share a flow id, so each arrow gets an id of its own.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Kind, Result, Severity};
use tracereel_timeline::{Lanes, OpenSlice, Sorted, Sorter, Timeline, UNENDED};

use super::collect::{Collector, Record, sort, sort_and_program};
use super::layout::Row;
use super::payload::Payload;

/// An end of an arrow on its slice. Starts sort before other ends at the same time.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
struct Bound {
    key: [u64; 2],
    time: i64,
    role: u64,
    slice: u64,
    slice_start: i64,
}

const START: u64 = 0;
const STEP: u64 = 1;
const END: u64 = 2;

/// A flow id to put on a slice: twice the id, plus 1 if the flow terminates there.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct FlowMark {
    pub slice: u64,
    pub id_and_end: u64,
}

fn bind(point: &Record, slice: OpenSlice) -> Bound {
    let role = match Kind(point.tag as u8) {
        Kind::FLOW_START => START,
        Kind::FLOW_STEP => STEP,
        _ => END,
    };
    let [group, id, ..]: [u64; 4] = bytemuck::cast(point.payload);
    Bound { key: [group, id], time: point.start, role, slice: slice.ordinal, slice_start: slice.start }
}

pub fn survey(
    records: &mut Timeline<Payload>,
    collector: &mut Collector,
    folder: &Path,
) -> Result<Sorted<FlowMark>> {
    let (mut bound, mut unbound) = (Sorter::new(folder), 0);
    let (mut lanes, mut current, mut waiting) = (Lanes::default(), None, Vec::new());
    for (record, ordinal) in records.zip(0..) {
        let record = record?;
        if current.replace(record.track) != Some(record.track) {
            unbound += std::mem::take(&mut waiting).len();
            lanes = Lanes::default();
        }
        let track = &mut collector.layout.tracks[record.track as usize];
        let (sort, program) = sort_and_program(&record);
        if sort == sort::POINT {
            match lanes.holder(record.start, program & sort::BINDS_TO_NEXT != 0) {
                Some(slice) => bound.push(bind(&record, slice))?,
                None if program & sort::BINDS_TO_NEXT != 0 => waiting.push(record),
                None => unbound += 1,
            }
            continue;
        }
        let slice = OpenSlice { start: record.start, end: record.end, ordinal, tag: 0 };
        lanes.open(slice, matches!(track.row, Row::Thread(_)));
        waiting.drain(..).try_for_each(|point| bound.push(bind(&point, slice)))?;
        (track.lanes, track.events) = (lanes.count(), track.events + 1);
        track.has_nanoseconds |= slice.start % 1000 != 0 || (slice.end != UNENDED && slice.end % 1000 != 0);
    }
    collector.notes.count(
        Severity::LeftOut,
        "ends of arrows that are on no slice",
        (unbound + waiting.len()) as u64,
    );
    connect(bound.finish()?, folder)
}

fn connect(points: Sorted<Bound>, folder: &Path) -> Result<Sorted<FlowMark>> {
    let (mut marks, mut arrows) = (Sorter::new(folder), 0);
    let mut arrow = |from: Bound, to: Bound| {
        arrows += 1;
        marks.push(FlowMark { slice: from.slice, id_and_end: arrows << 1 })?;
        // Perfetto ignores a terminating id that it meets first.
        marks.push(FlowMark {
            slice: to.slice,
            id_and_end: arrows << 1 | u64::from(to.slice_start > from.slice_start),
        })
    };
    // A device's clock can put the end of an arrow before its start.
    let (mut key, mut source, mut early) = (None, None, Vec::new());
    for point in points {
        let point = point?;
        if key.replace(point.key) != Some(point.key) {
            source = None;
            early.clear();
        }
        match (point.role, source) {
            (START, _) => early.drain(..).try_for_each(|end| arrow(point, end))?,
            (_, Some(source)) => arrow(source, point)?,
            (END, None) => early.push(point),
            _ => {}
        }
        source = if point.role == END { source } else { Some(point) };
    }
    marks.finish()
}

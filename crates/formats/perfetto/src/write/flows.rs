//! The first sweep: counts each track's lanes, and finds the two slices of every arrow.
//!
//! Perfetto chains all slices that share a flow id, so each arrow gets an id of its own.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Result, Severity};
use tracereel_timeline::{Binder, Connection, Sorted, Sorter};

use super::collect::Kept;
use super::item::{Content, Item, as_open_slice};

/// A flow id to put on a slice.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct FlowMark {
    pub slice_ordinal: u64,
    /// Twice the id, plus 1 if the flow terminates there.
    code: u64,
}

impl FlowMark {
    fn new(slice_ordinal: u64, id: u64, terminates: bool) -> Self {
        Self {
            slice_ordinal,
            code: id << 1 | u64::from(terminates),
        }
    }

    pub fn id(self) -> u64 {
        self.code >> 1
    }

    pub fn terminates(self) -> bool {
        self.code & 1 == 1
    }
}

pub fn survey(
    items: &mut Sorted<Item>,
    kept: &mut Kept,
    folder: &Path,
) -> Result<Sorted<FlowMark>> {
    let mut binder = Binder::new(folder);
    for (item, ordinal) in items.zip(0..) {
        let item = item?;
        let track = &mut kept.rows.tracks[item.track as usize];
        match Content::of(&item) {
            Content::Point => {
                binder.add_point(item.track, item.start, item.payload.payload.value(), 0)?;
            }
            // No arrow is on these, and they go to the first lane whatever is open there.
            Content::Instant(_) | Content::WholeSample | Content::FloatSample
                if !track.is_thread() =>
            {
                track.count(&item, 1);
            }
            _ => {
                binder.add_slice(item.track, as_open_slice(&item, ordinal))?;
                track.count(&item, binder.lane_count());
            }
        }
    }
    let mut marks = Sorter::new(folder);
    let mut arrows = 0;
    let on_no_slice = binder.connect(|connection| {
        let Connection::Hop { from, to } = connection else {
            return Ok(());
        };
        arrows += 1;
        marks.push(FlowMark::new(from.slice_ordinal, arrows, false))?;
        // Perfetto ignores a terminating id that it meets first.
        marks.push(FlowMark::new(
            to.slice_ordinal,
            arrows,
            to.slice_start > from.slice_start,
        ))
    })?;
    kept.notes.count(
        Severity::LeftOut,
        "ends of arrows that are on no slice",
        on_no_slice,
    );
    marks.finish()
}

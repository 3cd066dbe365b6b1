//! Follows one trace's spans in order, for total, self and busy time.

use foldhash::HashMap;
use tracereel_model::{Result, Summary};
use tracereel_timeline::{Family, Lanes, OpenSlice, Sorted};

use super::collect::TaggedSpan;
use super::device::{DeviceSweep, Devices};
use super::groups::Groups;
use super::report::DeviceStats;
use super::straggler::Effort;
use super::tag::{Scope, Tag, work_of_tag};

#[derive(Default)]
pub struct Swept {
    pub spans: u64,
    /// The sum of all self times, but for the profiler's own span.
    pub total_ns: i64,
    pub devices: Vec<DeviceStats>,
    /// For each of the host's tracks, by number.
    pub efforts: Vec<(u32, Effort)>,
    pub lost_timestamps: u64,
    /// How many kernels span later ones.
    pub inflated: u64,
}

pub fn sweep(
    spans: Sorted<TaggedSpan>,
    devices: Devices,
    summary: &Summary,
    groups: &mut Groups,
) -> Result<Swept> {
    let zeros_are_lost = summary.lost_timestamps() > 0;
    let mut device_sweeps = devices.into_sweeps(summary);
    let mut sweeper = Sweeper {
        recursion: Recursion::new(groups.len()),
        groups,
        swept: Swept::default(),
        scope: None,
        lanes: Lanes::default(),
        last_inflated: None,
    };
    for (span, ordinal) in spans.zip(0..) {
        let TaggedSpan {
            track,
            tag,
            start,
            end,
            ..
        } = span?;
        let is_lost = zeros_are_lost && start == 0;
        let slice = OpenSlice {
            start,
            end,
            ordinal,
            tag,
            family: Family::THREAD,
        };
        match Scope::from_code(track) {
            Scope::Device(_) if is_lost => {}
            Scope::Device(number) => {
                device_sweeps[number as usize].add(work_of_tag(tag), start, end);
            }
            scope => {
                sweeper.enter(scope);
                if is_lost {
                    sweeper.add_lost(slice)?;
                } else {
                    sweeper.add(slice)?;
                }
            }
        }
    }
    Ok(Swept {
        devices: device_sweeps.into_iter().map(DeviceSweep::finish).collect(),
        ..sweeper.swept
    })
}

/// The outermost span of a row on a lane.
#[derive(Clone, Copy, Default)]
struct Outermost {
    /// Which of the scopes so far it is in, from 1.
    scope: u32,
    end: i64,
}

/// Tells the spans that are inside another of their row.
struct Recursion {
    scope: u32,
    /// By row. Nearly all spans are on the first lane, so it needs no hashing.
    on_first_lane: Vec<Outermost>,
    /// By row and lane.
    on_other_lanes: HashMap<[u32; 2], Outermost>,
}

impl Recursion {
    fn new(groups: usize) -> Self {
        Self {
            scope: 0,
            on_first_lane: vec![Outermost::default(); groups],
            on_other_lanes: HashMap::default(),
        }
    }

    #[inline]
    fn is_outermost(&mut self, group: u32, lane: u32, slice: OpenSlice) -> bool {
        let outermost = match lane {
            0 => &mut self.on_first_lane[group as usize],
            _ => self.on_other_lanes.entry([group, lane]).or_default(),
        };
        if outermost.scope == self.scope && slice.start < outermost.end {
            return false;
        }
        *outermost = Outermost {
            scope: self.scope,
            end: slice.end,
        };
        true
    }
}

struct Sweeper<'a> {
    groups: &'a mut Groups,
    swept: Swept,
    scope: Option<Scope>,
    lanes: Lanes,
    recursion: Recursion,
    /// The ordinal of the kernel that was last counted as inflated.
    last_inflated: Option<u64>,
}

impl Sweeper<'_> {
    #[inline]
    fn enter(&mut self, scope: Scope) {
        if self.scope == Some(scope) {
            return;
        }
        self.scope = Some(scope);
        self.lanes.clear();
        self.recursion.scope += 1;
        if let Scope::Track(number) = scope {
            self.swept.efforts.push((number, Effort::default()));
        }
    }

    /// A span whose start is lost is inside nothing, and nothing is inside it.
    fn add_lost(&mut self, slice: OpenSlice) -> Result<()> {
        self.swept.lost_timestamps += 1;
        let group = self.count(slice, None)?;
        self.groups.add_to_total(group, duration_of(slice));
        Ok(())
    }

    #[inline]
    fn add(&mut self, slice: OpenSlice) -> Result<()> {
        let placed = self.lanes.open(slice);
        let is_kernel = Tag(slice.tag).is_kernel();
        let mut parent = placed.parent;
        // Nothing is part of a kernel, whatever the times say.
        if let Some(kernel) = parent.take_if(|parent| Tag(parent.tag).is_kernel()) {
            let is_new = self.last_inflated != Some(kernel.ordinal);
            if is_kernel && slice.end > slice.start && is_new {
                self.swept.inflated += 1;
                self.last_inflated = Some(kernel.ordinal);
            }
        }
        let group = self.count(slice, parent.map(|parent| Tag(parent.tag)))?;
        let is_in_kernel = placed.parent.is_some() && parent.is_none();
        if self.recursion.is_outermost(group, placed.lane, slice) || is_in_kernel {
            self.groups.add_to_total(group, duration_of(slice));
        }
        Ok(())
    }

    /// Counts a span in everything but its row's total, and tells that row.
    #[inline]
    fn count(&mut self, slice: OpenSlice, parent: Option<Tag>) -> Result<u32> {
        let tag = Tag(slice.tag);
        let duration_ns = duration_of(slice);
        let group = tag.group().expect("only spans with a row are sorted");
        self.swept.spans += 1;
        self.groups.add(group, duration_ns)?;
        if !tag.is_profilers_own() {
            self.swept.total_ns = self.swept.total_ns.saturating_add(duration_ns);
        }
        if let Some(parent) = parent
            && let Some(parent_group) = parent.group()
        {
            self.groups.take_from_self_time(parent_group, duration_ns);
            if !parent.is_profilers_own() {
                self.swept.total_ns = self.swept.total_ns.saturating_sub(duration_ns);
            }
        }
        if let (Some(Scope::Track(_)), Some((_, effort))) =
            (self.scope, self.swept.efforts.last_mut())
            && !tag.is_on_device()
            && !tag.is_profilers_own()
        {
            if tag.is_collective() {
                effort.add(Effort {
                    collective_ns: duration_ns,
                    busy_ns: 0,
                });
            } else if parent.is_none_or(Tag::is_profilers_own) {
                effort.add(Effort {
                    collective_ns: 0,
                    busy_ns: duration_ns,
                });
            }
        }
        Ok(group)
    }
}

#[inline]
fn duration_of(slice: OpenSlice) -> i64 {
    slice.end.saturating_sub(slice.start)
}

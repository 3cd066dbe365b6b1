//! Follows one trace's spans in order, for total, self and busy time.

use tracereel_model::{Result, Summary};
use tracereel_timeline::{Family, Inside, Lanes, OpenSlice, Sorted};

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
        kernels: Lanes::default(),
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
                sweeper.swept.lost_timestamps += u64::from(is_lost);
                if is_lost || Tag(tag).is_profilers_own() {
                    sweeper.add_apart(slice)?;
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

/// How far the spans of one row reach.
#[derive(Clone, Copy, Default)]
struct Reach {
    /// Which of the scopes so far they are in, from 1.
    scope: u32,
    end: i64,
}

/// Tells the spans that are inside another of their row.
struct Recursion {
    scope: u32,
    /// By row.
    reaches: Vec<Reach>,
}

impl Recursion {
    fn new(groups: usize) -> Self {
        Self {
            scope: 0,
            reaches: vec![Reach::default(); groups],
        }
    }

    /// Spans come in order of start, so one is inside any that reaches as far.
    #[inline]
    fn is_inside_its_row(&self, group: u32, slice: OpenSlice) -> bool {
        let reach = self.reaches[group as usize];
        reach.scope == self.scope && slice.end <= reach.end
    }

    #[inline]
    fn reach_to(&mut self, group: u32, end: i64) {
        self.reaches[group as usize] = Reach {
            scope: self.scope,
            end,
        };
    }
}

struct Sweeper<'a> {
    groups: &'a mut Groups,
    swept: Swept,
    scope: Option<Scope>,
    lanes: Lanes,
    /// Nothing is part of a kernel, whatever the times say, so these nest apart and only to be warned of.
    kernels: Lanes,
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
        self.kernels.clear();
        self.recursion.scope += 1;
        if let Scope::Track(number) = scope {
            self.swept.efforts.push((number, Effort::default()));
        }
    }

    /// Adds a span that is inside nothing, and has nothing inside it.
    fn add_apart(&mut self, slice: OpenSlice) -> Result<()> {
        let group = self.count(slice, None)?;
        self.groups.add_to_total(group, duration_of(slice));
        Ok(())
    }

    #[inline]
    fn add(&mut self, slice: OpenSlice) -> Result<()> {
        let is_kernel = Tag(slice.tag).is_kernel();
        let inside = if is_kernel {
            self.check_inflation(slice);
            self.lanes.add_leaf(slice)
        } else {
            self.lanes.open(slice).inside
        };
        let group = self.count(slice, inside)?;
        if !self.recursion.is_inside_its_row(group, slice) {
            self.groups.add_to_total(group, duration_of(slice));
            if !is_kernel {
                self.recursion.reach_to(group, slice.end);
            }
        }
        Ok(())
    }

    fn check_inflation(&mut self, kernel: OpenSlice) {
        let Some(Inside { parent, .. }) = self.kernels.open(kernel).inside else {
            return;
        };
        if kernel.end > kernel.start && self.last_inflated != Some(parent.ordinal) {
            self.swept.inflated += 1;
            self.last_inflated = Some(parent.ordinal);
        }
    }

    /// Counts a span in everything but its row's total, and tells that row.
    #[inline(always)]
    fn count(&mut self, slice: OpenSlice, inside: Option<Inside>) -> Result<u32> {
        let tag = Tag(slice.tag);
        let duration_ns = duration_of(slice);
        let group = group_of(slice);
        self.swept.spans += 1;
        self.groups.add(group, duration_ns)?;
        if tag.is_profilers_own() {
            return Ok(group);
        }
        self.swept.total_ns = self.swept.total_ns.saturating_add(duration_ns);
        if let Some(Inside {
            parent,
            newly_covered_ns,
        }) = inside
        {
            self.groups
                .take_from_self_time(group_of(parent), newly_covered_ns);
            self.swept.total_ns = self.swept.total_ns.saturating_sub(newly_covered_ns);
        }
        if matches!(self.scope, Some(Scope::Track(_)))
            && !tag.is_on_device()
            && let Some((_, effort)) = self.swept.efforts.last_mut()
        {
            if tag.is_collective() {
                effort.collective_ns = effort.collective_ns.saturating_add(duration_ns);
            } else if inside.is_none() {
                effort.busy_ns = effort.busy_ns.saturating_add(duration_ns);
            }
        }
        Ok(group)
    }
}

#[inline]
fn group_of(slice: OpenSlice) -> u32 {
    Tag(slice.tag)
        .group()
        .expect("only spans with a row are sorted")
}

#[inline]
fn duration_of(slice: OpenSlice) -> i64 {
    slice.end.saturating_sub(slice.start)
}

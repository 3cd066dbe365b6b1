//! Which slice each end of an arrow is on, and which ends belong together.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Kind, Result, Site, SlotType, Value, keys};

use crate::lanes::{Lanes, OpenSlice};
use crate::link::Link;
use crate::sorter::{Sorter, order_by_sort_key};

/// Which end of an arrow a point is. Points of one moment are taken in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
struct Role(u32);

impl Role {
    const START: Self = Self(0);
    const STEP: Self = Self(1);
    const END: Self = Self(2);
}

/// Which slice of its track a point is on: one of the constants, or else that of this duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
struct Anchor(i64);

impl Anchor {
    /// The innermost that is open or, as in Perfetto, the last.
    const INNERMOST: Self = Self(-1);
    /// One that starts with it, or else the next.
    const NEXT: Self = Self(-2);
}

/// Where a site's events have their [`Anchor`].
#[derive(Clone, Copy, Debug)]
enum AnchorSource {
    Constant(Anchor),
    Slot(usize),
    OwnDuration,
}

/// How the events of a site are ends of arrows.
#[derive(Clone, Copy, Debug)]
pub struct ArrowEnd {
    link: Link,
    role: Role,
    anchor: AnchorSource,
}

impl ArrowEnd {
    /// `None` unless the site's events are flow events.
    pub fn of_flow(site: Site<'_>) -> Option<Self> {
        let role = match site.kind() {
            Kind::FLOW_START => Role::START,
            Kind::FLOW_STEP => Role::STEP,
            Kind::FLOW_END => Role::END,
            _ => return None,
        };
        let fields = site.fields();
        let anchor = match fields.get(keys::SLICE_DURATION) {
            Some(Value::Varying(slot, SlotType::Int)) => AnchorSource::Slot(slot),
            _ if role == Role::END && fields.get("bp") != Some("e".into()) => {
                AnchorSource::Constant(Anchor::NEXT)
            }
            _ => AnchorSource::Constant(Anchor::INNERMOST),
        };
        Some(Self {
            link: Link::of(site)?,
            role,
            anchor,
        })
    }

    /// `None` unless the site's events are slices that are themselves ends of arrows, through `bind_id`.
    pub fn of_slice(site: Site<'_>) -> Option<Self> {
        let link = Link::of_bound_span(site)?;
        let says = |key| site.fields().get(key) == Some(Value::Bool(true));
        let role = match (says("flow_in"), says("flow_out")) {
            (false, false) => return None,
            (false, true) => Role::START,
            (true, true) => Role::STEP,
            (true, false) => Role::END,
        };
        let anchor = match site.kind() {
            Kind::SPAN => AnchorSource::OwnDuration,
            _ => AnchorSource::Constant(Anchor::INNERMOST),
        };
        Some(Self { link, role, anchor })
    }

    /// The point of the event with these slots and this duration.
    #[inline]
    pub fn point(&self, slots: &[i64], duration_ns: i64) -> Point {
        let anchor = match self.anchor {
            AnchorSource::Constant(anchor) => anchor,
            AnchorSource::Slot(slot) => Anchor(slots[slot].max(0)),
            AnchorSource::OwnDuration => Anchor(duration_ns.max(0)),
        };
        Point {
            key: self.link.key(slots),
            anchor,
            role: self.role,
        }
    }
}

/// One end of an arrow, less its track and time.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Point {
    key: [u64; 2],
    anchor: Anchor,
    role: Role,
}

/// An end of an arrow on its slice.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bound {
    key: [u64; 2],
    time: i64,
    role: Role,
    /// The slice's [`OpenSlice::tag`].
    pub slice_tag: u32,
    /// The slice's [`OpenSlice::ordinal`].
    pub slice_ordinal: u64,
    /// The slice's start.
    pub slice_start: i64,
    /// The caller's number for the point.
    pub label: u64,
}

impl Bound {
    #[inline]
    fn sort_key(&self) -> impl Ord {
        (self.key, self.time, self.role)
    }

    fn on(self, slice: OpenSlice) -> Self {
        Self {
            slice_tag: slice.tag,
            slice_ordinal: slice.ordinal,
            slice_start: slice.start,
            ..self
        }
    }
}

order_by_sort_key!(Bound);

/// What becomes of the ends of arrows.
#[derive(Clone, Copy)]
pub enum Connection {
    /// An arrow. A point can be part of several.
    Hop {
        /// Its tail.
        from: Bound,
        /// Its head.
        to: Bound,
    },
    /// A point that is part of none.
    Alone(Bound),
}

/// Follows slices and points in the order of [`Slice`](crate::Slice)s, and finds the arrows between them.
pub struct Binder {
    track: Option<u32>,
    lanes: Lanes,
    /// Points that are on the track's next slice.
    waiting: Vec<Bound>,
    bound: Sorter<Bound>,
    on_no_slice: u64,
}

impl Binder {
    /// Starts one that spills into `folder`.
    pub fn new(folder: &Path) -> Self {
        Self {
            track: None,
            lanes: Lanes::default(),
            waiting: Vec::new(),
            bound: Sorter::new(folder),
            on_no_slice: 0,
        }
    }

    /// How many lanes the track in hand has needed.
    pub fn lane_count(&self) -> u32 {
        self.lanes.count()
    }

    #[inline]
    fn enter(&mut self, track: u32) {
        if self.track != Some(track) {
            self.track = Some(track);
            self.lanes.clear();
            self.on_no_slice += self.waiting.len() as u64;
            self.waiting.clear();
        }
    }

    /// Takes the next slice.
    #[inline]
    pub fn add_slice(&mut self, track: u32, slice: OpenSlice) -> Result<()> {
        self.enter(track);
        self.lanes.open(slice);
        for point in self.waiting.drain(..) {
            self.bound.push(point.on(slice))?;
        }
        Ok(())
    }

    /// Takes the next point.
    pub fn add_point(&mut self, track: u32, time: i64, point: Point, label: u64) -> Result<()> {
        self.enter(track);
        let unbound = Bound {
            key: point.key,
            time,
            role: point.role,
            label,
            ..Bound::zeroed()
        };
        let anchor = point.anchor;
        match self.slice_under(time, anchor) {
            Some(slice) => self.bound.push(unbound.on(slice))?,
            None if anchor == Anchor::NEXT => self.waiting.push(unbound),
            None => self.on_no_slice += 1,
        }
        Ok(())
    }

    fn slice_under(&mut self, time: i64, anchor: Anchor) -> Option<OpenSlice> {
        if anchor == Anchor::NEXT {
            return self.lanes.last().filter(|slice| slice.start == time);
        }
        let innermost = self.lanes.innermost_at(time).or(self.lanes.last());
        match anchor {
            Anchor::INNERMOST => innermost,
            Anchor(duration) => self.lanes.lasting(duration).or(innermost),
        }
    }

    /// Gives `take` every arrow, and every point that is alone. Tells how many points are on no slice.
    pub fn connect(self, take: impl FnMut(Connection) -> Result<()>) -> Result<u64> {
        let mut chain = Chain {
            source: None,
            is_source_used: false,
            early_ends: Vec::new(),
            take,
        };
        let mut key = None;
        for point in self.bound.finish()? {
            let point = point?;
            if key != Some(point.key) {
                key = Some(point.key);
                chain.end_key()?;
            }
            chain.add(point)?;
        }
        chain.end_key()?;
        Ok(self.on_no_slice + self.waiting.len() as u64)
    }
}

/// Follows the points of one key in time order.
struct Chain<F> {
    /// The latest start or step. An end leaves it, since one launch of a graph has many kernels.
    source: Option<Bound>,
    is_source_used: bool,
    /// A device's clock can put the end of an arrow before its start.
    early_ends: Vec<Bound>,
    take: F,
}

impl<F: FnMut(Connection) -> Result<()>> Chain<F> {
    fn add(&mut self, point: Bound) -> Result<()> {
        let mut is_used = false;
        if point.role == Role::START {
            for to in self.early_ends.drain(..) {
                (self.take)(Connection::Hop { from: point, to })?;
                is_used = true;
            }
        } else if let Some(from) = self.source {
            (self.take)(Connection::Hop { from, to: point })?;
            self.is_source_used = true;
            is_used = true;
        } else if point.role == Role::END {
            self.early_ends.push(point);
        }
        if point.role != Role::END {
            self.drop_source()?;
            self.source = Some(point);
            self.is_source_used = is_used;
        }
        Ok(())
    }

    fn drop_source(&mut self) -> Result<()> {
        match self.source.take() {
            Some(source) if !self.is_source_used => (self.take)(Connection::Alone(source)),
            _ => Ok(()),
        }
    }

    fn end_key(&mut self) -> Result<()> {
        for end in self.early_ends.drain(..) {
            (self.take)(Connection::Alone(end))?;
        }
        self.drop_source()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Family;

    fn add_slice(binder: &mut Binder, track: u32, start: i64, end: i64) {
        let slice = OpenSlice {
            start,
            end,
            ordinal: start as u64,
            tag: 0,
            family: Family::THREAD,
        };
        binder.add_slice(track, slice).unwrap();
    }

    fn add_point(binder: &mut Binder, track: u32, time: i64, role: Role, anchor: Anchor) {
        binder
            .add_point(
                track,
                time,
                Point {
                    key: [1, 1],
                    anchor,
                    role,
                },
                0,
            )
            .unwrap();
    }

    /// The starts of the two slices of each arrow.
    fn hops(binder: Binder) -> Vec<[i64; 2]> {
        let mut hops = Vec::new();
        let keep = |connection| {
            if let Connection::Hop { from, to } = connection {
                hops.push([from.slice_start, to.slice_start]);
            }
            Ok(())
        };
        binder.connect(keep).unwrap();
        hops
    }

    #[test]
    fn one_start_serves_ends_that_are_early_late_or_before_their_slice() {
        let mut binder = Binder::new(&std::env::temp_dir());
        add_slice(&mut binder, 0, 10, 20);
        add_point(&mut binder, 0, 15, Role::START, Anchor::INNERMOST);
        add_slice(&mut binder, 1, 5, 8);
        add_point(&mut binder, 1, 5, Role::END, Anchor::INNERMOST);
        add_point(&mut binder, 1, 25, Role::END, Anchor::NEXT);
        add_slice(&mut binder, 1, 30, 40);
        assert_eq!(hops(binder), [[10, 5], [10, 30]]);
    }

    #[test]
    fn a_point_that_states_a_duration_passes_over_shorter_slices() {
        let mut binder = Binder::new(&std::env::temp_dir());
        add_slice(&mut binder, 0, 10, 20);
        add_slice(&mut binder, 0, 15, 20);
        add_point(&mut binder, 0, 19, Role::START, Anchor(10));
        add_slice(&mut binder, 0, 20, 30);
        add_point(&mut binder, 0, 20, Role::END, Anchor::INNERMOST);
        assert_eq!(hops(binder), [[10, 20]]);
    }
}

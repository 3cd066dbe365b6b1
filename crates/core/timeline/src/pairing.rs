//! Which end closes which begin.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Kind, Result, Site};

use crate::lanes::Family;
use crate::link::{Link, hash};
use crate::slice::{Slice, UNENDED};
use crate::sorter::{Sorter, order_by_sort_key};

/// How many open begins an end searches for its name. Without a bound, time would be quadratic.
const SEARCH_DEPTH: usize = 256;

/// The name of a begin or an end. It is a hash, since many open begins can share one long name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct SliceName(u32);

impl SliceName {
    const NONE: Self = Self(0);

    /// The name of a site's events.
    pub fn of(site: Site<'_>) -> Self {
        match site.name() {
            "" => Self::NONE,
            name => Self((hash(name) as u32).max(1)),
        }
    }
}

/// The begins of one thread or id that wait for their ends, which must come in time order.
pub struct OpenBegins<T>(Vec<(SliceName, T)>);

impl<T> Default for OpenBegins<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> OpenBegins<T> {
    /// Opens a slice.
    pub fn begin(&mut self, name: SliceName, begun: T) {
        self.0.push((name, begun));
    }

    /// Closes the innermost open begin of this name, or else the innermost of all.
    pub fn end(&mut self, name: SliceName) -> Option<T> {
        let innermost = self.0.len().checked_sub(1)?;
        let searched = if name == SliceName::NONE {
            0
        } else {
            SEARCH_DEPTH
        };
        let depth = self
            .0
            .iter()
            .rev()
            .take(searched)
            .position(|(own, _)| *own == name);
        let (_, begun) = self.0.remove(innermost - depth.unwrap_or(0));
        Some(begun)
    }

    /// Takes those that never ended, outermost first.
    pub fn drain(&mut self) -> impl DoubleEndedIterator<Item = T> {
        self.0.drain(..).map(|(_, begun)| begun)
    }

    fn innermost(&self) -> Option<&T> {
        self.0.last().map(|(_, begun)| begun)
    }
}

/// How the events of a site begin or end slices.
#[derive(Clone, Copy, Debug)]
pub struct Bracket {
    link: Link,
    name: SliceName,
    kind: Kind,
}

impl Bracket {
    /// `None` unless the site's events are begins or ends with a time, on a thread or async.
    pub fn of(site: Site<'_>) -> Option<Self> {
        let kind = site.kind();
        if !site.is_timed() || !(kind.is_begin() || kind.is_end()) {
            return None;
        }
        Some(Self {
            link: Link::of(site)?,
            name: SliceName::of(site),
            kind,
        })
    }
}

/// A begin or an end in the sort.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct BracketMark<P> {
    key: [u64; 2],
    name: SliceName,
    /// The code of a [`Kind`], widened to keep what follows it aligned.
    kind: u32,
    slice: Slice<P>,
}

impl<P> BracketMark<P> {
    #[inline]
    fn sort_key(&self) -> impl Ord {
        (self.key, self.slice.start)
    }
}

order_by_sort_key!(BracketMark<P>);

/// A begin, with the end that closed it.
#[derive(Clone, Copy)]
pub struct Pair<P: Copy> {
    /// The begin, whose `end` is now set or [`UNENDED`].
    pub begin: Slice<P>,
    /// The end.
    pub end: Option<Slice<P>>,
    /// The slices among which it nests.
    pub family: Family,
    /// The track on which it nests: for an async span, that of the outermost of its family.
    pub home_track: u32,
}

/// Pairs begins with ends, whatever order they come in. Those of one moment keep their order.
pub struct Brackets<P>(Sorter<BracketMark<P>>);

impl<P: Pod + Send> Brackets<P> {
    /// Starts a set that spills into `folder`.
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::new(folder))
    }

    /// Adds a begin or an end, which has these `slots` and happens at `slice.start`.
    #[inline]
    pub fn push(&mut self, bracket: &Bracket, slots: &[i64], slice: Slice<P>) -> Result<()> {
        self.0.push(BracketMark {
            key: bracket.link.key(slots),
            name: bracket.name,
            kind: bracket.kind.0.into(),
            slice,
        })
    }

    /// Gives `take` each begin with its end. Tells how many ends closed nothing.
    pub fn pair(self, take: impl FnMut(Pair<P>) -> Result<()>) -> Result<u64> {
        let mut pairer = Pairer {
            open: OpenBegins::default(),
            closed: Vec::new(),
            last_family: Family::THREAD,
            strays: 0,
            take,
        };
        let mut key = None;
        for mark in self.0.finish()? {
            let mark = mark?;
            if key != Some(mark.key) {
                key = Some(mark.key);
                pairer.end_key()?;
            }
            pairer.add(mark)?;
        }
        pairer.end_key()?;
        Ok(pairer.strays)
    }
}

/// Follows marks in order of key and time.
struct Pairer<P: Copy, F> {
    open: OpenBegins<Pair<P>>,
    /// The slices that ended at the latest moment, innermost first. Two over the same stretch nest
    /// in the order in which they are taken, so they wait here until the outermost is known.
    closed: Vec<Pair<P>>,
    last_family: Family,
    strays: u64,
    take: F,
}

impl<P: Pod, F: FnMut(Pair<P>) -> Result<()>> Pairer<P, F> {
    #[inline]
    fn add(&mut self, mark: BracketMark<P>) -> Result<()> {
        let time = mark.slice.start;
        if self
            .closed
            .last()
            .is_some_and(|last| last.begin.end != time)
        {
            self.hand_over()?;
        }
        let kind = Kind(mark.kind as u8);
        if kind.is_begin() {
            let pair = self.begun(kind, mark.slice);
            self.open.begin(mark.name, pair);
        } else if let Some(mut pair) = self.open.end(mark.name) {
            pair.begin.end = time;
            pair.end = Some(mark.slice);
            self.closed.push(pair);
        } else {
            self.strays += 1;
        }
        Ok(())
    }

    fn begun(&mut self, kind: Kind, slice: Slice<P>) -> Pair<P> {
        let mut pair = Pair {
            begin: Slice {
                end: UNENDED,
                ..slice
            },
            end: None,
            family: Family::THREAD,
            home_track: slice.track,
        };
        match (kind, self.open.innermost()) {
            (Kind::BEGIN, _) => {}
            // Legacy async spans do not nest.
            (Kind::ASYNC_BEGIN, Some(parent)) => {
                pair.family = parent.family;
                pair.home_track = parent.home_track;
            }
            _ => {
                self.last_family = self.last_family.next();
                pair.family = self.last_family;
            }
        }
        pair
    }

    fn end_key(&mut self) -> Result<()> {
        self.closed.extend(self.open.drain().rev());
        self.hand_over()
    }

    fn hand_over(&mut self) -> Result<()> {
        while let Some(pair) = self.closed.pop() {
            (self.take)(pair)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::NewEvent;

    use super::*;
    use crate::testing::batch_of;

    /// The pairs in order of start, and the number of stray ends.
    fn pair(marks: &[(Kind, &str, i64)]) -> (Vec<Pair<()>>, u64) {
        let events: Vec<_> = marks
            .iter()
            .map(|&(kind, name, time)| NewEvent::new(kind, name, time).attribute("id", 1))
            .collect();
        let mut brackets = Brackets::new(&std::env::temp_dir());
        for event in batch_of(&events).events() {
            let slice = Slice::point(0, 0, event.start_ns().unwrap(), ());
            brackets
                .push(&Bracket::of(*event).unwrap(), event.slots(), slice)
                .unwrap();
        }
        let mut pairs = Vec::new();
        let keep = |pair| {
            pairs.push(pair);
            Ok(())
        };
        let strays = brackets.pair(keep).unwrap();
        pairs.sort_by_key(|pair| pair.begin.start);
        (pairs, strays)
    }

    #[test]
    fn an_end_closes_the_begin_of_its_name_or_else_the_innermost() {
        let (pairs, strays) = pair(&[
            (Kind::END, "a", 4),
            (Kind::END, "other", 5),
            (Kind::END, "", 0),
            (Kind::BEGIN, "a", 1),
            (Kind::BEGIN, "b", 2),
            (Kind::BEGIN, "c", 3),
        ]);
        let ends: Vec<_> = pairs.iter().map(|pair| pair.begin.end).collect();
        assert_eq!(ends, [4, UNENDED, 5]);
        assert_eq!(strays, 1);
    }

    #[test]
    fn async_spans_of_one_id_are_one_family_while_any_is_open() {
        let (pairs, _) = pair(&[
            (Kind::ASYNC_BEGIN, "a", 1),
            (Kind::ASYNC_BEGIN, "b", 2),
            (Kind::ASYNC_END, "b", 3),
            (Kind::ASYNC_END, "a", 4),
            (Kind::ASYNC_BEGIN, "a", 5),
        ]);
        assert_eq!(pairs[0].family, pairs[1].family);
        assert_ne!(pairs[0].family, pairs[2].family);
    }
}

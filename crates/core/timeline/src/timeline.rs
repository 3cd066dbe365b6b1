//! Slices in the order in which they nest, with begins and ends paired up.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Kind, Link, Result, Site};

use crate::{Sorted, Sorter};

/// The end of a slice that never ended.
pub const UNENDED: i64 = i64::MAX;

/// How many open begins an end searches for its name. Without a bound, time would be quadratic.
pub const SEARCH_DEPTH: usize = 256;

/// A stretch of time on a track. Slices sort by track, then start, then longest first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Slice<P> {
    /// The caller's number for its track.
    pub track: u32,
    /// The caller's number for what it is.
    pub tag: u32,
    /// Its start in nanoseconds.
    pub start: i64,
    /// Its end, or [`UNENDED`].
    pub end: i64,
    /// Anything else.
    pub payload: P,
}

/// Orders a type by a key alone, so that the sort keeps everything else in source order.
macro_rules! order_by {
    ($type:ident, |$this:ident| $key:expr) => {
        impl<P> Ord for $type<P> {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                let key = |$this: &Self| $key;
                key(self).cmp(&key(other))
            }
        }

        impl<P> PartialOrd for $type<P> {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<P> PartialEq for $type<P> {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl<P> Eq for $type<P> {}
    };
}

order_by!(Slice, |slice| (slice.track, slice.start, !slice.end));
order_by!(Mark, |mark| (mark.key, mark.slice.start));

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Mark<P> {
    key: [u64; 2],
    /// A hash of its name, or 0 if it has none.
    name: u32,
    is_begin: u32,
    slice: Slice<P>,
}

/// How the events of a site begin or end slices.
#[derive(Clone, Copy, Debug)]
pub struct Bracket {
    link: Link,
    name: u32,
    is_begin: bool,
}

impl Bracket {
    /// `None` unless the site's events are begins or ends, on a thread or async.
    pub fn of(site: Site<'_>) -> Option<Self> {
        let is_begin = site.kind() == Kind::BEGIN || site.kind().is_async_begin();
        let link = (is_begin || site.kind() == Kind::END || site.kind().is_async_end())
            .then(|| Link::of(site))??;
        let name = if site.name().is_empty() {
            0
        } else {
            foldhash::quality::FixedState::default().hash_one(site.name()) as u32 | 1
        };
        Some(Self { link, name, is_begin })
    }
}

/// Pairs begins with ends, whatever order they come in.
pub struct Brackets<P>(Sorter<Mark<P>>);

impl<P: Pod + Send> Brackets<P> {
    /// Starts a set that spills into `folder`.
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::new(folder))
    }

    /// Adds a begin or an end, which has these `slots` and happens at `slice.start`.
    pub fn push(&mut self, bracket: &Bracket, slots: &[i64], slice: Slice<P>) -> Result<()> {
        self.0.push(Mark {
            key: bracket.link.key(slots),
            name: bracket.name,
            is_begin: bracket.is_begin.into(),
            slice,
        })
    }

    /// Gives `take` each begin, with its `end` set, and the end that closed it. Tells how many ends closed nothing.
    ///
    /// An end closes the innermost open begin of its name, or else the innermost of all.
    pub fn pair(self, mut take: impl FnMut(Slice<P>, Option<Slice<P>>) -> Result<()>) -> Result<u64> {
        let (mut open, mut strays) = (Vec::<Mark<P>>::new(), 0);
        // Two slices over the same stretch nest in the order in which they are taken, so inner ones wait.
        let mut waiting: Vec<(Slice<P>, Option<Slice<P>>)> = Vec::new();
        let mut marks = self.0.finish()?;
        loop {
            let mark = marks.next().transpose()?;
            if open.last().is_some_and(|last| mark.is_none_or(|mark| { mark.key } != { last.key })) {
                waiting
                    .extend(open.drain(..).rev().map(|begin| (Slice { end: UNENDED, ..begin.slice }, None)));
            }
            if waiting.last().is_some_and(|(last, _)| mark.is_none_or(|mark| mark.slice.start != last.end)) {
                waiting.drain(..).rev().try_for_each(|(begin, end)| take(begin, end))?;
            }
            let Some(mark) = mark else { return Ok(strays) };
            if mark.is_begin != 0 {
                open.push(mark);
            } else if open.is_empty() {
                strays += 1;
            } else {
                let depth = open.iter().rev().take(SEARCH_DEPTH).position(|begin| begin.name == mark.name);
                let begin = open.remove(open.len() - 1 - depth.filter(|_| mark.name != 0).unwrap_or(0));
                waiting.push((Slice { end: mark.slice.start, ..begin.slice }, Some(mark.slice)));
            }
        }
    }
}

/// Slices in order.
pub type Timeline<P> = Sorted<Slice<P>>;

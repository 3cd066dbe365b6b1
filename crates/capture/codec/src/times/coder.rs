//! Walks the events of a segment, and codes their times in either direction.

use super::estimate::Estimate;
use super::lane::{Lane, OpenSpan};
use crate::channel::{Column, Residuals};
use crate::fb;
use crate::noise::Noise;

/// Stands for "no parent" among row numbers.
pub const NO_ROW: u32 = u32::MAX;

const CONTEXT_BITS: u32 = 14;
const CONTEXTS: usize = 1 << CONTEXT_BITS;

/// What the time coder needs to know of a site.
#[derive(Clone, Copy)]
pub struct TimedSite {
    /// 1 plus the lane, or 0.
    pub lane: u32,
    pub name: u32,
    pub has_start: bool,
    pub has_duration: bool,
}

/// The columns that the time coder reads or fills.
pub struct TimeColumns<'a, C> {
    pub sites: &'a [u32],
    pub starts: C,
    pub durations: C,
    /// How many spans of its lane end before each event.
    pub closes: &'a mut [u8],
    /// The row of each event's parent. Filled in both directions.
    pub parents: &'a mut [u32],
}

pub struct TimeCoder<N, R> {
    pub noise: N,
    /// Nanoseconds that ticks do not account for.
    pub jitter: R,
    /// The times of events outside lanes.
    pub echoes: R,
    /// By the [`context`] of the marks at a step's two ends.
    by_marks: Box<[Estimate; CONTEXTS]>,
    /// By the [`context`] of a mark and the next site. Used only when encoding.
    usual_closes: Box<[u8; CONTEXTS]>,
}

#[inline(always)]
fn begin_mark(name: u32) -> u32 {
    name << 1
}

#[inline(always)]
fn end_mark(name: u32) -> u32 {
    name << 1 | 1
}

/// A hash of two marks. Its multipliers are part of the format.
#[inline(always)]
fn context(from_mark: u32, to_mark: u32) -> usize {
    let pair = from_mark.wrapping_mul(0x9e37_79b1).wrapping_add(to_mark);
    (pair.wrapping_mul(0x85eb_ca6b) >> (32 - CONTEXT_BITS)) as usize
}

/// A table that is made on the heap, where `Box::new` would make it on the stack first.
fn table<T: Clone + Default>() -> Box<[T; CONTEXTS]> {
    vec![T::default(); CONTEXTS]
        .try_into()
        .ok()
        .expect("the size is right")
}

impl<N: Noise, R: Residuals> TimeCoder<N, R> {
    pub fn new(noise: N, jitter: R, echoes: R) -> Self {
        Self {
            noise,
            jitter,
            echoes,
            by_marks: table(),
            usual_closes: table(),
        }
    }

    /// Codes every start and duration.
    #[inline(never)]
    pub fn run<C: Column>(
        &mut self,
        sites: &[TimedSite],
        lanes: &[fb::Lane],
        origin: i64,
        columns: &mut TimeColumns<C>,
    ) {
        let mut lanes: Vec<Lane> = lanes.iter().map(|lane| Lane::new(lane, origin)).collect();
        self.walk::<false, C>(sites, &mut lanes, columns);
        if lanes.iter().any(|lane| lane.reversed) {
            self.walk::<true, C>(sites, &mut lanes, columns);
        }
        if sites.iter().any(|site| site.lane == 0) {
            self.echo(sites, origin, columns);
        }
    }

    /// Codes the events of the lanes that run one way.
    fn walk<const REVERSED: bool, C: Column>(
        &mut self,
        sites: &[TimedSite],
        lanes: &mut [Lane],
        columns: &mut TimeColumns<C>,
    ) {
        let rows = columns.sites.len();
        for step in 0..rows {
            let row = if REVERSED { rows - 1 - step } else { step };
            let index = columns.sites[row];
            let site = sites[index as usize];
            // Lane 0, which means none, wraps round to one that does not exist.
            let Some(lane) = lanes.get_mut((site.lane as usize).wrapping_sub(1)) else {
                continue;
            };
            if lane.reversed != REVERSED {
                continue;
            }
            let mut start = 0;
            let mut end = 0;
            if R::ENCODING {
                start = columns.starts.get(row);
                end = start.wrapping_add(columns.durations.get(row));
                if REVERSED {
                    let true_start = start;
                    start = end.wrapping_neg();
                    end = true_start.wrapping_neg();
                }
                let usual = &mut self.usual_closes[context(lane.last_mark, index)];
                *usual = lane.closes_before(start, end, *usual);
                columns.closes[row] = *usual;
            }
            for _ in 0..columns.closes[row] {
                self.close::<REVERSED, C>(lane, columns);
            }
            let mark = begin_mark(site.name);
            let estimate = &mut self.by_marks[context(lane.last_mark, mark)];
            start = lane.advance(start, estimate, &mut self.noise, &mut self.jitter);
            lane.last_mark = mark;
            columns.parents[row] = lane.open.last().map_or(NO_ROW, |parent| parent.row);
            let true_start = if REVERSED {
                start.wrapping_neg()
            } else {
                start
            };
            columns.starts.set(row, true_start);
            if site.has_duration {
                lane.open.push(OpenSpan {
                    row: row as u32,
                    name: site.name,
                    start,
                    end,
                });
            }
        }
        for lane in lanes {
            while !lane.open.is_empty() {
                self.close::<REVERSED, C>(lane, columns);
            }
        }
    }

    /// Codes the end of the innermost open span.
    #[inline(always)]
    fn close<const REVERSED: bool, C: Column>(
        &mut self,
        lane: &mut Lane,
        columns: &mut TimeColumns<C>,
    ) {
        let Some(span) = lane.open.pop() else { return };
        let mark = end_mark(span.name);
        let estimate = &mut self.by_marks[context(lane.last_mark, mark)];
        let end = lane.advance(span.end, estimate, &mut self.noise, &mut self.jitter);
        lane.last_mark = mark;
        columns
            .durations
            .set(span.row as usize, end.wrapping_sub(span.start));
        if REVERSED {
            columns.starts.set(span.row as usize, end.wrapping_neg());
        }
    }

    /// Codes the events outside lanes, which mostly start with the event before them.
    fn echo<C: Column>(&mut self, sites: &[TimedSite], origin: i64, columns: &mut TimeColumns<C>) {
        let mut previous = origin;
        for (row, &site) in columns.sites.iter().enumerate() {
            let site = sites[site as usize];
            if site.lane == 0 && site.has_start {
                let start = self.echoes.code(columns.starts.get(row), previous);
                columns.starts.set(row, start);
            }
            if site.lane == 0 && site.has_duration {
                let duration = self.echoes.code(columns.durations.get(row), 0);
                columns.durations.set(row, duration);
            }
            if site.has_start {
                previous = columns.starts.get(row);
            }
        }
    }
}

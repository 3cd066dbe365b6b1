//! Decides the events that depend on others: begins and ends, arrows, and each counter's last value.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use roaring::RoaringTreemap;
use tracereel_model::{Batch, Result, Span};
use tracereel_timeline::{
    Binder, Bound, Brackets, Connection, Family, Interval, OpenSlice, Pair, Point, Position, Slice,
    Sorter,
};

use super::counters::LastSamples;
use super::rules::{Criterion, CutRules, SiteCriterion};

// The tags of what arrows are bound by.
const DROPPED_SLICE: u32 = 0;
const KEPT_SLICE: u32 = 1;
const POINT: u32 = 2;

fn tag_of_slice(is_kept: bool) -> u32 {
    if is_kept { KEPT_SLICE } else { DROPPED_SLICE }
}

/// Zeroes, for a slice.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct PlacedPoint {
    position: Position,
    point: Point,
}

/// A begin or an end.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Half {
    position: Position,
    /// The time that its slice must meet to be kept.
    from: i64,
    until: i64,
}

pub struct Linked {
    /// The time in which arrows are to be decided.
    arrows_within: Span,
    slices_and_points: Sorter<Slice<PlacedPoint>>,
    brackets: Brackets<Half>,
    last_samples: LastSamples,
}

pub struct Decided {
    /// The positions of the linked events that are kept.
    pub kept: RoaringTreemap,
    /// Whether any of them is a slice.
    pub has_slices: bool,
}

impl Linked {
    pub fn new(folder: &Path) -> Self {
        Self {
            arrows_within: Span::NONE,
            slices_and_points: Sorter::new(folder),
            brackets: Brackets::new(folder),
            last_samples: LastSamples::default(),
        }
    }

    pub fn follow_arrows_within(&mut self, span: Span) {
        self.arrows_within = span;
    }

    pub fn add(
        &mut self,
        index: usize,
        batch: &Batch,
        sites: &[SiteCriterion],
        rules: &CutRules,
    ) -> Result<()> {
        let rows = &batch.rows;
        for (row, &site) in rows.sites.iter().enumerate() {
            let site = &sites[site as usize];
            let position = Position::new(index, row);
            let span = rows.span_of(row);
            let start = span.start_ns;
            match site.rule {
                Criterion::Bracket {
                    bracket,
                    is_admitted,
                } => {
                    let time = if is_admitted && rules.admits_start(site, start) {
                        rules.selected_time(site)
                    } else {
                        Interval::NEVER
                    };
                    let half = Half {
                        position,
                        from: time.start,
                        until: time.end,
                    };
                    self.brackets.push(
                        &bracket,
                        rows.slots_of(row),
                        Slice::point(site.track, 0, start, half),
                    )?;
                }
                Criterion::Counter
                    if start < rules.selected_time(site).start && !site.time.is_empty() =>
                {
                    self.last_samples.add(batch, position);
                }
                _ if !span.touches(self.arrows_within) => {}
                Criterion::Point(arrow) => {
                    let point = PlacedPoint {
                        position,
                        point: arrow.point(rows.slots_of(row), 0),
                    };
                    self.slices_and_points
                        .push(Slice::point(site.track, POINT, start, point))?;
                }
                _ if site.holds_points => self.slices_and_points.push(Slice {
                    track: site.track,
                    tag: tag_of_slice(rules.keeps(site, rows, row)),
                    start,
                    end: span.end_ns,
                    payload: PlacedPoint::zeroed(),
                })?,
                _ => {}
            }
        }
        self.last_samples.end_batch(batch);
        Ok(())
    }

    pub fn decide(mut self, folder: &Path) -> Result<Decided> {
        let mut kept = Sorter::new(folder);
        let mut has_slices = false;
        self.brackets.pair(
            |Pair {
                 begin, end, family, ..
             }| {
                let half = begin.payload;
                let is_kept = Interval {
                    start: half.from,
                    end: half.until,
                }
                .meets(begin.start, begin.end);
                if is_kept {
                    has_slices = true;
                    kept.push(half.position)?;
                    if let Some(end) = end {
                        kept.push(end.payload.position)?;
                    }
                }
                if family == Family::THREAD && !self.arrows_within.is_none() {
                    self.slices_and_points.push(Slice {
                        tag: tag_of_slice(is_kept),
                        ..begin.carrying(PlacedPoint::zeroed())
                    })?;
                }
                Ok(())
            },
        )?;
        for position in self.last_samples.into_positions() {
            kept.push(position)?;
        }
        keep_arrows(self.slices_and_points, &mut kept, folder)?;
        let kept = kept
            .finish()?
            .map(|position| Ok(position?.0))
            .collect::<Result<_>>()?;
        Ok(Decided { kept, has_slices })
    }
}

/// Keeps the two points of each arrow whose slices are both kept, and any lone point whose slice is.
fn keep_arrows(
    slices_and_points: Sorter<Slice<PlacedPoint>>,
    kept: &mut Sorter<Position>,
    folder: &Path,
) -> Result<()> {
    let mut binder = Binder::new(folder);
    for (entry, ordinal) in slices_and_points.finish()?.zip(0..) {
        let Slice {
            track,
            tag,
            start,
            end,
            payload,
        } = entry?;
        if tag == POINT {
            binder.add_point(track, start, payload.point, payload.position.0)?;
        } else {
            binder.add_slice(
                track,
                OpenSlice {
                    start,
                    end,
                    ordinal,
                    tag,
                    family: Family::THREAD,
                },
            )?;
        }
    }
    let is_on_kept = |point: Bound| point.slice_tag == KEPT_SLICE;
    binder.connect(|connection| match connection {
        Connection::Hop { from, to } if is_on_kept(from) && is_on_kept(to) => {
            kept.push(Position(from.label))?;
            kept.push(Position(to.label))
        }
        Connection::Alone(point) if is_on_kept(point) => kept.push(Position(point.label)),
        _ => Ok(()),
    })?;
    Ok(())
}

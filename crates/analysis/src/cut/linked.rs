//! Decides the events that depend on others: begins and ends, arrows, and each counter's last value.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use roaring::RoaringTreemap;
use tracereel_model::{Batch, Event, Kind, Result, Span};
use tracereel_timeline::{Brackets, Lanes, OpenSlice, Slice, Sorter};

use super::rules::{Rule, Rules, SiteRule};

// The bits of a record's tag.
const KEPT: u32 = 1;
const POINT: u32 = 2;
const STARTS_ARROW: u32 = 4;
const BINDS_TO_NEXT: u32 = 8;
const ASYNC: u32 = 16;
const ENDS_ARROW: u32 = 32;

/// An event's position in its trace.
pub fn position(batch: usize, row: usize) -> u64 {
    (batch as u64) << 32 | row as u64
}

/// Starts sort before other ends at the same time.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
struct Point {
    key: [u64; 2],
    time: i64,
    is_no_start: u32,
    tag: u32,
    position: u64,
}

/// Keeps the two points of each hop whose slices are both kept, and points that never were part of a hop.
fn keep_hops(points: &[Point], kept: &mut Sorter<u64>) -> Result<()> {
    // A device's clock can put the end of an arrow before its start.
    let mut source = points.iter().position(|point| point.tag & STARTS_ARROW != 0);
    // For each point, whether it is part of any hop, and of one that is kept.
    let mut hops = vec![(false, false); points.len()];
    for (index, point) in points.iter().enumerate() {
        if let Some(from) = source.filter(|_| point.tag & STARTS_ARROW == 0) {
            let is_kept = points[from].tag & point.tag & KEPT != 0;
            [from, index].into_iter().for_each(|end| hops[end] = (true, hops[end].1 || is_kept));
        }
        source = if point.tag & ENDS_ARROW == 0 { Some(index) } else { source };
    }
    let mut points = points
        .iter()
        .zip(hops)
        .filter(|(point, (is_paired, is_kept))| *is_kept || (!is_paired && point.tag & KEPT != 0));
    points.try_for_each(|(point, _)| kept.push(point.position))
}

pub struct Linked {
    /// The time in which anything is kept.
    span: Span,
    /// Whether the trace has arrows to decide.
    has_points: bool,
    /// A payload is a position, and for a point its key.
    records: Sorter<Slice<[u64; 3]>>,
    /// A payload is a position and a window.
    brackets: Brackets<[i64; 3]>,
    /// The time and position of each counter's last sample before its window.
    counters: HashMap<String, (i64, u64)>,
}

fn counter_identity(event: Event<'_>) -> String {
    let keys: Vec<_> = event.args().map(|(key, _)| key).collect();
    format!("{:?}{:?}{:?}{keys:?}", event.process(), event.name(), event.fields().get("id"))
}

impl Linked {
    pub fn new(span: Span, has_points: bool, folder: &Path) -> Self {
        Self {
            span,
            has_points,
            records: Sorter::new(folder),
            brackets: Brackets::new(folder),
            counters: HashMap::default(),
        }
    }

    pub fn add(&mut self, index: usize, batch: &Batch, sites: &[SiteRule], rules: &Rules) -> Result<()> {
        let rows = &batch.rows;
        let mut last_samples = HashMap::default();
        for (row, &number) in rows.sites.iter().enumerate() {
            let (site, span) = (&sites[number as usize], Span::of(rows.starts[row], rows.durations[row]));
            let (track, start, end, position) =
                (site.track, span.start_ns, span.end_ns, position(index, row));
            match site.rule {
                Rule::Bracket(bracket, is_admitted) => {
                    let tag =
                        u32::from(is_admitted) | if batch.event(row).kind().is_async() { ASYNC } else { 0 };
                    let payload = [
                        position as i64,
                        site.window.start.max(rules.window.start),
                        site.window.end.min(rules.window.end),
                    ];
                    self.brackets.push(
                        &bracket,
                        rows.slots_of(row),
                        Slice { track, tag, start, end, payload },
                    )?;
                }
                Rule::Counter
                    if start < site.window.start.max(rules.window.start)
                        && site.window.start < site.window.end =>
                {
                    let last = last_samples
                        .entry((number, batch.event(row).fields().get("id").and_then(|id| id.as_i64())))
                        .or_insert((start, row));
                    *last = (start, row).max(*last);
                }
                _ if !self.has_points || !span.touches(self.span) => {}
                Rule::Point(link) => {
                    let (event, [group, id]) = (batch.event(row), link.key(rows.slots_of(row)));
                    let role = match event.kind() {
                        Kind::FLOW_START => STARTS_ARROW,
                        Kind::FLOW_END if event.fields().get("bp") != Some("e".into()) => {
                            ENDS_ARROW | BINDS_TO_NEXT
                        }
                        Kind::FLOW_END => ENDS_ARROW,
                        _ => 0,
                    };
                    self.records.push(Slice {
                        track,
                        tag: POINT | role,
                        start,
                        end: i64::MIN,
                        payload: [position, group, id],
                    })?;
                }
                _ if site.holds_points => self.records.push(Slice {
                    track,
                    tag: rules.keeps(site, batch, row).into(),
                    start,
                    end,
                    payload: [0; 3],
                })?,
                _ => {}
            }
        }
        for (start, row) in last_samples.into_values() {
            let sample = (start, position(index, row));
            self.counters
                .entry(counter_identity(batch.event(row)))
                .and_modify(|last| *last = sample.max(*last))
                .or_insert(sample);
        }
        Ok(())
    }

    /// The positions of the linked events that are kept, and whether any of them is a slice.
    pub fn decide(mut self, folder: &Path) -> Result<(RoaringTreemap, bool)> {
        let mut kept = Sorter::new(folder);
        let mut has_slices = false;
        self.brackets.pair(|begin, end| {
            let [position, start, finish] = begin.payload;
            let is_kept = begin.tag & KEPT != 0
                && super::rules::Window { start, end: finish }.meets(begin.start, begin.end);
            if is_kept {
                has_slices = true;
                [Some(position), end.map(|end| { end.payload }[0])]
                    .into_iter()
                    .flatten()
                    .try_for_each(|position| kept.push(position as u64))?;
            }
            let (track, start, end) = (begin.track, begin.start, begin.end);
            if self.has_points && begin.tag & ASYNC == 0 {
                self.records.push(Slice { track, tag: is_kept.into(), start, end, payload: [0; 3] })
            } else {
                Ok(())
            }
        })?;
        self.counters.into_values().try_for_each(|(_, position)| kept.push(position))?;

        let mut points = Sorter::new(folder);
        let mut bind = |point: Slice<[u64; 3]>, slice: Option<OpenSlice>| {
            let [position, group, id] = point.payload;
            let (tag, is_no_start) =
                (point.tag | slice.map_or(0, |slice| slice.tag), (point.tag & STARTS_ARROW == 0).into());
            points.push(Point { key: [group, id], time: point.start, is_no_start, tag, position })
        };
        let (mut lanes, mut track, mut waiting) = (Lanes::default(), None, Vec::new());
        for (record, ordinal) in self.records.finish()?.zip(0..) {
            let record = record?;
            if track.replace(record.track) != Some(record.track) {
                waiting.drain(..).try_for_each(|point| bind(point, None))?;
                lanes = Lanes::default();
            }
            if record.tag & POINT == 0 {
                let slice = OpenSlice { start: record.start, end: record.end, ordinal, tag: record.tag };
                lanes.open(slice, true);
                waiting.drain(..).try_for_each(|point| bind(point, Some(slice)))?;
                continue;
            }
            match lanes.holder(record.start, record.tag & BINDS_TO_NEXT != 0) {
                None if record.tag & BINDS_TO_NEXT != 0 => waiting.push(record),
                holder => bind(record, holder)?,
            }
        }

        let (mut points, mut arrow) = (points.finish()?, Vec::<Point>::new());
        loop {
            let point = points.next().transpose()?;
            if arrow.last().is_some_and(|last| point.is_none_or(|point| point.key != last.key)) {
                keep_hops(&arrow, &mut kept)?;
                arrow.clear();
            }
            let Some(point) = point else { break };
            arrow.push(point);
        }
        Ok((kept.finish()?.collect::<Result<_>>()?, has_slices))
    }
}

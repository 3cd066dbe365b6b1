//! The first pass of a join: which begins and ends are pairs, and where each chain starts.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use tracereel_builder::BatchBuilder;
use tracereel_model::{Batch, Kind, Result, Site, keys};

use crate::link::Link;
use crate::pairing::{Bracket, Brackets};
use crate::payload::{Payload, Payloads, put_slots};
use crate::scan::Position;
use crate::slice::Slice;
use crate::sorter::{Sorted, Sorter, order_by_sort_key};

/// Four sorts fill at once, so each gets less memory than usual.
const SORT_BYTES: usize = 24 << 20;

/// What is carried with a begin or an end.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Origin {
    position: Position,
    slots: Payload,
}

/// A begin that becomes a span.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Begun {
    pub position: Position,
    pub end_ns: i64,
    /// Its end's site among [`Decisions::end_sites`], and slots.
    pub end_site: u32,
    pub end_slots: Payload,
}

/// An end that has closed a begin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Ended {
    pub position: Position,
    pub begin: Position,
    pub start_ns: i64,
}

impl Begun {
    fn sort_key(&self) -> Position {
        self.position
    }
}

order_by_sort_key!(Begun);

/// A flow event. Those of one chain sort together, in time order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct ChainLink {
    key: [u64; 2],
    time: i64,
    position: Position,
    is_end: u64,
}

/// What the second pass needs, each list in source order.
pub struct Decisions {
    pub begun: Sorted<Begun>,
    pub ended: Sorted<Ended>,
    /// The flow events that no other of their chain precedes.
    pub firsts: Sorted<Position>,
    /// Has a copy of each site of the ends.
    pub end_sites: Batch,
    pub payloads: Payloads,
}

enum JoinPlan {
    Begin(Bracket),
    End { bracket: Bracket, copy: u32 },
    Flow(Link),
}

/// The first pass of a join, which reads all of a trace.
pub struct JoinSurvey {
    batches: usize,
    folder: PathBuf,
    brackets: Brackets<Origin>,
    links: Sorter<ChainLink>,
    end_sites: BatchBuilder,
    payloads: Payloads,
}

impl JoinSurvey {
    /// Starts one that spills into `folder`.
    pub fn new(folder: &Path) -> Self {
        Self {
            batches: 0,
            folder: folder.to_owned(),
            brackets: Brackets::new(folder),
            links: Sorter::with_memory(folder, SORT_BYTES),
            end_sites: BatchBuilder::default(),
            payloads: Payloads::new(folder),
        }
    }

    fn plans(&mut self, batch: &Batch) -> Vec<Option<JoinPlan>> {
        let copies = self
            .end_sites
            .copy_sites(batch, |site| site.kind() == Kind::END);
        let plan = |(site, copy): (Site<'_>, Option<u32>)| match site.kind() {
            Kind::BEGIN => Bracket::of(site).map(JoinPlan::Begin),
            Kind::END => Some(JoinPlan::End {
                bracket: Bracket::of(site)?,
                copy: copy?,
            }),
            Kind::FLOW_STEP | Kind::FLOW_END if site.name() == keys::CHAIN => {
                Link::of(site).map(JoinPlan::Flow)
            }
            _ => None,
        };
        batch.sites().zip(copies).map(plan).collect()
    }

    /// Takes the next batch.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let index = self.batches;
        self.batches += 1;
        let plans = self.plans(batch);
        let rows = &batch.rows;
        let mut bytes = Vec::new();
        for (row, &site) in rows.sites.iter().enumerate() {
            let Some(plan) = &plans[site as usize] else {
                continue;
            };
            let position = Position::new(index, row);
            let time = rows.starts[row];
            let slots = rows.slots_of(row);
            match plan {
                JoinPlan::Begin(bracket) => {
                    let origin = Origin {
                        position,
                        slots: Payload::zeroed(),
                    };
                    self.brackets
                        .push(bracket, slots, Slice::point(0, 0, time, origin))?;
                }
                JoinPlan::End { bracket, copy } => {
                    bytes.clear();
                    put_slots(&mut bytes, slots.iter().copied());
                    let origin = Origin {
                        position,
                        slots: self.payloads.store(&bytes)?,
                    };
                    self.brackets
                        .push(bracket, slots, Slice::point(0, *copy, time, origin))?;
                }
                JoinPlan::Flow(link) => {
                    let is_end = batch.tables.sites[site as usize].kind == Kind::FLOW_END;
                    self.links.push(ChainLink {
                        key: link.key(slots),
                        time,
                        position,
                        is_end: is_end.into(),
                    })?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn decide(mut self) -> Result<Decisions> {
        let firsts = firsts_of_chains(self.links, &self.folder)?;
        let mut begun = Sorter::with_memory(&self.folder, SORT_BYTES);
        let mut ended = Sorter::with_memory(&self.folder, SORT_BYTES);
        self.brackets.pair(|pair| {
            let Some(end) = pair.end else { return Ok(()) };
            let begin = pair.begin.payload.position;
            begun.push(Begun {
                position: begin,
                end_ns: end.start,
                end_site: end.tag,
                end_slots: end.payload.slots,
            })?;
            ended.push(Ended {
                position: end.payload.position,
                begin,
                start_ns: pair.begin.start,
            })
        })?;
        Ok(Decisions {
            begun: begun.finish()?,
            ended: ended.finish()?,
            firsts,
            end_sites: self.end_sites.take(),
            payloads: self.payloads,
        })
    }
}

fn firsts_of_chains(links: Sorter<ChainLink>, folder: &Path) -> Result<Sorted<Position>> {
    let mut firsts = Sorter::with_memory(folder, SORT_BYTES);
    let mut open_chain = None;
    for link in links.finish()? {
        let link = link?;
        if open_chain != Some(link.key) {
            firsts.push(link.position)?;
        }
        open_chain = if link.is_end == 0 {
            Some(link.key)
        } else {
            None
        };
    }
    firsts.finish()
}

//! The first pass of a join: which begins and ends are pairs, and where each chain starts.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use tracereel_model::{Batch, Kind, Result, keys};

use super::end_site::EndSiteWriter;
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
    /// These two are zeroes for a begin.
    site: Payload,
    slots: Payload,
}

/// A begin that becomes a span.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Begun {
    pub position: Position,
    pub end_ns: i64,
    pub end_site: Payload,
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
    pub payloads: Payloads,
}

enum JoinPlan {
    Begin(Bracket),
    End { bracket: Bracket, site: Payload },
    Flow(Link),
}

/// The first pass of a join, which reads all of a trace.
pub struct JoinSurvey {
    batches: usize,
    folder: PathBuf,
    brackets: Brackets<Origin>,
    links: Sorter<ChainLink>,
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
            payloads: Payloads::new(folder),
        }
    }

    fn plans(&mut self, batch: &Batch) -> Result<Vec<Option<JoinPlan>>> {
        let mut end_sites = EndSiteWriter::default();
        let mut plans = Vec::new();
        for site in batch.sites() {
            plans.push(match (site.kind(), Bracket::of(site)) {
                (Kind::BEGIN, Some(bracket)) => Some(JoinPlan::Begin(bracket)),
                (Kind::END, Some(bracket)) => {
                    let site = end_sites.store(site, &batch.tables.pool, &mut self.payloads)?;
                    Some(JoinPlan::End { bracket, site })
                }
                (Kind::FLOW_STEP | Kind::FLOW_END, _) if site.name() == keys::CHAIN => {
                    Link::of(site).map(JoinPlan::Flow)
                }
                _ => None,
            });
        }
        Ok(plans)
    }

    /// Takes the next batch.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let index = self.batches;
        self.batches += 1;
        let plans = self.plans(batch)?;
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
                        ..Origin::zeroed()
                    };
                    self.brackets
                        .push(bracket, slots, Slice::point(0, 0, time, origin))?;
                }
                JoinPlan::End { bracket, site } => {
                    bytes.clear();
                    put_slots(&mut bytes, slots.iter().copied());
                    let origin = Origin {
                        position,
                        site: *site,
                        slots: self.payloads.store(&bytes)?,
                    };
                    self.brackets
                        .push(bracket, slots, Slice::point(0, 0, time, origin))?;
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

    pub(super) fn decide(self) -> Result<Decisions> {
        let firsts = firsts_of_chains(self.links, &self.folder)?;
        let mut begun = Sorter::with_memory(&self.folder, SORT_BYTES);
        let mut ended = Sorter::with_memory(&self.folder, SORT_BYTES);
        self.brackets.pair(|pair| {
            let Some(end) = pair.end else { return Ok(()) };
            let begin = pair.begin.payload.position;
            begun.push(Begun {
                position: begin,
                end_ns: end.start,
                end_site: end.payload.site,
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

//! The second pass of a join: rewrites each batch as the first decided.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use tracereel_model::bytes::Cursor;
use tracereel_model::{
    Batch, Contents, Field, Holds, Kind, Layout, Result, Rows, Site, SiteRecord, SlotType, Span,
    Tables, keys, limits,
};

use super::decide::{Begun, Decisions};
use super::end_site::EndSiteReader;
use super::span_site::{SpanSite, SpanSites};
use crate::payload::{Payload, take_slot};
use crate::scan::Position;

/// Keeps an end that no start precedes from passing for the end of a later chain with its id.
const UNSTARTED_NAME: &str = "flow without a start";

/// What became of a row of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is the next row of the joined batch.
    Kept,
    /// It is now the end of the span that was this one of the rows that were joined with it.
    Ends(usize),
    /// It is now the end of a span of other rows.
    EndsElsewhere,
}

/// How a flow event changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FlowChange {
    site: u32,
    is_first: bool,
    is_moved: bool,
}

/// The second pass of a join, which takes the same batches as the first.
///
/// - A begin becomes a span, and its end goes. The end's arguments replace the begin's of the same name.
/// - Of the flow steps with one id, the first in time becomes the start.
/// - A flow event [on an end](keys::ON_END) moves onto the slice that ended.
pub struct Joiner {
    batches: usize,
    decisions: Decisions,
    /// The slice that the latest end closed, if it closed any.
    last_ended: Option<Span>,
}

/// One batch under way. Its tables keep the old sites, and gain new ones.
struct Rewriting<'a> {
    tables: Tables,
    old: &'a Rows,
    new: Rows,
    span_sites: SpanSites,
    /// By the site of the begin and that of the end.
    known_spans: HashMap<(u32, Payload), SpanSite>,
    end_sites: EndSiteReader,
    known_flows: HashMap<FlowChange, u32>,
    end_slots: Vec<i64>,
    scratch: Vec<u8>,
}

impl Joiner {
    pub(super) fn new(decisions: Decisions) -> Self {
        Self {
            batches: 0,
            decisions,
            last_ended: None,
        }
    }

    /// Joins the rows of the next batch from `first_row`, and tells what became of each. The result has
    /// only events.
    ///
    /// Ends can bring any amount with them, so once that fills a batch, this stops before the first row
    /// that `may_stop_at`. The next call must then go on from there.
    pub fn join(
        &mut self,
        batch: &Batch,
        first_row: usize,
        may_stop_at: impl Fn(usize) -> bool,
    ) -> Result<(Batch, Vec<Fate>)> {
        let is_on_end =
            |site: Site<'_>| site.kind().is_flow() && site.fields().get(keys::ON_END).is_some();
        let are_on_ends: Vec<_> = batch.sites().map(is_on_end).collect();
        let most_bytes = batch.filling_bytes() + limits::BATCH_BYTES;
        let mut rewriting = Rewriting::new(batch);
        let mut begins = Vec::with_capacity(batch.len() - first_row);
        let mut row = first_row;
        while row < batch.len()
            && !(row > first_row && rewriting.filling_bytes() > most_bytes && may_stop_at(row))
        {
            let is_on_end = are_on_ends[batch.rows.sites[row] as usize];
            begins.push(self.join_row(&mut rewriting, row, is_on_end)?);
            row += 1;
        }
        let fate = |begin: Option<Position>| match begin {
            None => Fate::Kept,
            Some(begin)
                if begin.batch() == self.batches && (first_row..row).contains(&begin.row()) =>
            {
                Fate::Ends(begin.row() - first_row)
            }
            Some(_) => Fate::EndsElsewhere,
        };
        let fates = begins.into_iter().map(fate).collect();
        if row == batch.len() {
            self.batches += 1;
        }
        let joined = Batch::new(Contents {
            tables: rewriting.tables,
            rows: rewriting.new,
        })?;
        Ok((joined, fates))
    }

    /// If the row is an end that closes a begin, tells where that is.
    #[inline]
    fn join_row(
        &mut self,
        batch: &mut Rewriting<'_>,
        row: usize,
        is_on_end: bool,
    ) -> Result<Option<Position>> {
        let position = Position::new(self.batches, row);
        let decisions = &mut self.decisions;
        match batch.tables.sites[batch.old.sites[row] as usize].kind {
            Kind::BEGIN => match decisions
                .begun
                .next_if(|begun| { begun.position } == position)?
            {
                Some(begun) => batch.push_span(row, begun, decisions)?,
                None => batch.keep(row),
            },
            Kind::END => {
                let ended = decisions
                    .ended
                    .next_if(|ended| ended.position == position)?;
                self.last_ended = ended.map(|ended| Span {
                    start_ns: ended.start_ns,
                    end_ns: batch.old.starts[row],
                });
                match ended {
                    Some(ended) => return Ok(Some(ended.begin)),
                    None => batch.keep(row),
                }
            }
            Kind::FLOW_STEP | Kind::FLOW_END => {
                let first = decisions.firsts.next_if(|&first| first == position)?;
                batch.push_flow(row, first.is_some(), self.last_ended.filter(|_| is_on_end));
            }
            _ => batch.keep(row),
        }
        Ok(None)
    }
}

impl<'a> Rewriting<'a> {
    fn new(batch: &'a Batch) -> Self {
        Self {
            tables: batch.tables.clone(),
            old: &batch.rows,
            new: Rows::default(),
            span_sites: SpanSites::default(),
            known_spans: HashMap::default(),
            end_sites: EndSiteReader::default(),
            known_flows: HashMap::default(),
            end_slots: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn filling_bytes(&self) -> usize {
        self.tables.filling_bytes() + size_of_val(&*self.new.slots)
    }

    fn keep(&mut self, row: usize) {
        self.new.push_copy(self.old.sites[row], self.old, row);
    }

    fn push_span(&mut self, row: usize, begun: Begun, decisions: &Decisions) -> Result<()> {
        let payloads = &decisions.payloads;
        let begin_site = self.old.sites[row];
        let site = match self.known_spans.entry((begin_site, begun.end_site)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let end = self
                    .end_sites
                    .load(&begun.end_site, &mut self.tables, payloads)?;
                unknown.insert(
                    self.span_sites
                        .add(&mut self.tables, begin_site as usize, end),
                )
            }
        };
        let mut packed = Cursor(payloads.load(&begun.end_slots, &mut self.scratch)?);
        self.end_slots.clear();
        while !packed.is_empty() {
            self.end_slots.push(take_slot(&mut packed));
        }
        let begin_slots = self.old.slots_of(row);
        self.new.slots.extend(
            site.slots
                .iter()
                .map(|source| source.read(begin_slots, &self.end_slots)),
        );
        let start_ns = self.old.starts[row];
        self.new
            .end_row(site.number, start_ns, begun.end_ns.saturating_sub(start_ns));
        Ok(())
    }

    /// `slice` is the one that it is to move onto.
    fn push_flow(&mut self, row: usize, is_first: bool, slice: Option<Span>) {
        if !is_first && slice.is_none() {
            return self.keep(row);
        }
        let change = FlowChange {
            site: self.old.sites[row],
            is_first,
            is_moved: slice.is_some(),
        };
        let site = *self
            .known_flows
            .entry(change)
            .or_insert_with(|| add_flow_site(&mut self.tables, change));
        self.new.slots.extend_from_slice(self.old.slots_of(row));
        let mut time = self.old.starts[row];
        if let Some(slice) = slice {
            // At its very end, viewers would take it for a point of the next slice.
            time = slice.end_ns.saturating_sub(1).max(slice.start_ns);
            self.new.slots.push(slice.duration_ns());
        }
        self.new.end_row(site, time, self.old.durations[row]);
    }
}

fn add_flow_site(tables: &mut Tables, change: FlowChange) -> u32 {
    let old = tables.site(change.site as usize);
    let mut record = *old.record();
    let mut constants = old.constants().to_vec();
    if change.is_moved {
        let mut fields = old.layout().fields().to_vec();
        let is_marker = |field: &Field| {
            field.holds == Holds::Constant && tables.pool.is_text(field.key, keys::ON_END)
        };
        if let Some(marker) = fields.iter().position(is_marker) {
            constants.remove(old.layout().position_of(marker));
            fields.remove(marker);
        }
        let has_duration = old.layout().has_duration;
        let key = tables.pool.push(keys::SLICE_DURATION.into());
        fields.push(Field {
            key,
            depth: 0,
            holds: Holds::Slot(SlotType::Int),
        });
        record.layout = tables.layouts.len() as u32;
        tables
            .layouts
            .extend(Layout::new(true, has_duration, fields));
    }
    if change.is_first && record.kind == Kind::FLOW_END {
        let name = tables.pool.push(UNSTARTED_NAME.into());
        record = SiteRecord {
            name,
            category: name,
            ..record
        };
    } else if change.is_first {
        record.kind = Kind::FLOW_START;
    }
    tables.push_site(record, &constants, None)
}

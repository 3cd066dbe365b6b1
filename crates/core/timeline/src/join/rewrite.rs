//! The second pass of a join: rewrites each batch as the first decided.

use foldhash::HashMap;
use tracereel_model::bytes::Cursor;
use tracereel_model::{
    Batch, Contents, Field, Holds, Kind, Layout, Result, Rows, SiteRecord, SlotType, Span, Tables,
    keys,
};

use super::decide::{Begun, Decisions};
use super::span_site::{SpanSite, SpanSites};
use crate::payload::take_slot;
use crate::scan::Position;

/// Keeps an end that no start precedes from passing for the end of a later chain with its id.
const UNSTARTED_NAME: &str = "flow without a start";

/// What became of a row of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is the next row of the joined batch.
    Kept,
    /// It is now the end of the span that was this row of the same batch.
    Ends(usize),
    /// It is now the end of a span of another batch.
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
    tables: &'a mut Tables,
    old: &'a Rows,
    new: Rows,
    span_sites: SpanSites,
    /// By the site of the begin and that of the end.
    known_spans: HashMap<[u32; 2], SpanSite>,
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

    /// Joins the next batch, and tells what became of each of its rows.
    pub fn join(&mut self, batch: Batch) -> Result<(Batch, Vec<Fate>)> {
        let index = self.batches;
        self.batches += 1;
        let mut fates = Ok(Vec::new());
        let joined = batch.edited(|contents| fates = self.rewrite_contents(index, contents))?;
        Ok((joined, fates?))
    }

    fn rewrite_contents(&mut self, index: usize, contents: &mut Contents) -> Result<Vec<Fate>> {
        let is_on_end: Vec<_> = contents
            .sites()
            .map(|site| site.kind().is_flow() && site.fields().get(keys::ON_END).is_some())
            .collect();
        let mut batch = Rewriting {
            tables: &mut contents.tables,
            old: &contents.rows,
            new: Rows::default(),
            span_sites: SpanSites::default(),
            known_spans: HashMap::default(),
            known_flows: HashMap::default(),
            end_slots: Vec::new(),
            scratch: Vec::new(),
        };
        let mut fates = vec![Fate::Kept; batch.old.len()];
        for (row, &site) in batch.old.sites.iter().enumerate() {
            let position = Position::new(index, row);
            match batch.tables.sites[site as usize].kind {
                Kind::BEGIN => match self
                    .decisions
                    .begun
                    .next_if(|begun| { begun.position } == position)?
                {
                    Some(begun) => batch.push_span(row, begun, &self.decisions)?,
                    None => batch.keep(row),
                },
                Kind::END => {
                    let ended = self
                        .decisions
                        .ended
                        .next_if(|ended| ended.position == position)?;
                    self.last_ended = ended.map(|ended| Span {
                        start_ns: ended.start_ns,
                        end_ns: batch.old.starts[row],
                    });
                    match ended {
                        Some(ended) if ended.begin.batch() == index => {
                            fates[row] = Fate::Ends(ended.begin.row())
                        }
                        Some(_) => fates[row] = Fate::EndsElsewhere,
                        None => batch.keep(row),
                    }
                }
                Kind::FLOW_STEP | Kind::FLOW_END => {
                    let first = self.decisions.firsts.next_if(|&first| first == position)?;
                    let slice = self.last_ended.filter(|_| is_on_end[site as usize]);
                    batch.push_flow(row, first.is_some(), slice);
                }
                _ => batch.keep(row),
            }
        }
        contents.rows = batch.new;
        Ok(fates)
    }
}

impl Rewriting<'_> {
    fn keep(&mut self, row: usize) {
        self.new.push_copy(self.old.sites[row], self.old, row);
    }

    fn push_span(&mut self, row: usize, begun: Begun, decisions: &Decisions) -> Result<()> {
        let begin_site = self.old.sites[row];
        let end = decisions.end_sites.tables.site(begun.end_site as usize);
        let site = self
            .known_spans
            .entry([begin_site, begun.end_site])
            .or_insert_with(|| self.span_sites.add(self.tables, begin_site as usize, end));
        let mut packed = Cursor(
            decisions
                .payloads
                .load(&begun.end_slots, &mut self.scratch)?,
        );
        self.end_slots.clear();
        self.end_slots
            .resize_with(end.layout().slot_count(), || take_slot(&mut packed));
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
            .or_insert_with(|| add_flow_site(self.tables, change));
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

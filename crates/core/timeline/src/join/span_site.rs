//! The site of the spans that one site of begins makes with one site of ends.

use foldhash::HashMap;
use tracereel_model::{
    Field, Holds, Kind, Layout, Site, SiteRecord, SlotType, Tables, ValueId, keys,
};

use super::end_site::EndFields;

/// Where a slot of a span comes from.
#[derive(Clone, Copy)]
pub enum SlotSource {
    Begin(usize),
    End(usize),
    /// An end's slot less a begin's.
    Difference {
        begin: usize,
        end: usize,
    },
}

impl SlotSource {
    #[inline]
    pub fn read(self, begin_slots: &[i64], end_slots: &[i64]) -> i64 {
        match self {
            Self::Begin(slot) => begin_slots[slot],
            Self::End(slot) => end_slots[slot],
            Self::Difference { begin, end } => end_slots[end].wrapping_sub(begin_slots[begin]),
        }
    }
}

pub struct SpanSite {
    pub number: u32,
    pub slots: Vec<SlotSource>,
}

#[derive(Clone, Copy)]
enum Side {
    Begin,
    End,
}

/// A field of a span, as the position of a field of its begin or end.
#[derive(Clone, Copy)]
enum Pick {
    Field(Side, usize),
    ThreadDuration { begin_slot: usize, end_slot: usize },
}

/// The field at `index`, with all that is nested in it.
#[derive(Clone, Copy)]
struct FieldTree<'a> {
    site: Site<'a>,
    index: usize,
    /// The position of the first field after it that is not nested in it.
    end: usize,
}

impl<'a> FieldTree<'a> {
    /// The members of one level, among the fields from `index` up to `end`.
    fn all(site: Site<'a>, mut index: usize, end: usize) -> Vec<Self> {
        let layout = site.layout();
        let mut members = Vec::new();
        while index < end {
            let is_map = layout.fields()[index].holds == Holds::Map;
            let next = if is_map {
                layout.position_of(index)
            } else {
                index + 1
            };
            members.push(Self {
                site,
                index,
                end: next,
            });
            index = next;
        }
        members
    }

    fn of_site(site: Site<'a>) -> Vec<Self> {
        Self::all(site, 0, site.layout().fields().len())
    }

    fn children(self) -> Vec<Self> {
        Self::all(self.site, self.index + 1, self.end)
    }

    fn field(self) -> Field {
        self.site.layout().fields()[self.index]
    }

    fn key(self) -> &'a str {
        self.site
            .value(self.field().key)
            .and_then(|key| key.as_str())
            .unwrap_or_default()
    }

    /// Its slot, if it is the thread's own clock.
    fn thread_clock_slot(self) -> Option<usize> {
        let is_clock =
            self.key() == keys::THREAD_TIME && self.field().holds == Holds::Slot(SlotType::Int);
        is_clock.then(|| self.site.layout().position_of(self.index))
    }

    fn pick_whole(self, side: Side, picks: &mut Vec<Pick>) {
        picks.extend((self.index..self.end).map(|index| Pick::Field(side, index)));
    }
}

/// The thread's clock leads, with its duration after it. An end's own clock is no part of a span.
fn pick_fields(begin: Site<'_>, end: Site<'_>) -> Vec<Pick> {
    let mut of_begin = FieldTree::of_site(begin);
    let mut of_end = FieldTree::of_site(end);
    let end_clock = of_end.iter().find_map(|member| member.thread_clock_slot());
    of_end.retain(|member| member.key() != keys::THREAD_TIME);
    let mut picks = Vec::new();
    if let Some(&first) = of_begin.first()
        && let Some(begin_slot) = first.thread_clock_slot()
        && let Some(end_slot) = end_clock
    {
        first.pick_whole(Side::Begin, &mut picks);
        picks.push(Pick::ThreadDuration {
            begin_slot,
            end_slot,
        });
        for members in [&mut of_begin, &mut of_end] {
            members.retain(|member| {
                !matches!(member.key(), keys::THREAD_TIME | keys::THREAD_DURATION)
            });
        }
    }
    pick_merged(&of_begin, &of_end, &mut picks);
    picks
}

/// The begin's members in their order, then those that only the end has.
fn pick_merged(of_begin: &[FieldTree<'_>], of_end: &[FieldTree<'_>], picks: &mut Vec<Pick>) {
    let later: HashMap<_, _> = of_end
        .iter()
        .map(|member| (member.key(), *member))
        .collect();
    let mut replaced = foldhash::HashSet::default();
    for &member in of_begin {
        let Some(&replacement) = later.get(member.key()) else {
            member.pick_whole(Side::Begin, picks);
            continue;
        };
        if !replaced.insert(member.key()) {
            continue;
        }
        if member.field().holds == Holds::Map && replacement.field().holds == Holds::Map {
            picks.push(Pick::Field(Side::Begin, member.index));
            pick_merged(&member.children(), &replacement.children(), picks);
        } else {
            replacement.pick_whole(Side::End, picks);
        }
    }
    for member in of_end {
        if !replaced.contains(member.key()) {
            member.pick_whole(Side::End, picks);
        }
    }
}

/// Adds the sites of spans to one batch's tables.
#[derive(Default)]
pub struct SpanSites {
    layouts: HashMap<Layout, u32>,
    thread_duration_key: Option<ValueId>,
}

impl SpanSites {
    pub fn add(&mut self, tables: &mut Tables, begin: usize, end: EndFields) -> SpanSite {
        // A site that no event has, so that the end can be read as its begin is.
        let of_end = SiteRecord {
            layout: self.layout_of(tables, end.fields),
            ..SiteRecord::default()
        };
        let end = tables.push_site(of_end, &end.constants, None) as usize;
        let mut fields = Vec::new();
        let mut constants = Vec::new();
        let mut slots = Vec::new();
        for pick in pick_fields(tables.site(begin), tables.site(end)) {
            let (side, index) = match pick {
                Pick::Field(side, index) => (side, index),
                Pick::ThreadDuration {
                    begin_slot,
                    end_slot,
                } => {
                    fields.push(self.thread_duration_field(tables));
                    slots.push(SlotSource::Difference {
                        begin: begin_slot,
                        end: end_slot,
                    });
                    continue;
                }
            };
            let site = match side {
                Side::Begin => tables.site(begin),
                Side::End => tables.site(end),
            };
            let field = site.layout().fields()[index];
            let position = site.layout().position_of(index);
            fields.push(field);
            match (field.holds, side) {
                (Holds::Map, _) => {}
                (Holds::Constant, _) => constants.push(site.constants()[position]),
                (Holds::Slot(_), Side::Begin) => slots.push(SlotSource::Begin(position)),
                (Holds::Slot(_), Side::End) => slots.push(SlotSource::End(position)),
            }
        }
        let record = SiteRecord {
            kind: Kind::SPAN,
            layout: self.layout_of(tables, fields),
            device: None,
            ..tables.sites[begin]
        };
        SpanSite {
            number: tracereel_dialects::add_site(tables, record, &constants),
            slots,
        }
    }

    fn thread_duration_field(&mut self, tables: &mut Tables) -> Field {
        let key = *self
            .thread_duration_key
            .get_or_insert_with(|| tables.pool.push(keys::THREAD_DURATION.into()));
        Field {
            key,
            depth: 0,
            holds: Holds::Slot(SlotType::Int),
        }
    }

    fn layout_of(&mut self, tables: &mut Tables, fields: Vec<Field>) -> u32 {
        let layout =
            Layout::new(true, true, fields).expect("each field keeps its depth and its parent");
        *self.layouts.entry(layout).or_insert_with_key(|layout| {
            tables.layouts.push(layout.clone());
            tables.layouts.len() as u32 - 1
        })
    }
}

//! Turns events into items for the sort.

use std::path::Path;

use tracereel_dialects::merged;
use tracereel_model::{
    Batch, Id, Kind, Notes, Result, Rows, Severity, Site, SlotType, Value, keys,
};
use tracereel_timeline::{
    ArrowEnd, Bracket, Brackets, Pair, Payload, Payloads, Slice, Sorted, Sorter, put_slots,
};

use super::item::{Cargo, Content, Item};
use super::programs::Programs;
use super::rows::{LONGEST_LABEL, RowKind, TrackTable, label};

/// What the items refer to.
pub struct Kept {
    pub rows: TrackTable,
    pub programs: Programs,
    pub payloads: Payloads,
    pub notes: Notes,
    /// The earliest time, or 0 if that is later.
    pub earliest: i64,
}

/// What to do with each event of a site.
enum Treatment<'a> {
    Slice(SlicePlan),
    Point {
        track: u32,
        arrow: ArrowEnd,
    },
    Counter(Vec<CounterLine<'a>>),
    /// A counter with a track for each value of its id, which is in a slot.
    CounterById {
        site: Site<'a>,
        slot: usize,
        slot_type: SlotType,
    },
    Metadata,
    Nothing,
}

/// For a span, a begin, an end or an instant.
struct SlicePlan {
    track: u32,
    content: Content,
    /// The positions of the slots that its program takes.
    slots: Vec<usize>,
    bracket: Option<Bracket>,
    arrow: Option<ArrowEnd>,
}

/// One line of a counter.
struct CounterLine<'a> {
    track: u32,
    value: Value<'a>,
}

pub struct ItemCollector {
    kept: Kept,
    items: Sorter<Item>,
    brackets: Brackets<Cargo>,
    bytes: Vec<u8>,
}

impl ItemCollector {
    pub fn new(folder: &Path) -> Self {
        let kept = Kept {
            rows: TrackTable::default(),
            programs: Programs::new(folder),
            payloads: Payloads::new(folder),
            notes: Notes::default(),
            earliest: 0,
        };
        Self {
            kept,
            items: Sorter::new(folder),
            brackets: Brackets::new(folder),
            bytes: Vec::new(),
        }
    }

    fn leave_out(&mut self, what: &str, events: u64) {
        self.kept.notes.count(Severity::LeftOut, what, events);
    }

    fn plan<'a>(&mut self, site: Site<'a>, events: u64) -> Result<Treatment<'a>> {
        let kind = site.kind();
        if site.is_blank() || events == 0 {
            return Ok(Treatment::Nothing);
        } else if kind == Kind::METADATA {
            return Ok(Treatment::Metadata);
        } else if kind == Kind::NONE {
            self.leave_out("events without a phase", events);
        } else if !site.is_timed() {
            self.leave_out("events without a time", events);
        } else if kind == Kind::COUNTER {
            return Ok(match site.fields().get("id") {
                Some(Value::Varying(slot, slot_type)) => Treatment::CounterById {
                    site,
                    slot,
                    slot_type,
                },
                id => Treatment::Counter(self.series(site, id, events)),
            });
        } else if let Some(track) = self.kept.rows.track_of(site) {
            return self.plan_on_track(site, track, events);
        } else {
            let phase = char::from(kind.0);
            self.leave_out(
                &format!("events of phase {phase}, which Perfetto has no equivalent for"),
                events,
            );
        }
        Ok(Treatment::Nothing)
    }

    fn plan_on_track(
        &mut self,
        site: Site<'_>,
        track: u32,
        events: u64,
    ) -> Result<Treatment<'static>> {
        if let Some(arrow) = ArrowEnd::of_flow(site) {
            if site.args().next().is_some() {
                self.leave_out("arguments of arrows", events);
            }
            return Ok(Treatment::Point { track, arrow });
        }
        let is_carried = |key| {
            matches!(
                key,
                keys::ARGS
                    | merged::DEVICE
                    | "s"
                    | "id"
                    | "id2"
                    | "scope"
                    | "bind_id"
                    | "flow_in"
                    | "flow_out"
            )
        };
        if !site.fields().all(|(key, _)| is_carried(key)) {
            self.leave_out("fields beside the arguments, such as tts and cname", events);
        }
        let (program, slots) = self.kept.programs.add(site)?;
        let bracket = Bracket::of(site);
        let content = if site.kind() == Kind::SPAN || bracket.is_some() {
            Content::Slice(program)
        } else {
            Content::Instant(program)
        };
        Ok(Treatment::Slice(SlicePlan {
            track,
            content,
            slots,
            bracket,
            arrow: ArrowEnd::of_slice(site),
        }))
    }

    fn series<'a>(
        &mut self,
        site: Site<'a>,
        id: Option<Value<'_>>,
        events: u64,
    ) -> Vec<CounterLine<'a>> {
        let mut counter = label(site.name()).into_owned();
        if id.is_some() {
            counter = format!("{counter} {}", label(&Id::of(id).to_string()));
        }
        if site.name().len() > LONGEST_LABEL
            || site.args().any(|(key, _)| key.len() > LONGEST_LABEL)
        {
            self.leave_out("the ends of very long names of counters", events);
        }
        let mut series = Vec::new();
        for (key, value) in site.args() {
            if !matches!(value, Value::Varying(..)) && value.as_f64().is_none() {
                self.leave_out("counter values that are not numbers", events);
                continue;
            }
            let name = match key {
                "" | "value" => counter.clone(),
                _ => format!("{counter} {}", label(key)),
            };
            let track = self
                .kept
                .rows
                .track(site, Some(site.process()), RowKind::Counter(name));
            series.push(CounterLine { track, value });
        }
        series
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        self.kept.programs.begin_batch();
        let sites = batch.sites().zip(batch.events_per_site());
        let plans: Vec<_> = sites
            .map(|(site, events)| self.plan(site, events))
            .collect::<Result<_>>()?;
        let rows = &batch.rows;
        for (row, &site) in rows.sites.iter().enumerate() {
            match &plans[site as usize] {
                Treatment::Slice(plan) => self.add_slice(plan, rows, row)?,
                Treatment::Point { track, arrow } => self.add_point(*track, arrow, rows, row)?,
                Treatment::Counter(series) => self.add_samples(series, rows, row)?,
                &Treatment::CounterById {
                    site,
                    slot,
                    slot_type,
                } => {
                    let id = slot_type.value(rows.slots_of(row)[slot]);
                    let series = self.series(site, Some(id), 1);
                    self.add_samples(&series, rows, row)?;
                }
                Treatment::Metadata => {
                    if !self.kept.rows.learn(batch.event(row)) {
                        self.leave_out("metadata events other than names, labels and order", 1);
                    }
                }
                Treatment::Nothing => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn add_slice(&mut self, plan: &SlicePlan, rows: &Rows, row: usize) -> Result<()> {
        let start = rows.starts[row];
        let slots = rows.slots_of(row);
        let mut end = start;
        if let Content::Slice(_) = plan.content {
            end = rows.span_of(row).end_ns;
            if rows.durations[row] < 0 {
                self.leave_out("negative durations, written as zero", 1);
            }
        }
        self.bytes.clear();
        put_slots(&mut self.bytes, plan.slots.iter().map(|&slot| slots[slot]));
        let payload = self.kept.payloads.store(&self.bytes)?.into();
        let item = Slice {
            track: plan.track,
            tag: plan.content.tag(),
            start,
            end,
            payload,
        };
        match &plan.bracket {
            Some(bracket) => self.brackets.push(bracket, slots, item)?,
            None => self.items.push(item)?,
        }
        self.kept.earliest = self.kept.earliest.min(start);
        match &plan.arrow {
            Some(arrow) => self.add_point(plan.track, arrow, rows, row),
            None => Ok(()),
        }
    }

    fn add_point(&mut self, track: u32, arrow: &ArrowEnd, rows: &Rows, row: usize) -> Result<()> {
        let payload = Payload::of(arrow.point(rows.slots_of(row), rows.durations[row]));
        self.items.push(Slice::point(
            track,
            Content::Point.tag(),
            rows.starts[row],
            payload.into(),
        ))
    }

    fn add_samples(&mut self, series: &[CounterLine<'_>], rows: &Rows, row: usize) -> Result<()> {
        let time = rows.starts[row];
        for &CounterLine { track, mut value } in series {
            if let Value::Varying(slot, slot_type) = value {
                value = slot_type.value(rows.slots_of(row)[slot]);
            }
            let (content, payload) = match value.as_i64() {
                Some(whole) => (Content::WholeSample, Payload::of(whole)),
                None => (
                    Content::FloatSample,
                    Payload::of(value.as_f64().unwrap_or_default()),
                ),
            };
            self.items.push(Slice {
                track,
                tag: content.tag(),
                start: time,
                end: time,
                payload: payload.into(),
            })?;
        }
        self.kept.earliest = self.kept.earliest.min(time);
        Ok(())
    }

    /// Pairs begins with ends, and sorts everything.
    pub fn sort(self) -> Result<(Sorted<Item>, Kept)> {
        let Self {
            mut kept,
            mut items,
            brackets,
            mut bytes,
        } = self;
        let strays = brackets.pair(|pair| items.push(kept.slice_of(&pair, &mut bytes)?))?;
        kept.notes
            .count(Severity::LeftOut, "ends without a begin", strays);
        Ok((items.finish()?, kept))
    }
}

impl Kept {
    fn slice_of(&mut self, pair: &Pair<Cargo>, bytes: &mut Vec<u8>) -> Result<Item> {
        let mut slice = pair.begin;
        slice.track = pair.home_track;
        slice.payload.family = pair.family;
        let Some(end) = pair.end else {
            return Ok(slice);
        };
        let mut scratch = Vec::new();
        if let (Content::Slice(own_program), Content::Slice(end_program)) =
            (Content::of(&slice), Content::of(&end))
            && !self
                .programs
                .load(end_program, &mut scratch)?
                .code
                .is_empty()
        {
            bytes.clear();
            bytes.extend_from_slice(self.payloads.load(&slice.payload.payload, &mut scratch)?);
            put_slots(bytes, [end_program.into()]);
            bytes.extend_from_slice(self.payloads.load(&end.payload.payload, &mut scratch)?);
            slice.tag = Content::SliceAndEnd(own_program).tag();
            slice.payload.payload = self.payloads.store(bytes)?;
        }
        Ok(slice)
    }
}

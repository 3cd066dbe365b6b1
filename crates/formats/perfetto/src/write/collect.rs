//! Turns events into records for the sort.

use std::borrow::Cow;
use std::path::Path;

use tracereel_model::{Batch, Id, Kind, Link, Notes, Result, Severity, Site, SlotType, Value};
use tracereel_timeline::{Bracket, Brackets, Slice, Sorter, Timeline};
use twox_hash::XxHash3_64;

use super::layout::{Layout, Row};
use super::payload::{Payload, Payloads, put_slots};
use super::programs::Programs;

/// What a record is, in the top bits of its tag. The rest is its program.
pub mod sort {
    pub const SHIFT: u32 = 29;
    pub const SLICE: u32 = 0;
    /// A slice whose payload has its own slots, then the program and slots of the event that ended it.
    pub const SLICE_AND_END: u32 = 1;
    pub const INSTANT: u32 = 2;
    /// Its program is the value's `SlotType`, whole or float.
    pub const SAMPLE: u32 = 3;
    /// An end of an arrow. Its program is its `Kind`, plus `BINDS_TO_NEXT`; its payload is its key.
    pub const POINT: u32 = 4;
    pub const BINDS_TO_NEXT: u32 = 1 << 8;
}

pub type Record = Slice<Payload>;

pub fn sort_and_program(record: &Record) -> (u32, u32) {
    (record.tag >> sort::SHIFT, record.tag & ((1 << sort::SHIFT) - 1))
}

/// Any number of tracks can be named after one text, so each takes no more bytes of it than this.
const LONGEST_LABEL: usize = 512;

/// `text` as part of a track's name. A hash keeps those that are shortened apart.
fn label(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST_LABEL {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(LONGEST_LABEL)];
    format!("{start}… {:016x}", XxHash3_64::oneshot(text.as_bytes())).into()
}

/// What to do with each event of a site.
enum Plan<'a> {
    Slice {
        track: u32,
        tag: u32,
        slots: Vec<usize>,
        bracket: Option<Bracket>,
        arrow: Option<(Link, Kind)>,
    },
    Point {
        track: u32,
        tag: u32,
        link: Link,
    },
    Counter(Vec<(u32, Value<'a>)>),
    /// A counter with a track for each value of its id, which is in a slot.
    CounterById(Site<'a>, usize, SlotType),
    Metadata,
    Nothing,
}

pub struct Collector {
    pub layout: Layout,
    pub programs: Programs,
    pub payloads: Payloads,
    pub notes: Notes,
    pub earliest: i64,
    records: Sorter<Record>,
    brackets: Brackets<Payload>,
}

impl Collector {
    pub fn new(folder: &Path) -> Self {
        let (layout, notes) = Default::default();
        Self {
            layout,
            programs: Programs::new(folder),
            notes,
            payloads: Payloads::new(folder),
            earliest: 0,
            records: Sorter::new(folder),
            brackets: Brackets::new(folder),
        }
    }

    fn plan<'a>(&mut self, site: Site<'a>, events: u64) -> Result<Plan<'a>> {
        let (kind, process) = (site.kind(), Some(site.process()));
        let mut leave_out = |what: &str| {
            self.notes.count(Severity::LeftOut, what, events);
            Ok(Plan::Nothing)
        };
        let scope = site.fields().get("s").and_then(|scope| scope.as_str());
        let (process, row) = match kind {
            _ if site.is_blank() || events == 0 => return Ok(Plan::Nothing),
            Kind::METADATA => return Ok(Plan::Metadata),
            Kind::NONE => return leave_out("events without a phase"),
            _ if !site.layout().has_start => return leave_out("events without a time"),
            Kind::COUNTER => {
                return Ok(match site.fields().get("id") {
                    Some(Value::Varying(slot, slot_type)) => Plan::CounterById(site, slot, slot_type),
                    id => Plan::Counter(self.series(site, id, events)),
                });
            }
            Kind::SPAN | Kind::BEGIN | Kind::END => (process, Row::Thread(site.thread())),
            _ if kind.is_instant() && scope == Some("g") => (None, Row::Named("Global events".to_owned())),
            _ if kind.is_instant() && scope == Some("p") => {
                (process, Row::Named("Process events".to_owned()))
            }
            _ if kind.is_instant() || kind.is_flow() => (process, Row::Thread(site.thread())),
            _ if kind.is_async() => (process, Row::Named(label(site.name()).into_owned())),
            _ => {
                return leave_out(&format!(
                    "events of phase {}, which Perfetto has no equivalent for",
                    char::from(kind.0)
                ));
            }
        };
        let track = self.layout.track(site, process, row);
        if let Some(link) = Link::of(site).filter(|_| kind.is_flow()) {
            if site.args().next().is_some() {
                self.notes.count(Severity::LeftOut, "arguments of arrows", events);
            }
            let binds_to_next = kind == Kind::FLOW_END && site.fields().get("bp") != Some("e".into());
            return Ok(Plan::Point {
                track,
                tag: u32::from(kind.0) | if binds_to_next { sort::BINDS_TO_NEXT } else { 0 },
                link,
            });
        }
        let is_carried =
            |key| matches!(key, "args" | "s" | "id" | "id2" | "scope" | "bind_id" | "flow_in" | "flow_out");
        if !site.fields().all(|(key, _)| is_carried(key)) {
            self.notes.count(Severity::LeftOut, "fields beside the arguments, such as tts and cname", events);
        }
        let (program, slots) = self.programs.compile(site)?;
        let bracket = Bracket::of(site);
        let sort = if kind == Kind::SPAN || bracket.is_some() { sort::SLICE } else { sort::INSTANT };
        Ok(Plan::Slice {
            track,
            tag: sort << sort::SHIFT | program,
            slots,
            bracket,
            arrow: Link::bound_to(site),
        })
    }

    /// The track and the value of each series of a counter.
    fn series<'a>(&mut self, site: Site<'a>, id: Option<Value<'_>>, events: u64) -> Vec<(u32, Value<'a>)> {
        let id = id.map(|id| format!(" {}", label(&Id::of(Some(id)).to_string())));
        let counter = label(site.name());
        if site.name().len() > LONGEST_LABEL || site.args().any(|(key, _)| key.len() > LONGEST_LABEL) {
            self.notes.count(Severity::LeftOut, "the ends of very long names of counters", events);
        }
        let series = site.args().filter_map(|(key, value)| {
            if !matches!(value, Value::Varying(..)) && value.as_f64().is_none() {
                self.notes.count(Severity::LeftOut, "counter values that are not numbers", events);
                return None;
            }
            let key = if matches!(key, "" | "value") { String::new() } else { format!(" {}", label(key)) };
            let name = format!("{counter}{}{key}", id.as_deref().unwrap_or_default());
            Some((self.layout.track(site, Some(site.process()), Row::Counter(name)), value))
        });
        series.collect()
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let rows = &batch.rows;
        let mut counts = vec![0; batch.tables.sites.len()];
        rows.sites.iter().for_each(|&site| counts[site as usize] += 1);
        self.programs.begin_batch();
        let plans = batch.sites().zip(counts).map(|(site, events)| self.plan(site, events));
        let plans = plans.collect::<Result<Vec<_>>>()?;
        let mut bytes = Vec::new();
        for row in 0..rows.len() {
            let (start, values) = (rows.starts[row], rows.slots_of(row));
            let point = |track, tag, link: &Link| {
                let key = link.key(values);
                Slice {
                    track,
                    tag: sort::POINT << sort::SHIFT | tag,
                    start,
                    end: i64::MIN,
                    payload: bytemuck::cast([key[0], key[1], 0, 0]),
                }
            };
            match &plans[rows.sites[row] as usize] {
                Plan::Slice { track, tag, slots, bracket, arrow } => {
                    bytes.clear();
                    put_slots(&mut bytes, slots.iter().map(|&slot| values[slot]));
                    let duration = if tag >> sort::SHIFT == sort::SLICE { rows.durations[row] } else { 0 };
                    self.notes.count(
                        Severity::LeftOut,
                        "negative durations, written as zero",
                        (duration < 0).into(),
                    );
                    let end = start.saturating_add(duration.max(0));
                    let record =
                        Slice { track: *track, tag: *tag, start, end, payload: self.payloads.store(&bytes)? };
                    match bracket {
                        Some(bracket) => self.brackets.push(bracket, values, record)?,
                        None => self.records.push(record)?,
                    }
                    self.earliest = self.earliest.min(start);
                    arrow
                        .iter()
                        .try_for_each(|(link, kind)| self.records.push(point(*track, kind.0.into(), link)))?;
                }
                Plan::Point { track, tag, link } => self.records.push(point(*track, *tag, link))?,
                Plan::Counter(series) => self.add_samples(series, start, values)?,
                &Plan::CounterById(site, slot, slot_type) => {
                    let series = self.series(site, Some(slot_type.value(values[slot])), 1);
                    self.add_samples(&series, start, values)?;
                }
                Plan::Metadata => {
                    let is_carried = self.layout.learn(batch.event(row));
                    self.notes.count(
                        Severity::LeftOut,
                        "metadata events other than names, labels and order",
                        (!is_carried).into(),
                    );
                }
                Plan::Nothing => {}
            }
        }
        Ok(())
    }

    fn add_samples(&mut self, series: &[(u32, Value<'_>)], start: i64, values: &[i64]) -> Result<()> {
        for &(track, value) in series {
            let value = if let Value::Varying(slot, slot_type) = value {
                slot_type.value(values[slot])
            } else {
                value
            };
            let (slot_type, bits) = value.as_i64().map_or_else(
                || (SlotType::Float, value.as_f64().unwrap_or_default().to_bits() as i64),
                |whole| (SlotType::Int, whole),
            );
            let tag = sort::SAMPLE << sort::SHIFT | slot_type as u32;
            self.records.push(Slice {
                track,
                tag,
                start,
                end: start,
                payload: bytemuck::cast([bits, 0, 0, 0]),
            })?;
        }
        self.earliest = self.earliest.min(start);
        Ok(())
    }

    /// Pairs begins with ends, and sorts everything. The collector's tables stay.
    pub fn sort(&mut self, folder: &Path) -> Result<Timeline<Payload>> {
        let mut records = std::mem::replace(&mut self.records, Sorter::new(folder));
        let (mut scratch, mut both) = (Vec::new(), Vec::new());
        let strays =
            std::mem::replace(&mut self.brackets, Brackets::new(folder)).pair(|mut begin, end| {
                if let Some(end) = end
                    && !self.programs.load(sort_and_program(&end).1, &mut scratch)?.code.is_empty()
                {
                    both.clear();
                    both.extend_from_slice(self.payloads.load(&{ begin.payload }, &mut scratch)?);
                    put_slots(&mut both, [sort_and_program(&end).1.into()].into_iter());
                    both.extend_from_slice(self.payloads.load(&{ end.payload }, &mut scratch)?);
                    (begin.tag, begin.payload) =
                        (begin.tag | sort::SLICE_AND_END << sort::SHIFT, self.payloads.store(&both)?);
                }
                records.push(begin)
            })?;
        self.notes.count(Severity::LeftOut, "ends without a begin", strays);
        records.finish()
    }
}

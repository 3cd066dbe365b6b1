//! What is worth knowing about a trace without reading its events again.

use std::collections::BTreeMap;

use crate::{
    Batch, Checkpoint, DeviceId, DeviceType, Facts, Id, Kind, Notes, Section, Severity, Site, Streams, Value,
};

/// The metadata event that gives a process its rank, in a trace of several. Its argument is `rank`.
pub const PROCESS_RANK: &str = "process_rank";

/// A stretch of time in nanoseconds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first nanosecond.
    pub start_ns: i64,
    /// The last nanosecond.
    pub end_ns: i64,
}

impl Span {
    /// All of time.
    pub const ALL: Self = Self { start_ns: i64::MIN, end_ns: i64::MAX };
    /// No time: the span that leaves any other unchanged in a [`union`](Self::union).
    pub const NONE: Self = Self { start_ns: i64::MAX, end_ns: i64::MIN };

    /// The time that an event covers. A negative duration covers only the start.
    #[inline]
    pub fn of(start_ns: i64, duration_ns: i64) -> Self {
        Self { start_ns, end_ns: start_ns.saturating_add(duration_ns.max(0)) }
    }

    /// Whether it holds no time at all.
    pub fn is_none(self) -> bool {
        self.start_ns > self.end_ns
    }

    /// Its length.
    pub fn duration_ns(self) -> i64 {
        self.end_ns.saturating_sub(self.start_ns).max(0)
    }

    /// The shortest span that holds both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { start_ns: self.start_ns.min(other.start_ns), end_ns: self.end_ns.max(other.end_ns) }
    }

    /// Whether they share a nanosecond.
    #[inline]
    pub fn touches(self, other: Self) -> bool {
        self.start_ns.max(other.start_ns) <= self.end_ns.min(other.end_ns)
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::NONE
    }
}

/// The `N` of an annotation called `ProfilerStep#N` on the host's timeline.
pub fn step_number(site: Site<'_>) -> Option<u64> {
    let on_host = site.kind() == Kind::SPAN && !site.activity().is_on_device();
    on_host.then(|| site.name().strip_prefix("ProfilerStep#")?.parse().ok())?
}

/// Enough about a batch to tell whether a reader needs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChunkOutline {
    /// The number of events.
    pub events: u32,
    /// The time that they cover.
    pub span: Span,
    /// Which of [`LASTING`](Self::LASTING) and [`ON_DEVICE`](Self::ON_DEVICE) it holds.
    pub contents: u16,
}

impl ChunkOutline {
    /// Something that matters outside its own time: metadata, facts, properties, counters, or
    /// the begin or end of a span.
    pub const LASTING: u16 = 1;
    /// Activities on a device's timeline.
    pub const ON_DEVICE: u16 = 2;
}

/// The counts and ranges that `info` prints. A capture keeps them in its index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Events by [type](Site::type_name).
    pub types: BTreeMap<String, u64>,
    /// The time covered by events that start at any time but 0.
    pub nonzero_span: Span,
    /// Events that start at exactly 0, and the latest end among them.
    pub at_zero: (u64, i64),
    /// Activities by device and stream.
    pub streams: Streams,
    /// The time of each `ProfilerStep#N`, over all ranks.
    pub steps: BTreeMap<u64, Span>,
    /// The rank of each process, in a trace of several ranks.
    pub process_ranks: BTreeMap<Id, u32>,
    /// The facts of all batches.
    pub facts: Facts,
    /// The format whose bytes every batch so far restores, with no gap.
    pub original: Option<String>,
    /// The last of those batches' checkpoints.
    pub checkpoint: Option<Checkpoint>,
    /// The program that wrote the capture and its version, if it says.
    pub writer: Option<String>,
    /// The number of batches.
    pub batches: u64,
}

impl Summary {
    /// The number of events.
    pub fn events(&self) -> u64 {
        self.types.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Whether the trace can be unpacked to all of its original.
    pub fn has_original(&self) -> bool {
        self.original.is_some() && self.checkpoint.is_none_or(|checkpoint| checkpoint.ending.is_some())
    }

    /// How many events start at 0 although the trace starts long after: their time was lost.
    pub fn lost_timestamps(&self) -> u64 {
        let rest = self.nonzero_span;
        let far = rest.duration_ns().saturating_mul(10).max(1_000_000_000);
        if !rest.is_none() && rest.start_ns > far { self.at_zero.0 } else { 0 }
    }

    /// The time that the trace covers, [lost timestamps](Self::lost_timestamps) aside.
    pub fn span(&self) -> Span {
        match self.at_zero {
            (count, end_ns) if count > self.lost_timestamps() => self.nonzero_span.union(Span::of(0, end_ns)),
            _ => self.nonzero_span,
        }
    }

    /// The notes of the source, and those that only the whole trace gives rise to.
    pub fn notes(&self) -> Notes {
        let mut notes = self.facts.notes.clone();
        notes.count(
            Severity::Remark,
            "events with a timestamp of zero, far before the rest",
            self.lost_timestamps(),
        );
        notes
    }

    /// The ranks in the trace, in order.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<_> = self.process_ranks.values().copied().chain(self.facts.rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// The rank that a site belongs to.
    pub fn rank_of(&self, site: Site<'_>) -> Option<u32> {
        let own = if self.process_ranks.is_empty() { None } else { self.process_ranks.get(&site.process()) };
        own.copied().or(self.facts.rank)
    }

    /// A site's device, with the type that the trace's other activities give it where its own
    /// event does not say, as Kineto's GPU annotations do not.
    pub fn device_of(&self, site: Site<'_>) -> Option<DeviceId> {
        site.device().map(|id| self.with_known_type(id))
    }

    /// `id`, with the type that other activities give its device if its own is unknown.
    pub fn with_known_type(&self, id: DeviceId) -> DeviceId {
        match self.streams.known_type(id.device) {
            Some(device_type) if id.device_type == DeviceType::UNKNOWN => DeviceId { device_type, ..id },
            _ => id,
        }
    }

    /// Counts a batch in.
    pub fn add(&mut self, batch: &Batch) -> ChunkOutline {
        let section = batch.original.as_ref().filter(|section| self.is_continued_by(section));
        self.original = section.map(|section| section.name.clone());
        self.checkpoint = section.and_then(|section| section.checkpoint);
        self.batches += 1;
        self.facts.absorb(&batch.facts);

        let mut tallies = vec![Tally::default(); batch.tables.sites.len()];
        for ((&site, &start), &duration) in
            batch.rows.sites.iter().zip(&batch.rows.starts).zip(&batch.rows.durations)
        {
            let tally = &mut tallies[site as usize];
            tally.events += 1;
            if start == 0 {
                tally.at_zero = (tally.at_zero.0 + 1, tally.at_zero.1.max(duration));
            } else {
                tally.nonzero_span = tally.nonzero_span.union(Span::of(start, duration));
            }
        }
        let mut outline = ChunkOutline { events: batch.len() as u32, ..ChunkOutline::default() };
        if batch.facts != Facts::default() || !batch.properties.is_empty() {
            outline.contents |= ChunkOutline::LASTING;
        }
        for (site, tally) in
            batch.sites().zip(tallies).filter(|(site, tally)| tally.events > 0 && !site.is_blank())
        {
            self.add_site(site, tally, &mut outline);
        }
        if batch.sites().any(states_rank) {
            for event in batch.events().filter(|event| states_rank(**event)) {
                let rank =
                    event.arg("rank").as_ref().and_then(Value::as_i64).and_then(|rank| rank.try_into().ok());
                self.process_ranks.extend(rank.map(|rank| (event.process(), rank)));
            }
        }
        outline
    }

    fn is_continued_by(&self, section: &Section) -> bool {
        let is_same_format = self.batches == 0 || self.original.as_ref() == Some(&section.name);
        let has_no_gap = match section.checkpoint {
            Some(checkpoint) => checkpoint.follows(self.checkpoint.as_ref()),
            None => self.checkpoint.is_none(),
        };
        is_same_format && has_no_gap
    }

    fn add_site(&mut self, site: Site<'_>, tally: Tally, outline: &mut ChunkOutline) {
        let (kind, type_name) = (site.kind(), site.type_name());
        match self.types.get_mut(type_name) {
            Some(count) => *count += tally.events,
            None => _ = self.types.insert(type_name.to_owned(), tally.events),
        }
        if let Some(device) = site.device() {
            self.streams.add(device, tally.events);
        }
        if site.activity().is_on_device() {
            outline.contents |= ChunkOutline::ON_DEVICE;
        }
        let timed = site.layout().has_start && kind != Kind::METADATA;
        if !timed || kind.is_async() || matches!(kind, Kind::COUNTER | Kind::BEGIN | Kind::END) {
            outline.contents |= ChunkOutline::LASTING;
        }
        if timed {
            let at_zero = if tally.at_zero.0 > 0 { Span::of(0, tally.at_zero.1) } else { Span::NONE };
            let span = tally.nonzero_span.union(at_zero);
            outline.span = outline.span.union(span);
            self.nonzero_span = self.nonzero_span.union(tally.nonzero_span);
            self.at_zero = (self.at_zero.0 + tally.at_zero.0, self.at_zero.1.max(tally.at_zero.1));
            if let Some(step) = step_number(site) {
                self.steps.entry(step).and_modify(|known| *known = known.union(span)).or_insert(span);
            }
        }
    }
}

fn states_rank(site: Site<'_>) -> bool {
    site.kind() == Kind::METADATA && site.name() == PROCESS_RANK
}

#[derive(Clone, Copy, Default)]
struct Tally {
    events: u64,
    nonzero_span: Span,
    at_zero: (u64, i64),
}

/// Ascending numbers in short form, such as `0..3, 7`.
pub fn number_ranges(numbers: impl IntoIterator<Item = u64>) -> String {
    let numbers: Vec<_> = numbers.into_iter().collect();
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    if numbers.is_empty() { "none".to_owned() } else { runs.collect::<Vec<_>>().join(", ") }
}

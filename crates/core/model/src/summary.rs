//! What is worth knowing about a trace without reading its events again.

use std::collections::BTreeMap;

use crate::{Checkpoint, DeviceId, DeviceType, Facts, Id, Notes, Severity, Site, Span, Streams};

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

/// The events that start at exactly 0, which is what profilers write when they have lost the time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AtZero {
    /// How many there are.
    pub events: u64,
    /// The latest end among them.
    pub latest_end_ns: i64,
}

impl AtZero {
    /// Counts others in.
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.events += other.events;
        self.latest_end_ns = self.latest_end_ns.max(other.latest_end_ns);
    }

    /// The time that they cover.
    pub fn span(self) -> Span {
        if self.events == 0 {
            Span::NONE
        } else {
            Span::of(0, self.latest_end_ns)
        }
    }
}

/// The counts and ranges that `info` prints. A capture keeps them in its index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Events by [type](Site::type_name).
    pub types: BTreeMap<String, u64>,
    /// The time covered by events that start at any time but 0.
    pub nonzero_span: Span,
    /// The events that start at exactly 0.
    pub at_zero: AtZero,
    /// Activities by device and stream.
    pub streams: Streams,
    /// The time of each numbered step, over all ranks.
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
        self.types
            .values()
            .fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Whether the trace can be unpacked to all of its original.
    pub fn has_original(&self) -> bool {
        self.original.is_some()
            && self
                .checkpoint
                .is_none_or(|checkpoint| checkpoint.ending.is_some())
    }

    /// How many events start at 0 although the trace starts long after: their time was lost.
    pub fn lost_timestamps(&self) -> u64 {
        /// No trace has a real gap of this many times its other length, and of a second too.
        const GAP_FACTOR: i64 = 10;
        const SHORTEST_GAP_NS: i64 = 1_000_000_000;
        let rest = self.nonzero_span;
        let far = rest
            .duration_ns()
            .saturating_mul(GAP_FACTOR)
            .max(SHORTEST_GAP_NS);
        if !rest.is_none() && rest.start_ns > far {
            self.at_zero.events
        } else {
            0
        }
    }

    /// The time that the trace covers, [lost timestamps](Self::lost_timestamps) aside.
    pub fn span(&self) -> Span {
        if self.lost_timestamps() > 0 {
            self.nonzero_span
        } else {
            self.nonzero_span.union(self.at_zero.span())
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
        let mut ranks: Vec<_> = self
            .process_ranks
            .values()
            .copied()
            .chain(self.facts.rank)
            .collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// The rank that a site belongs to.
    pub fn rank_of(&self, site: Site<'_>) -> Option<u32> {
        if self.process_ranks.is_empty() {
            return self.facts.rank;
        }
        self.rank_of_process(&site.process())
    }

    /// The rank that a process belongs to.
    pub fn rank_of_process(&self, process: &Id) -> Option<u32> {
        self.process_ranks.get(process).copied().or(self.facts.rank)
    }

    /// A site's device, with the type that the trace's other activities give it where its own
    /// event does not say, as Kineto's GPU annotations do not.
    pub fn device_of(&self, site: Site<'_>) -> Option<DeviceId> {
        site.device().map(|id| self.with_known_type(id))
    }

    /// `id`, with the type that other activities give its device if its own is unknown.
    pub fn with_known_type(&self, id: DeviceId) -> DeviceId {
        match self.streams.known_type(id.device) {
            Some(device_type) if id.device_type == DeviceType::UNKNOWN => {
                DeviceId { device_type, ..id }
            }
            _ => id,
        }
    }
}

/// Ascending numbers in short form, such as `0..3, 7`.
pub fn number_ranges(numbers: impl IntoIterator<Item = u64>) -> String {
    let numbers: Vec<_> = numbers.into_iter().collect();
    if numbers.is_empty() {
        return "none".to_owned();
    }
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let texts = runs.map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    texts.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_zero_and(start_ns: i64) -> Summary {
        let at_zero = AtZero {
            events: 1,
            latest_end_ns: 5,
        };
        Summary {
            nonzero_span: Span::of(start_ns, 100),
            at_zero,
            ..Summary::default()
        }
    }

    #[test]
    fn a_time_of_zero_is_lost_only_if_the_rest_is_far_later() {
        assert_eq!(with_zero_and(50).span(), Span::of(0, 150));
        assert_eq!(
            with_zero_and(5_000_000_000).span(),
            Span::of(5_000_000_000, 100)
        );
        assert_eq!(with_zero_and(5_000_000_000).lost_timestamps(), 1);
    }

    #[test]
    fn runs_of_numbers_are_shortened() {
        assert_eq!(number_ranges([0, 1, 2, 3, 7]), "0..3, 7");
        assert_eq!(number_ranges([]), "none");
    }
}

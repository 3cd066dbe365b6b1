//! Brings every clock's readings onto the trace's clock, as Perfetto does.

use foldhash::HashMap;

use crate::protos::{self, CLOCK_BOOTTIME, ClockSnapshot, SEQUENCE_CLOCKS};

/// Several times the number of built-in clocks. Each is searched for every event, so there must be a bound.
const MOST_RELATED_CLOCKS: usize = 32;
/// A sequence's clock is tied to a built-in one, and that to the trace's.
const MOST_HOPS: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ClockKey {
    id: u32,
    /// 0 unless the clock belongs to one sequence.
    sequence: u32,
}

impl ClockKey {
    fn new(id: u32, sequence: u32) -> Self {
        Self {
            id,
            sequence: if SEQUENCE_CLOCKS.contains(&id) {
                sequence
            } else {
                0
            },
        }
    }
}

/// One clock's part of a snapshot.
struct ClockReading {
    key: ClockKey,
    unit_ns: i64,
    ns: i64,
    is_incremental: bool,
}

impl ClockReading {
    fn new(clock: &protos::Clock, sequence: u32) -> Self {
        let unit_ns = clock.unit_multiplier_ns.unwrap_or(1).max(1) as i64;
        Self {
            key: ClockKey::new(clock.clock_id(), sequence),
            unit_ns,
            ns: (clock.timestamp() as i64).wrapping_mul(unit_ns),
            is_incremental: clock.is_incremental(),
        }
    }
}

/// How far another clock is ahead, from some time of this one on.
#[derive(Clone, Copy)]
struct Offset {
    from_ns: i64,
    ahead_ns: i64,
}

struct Relation {
    other: ClockKey,
    offsets: Vec<Offset>,
}

#[derive(Default)]
struct KnownClock {
    unit_ns: i64,
    /// The last reading, if readings are increments.
    running_ns: Option<i64>,
    /// One for each clock that it was read together with.
    relations: Vec<Relation>,
}

impl KnownClock {
    fn relate(&mut self, other: ClockKey, offset: Offset, trace_clock: ClockKey) {
        let has_room = self.relations.len() < MOST_RELATED_CLOCKS || other == trace_clock;
        match self
            .relations
            .iter_mut()
            .find(|relation| relation.other == other)
        {
            Some(relation)
                if relation
                    .offsets
                    .last()
                    .is_some_and(|last| last.ahead_ns == offset.ahead_ns) => {}
            Some(relation) => relation.offsets.push(offset),
            None if has_room => self.relations.push(Relation {
                other,
                offsets: vec![offset],
            }),
            None => {}
        }
    }
}

#[derive(Default)]
pub struct Clocks {
    clocks: HashMap<ClockKey, KnownClock>,
    primary: Option<u32>,
}

impl Clocks {
    /// The clock that events use unless they name another.
    pub fn trace_clock(&self) -> u32 {
        self.primary.unwrap_or(CLOCK_BOOTTIME)
    }

    fn trace_clock_key(&self) -> ClockKey {
        ClockKey::new(self.trace_clock(), 0)
    }

    pub fn add(&mut self, snapshot: &ClockSnapshot, sequence: u32) {
        self.primary = self.primary.or(snapshot.primary_trace_clock);
        let trace_clock = self.trace_clock_key();
        let stated = snapshot.clocks.iter().take(MOST_RELATED_CLOCKS);
        let readings: Vec<_> = stated
            .map(|clock| ClockReading::new(clock, sequence))
            .collect();
        for own in &readings {
            let clock = self.clocks.entry(own.key).or_default();
            clock.unit_ns = own.unit_ns;
            clock.running_ns = own.is_incremental.then_some(own.ns);
            for other in &readings {
                if other.key != own.key && !SEQUENCE_CLOCKS.contains(&other.key.id) {
                    let offset = Offset {
                        from_ns: own.ns,
                        ahead_ns: other.ns.wrapping_sub(own.ns),
                    };
                    clock.relate(other.key, offset, trace_clock);
                }
            }
        }
    }

    /// A packet's timestamp in nanoseconds of the trace's clock. A clock that no snapshot relates to it is taken as it is.
    pub fn resolve(&mut self, clock: u32, sequence: u32, timestamp: u64) -> i64 {
        let key = ClockKey::new(clock, sequence);
        let Some(clock) = self.clocks.get_mut(&key) else {
            return timestamp as i64;
        };
        let mut ns = (timestamp as i64).wrapping_mul(clock.unit_ns);
        if let Some(running_ns) = &mut clock.running_ns {
            ns = ns.wrapping_add(*running_ns);
            *running_ns = ns;
        }
        self.convert(key, ns, MOST_HOPS).unwrap_or(ns)
    }

    fn convert(&self, from: ClockKey, ns: i64, hops: u8) -> Option<i64> {
        let target = self.trace_clock_key();
        if from == target {
            return Some(ns);
        }
        let hops_left = hops.checked_sub(1)?;
        let relations = &self.clocks.get(&from)?.relations;
        let direct = relations.iter().filter(|relation| relation.other == target);
        direct
            .chain(relations)
            .find_map(|Relation { other, offsets }| {
                let begun = offsets.partition_point(|offset| offset.from_ns <= ns);
                let offset = offsets[begun.saturating_sub(1)];
                self.convert(*other, ns.wrapping_add(offset.ahead_ns), hops_left)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot(readings: [(u32, u64); 2]) -> ClockSnapshot {
        let clock = |(id, timestamp)| protos::Clock {
            clock_id: Some(id),
            timestamp: Some(timestamp),
            ..Default::default()
        };
        ClockSnapshot {
            clocks: readings.map(clock).into(),
            primary_trace_clock: None,
        }
    }

    #[test]
    fn a_sequence_s_clock_reaches_the_trace_s_through_the_latest_snapshot_of_another() {
        const MONOTONIC: u32 = 3;
        let own = SEQUENCE_CLOCKS.start;
        let mut clocks = Clocks::default();
        clocks.add(&snapshot([(MONOTONIC, 0), (CLOCK_BOOTTIME, 1_000)]), 1);
        clocks.add(&snapshot([(MONOTONIC, 100), (CLOCK_BOOTTIME, 5_100)]), 1);
        clocks.add(&snapshot([(own, 0), (MONOTONIC, 10)]), 2);
        assert_eq!(clocks.resolve(own, 2, 5), 1_015);
        assert_eq!(clocks.resolve(own, 2, 95), 5_105);
        assert_eq!(clocks.resolve(own, 3, 95), 95);
    }
}

//! Brings every clock's readings onto the trace's clock, as Perfetto does.

use foldhash::HashMap;

use crate::protos::{CLOCK_BOOTTIME, ClockSnapshot, SEQUENCE_CLOCKS};

/// Several times the number of built-in clocks. Each is searched for every event, so there must be a bound.
const MOST_RELATED_CLOCKS: usize = 32;

/// A clock's id and, if it belongs to one sequence, that sequence's.
type Key = (u32, u32);

fn key(clock: u32, sequence: u32) -> Key {
    (clock, if SEQUENCE_CLOCKS.contains(&clock) { sequence } else { 0 })
}

#[derive(Default)]
struct Clock {
    unit_ns: i64,
    /// The last reading, if readings are increments.
    running_ns: Option<i64>,
    /// For each other clock that it was read together with, both readings each time.
    pairs: Vec<(Key, Vec<(i64, i64)>)>,
}

#[derive(Default)]
pub struct Clocks {
    clocks: HashMap<Key, Clock>,
    primary: Option<u32>,
}

impl Clocks {
    /// The clock that events use unless they name another.
    pub fn trace_clock(&self) -> u32 {
        self.primary.unwrap_or(CLOCK_BOOTTIME)
    }

    pub fn add(&mut self, snapshot: &ClockSnapshot, sequence: u32) {
        self.primary = self.primary.or(snapshot.primary_trace_clock);
        let trace_clock = (self.trace_clock(), 0);
        let readings = snapshot.clocks.iter().take(MOST_RELATED_CLOCKS).map(|clock| {
            let unit_ns = clock.unit_multiplier_ns.unwrap_or(1).max(1) as i64;
            (
                key(clock.clock_id(), sequence),
                unit_ns,
                (clock.timestamp() as i64).wrapping_mul(unit_ns),
                clock.is_incremental(),
            )
        });
        for (from, unit_ns, ns, is_incremental) in readings.clone() {
            let clock = self.clocks.entry(from).or_default();
            (clock.unit_ns, clock.running_ns) = (unit_ns, is_incremental.then_some(ns));
            for (to, _, other_ns, _) in
                readings.clone().filter(|&(to, ..)| to != from && !SEQUENCE_CLOCKS.contains(&to.0))
            {
                let known = clock.pairs.iter().position(|(known, _)| *known == to);
                let index = known.unwrap_or(clock.pairs.len());
                if known.is_none() {
                    if index >= MOST_RELATED_CLOCKS && to != trace_clock {
                        continue;
                    }
                    clock.pairs.push((to, Vec::new()));
                }
                let pairs = &mut clock.pairs[index].1;
                if pairs
                    .last()
                    .is_none_or(|&(last, other)| other.wrapping_sub(last) != other_ns.wrapping_sub(ns))
                {
                    pairs.push((ns, other_ns));
                }
            }
        }
    }

    /// A packet's timestamp in nanoseconds of the trace's clock. A clock that no snapshot relates to it is taken as it is.
    pub fn resolve(&mut self, clock: u32, sequence: u32, timestamp: u64) -> i64 {
        let from = key(clock, sequence);
        let Some(clock) = self.clocks.get_mut(&from) else { return timestamp as i64 };
        let ns = (timestamp as i64).wrapping_mul(clock.unit_ns).wrapping_add(clock.running_ns.unwrap_or(0));
        clock.running_ns = clock.running_ns.map(|_| ns);
        self.convert(from, ns, 2).unwrap_or(ns)
    }

    fn convert(&self, from: Key, ns: i64, hops: u8) -> Option<i64> {
        let target = (self.trace_clock(), 0);
        if from == target {
            return Some(ns);
        }
        let pairs = &self.clocks.get(&from).filter(|_| hops > 0)?.pairs;
        let direct = pairs.iter().filter(|(to, _)| *to == target);
        direct.chain(pairs).find_map(|(to, readings)| {
            let (own, other) = readings[readings.partition_point(|&(own, _)| own <= ns).saturating_sub(1)];
            self.convert(*to, ns.wrapping_sub(own).wrapping_add(other), hops - 1)
        })
    }
}

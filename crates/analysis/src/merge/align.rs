//! Finds the offsets between hosts' clocks from the ends of collectives, which all ranks leave together.
//! Their starts would hide the very straggler that one is looking for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_dialects::collectives::{Series, is_collective, sequence_number, series_of};
use tracereel_model::Batch;

/// Enough of one series for a good median.
const MOST_PER_SERIES: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Collective {
    /// With the base time added.
    end_ns: i64,
    sequence_number: Option<i64>,
}

/// What tells a collective from the others of its series, on every rank.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Turn {
    Stated(i64),
    InTimeOrder(usize),
}

/// One rank's collectives.
#[derive(Default)]
pub struct Collectives(BTreeMap<Series, Vec<Collective>>);

impl Collectives {
    pub fn add(&mut self, batch: &Batch, base_time_ns: i64) {
        for event in batch.events_where(is_collective) {
            let series = self.0.entry(series_of(event)).or_default();
            if let Some(end_ns) = event.end_ns()
                && series.len() < MOST_PER_SERIES
            {
                series.push(Collective {
                    end_ns: end_ns.saturating_add(base_time_ns),
                    sequence_number: sequence_number(event),
                });
            }
        }
    }

    fn into_ends(self) -> Vec<((Series, Turn), i64)> {
        let mut ends = Vec::new();
        for (series, mut collectives) in self.0 {
            collectives.sort_unstable();
            for (position, collective) in collectives.into_iter().enumerate() {
                let turn = collective
                    .sequence_number
                    .map_or(Turn::InTimeOrder(position), Turn::Stated);
                ends.push(((series.clone(), turn), collective.end_ns));
            }
        }
        ends
    }
}

/// The first rank's clock, and the hosts that have been brought onto it.
#[derive(Default)]
pub struct Aligner {
    ends: HashMap<(Series, Turn), i64>,
    host_shifts: HashMap<String, i64>,
    has_reference: bool,
}

impl Aligner {
    /// What to add to a rank's times. `None` if it shares no collective with an earlier rank.
    pub fn shift(&mut self, host: Option<String>, collectives: Collectives) -> Option<i64> {
        let ends = collectives.into_ends();
        // Ranks on one host share its clock.
        let shift = match host.as_ref().and_then(|host| self.host_shifts.get(host)) {
            Some(&known) => known,
            None if self.has_reference => self.median_lead(&ends)?,
            None => 0,
        };
        self.has_reference = true;
        if let Some(host) = host {
            self.host_shifts.insert(host, shift);
        }
        for (key, end) in ends {
            self.ends.entry(key).or_insert(end.saturating_add(shift));
        }
        Some(shift)
    }

    /// How much later the known ends are than these.
    fn median_lead(&self, ends: &[((Series, Turn), i64)]) -> Option<i64> {
        let mut leads = Vec::new();
        for (key, end) in ends {
            leads.extend(self.ends.get(key).map(|known| known.saturating_sub(*end)));
        }
        leads.sort_unstable();
        leads.get(leads.len() / 2).copied()
    }
}

//! The rank that the others wait for.

use std::collections::BTreeMap;

use super::report::Straggler;

/// How a rank, or one of its threads or devices, spent its time.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub collective_ns: i64,
    pub busy_ns: i64,
}

impl Effort {
    pub fn add(&mut self, other: Self) {
        self.collective_ns = self.collective_ns.saturating_add(other.collective_ns);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
    }
}

pub fn straggler(ranks: &BTreeMap<u32, Effort>) -> Option<Straggler> {
    if ranks.len() < 2 {
        return None;
    }
    let all_communicate = ranks.values().all(|effort| effort.collective_ns > 0);
    let measure = |effort: &Effort| {
        if all_communicate {
            effort.collective_ns
        } else {
            effort.busy_ns
        }
    };
    let mut times: Vec<_> = ranks
        .iter()
        .map(|(&rank, effort)| (measure(effort), rank))
        .collect();
    times.sort_unstable();
    let (median_ns, _) = times[times.len() / 2];
    if all_communicate {
        let &(time_ns, rank) = times.first()?;
        Some(Straggler {
            rank,
            reason: "least time in collectives",
            time_ns,
            median_ns,
        })
    } else {
        let &(time_ns, rank) = times.last()?;
        Some(Straggler {
            rank,
            reason: "most busy time",
            time_ns,
            median_ns,
        })
    }
}

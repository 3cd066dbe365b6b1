//! What changed between two runs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use tracereel_dialects::kineto;

use crate::stats::Stats;

/// How a row changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each is the thing that it names")]
#[non_exhaustive]
pub enum Change {
    Slower,
    Faster,
    Appeared,
    Vanished,
    Same,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Appeared => "appeared",
            Self::Vanished => "vanished",
            Self::Same => "same",
        })
    }
}

/// One name in both runs. Times are self times in nanoseconds, so that the rows add up to the whole.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffRow {
    /// The name, without the addresses and step numbers that differ from run to run.
    pub name: String,
    /// The type of the spans.
    #[serde(rename = "type")]
    pub type_name: String,
    /// How it changed.
    pub change: Change,
    /// How many spans the first run had.
    pub count_before: u64,
    /// How many the second had.
    pub count_after: u64,
    /// Their time in the first run.
    pub before_ns: i64,
    /// Their time in the second.
    pub after_ns: i64,
    /// The difference.
    pub delta_ns: i64,
    /// The difference in percent of the first run's total.
    pub effect_percent: f64,
}

/// What changed between two runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The first run's [`Stats::total_ns`].
    pub before_ns: i64,
    /// The second's.
    pub after_ns: i64,
    /// The change in percent.
    pub change_percent: f64,
    /// Every row, largest effect first.
    pub rows: Vec<DiffRow>,
}

/// One name's spans in one run.
#[derive(Clone, Copy, Default)]
struct RunTotals {
    count: u64,
    self_ns: i64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RowKey<'a> {
    name: String,
    type_name: &'a str,
}

/// A name without the addresses and step numbers that differ from run to run.
fn lasting_name(name: &str) -> String {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        let step = kineto::STEP_PREFIX.trim_end_matches('#');
        Regex::new(&format!(" at 0x[0-9a-fA-F]+|({step})#[0-9]+")).expect("it is valid")
    });
    INCIDENTAL.replace_all(name, "$1").into_owned()
}

fn change_of(before: RunTotals, after: RunTotals) -> Change {
    if before.count == 0 {
        Change::Appeared
    } else if after.count == 0 {
        Change::Vanished
    } else if after.self_ns > before.self_ns {
        Change::Slower
    } else if after.self_ns < before.self_ns {
        Change::Faster
    } else {
        Change::Same
    }
}

/// Compares the rows of two runs.
pub fn diff(before: &Stats, after: &Stats) -> Diff {
    let mut tallies = BTreeMap::<_, [RunTotals; 2]>::new();
    for (side, stats) in [before, after].into_iter().enumerate() {
        for row in stats.rows.iter().filter(|row| row.is_work()) {
            let key = RowKey {
                name: lasting_name(row.demangled.as_ref().unwrap_or(&row.name)),
                type_name: &row.type_name,
            };
            let tally = &mut tallies.entry(key).or_default()[side];
            tally.count += row.count;
            tally.self_ns = tally.self_ns.saturating_add(row.self_ns);
        }
    }
    let percent = |delta: i64| 100.0 * delta as f64 / before.total_ns.max(1) as f64;
    let mut rows = Vec::new();
    for (key, [earlier, later]) in tallies {
        let delta_ns = later.self_ns.saturating_sub(earlier.self_ns);
        rows.push(DiffRow {
            name: key.name,
            type_name: key.type_name.to_owned(),
            change: change_of(earlier, later),
            count_before: earlier.count,
            count_after: later.count,
            before_ns: earlier.self_ns,
            after_ns: later.self_ns,
            delta_ns,
            effect_percent: percent(delta_ns),
        });
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.delta_ns.unsigned_abs()));
    Diff {
        before_ns: before.total_ns,
        after_ns: after.total_ns,
        change_percent: percent(after.total_ns.saturating_sub(before.total_ns)),
        rows,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StatsRow;

    fn run(name: &str, self_ns: i64) -> Stats {
        let row = StatsRow {
            name: name.to_owned(),
            count: 1,
            self_ns,
            ..StatsRow::default()
        };
        Stats {
            rows: vec![row],
            total_ns: self_ns,
            ..Stats::default()
        }
    }

    #[test]
    fn names_that_differ_only_in_an_address_are_one_row() {
        let changed = diff(&run("<f at 0x7f01>", 100), &run("<f at 0x7Fa2>", 150));
        let [row] = &*changed.rows else {
            panic!("{changed:?}")
        };
        assert_eq!(
            (&*row.name, row.change, row.delta_ns),
            ("<f>", Change::Slower, 50)
        );
    }
}

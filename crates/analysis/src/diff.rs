//! What changed between two runs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::Stats;

/// How a row changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each is the thing that it names")]
pub enum Change {
    Slower,
    Faster,
    Appeared,
    Vanished,
    Same,
}

/// One name in both runs. Times are self times in nanoseconds, so that the rows add up to the whole.
#[derive(Clone, Debug, Serialize)]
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

/// Compares the rows of two runs.
pub fn diff(before: &Stats, after: &Stats) -> Diff {
    static INCIDENTAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" at 0x[0-9a-fA-F]+|(ProfilerStep)#[0-9]+").expect("it is valid"));
    let mut sides = BTreeMap::<_, [(u64, i64); 2]>::new();
    for (side, row) in [before, after]
        .into_iter()
        .enumerate()
        .flat_map(|(side, stats)| stats.rows.iter().filter(|row| row.is_work()).map(move |row| (side, row)))
    {
        let name = INCIDENTAL.replace_all(row.demangled.as_ref().unwrap_or(&row.name), "$1").into_owned();
        let (count, time) = &mut sides.entry((name, &row.type_name)).or_default()[side];
        (*count, *time) = (*count + row.count, time.saturating_add(row.self_ns));
    }
    let percent = |delta: i64| 100.0 * delta as f64 / before.total_ns.max(1) as f64;
    let rows =
        sides.into_iter().map(|((name, type_name), [(count_before, before_ns), (count_after, after_ns)])| {
            let delta_ns = after_ns.saturating_sub(before_ns);
            let change = match (count_before, count_after, delta_ns) {
                (0, ..) => Change::Appeared,
                (_, 0, _) => Change::Vanished,
                (.., 0) => Change::Same,
                (.., 1..) => Change::Slower,
                _ => Change::Faster,
            };
            DiffRow {
                name,
                type_name: type_name.clone(),
                change,
                count_before,
                count_after,
                before_ns,
                after_ns,
                delta_ns,
                effect_percent: percent(delta_ns),
            }
        });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.delta_ns.unsigned_abs()));
    Diff {
        before_ns: before.total_ns,
        after_ns: after.total_ns,
        change_percent: percent(after.total_ns.saturating_sub(before.total_ns)),
        rows,
    }
}

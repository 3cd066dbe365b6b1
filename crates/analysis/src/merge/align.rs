//! Finds the offsets between hosts' clocks from the ends of collectives, which all ranks leave together.
//! Their starts would hide the very straggler that one is looking for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_model::{Batch, Event, Kind, Site};

use crate::stats::is_communication;

/// Enough of one group's collectives for a good median.
const MOST_PER_KIND: usize = 20_000;

/// The group and name of a collective, and its sequence number or else its position in time.
type Key = (String, i64);

/// One rank's collectives, by group and name: each one's absolute end and sequence number.
#[derive(Default)]
pub struct Collectives(BTreeMap<String, Vec<(i64, Option<i64>)>>);

fn is_collective(site: Site<'_>) -> bool {
    let name = site
        .args()
        .get("Collective name")
        .and_then(|name| name.as_str())
        .unwrap_or(site.name())
        .to_ascii_lowercase();
    // A send and its receive concern two ranks only, and do not end together.
    let is_pairwise = ["send", "recv"].iter().any(|word| name.contains(word)) && !name.contains("all");
    site.kind() == Kind::SPAN && is_communication(site) && !is_pairwise
}

fn kind_of(event: Event<'_>) -> String {
    let text =
        |key| event.arg(key).map(|value| tracereel_json::to_string(value, tracereel_json::Style::Compact));
    format!("{:?} {}", text("Process Group Name"), text("Collective name").as_deref().unwrap_or(event.name()))
}

impl Collectives {
    pub fn add(&mut self, batch: &Batch, base_time_ns: i64) {
        let wanted: Vec<_> = batch.sites().map(is_collective).collect();
        for event in
            (0..batch.len()).filter(|&row| wanted[batch.rows.sites[row] as usize]).map(|row| batch.event(row))
        {
            let ends = self.0.entry(kind_of(event)).or_default();
            let end = event.end_ns().filter(|_| ends.len() < MOST_PER_KIND);
            ends.extend(end.map(|end| {
                (end.saturating_add(base_time_ns), event.arg("Seq").and_then(|number| number.as_i64()))
            }));
        }
    }

    fn into_ends(self) -> impl Iterator<Item = (Key, i64)> {
        self.0.into_iter().flat_map(|(kind, mut ends)| {
            ends.sort_unstable();
            ends.into_iter()
                .zip(0..)
                .map(move |((end, number), position)| ((kind.clone(), number.unwrap_or(!position)), end))
        })
    }
}

/// The first rank's clock, and the hosts that have been brought onto it.
#[derive(Default)]
pub struct Aligner {
    ends: HashMap<Key, i64>,
    hosts: HashMap<String, i64>,
    has_reference: bool,
}

impl Aligner {
    /// What to add to a rank's times. `None` if it shares no collective with an earlier rank.
    pub fn shift(&mut self, host: Option<String>, collectives: Collectives) -> Option<i64> {
        let ends: Vec<_> = collectives.into_ends().collect();
        let mut differences: Vec<_> =
            ends.iter().filter_map(|(key, end)| Some(self.ends.get(key)?.saturating_sub(*end))).collect();
        differences.sort_unstable();
        let is_first = !std::mem::replace(&mut self.has_reference, true);
        let measured = if is_first { Some(0) } else { differences.get(differences.len() / 2).copied() };
        // Ranks on one host share its clock.
        let shift = host.as_ref().and_then(|host| self.hosts.get(host).copied()).or(measured)?;
        self.hosts.extend(host.map(|host| (host, shift)));
        ends.into_iter().for_each(|(key, end)| _ = self.ends.entry(key).or_insert(end.saturating_add(shift)));
        Some(shift)
    }
}

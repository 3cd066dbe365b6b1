//! Which part of a trace a command is about.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use regex::Regex;
use tracereel_model::{Error, ErrorKind, Kind, Result, Site, Summary, number_ranges};

use crate::demangle::demangle;

/// The type of all ends of arrows.
pub(crate) const FLOW_TYPE: &str = "flow";
/// An error lists no more types than this.
const MOST_LISTED_TYPES: usize = 60;
/// Each unit of time, and the power of ten that makes nanoseconds of it.
const TIME_UNITS: [(&str, i32); 5] = [("ns", 0), ("us", 3), ("µs", 3), ("ms", 6), ("s", 9)];

/// Which part of a trace to take. An event must pass every test that is set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Steps, with the device activities that they launched.
    pub steps: Option<RangeInclusive<u64>>,
    /// Text in the names of the annotations that are steps, in place of `ProfilerStep#`.
    pub step_name: Option<String>,
    /// The earliest time, in nanoseconds from the trace's start.
    pub from_ns: Option<i64>,
    /// The time after the latest.
    pub to_ns: Option<i64>,
    /// The types or categories to keep.
    pub types: Vec<String>,
    /// The types or categories to leave out.
    pub drop_types: Vec<String>,
    /// What names must contain a match of.
    pub name: Option<Regex>,
    /// The devices whose activities to keep.
    pub devices: Vec<u32>,
    /// The ranks to keep.
    pub ranks: Vec<u32>,
}

impl Selection {
    /// Parses `N` or `N..M`, both ends included.
    pub fn parse_steps(text: &str) -> Result<RangeInclusive<u64>> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        match (first.parse(), last.trim_start_matches('=').parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            _ => Err(Error::invalid(
                "give a step such as 12, or steps such as 12..15",
            )),
        }
    }

    /// Parses a time with its unit, such as `1.5s` or `200us`, into nanoseconds.
    pub fn parse_time(text: &str) -> Result<i64> {
        if text == "0" {
            return Ok(0);
        }
        let ns = TIME_UNITS.into_iter().find_map(|(unit, shift)| {
            tracereel_json::number::read_scaled(text.strip_suffix(unit)?.trim_end(), shift)
        });
        ns.ok_or_else(|| Error::invalid("give a time with its unit: ns, us, ms or s"))
    }

    /// Whether it takes the whole trace.
    pub fn is_everything(&self) -> bool {
        self.takes_ranks_whole() && self.ranks.is_empty()
    }

    /// Whether it takes all of any rank that it takes, even ends and arrows that have no partner.
    pub(crate) fn takes_ranks_whole(&self) -> bool {
        !self.limits_time() && !self.limits_sites()
    }

    /// Whether each site can be judged on its own, without knowing the rest of the trace.
    pub(crate) fn is_about_sites_alone(&self) -> bool {
        !self.limits_time() && self.ranks.is_empty()
    }

    pub(crate) fn limits_time(&self) -> bool {
        self.steps.is_some() || self.from_ns.is_some() || self.to_ns.is_some()
    }

    fn limits_sites(&self) -> bool {
        !self.types.is_empty()
            || !self.drop_types.is_empty()
            || self.name.is_some()
            || !self.devices.is_empty()
    }

    pub(crate) fn admits_rank(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.contains(&rank))
    }

    pub(crate) fn drops_type(&self, site: Site<'_>) -> bool {
        self.drop_types.iter().any(|name| has_type(site, name))
    }

    /// Whether a site passes the tests of type, name and device.
    pub(crate) fn admits(&self, site: Site<'_>) -> bool {
        self.admits_type(site) && self.admits_name(site.name()) && self.admits_device(site)
    }

    fn admits_type(&self, site: Site<'_>) -> bool {
        let is_named = self.types.is_empty() || self.types.iter().any(|name| has_type(site, name));
        is_named && !self.drops_type(site)
    }

    fn admits_name(&self, name: &str) -> bool {
        let Some(pattern) = &self.name else {
            return true;
        };
        pattern.is_match(name) || demangle(name).is_some_and(|readable| pattern.is_match(&readable))
    }

    fn admits_device(&self, site: Site<'_>) -> bool {
        self.devices.is_empty()
            || site
                .device()
                .is_some_and(|id| self.devices.contains(&id.device))
    }

    /// Whether it selects steps, and not this one.
    pub(crate) fn leaves_out_step(&self, number: u64) -> bool {
        self.steps
            .as_ref()
            .is_some_and(|steps| !steps.contains(&number))
    }

    /// The error for a selection that matches nothing in traces with these summaries.
    pub fn no_match<'a>(summaries: impl IntoIterator<Item = &'a Summary>) -> Error {
        let mut steps = BTreeSet::new();
        let mut ranks = BTreeSet::new();
        let mut devices = BTreeSet::new();
        let mut types = BTreeSet::new();
        let mut longest_ns = 0;
        for summary in summaries {
            steps.extend(summary.steps.keys().copied());
            ranks.extend(summary.ranks().into_iter().map(u64::from));
            devices.extend(summary.streams.keys().map(|id| u64::from(id.device)));
            types.extend(summary.types.keys().map(String::as_str));
            longest_ns = longest_ns.max(summary.span().duration_ns().unsigned_abs());
        }
        let types: Vec<_> = types.into_iter().take(MOST_LISTED_TYPES).collect();
        let contents = format!(
            "there are steps: {}; ranks: {}; devices: {}; time: 0 to {}us; types: {}",
            number_ranges(steps),
            number_ranges(ranks),
            number_ranges(devices),
            longest_ns.div_ceil(1000),
            types.join(", "),
        );
        ErrorKind::NoMatch(contents).into()
    }
}

fn has_type(site: Site<'_>, name: &str) -> bool {
    site.type_name() == name
        || site.slice_type_name() == name
        || (!site.kind().is_flow() && site.category() == name)
        || (site.kind() == Kind::COUNTER && name == "counter")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_and_times_are_read_as_people_write_them() {
        assert_eq!(Selection::parse_steps("3").unwrap(), 3..=3);
        assert_eq!(Selection::parse_steps("3..=5").unwrap(), 3..=5);
        assert!(Selection::parse_steps("5..3").is_err());
        assert_eq!(Selection::parse_time("1.5 ms").unwrap(), 1_500_000);
        assert!(Selection::parse_time("15").is_err());
    }
}

use std::ops::RangeInclusive;

use regex::Regex;
use tracereel_model::{Error, Kind, Result, Site, Summary, number_ranges};

/// Which part of a trace to take. An event must pass every test that is set.
#[derive(Clone, Debug, Default)]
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
        let steps = first.parse().and_then(|first| Ok(first..=last.trim_start_matches('=').parse()?)).ok();
        steps
            .filter(|steps| !steps.is_empty())
            .ok_or_else(|| Error::invalid("give a step such as 12, or steps such as 12..15"))
    }

    /// Parses a time with its unit, such as `1.5s` or `200us`, into nanoseconds.
    pub fn parse_time(text: &str) -> Result<i64> {
        let units = [("ns", 0), ("us", 3), ("µs", 3), ("ms", 6), ("s", 9)];
        let ns = units.into_iter().find_map(|(unit, shift)| {
            tracereel_json::number::read_scaled(text.strip_suffix(unit)?.trim_end(), shift)
        });
        ns.or((text == "0").then_some(0))
            .ok_or_else(|| Error::invalid("give a time with its unit: ns, us, ms or s"))
    }

    /// Whether it takes the whole trace.
    pub fn is_everything(&self) -> bool {
        !self.limits_time() && !self.limits_sites() && self.ranks.is_empty()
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
        (self.types.is_empty() || self.types.iter().any(|name| has_type(site, name)))
            && !self.drops_type(site)
            && self.name.as_ref().is_none_or(|name| {
                name.is_match(site.name())
                    || crate::stats::demangle(site.name()).is_some_and(|readable| name.is_match(&readable))
            })
            && (self.devices.is_empty() || site.device().is_some_and(|id| self.devices.contains(&id.device)))
    }

    /// The error for a selection that matches nothing in traces with these summaries.
    pub fn no_match<'a>(&self, summaries: impl Iterator<Item = &'a Summary> + Clone) -> Error {
        fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
            items.collect::<std::collections::BTreeSet<_>>().into_iter()
        }
        let each = || summaries.clone();
        let types: Vec<_> =
            sorted(each().flat_map(|summary| summary.types.keys().map(String::as_str))).take(60).collect();
        let longest = each().map(|summary| summary.span().duration_ns()).max().unwrap_or(0);
        Error::invalid(format!(
            "the selection matches nothing; there are steps: {}; ranks: {}; devices: {}; time: 0 to {}us; types: {}",
            number_ranges(sorted(each().flat_map(|summary| summary.steps.keys().copied()))),
            number_ranges(sorted(each().flat_map(Summary::ranks).map(u64::from))),
            number_ranges(sorted(
                each().flat_map(|summary| summary.streams.keys()).map(|id| id.device.into())
            )),
            longest.unsigned_abs().div_ceil(1000),
            types.join(", "),
        ))
    }
}

fn has_type(site: Site<'_>, name: &str) -> bool {
    site.type_name() == name
        || (!site.kind().is_flow() && site.category() == name)
        || (site.kind() == Kind::COUNTER && name == "counter")
}

//! Finds the steps of each rank.

use std::collections::BTreeMap;
use std::path::Path;

use tracereel_model::{ChunkOutline, Kind, Result, Site, Span, step_number};
use tracereel_timeline::{Bracket, Brackets, Slice};

use crate::scan::Scanner;

/// A step, from its start up to but not including its end.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub number: u64,
    pub start: i64,
    pub end: i64,
}

/// The steps of each rank, in time order.
pub type Steps = BTreeMap<Option<u32>, Vec<Step>>;

/// `Some` if a site's events are steps, with the number that their name gives them, if any.
pub fn step_of(site: Site<'_>, step_name: Option<&str>) -> Option<Option<u64>> {
    let Some(step_name) = step_name else { return step_number(site).map(Some) };
    let is_step = matches!(site.kind(), Kind::SPAN | Kind::BEGIN)
        && !site.activity().is_on_device()
        && site.name().contains(step_name);
    is_step.then(|| site.name().rsplit_once('#')?.1.parse().ok())
}

/// The steps in the chunks that touch `span`. Those without numbers are numbered from 0 in time order.
pub fn find(scanner: &mut Scanner, step_name: Option<&str>, span: Span, folder: &Path) -> Result<Steps> {
    const NO_RANK: u32 = u32::MAX;
    const UNNUMBERED: u64 = u64::MAX;
    let (mut found, mut brackets) = (Vec::new(), Brackets::<[u64; 1]>::new(folder));
    scanner.scan(
        |outline: &ChunkOutline| outline.span.touches(span),
        |_, batch, summary| {
            let plans = batch.sites().map(|site| {
                let (step, bracket) = (step_of(site, step_name), step_name.and_then(|_| Bracket::of(site)));
                let is_wanted = site.layout().has_start && (step.is_some() || bracket.is_some());
                is_wanted.then(|| (summary.rank_of(site).unwrap_or(NO_RANK), step, bracket))
            });
            let plans: Vec<_> = plans.collect();
            for (row, &site) in batch.rows.sites.iter().enumerate() {
                let Some((track, step, bracket)) = &plans[site as usize] else { continue };
                let Span { start_ns: start, end_ns: end } =
                    Span::of(batch.rows.starts[row], batch.rows.durations[row]);
                let slice = Slice {
                    track: *track,
                    tag: step.is_some().into(),
                    start,
                    end,
                    payload: [step.flatten().unwrap_or(UNNUMBERED)],
                };
                match bracket {
                    Some(bracket) => brackets.push(bracket, batch.rows.slots_of(row), slice)?,
                    None => found.push(slice),
                }
            }
            Ok(())
        },
    )?;
    brackets.pair(|begin, _| {
        found.extend(Some(begin).filter(|begin| begin.tag != 0));
        Ok(())
    })?;
    found.sort();

    let mut steps = Steps::new();
    for Slice { track, start, end, payload: [number], .. } in found {
        let steps = steps.entry(Some(track).filter(|&rank| rank != NO_RANK)).or_default();
        match steps.last_mut() {
            // The same step, seen on another thread or inside itself.
            Some(last)
                if last.number == number || (number == UNNUMBERED && end <= last.end && start < last.end) =>
            {
                last.end = last.end.max(end)
            }
            last => {
                // Rounding can make steps overlap, and a launch must belong to only one.
                last.into_iter().for_each(|last| last.end = last.end.min(start));
                steps.push(Step {
                    number: if number == UNNUMBERED { steps.len() as u64 } else { number },
                    start,
                    end,
                });
            }
        }
    }
    Ok(steps)
}

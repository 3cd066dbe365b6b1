//! Takes part of a trace, so that the part is a whole trace.

mod linked;
mod rules;
mod selection;
pub mod steps;

use std::path::Path;

use roaring::RoaringTreemap;
pub use selection::Selection;
use tracereel_model::{
    Batch, BatchBuilder, ChunkOutline, Error, Facts, Kind, Link, Result, Source, Span, number_ranges,
};

use self::linked::{Linked, position};
use self::rules::{Rule, Rules, Window};
use crate::merge::Unmerge;
use crate::scan::{Scanner, SharedTrace};

/// How far a device's clock may run behind the host's.
const CLOCK_SLACK_NS: i64 = 1_000_000_000;

/// The selected part of a trace, as a source. Its first batch has all the facts of the trace.
pub struct Cut {
    scanner: Scanner,
    /// `None` if everything is selected.
    rules: Option<Rules>,
    linked: RoaringTreemap,
    /// The batches that are still to be read.
    unread: std::vec::IntoIter<usize>,
    facts: Option<Facts>,
    unmerge: Option<Unmerge>,
    matches: bool,
}

impl Cut {
    /// Works out what `selection` takes of `trace`, reading only the chunks that can matter.
    /// What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(trace: SharedTrace, selection: &Selection, folder: &Path) -> Result<Self> {
        let mut scanner = Scanner::new(trace);
        let (facts, unread) =
            (Some(scanner.summary().facts.clone()), Vec::from_iter(0..scanner.outlines.len()).into_iter());
        if selection.is_everything() {
            return Ok(Self {
                scanner,
                rules: None,
                linked: RoaringTreemap::new(),
                unread,
                facts,
                unmerge: None,
                matches: true,
            });
        }
        let mut rules = rules_for(&mut scanner, selection, folder)?;
        if rules.step_windows.is_some() {
            follow_launches(&mut scanner, &mut rules)?;
        }
        let span = rules.reach.values().fold(rules.host_span(), |all, &reach| all.union(reach));
        let is_wanted = |outline: &ChunkOutline| {
            outline.contents & ChunkOutline::LASTING != 0 || outline.span.touches(span)
        };
        let has_points = scanner.summary().types.contains_key("flow")
            && !selection.drop_types.iter().any(|name| name == "flow");
        let (mut linked, mut matches) = (Linked::new(span, has_points, folder), false);
        let mut unmerge = Unmerge::new(selection, scanner.summary());
        scanner.scan(is_wanted, |index, batch, summary| {
            let sites = rules.of_sites(batch, summary);
            let is_kept = |row: usize| {
                rules.keeps(&sites[batch.rows.sites[row] as usize], batch, row)
                    && batch.event(row).kind() != Kind::METADATA
            };
            matches = matches || (0..batch.len()).any(is_kept);
            unmerge.iter_mut().for_each(|unmerge| unmerge.learn(batch));
            linked.add(index, batch, &sites, &rules)
        })?;
        let (linked, has_slices) = linked.decide(folder)?;
        let unread =
            unread.filter(|&index| is_wanted(&scanner.outlines[index])).collect::<Vec<_>>().into_iter();
        Ok(Self {
            scanner,
            rules: Some(rules),
            linked,
            unread,
            facts,
            unmerge,
            matches: matches || has_slices,
        })
    }

    /// Whether the selection takes anything but metadata.
    pub fn matches(&self) -> bool {
        self.matches
    }

    /// Leaves a rank of a merged trace as the merge made it, with its new ids.
    #[must_use]
    pub fn without_unmerging(self) -> Self {
        Self { unmerge: None, ..self }
    }

    /// Leaves out the spans that began before the selected steps.
    #[must_use]
    pub(crate) fn without_enclosing_spans(mut self) -> Self {
        self.rules.iter_mut().for_each(|rules| rules.goes_by_start = rules.step_windows.is_some());
        self
    }

    fn next_part(&mut self) -> Result<Option<Batch>> {
        let Some(rules) = &mut self.rules else {
            let batch = self.unread.next().map(|index| self.scanner.take(index)).transpose()?;
            return Ok(batch
                .map(|batch| Batch { facts: Facts::default(), ..std::sync::Arc::unwrap_or_clone(batch) }));
        };
        let mut builder = BatchBuilder::default();
        while !builder.batch().is_full()
            && let Some(index) = self.unread.next()
        {
            let batch = self.scanner.take(index)?;
            let sites = rules.of_sites(&batch, self.scanner.summary());
            let is_kept = |&row: &usize| match &sites[batch.rows.sites[row] as usize] {
                site if rules.keeps(site, &batch, row) => true,
                site => {
                    matches!(site.rule, Rule::Bracket(..) | Rule::Point(_) | Rule::Counter)
                        && self.linked.contains(position(index, row))
                }
            };
            builder.copy_rows(&batch, (0..batch.len()).filter(is_kept));
            let is_wanted = |key: &str| {
                crate::merge::rank_of_key(key).is_none_or(|(rank, _)| rules.selection.admits_rank(Some(rank)))
            };
            builder
                .batch_mut()
                .properties
                .extend(batch.properties.iter().filter(|property| is_wanted(&property.key)).cloned());
        }
        let batch = builder.take();
        Ok((!batch.is_empty() || !batch.properties.is_empty()).then_some(batch))
    }
}

impl Source for Cut {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(mut batch) = self.next_part()?.or_else(|| self.facts.as_ref().map(|_| Batch::default()))
        else {
            return Ok(None);
        };
        if let Some(mut facts) = self.facts.take() {
            let is_wanted = |rank: Option<u32>| {
                rank.is_none() || self.rules.as_ref().is_none_or(|rules| rules.selection.admits_rank(rank))
            };
            facts.devices.retain(|device| is_wanted(device.rank));
            batch.facts = facts;
        }
        Ok(Some(match &mut self.unmerge {
            Some(unmerge) => unmerge.apply(batch),
            None => batch,
        }))
    }
}

fn rules_for(scanner: &mut Scanner, selection: &Selection, folder: &Path) -> Result<Rules> {
    let start = scanner.summary().span().start_ns;
    let at = |offset: Option<i64>, default| offset.map_or(default, |offset| start.saturating_add(offset));
    let window = Window {
        start: at(selection.from_ns, Window::ALWAYS.start),
        end: at(selection.to_ns, Window::ALWAYS.end),
    };
    let (launched, reach, tracks) = Default::default();
    let mut rules = Rules {
        selection: selection.clone(),
        step_windows: None,
        window,
        launched,
        reach,
        tracks,
        goes_by_start: false,
    };
    let Some(wanted) = &selection.steps else { return Ok(rules) };

    let indexed =
        scanner.summary().steps.range(wanted.clone()).fold(Span::NONE, |all, (_, &span)| all.union(span));
    let found = steps::find(
        scanner,
        selection.step_name.as_deref(),
        selection.step_name.as_ref().map_or(indexed, |_| Span::ALL),
        folder,
    )?;
    let windows =
        found.iter().filter(|&(&rank, _)| selection.admits_rank(rank)).filter_map(|(&rank, steps)| {
            let mut steps = steps.iter().filter(|step| wanted.contains(&step.number));
            let first = steps.next()?;
            Some((rank, Window { start: first.start, end: steps.next_back().unwrap_or(first).end }))
        });
    let windows: std::collections::BTreeMap<_, _> = windows.collect();
    if let Some(name) = selection
        .step_name
        .as_ref()
        .filter(|_| windows.is_empty() && selection.admits_rank(scanner.summary().facts.rank))
    {
        let numbers: std::collections::BTreeSet<_> =
            found.values().flatten().map(|step| step.number).collect();
        return Err(Error::invalid(format!(
            "the selection matches nothing; annotations named {name:?} make steps: {}",
            number_ranges(numbers)
        )));
    }
    rules.step_windows = Some(windows);
    Ok(rules)
}

/// Collects the calls made in the selected steps, then finds when the device ran them.
fn follow_launches(scanner: &mut Scanner, rules: &mut Rules) -> Result<()> {
    let host = rules.host_span();
    if scanner.summary().streams.is_empty() || host.is_none() {
        return Ok(());
    }
    scanner.scan(
        |outline| outline.span.touches(host),
        |_, batch, summary| {
            // A call that is itself left out still brings its kernels.
            let links: Vec<_> = batch
                .sites()
                .map(|site| site.activity().is_runtime_call().then(|| Link::correlation(site))?)
                .collect();
            let sites = rules.of_sites(batch, summary);
            let calls = batch
                .rows
                .sites
                .iter()
                .enumerate()
                .filter(|&(row, &site)| sites[site as usize].window.holds(batch.rows.starts[row]));
            rules.launched.extend(
                calls.filter_map(|(row, &site)| {
                    Some(links[site as usize]?.id(batch.rows.slots_of(row)) as u64)
                }),
            );
            Ok(())
        },
    )?;
    let later = Span { start_ns: host.start_ns.saturating_sub(CLOCK_SLACK_NS), ..Span::ALL };
    scanner.scan(
        |outline| outline.contents & ChunkOutline::ON_DEVICE != 0 && outline.span.touches(later),
        |_, batch, summary| {
            let links: Vec<_> = batch
                .sites()
                .map(|site| site.activity().is_on_device().then(|| Link::correlation(site))?)
                .collect();
            let sites = rules.of_sites(batch, summary);
            for (row, &site) in batch.rows.sites.iter().enumerate() {
                if batch.rows.starts[row] != 0
                    && links[site as usize]
                        .is_some_and(|link| rules.launched.contains(link.id(batch.rows.slots_of(row)) as u64))
                {
                    let reach = rules.reach.entry(sites[site as usize].track).or_default();
                    *reach = reach.union(Span::of(batch.rows.starts[row], batch.rows.durations[row]));
                }
            }
            Ok(())
        },
    )
}

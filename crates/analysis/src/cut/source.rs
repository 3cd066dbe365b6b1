//! The selected part of a trace, as a source.

use std::path::Path;
use std::sync::Arc;

use roaring::RoaringTreemap;
use tracereel_builder::BatchBuilder;
use tracereel_dialects::merged::RankKey;
use tracereel_model::{Batch, ChunkOutline, Facts, Kind, Result, Source};
use tracereel_timeline::{Passes, Position, SharedTrace};

use super::linked::Linked;
use super::rules::{Belonging, CutRules};
use crate::ranks::Unmerge;
use crate::selection::{FLOW_TYPE, Selection};

/// The selected part of a trace, as a source. Its first batch has all the facts of the trace.
pub struct Cut {
    passes: Passes,
    /// `None` if everything is selected.
    rules: Option<CutRules>,
    /// The positions of the events that are kept for the sake of others.
    linked: RoaringTreemap,
    /// The batches that are still to be read.
    unread: std::vec::IntoIter<usize>,
    /// Taken by the first batch.
    facts: Option<Facts>,
    unmerge: Option<Unmerge>,
    matches: bool,
}

impl Cut {
    /// Works out what `selection` takes of `trace`, reading only the chunks that can matter.
    /// What does not fit in memory is spilled to unnamed files in `folder`.
    pub fn new(trace: SharedTrace, selection: &Selection, folder: &Path) -> Result<Self> {
        Self::with(trace, selection, Belonging::ByOverlap, folder)
    }

    /// Like [`new`](Self::new), less the spans that began before the selected steps.
    pub(crate) fn by_start(
        trace: SharedTrace,
        selection: &Selection,
        folder: &Path,
    ) -> Result<Self> {
        Self::with(trace, selection, Belonging::ByStart, folder)
    }

    fn with(
        trace: SharedTrace,
        selection: &Selection,
        belonging: Belonging,
        folder: &Path,
    ) -> Result<Self> {
        let passes = Passes::new(trace);
        let mut facts = passes.summary().facts.clone();
        facts
            .devices
            .retain(|device| device.rank.is_none() || selection.admits_rank(device.rank));
        let mut cut = Self {
            unread: passes.batches_where(|_| true).into_iter(),
            passes,
            rules: None,
            linked: RoaringTreemap::new(),
            facts: Some(facts),
            unmerge: None,
            matches: true,
        };
        if !selection.is_everything() {
            let rules = CutRules::new(&mut cut.passes, selection, belonging, folder)?;
            cut.decide(rules, selection, folder)?;
        }
        Ok(cut)
    }

    fn decide(&mut self, mut rules: CutRules, selection: &Selection, folder: &Path) -> Result<()> {
        let span = rules.span();
        let can_matter = |outline: &ChunkOutline| {
            outline.contents & ChunkOutline::LASTING != 0 || outline.span.touches(span)
        };
        let summary = self.passes.summary();
        let mut linked = Linked::new(folder);
        if summary.types.contains_key(FLOW_TYPE)
            && !selection.takes_ranks_whole()
            && !selection.drop_types.iter().any(|name| name == FLOW_TYPE)
        {
            linked.follow_arrows_within(span);
        }
        let mut unmerge = Unmerge::new(selection, summary);
        let mut matches = false;
        self.passes.scan(can_matter, |index, batch, summary| {
            let sites = rules.of_sites(batch, summary);
            let is_match = |row: usize| {
                let site = batch.rows.sites[row] as usize;
                rules.keeps(&sites[site], &batch.rows, row)
                    && batch.tables.sites[site].kind != Kind::METADATA
            };
            matches = matches || (0..batch.len()).any(is_match);
            if let Some(unmerge) = &mut unmerge {
                unmerge.learn(batch);
            }
            linked.add(index, batch, &sites, &rules)
        })?;
        let decided = linked.decide(folder)?;
        self.matches = matches || decided.has_slices;
        self.linked = decided.kept;
        self.unread = self.passes.batches_where(can_matter).into_iter();
        self.rules = Some(rules);
        self.unmerge = unmerge.filter(Unmerge::is_possible);
        Ok(())
    }

    /// Whether the selection takes anything but metadata.
    pub fn matches(&self) -> bool {
        self.matches
    }

    /// Leaves a rank of a merged trace as the merge made it, with its new ids.
    #[must_use]
    pub(crate) fn without_unmerging(self) -> Self {
        Self {
            unmerge: None,
            ..self
        }
    }

    fn next_part(&mut self) -> Result<Option<Batch>> {
        let Some(rules) = &mut self.rules else {
            let Some(index) = self.unread.next() else {
                return Ok(None);
            };
            return Ok(Some(Arc::unwrap_or_clone(self.passes.take(index)?)));
        };
        let mut builder = BatchBuilder::default();
        while !builder.is_full()
            && let Some(index) = self.unread.next()
        {
            let batch = self.passes.take(index)?;
            let sites = rules.of_sites(&batch, self.passes.summary());
            let is_kept = |&row: &usize| {
                let site = &sites[batch.rows.sites[row] as usize];
                rules.keeps(site, &batch.rows, row)
                    || (site.rule.is_linked() && self.linked.contains(Position::new(index, row).0))
            };
            builder.copy_rows(&batch, (0..batch.len()).filter(is_kept));
            for property in &batch.properties {
                if RankKey::parse(&property.key)
                    .is_none_or(|key| rules.selection.admits_rank(Some(key.rank)))
                {
                    builder.push_property(property.clone());
                }
            }
        }
        Ok(if builder.says_nothing() {
            None
        } else {
            Some(builder.take())
        })
    }
}

impl Source for Cut {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let mut batch = match self.next_part()? {
            Some(batch) => batch,
            None if self.facts.is_some() => Batch::default(),
            None => return Ok(None),
        };
        batch.facts = self.facts.take().unwrap_or_default();
        match &mut self.unmerge {
            Some(unmerge) => unmerge.apply(batch).map(Some),
            None => Ok(Some(batch)),
        }
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::NewEvent;

    use super::*;
    use crate::testing::{kernel, trace_of};

    fn names_in(events: &[NewEvent<'_>], selection: &Selection) -> Vec<String> {
        let cut: &mut dyn Source =
            &mut Cut::new(trace_of(events), selection, &std::env::temp_dir()).unwrap();
        let mut names = Vec::new();
        for batch in cut {
            names.extend(batch.unwrap().events().map(|event| event.name().to_owned()));
        }
        names
    }

    #[test]
    fn a_step_has_the_kernels_that_it_launched_wherever_they_ran() {
        let call = |name, start, id: i64| {
            NewEvent::span(name, start, 1)
                .category("cuda_runtime")
                .arg("correlation", id)
        };
        let events = [
            kernel("of step 1", 12, 5).arg("correlation", 1),
            kernel("of step 2", 25, 5).arg("correlation", 2),
            call("call 1", 5, 1),
            call("call 2", 15, 2),
            NewEvent::span("ProfilerStep#1", 1, 9),
            NewEvent::span("ProfilerStep#2", 10, 10),
        ];
        let selection = Selection {
            steps: Some(2..=2),
            ..Selection::default()
        };
        assert_eq!(
            names_in(&events, &selection),
            ["of step 2", "call 2", "ProfilerStep#2"]
        );
    }

    #[test]
    fn a_stretch_of_time_has_both_halves_of_a_slice_and_a_counter_s_last_value() {
        let events = [
            NewEvent::new(Kind::BEGIN, "around", 0),
            NewEvent::counter("level", 1, 1),
            NewEvent::counter("level", 2, 2),
            NewEvent::span("before", 3, 1),
            NewEvent::new(Kind::END, "around", 30),
        ];
        let selection = Selection {
            from_ns: Some(10),
            to_ns: Some(20),
            ..Selection::default()
        };
        assert_eq!(names_in(&events, &selection), ["around", "level", "around"]);
    }
}

//! Gives one rank of a merged trace its own process ids, names, linking ids and base time back.

use tracereel_json::facts;
use tracereel_model::{Batch, BatchBuilder, Facts, Id, Kind, PROCESS_RANK, Property, Summary};

use super::edit::{Edit, ProcessEdit};
use super::rank_of_key;
use crate::Selection;

pub struct Unmerge {
    rank: u32,
    edit: Edit,
    merged_base: i64,
    /// What the rank's own top-level values say. Taken by the first batch.
    facts: Option<Facts>,
}

impl Unmerge {
    /// `None` unless `selection` takes exactly one rank of a merged trace.
    pub fn new(selection: &Selection, summary: &Summary) -> Option<Self> {
        let [rank] = *selection.ranks else { return None };
        let edit = Edit {
            processes: Default::default(),
            time_offset: 0,
            zero_is_lost: summary.lost_timestamps() > 0,
            is_undoing: true,
        };
        let facts = Some(Facts { rank: Some(rank), ..Facts::default() });
        (!summary.process_ranks.is_empty()).then(|| Self {
            rank,
            edit,
            merged_base: summary.facts.base_time_ns.unwrap_or(0),
            facts,
        })
    }

    fn own(&self, property: &Property) -> Option<Property> {
        let (_, key) = rank_of_key(&property.key).filter(|&(rank, _)| rank == self.rank)?;
        Some(Property { key: key.to_owned(), json: property.json.clone() })
    }

    /// Takes in what the merge noted of the rank.
    pub fn learn(&mut self, batch: &Batch) {
        let own: Vec<_> = batch.properties.iter().filter_map(|property| self.own(property)).collect();
        self.facts.iter_mut().for_each(|facts| own.iter().for_each(|property| facts::learn(facts, property)));
        let is_note: Vec<_> =
            batch.sites().map(|site| site.kind() == Kind::METADATA && site.name() == PROCESS_RANK).collect();
        for event in (0..batch.len())
            .filter(|&row| is_note[batch.rows.sites[row] as usize])
            .map(|row| batch.event(row))
        {
            let number = |key| event.arg(key).and_then(|value| value.as_i64());
            if let Some(id_offset) = number("id offset").filter(|_| number("rank") == Some(self.rank.into()))
            {
                let name = event.arg("process name").and_then(|name| name.as_str()).map(str::to_owned);
                let process = ProcessEdit {
                    id: Id::of(event.arg("process")),
                    name,
                    sort_index: number("process sort index"),
                    id_offset: id_offset.wrapping_neg(),
                };
                self.edit.processes.insert(event.process(), process);
            }
        }
    }

    pub fn apply(&mut self, mut batch: Batch) -> Batch {
        // Several traces of one rank would get the same ids back, so they keep those of the merge.
        let mut offsets = self.edit.processes.values().map(|process| process.id_offset);
        if offsets.next().is_none_or(|first| offsets.any(|other| other != first)) {
            return batch;
        }
        let mut builder = BatchBuilder::default();
        if let Some(facts) = self.facts.take() {
            self.edit.time_offset = self.merged_base.wrapping_sub(facts.base_time_ns.unwrap_or(0));
            builder.batch_mut().facts = Facts { source: batch.facts.source.take(), ..facts };
        }
        builder.batch_mut().properties =
            batch.properties.iter().filter_map(|property| self.own(property)).collect();
        let kept = self.edit.apply(&mut batch);
        builder.copy_rows(&batch, kept);
        builder.take()
    }
}

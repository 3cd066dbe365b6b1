//! Gives one rank of a merged trace its own process ids, names, linking ids and base time back.

use tracereel_builder::BatchBuilder;
use tracereel_dialects::facts;
use tracereel_dialects::merged::RankKey;
use tracereel_model::{Batch, Facts, Kind, Property, Result, Summary, keys};

use super::edit::{Direction, ProcessEdit, RankEdit};
use super::note::ProcessNote;
use crate::selection::Selection;

pub struct Unmerge {
    rank: u32,
    edit: RankEdit,
    merged_base_ns: i64,
    /// What the rank's own top-level values say.
    facts: Facts,
    has_begun: bool,
}

impl Unmerge {
    /// `None` unless `selection` takes exactly one rank of a merged trace.
    pub fn new(selection: &Selection, summary: &Summary) -> Option<Self> {
        let [rank] = *selection.ranks else {
            return None;
        };
        if summary.process_ranks.is_empty() {
            return None;
        }
        Some(Self {
            rank,
            edit: RankEdit {
                zero_is_lost: summary.lost_timestamps() > 0,
                ..RankEdit::default()
            },
            merged_base_ns: summary.facts.base_time_ns.unwrap_or(0),
            facts: Facts {
                source: summary.facts.source.clone(),
                ..Facts::default()
            },
            has_begun: false,
        })
    }

    fn own_properties(&self, batch: &Batch) -> Vec<Property> {
        let own = |property: &Property| {
            let key = RankKey::parse(&property.key).filter(|key| key.rank == self.rank)?;
            Some(Property {
                key: key.own_key.to_owned(),
                json: property.json.clone(),
            })
        };
        batch.properties.iter().filter_map(own).collect()
    }

    /// Takes in what the merge noted of the rank.
    pub fn learn(&mut self, batch: &Batch) {
        for property in self.own_properties(batch) {
            facts::learn(&mut self.facts, &property);
        }
        for event in batch
            .events_where(|site| site.kind() == Kind::METADATA && site.name() == keys::PROCESS_RANK)
        {
            if let Some(note) = ProcessNote::of(event)
                && note.rank == self.rank
            {
                // A merge makes a process's place the same as its number.
                let place = event.process().value().as_i64().unwrap_or(0);
                let process = ProcessEdit {
                    id: note.id,
                    name_prefix: note.name.map(|_| ProcessNote::name_prefix(self.rank)),
                    sort_index_change: note.sort_index.map(|own| own.wrapping_sub(place)),
                    has_unsigned_ids: note.has_unsigned_ids,
                    id_offset: note.id_offset,
                };
                self.edit.processes.insert(event.process(), process);
            }
        }
    }

    /// Whether the rank came from one trace. Several would get the same ids back, so they keep those of the merge.
    pub fn is_possible(&self) -> bool {
        let mut offsets = self
            .edit
            .processes
            .values()
            .map(|process| process.id_offset);
        offsets
            .next()
            .is_some_and(|first| offsets.all(|other| other == first))
    }

    pub fn apply(&mut self, batch: Batch) -> Result<Batch> {
        let mut builder = BatchBuilder::default();
        if !self.has_begun {
            self.has_begun = true;
            self.edit.time_offset = self
                .merged_base_ns
                .wrapping_sub(self.facts.base_time_ns.unwrap_or(0));
            builder.facts = std::mem::take(&mut self.facts);
        }
        for property in self.own_properties(&batch) {
            builder.push_property(property);
        }
        self.edit.apply(batch, Direction::Unmerge, &mut builder)?;
        Ok(builder.take())
    }
}

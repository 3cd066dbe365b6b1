//! What one pass tells of a rank.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use tracereel_dialects::{kineto, merged};
use tracereel_model::{Batch, Id, Kind, Site, SlotType};

use crate::ranks::{IdField, PROCESS_NAME, PROCESS_SORT_INDEX, ProcessNote, id_fields};

#[derive(Default)]
pub struct RankSurvey {
    /// Their ids, names and places.
    pub processes: BTreeMap<Id, ProcessNote>,
    /// The least and the greatest of 0 and its linking ids.
    least_id: i64,
    greatest_id: i64,
    has_uint: bool,
    has_negative_int: bool,
    pub host: Option<String>,
    pub keys: Vec<String>,
}

impl RankSurvey {
    pub fn id_range(&self) -> RangeInclusive<i64> {
        self.least_id..=self.greatest_id
    }

    /// Whether its ids with the top bit set are all unsigned, and there are any.
    pub fn has_unsigned_ids(&self) -> bool {
        self.has_uint && !self.has_negative_int
    }

    pub fn add(&mut self, batch: &Batch) {
        for property in &batch.properties {
            self.keys.push(property.key.clone());
            if property.key == kineto::HOST_NAME {
                self.host = Some(property.json.clone());
            }
        }
        self.add_processes(batch);
        let id_slots: Vec<_> = batch.sites().map(|site| self.id_slots_of(site)).collect();
        for (row, &site) in batch.rows.sites.iter().enumerate() {
            for &(slot, slot_type) in &id_slots[site as usize] {
                let id = batch.rows.slots_of(row)[slot];
                self.add_id(id);
                self.has_uint |= id < 0 && slot_type == SlotType::Uint;
                self.has_negative_int |= id < 0 && slot_type == SlotType::Int;
            }
        }
    }

    fn add_processes(&mut self, batch: &Batch) {
        let mut seen = HashSet::default();
        for site in batch.sites().filter(|site| !site.is_blank()) {
            let id = site.record().track.process;
            if seen.insert(id) {
                let process = self.processes.entry(site.process()).or_default();
                if let Some(spelt) = site.value(id)
                    && process.id.is_empty()
                {
                    process.id.push(spelt);
                }
            }
        }
        for event in batch.events_where(|site| site.kind() == Kind::METADATA) {
            let process = self.processes.entry(event.process()).or_default();
            match event.name() {
                PROCESS_NAME => process.name = Some(Id::of(event.arg("name")).to_string()),
                PROCESS_SORT_INDEX => {
                    process.sort_index = Some(
                        event
                            .arg("sort_index")
                            .and_then(|index| index.as_i64())
                            .unwrap_or(0),
                    );
                }
                _ => {}
            }
        }
    }

    /// Takes in a site's constant ids, and tells the slots that have others.
    fn id_slots_of(&mut self, site: Site<'_>) -> Vec<(usize, SlotType)> {
        let mut slots = Vec::new();
        for field in id_fields(site) {
            match field {
                IdField::Slot(slot) => {
                    let slot_type = site
                        .layout()
                        .slots()
                        .nth(slot)
                        .map(|(_, slot_type)| slot_type);
                    slots.extend(slot_type.map(|slot_type| (slot, slot_type)));
                }
                IdField::Constant(position) => {
                    let text = site
                        .value(site.constants()[position])
                        .and_then(|id| id.as_str());
                    self.add_id(text.and_then(merged::number_of_text_id).unwrap_or(0));
                }
            }
        }
        slots
    }

    fn add_id(&mut self, id: i64) {
        self.least_id = self.least_id.min(id);
        self.greatest_id = self.greatest_id.max(id);
    }
}

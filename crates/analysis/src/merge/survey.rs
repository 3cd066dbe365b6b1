use std::collections::{BTreeMap, BTreeSet};

use tracereel_model::{Batch, Id, Kind};

use super::align::Collectives;
use super::edit::{ProcessEdit, id_fields};

/// What one pass tells of a rank.
#[derive(Default)]
pub struct Survey {
    pub processes: BTreeMap<Id, ProcessEdit>,
    pub id_range: Option<(i64, i64)>,
    pub collectives: Collectives,
    pub host: Option<String>,
    pub keys: Vec<String>,
}

impl Survey {
    pub fn add(&mut self, batch: &Batch) {
        self.keys.extend(batch.properties.iter().map(|property| property.key.clone()));
        self.host = batch
            .properties
            .iter()
            .find(|property| property.key == "host_name")
            .map(|host| host.json.clone())
            .or(self.host.take());
        let mut tracks = BTreeSet::new();
        for site in
            batch.sites().filter(|site| !site.is_blank() && tracks.insert(site.record().track.process))
        {
            self.processes.entry(site.process()).or_default();
        }
        let id_slots: Vec<Vec<_>> = batch
            .sites()
            .map(|site| {
                id_fields(site).into_iter().filter_map(|(is_slot, slot)| is_slot.then_some(slot)).collect()
            })
            .collect();
        for (row, &site) in batch.rows.sites.iter().enumerate() {
            for id in id_slots[site as usize].iter().map(|&slot| batch.rows.slots_of(row)[slot]) {
                self.id_range =
                    Some(self.id_range.map_or((id, id), |(least, most)| (least.min(id), most.max(id))));
            }
            if batch.tables.sites[site as usize].kind == Kind::METADATA {
                let event = batch.event(row);
                let process = self.processes.entry(event.process()).or_default();
                match event.name() {
                    "process_name" => {
                        process.name = event.arg("name").map(|name| Id::of(Some(name)).to_string())
                    }
                    "process_sort_index" => {
                        process.sort_index = event.arg("sort_index").and_then(|index| index.as_i64())
                    }
                    _ => {}
                }
            }
        }
    }
}

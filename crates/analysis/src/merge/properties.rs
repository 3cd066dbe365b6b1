//! The top-level values of a merged trace, each under a key of its own.

use foldhash::HashMap;
use tracereel_dialects::facts::states_facts;
use tracereel_dialects::merged::RankKey;
use tracereel_model::Property;

/// Counts the uses of each rank's keys.
#[derive(Default)]
pub struct PropertyKeys(HashMap<(u32, String), u32>);

impl PropertyKeys {
    /// A value of one rank's own trace.
    pub fn of_rank(&mut self, rank: u32, property: Property) -> Property {
        let uses = self.0.entry((rank, property.key.clone())).or_default();
        *uses += 1;
        Property {
            key: RankKey {
                rank,
                own_key: &property.key,
            }
            .spelt(*uses),
            json: property.json,
        }
    }

    /// A value of a trace that was merged already, whose first rank is given.
    ///
    /// `None` for one that states that trace's facts, since the new trace states its own.
    pub fn of_merged(&mut self, first_rank: u32, property: Property) -> Option<Property> {
        match RankKey::parse(&property.key) {
            Some(key) => Some(self.of_rank(
                key.rank,
                Property {
                    key: key.own_key.to_owned(),
                    json: property.json,
                },
            )),
            None if states_facts(&property.key) => None,
            None => Some(self.of_rank(first_rank, property)),
        }
    }
}

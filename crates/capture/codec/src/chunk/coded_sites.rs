//! What the column coders need to know of each site.

use tracereel_model::Tables;

use crate::fb;
use crate::slots::SlottedSite;
use crate::times::TimedSite;

/// Each is by site. They are apart so that each coder's loop reads a small table.
pub struct CodedSites {
    pub timed: Vec<TimedSite>,
    pub slotted: Vec<SlottedSite>,
}

impl CodedSites {
    pub fn new(tables: &Tables, stems: &[fb::Stem], stem_of_site: &[u32]) -> Self {
        let mut timed = Vec::with_capacity(stem_of_site.len());
        let mut slotted = Vec::with_capacity(stem_of_site.len());
        for (site, &stem) in tables.sites.iter().zip(stem_of_site) {
            let stem = &stems[stem as usize];
            let layout = tables.layout_of(site);
            timed.push(TimedSite {
                lane: stem.lane(),
                name: site.name.0,
                has_start: layout.has_start,
                has_duration: layout.has_duration,
            });
            slotted.push(SlottedSite {
                first_predictor: stem.first_predictor(),
                slots: layout.slot_count() as u32,
                lane: stem.lane(),
            });
        }
        Self { timed, slotted }
    }
}

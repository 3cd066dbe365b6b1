//! A batch as a chunk's payload.
//!
//! ```text
//! streams = tables | value pool | sequence | jitter | echoes | raw bits | tokens of each class
//!           | residuals of each register | text of each property | the original's streams
//! ```

mod decode;
mod encode;

pub use decode::{decode_chunk, decode_streams};
pub use encode::encode_chunk;
use tracereel_model::Tables;

use crate::fb;
use crate::slots::SlottedSite;
use crate::times::TimedSite;

/// What the column coders need to know of each site.
fn coded_sites(
    tables: &Tables,
    stems: &[fb::Stem],
    stem_of_site: &[u32],
) -> (Vec<TimedSite>, Vec<SlottedSite>) {
    let sites = tables.sites.iter().zip(stem_of_site).map(|(site, &stem)| {
        let (stem, layout) = (&stems[stem as usize], tables.layout_of(site));
        let timed = TimedSite {
            lane: stem.lane(),
            name: site.name.0,
            has_start: layout.has_start,
            has_duration: layout.has_duration,
        };
        (timed, SlottedSite { first_predictor: stem.first_predictor(), slots: layout.slot_count() as u32 })
    });
    sites.unzip()
}

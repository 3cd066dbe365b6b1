//! A batch as a chunk's payload.
//!
//! ```text
//! streams = tables | value pool | sequence | lengths of segments | jitter | echoes | raw bits | tokens of each class
//!           | residuals of each register | text of each property | the original's streams
//! ```

mod decode;
mod encode;

pub use decode::{decode_chunk, decode_streams};
pub use encode::encode_chunk;
use tracereel_model::Tables;

use crate::fb;
use crate::noise::CLASSES;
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
        (
            timed,
            SlottedSite {
                first_predictor: stem.first_predictor(),
                slots: layout.slot_count() as u32,
                lane: stem.lane(),
            },
        )
    });
    sites.unzip()
}

/// Jitter, echoes, raw bits and the tokens of each class.
const TIME_STREAMS: usize = 3 + CLASSES;

/// The rows of each segment. Segments share tables and streams but no state, so threads can share a chunk.
fn segments(rows: usize, count: usize) -> Vec<std::ops::Range<usize>> {
    (0..count)
        .map(|index| rows * index / count..rows * (index + 1) / count)
        .collect()
}

/// Splits the first `count` items off `rest`.
fn take_front<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count)
        .expect("the segments add up to the whole")
}

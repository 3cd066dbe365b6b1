//! The site of each event, and how many spans end before it.
//!
//! Most events follow the same predecessor as last time. The rest is left to zstd, which finds the
//! repeated steps of a job.

use tracereel_model::bytes::{Cursor, put_varint};

// An event's byte is one of these choices, above a count of closes.
const EXPECTED: u8 = 0;
const NEW: u8 = 1;
const EXPLICIT: u8 = 2;
const CLOSES_BITS: u32 = 3;
/// The highest count that fits. It says that the real one is in the next byte.
const MANY_CLOSES: u8 = (1 << CLOSES_BITS) - 1;

/// For each event, its site and how many spans of its lane end before it.
pub struct Sequence {
    pub sites: Vec<u32>,
    pub closes: Vec<u8>,
}

struct Model {
    /// By site, the site that last followed it. One more entry stands for the start.
    successors: Vec<u32>,
    previous: usize,
    next_new: u32,
}

impl Model {
    fn new(sites: usize) -> Self {
        Self {
            successors: vec![u32::MAX; sites + 1],
            previous: sites,
            next_new: 0,
        }
    }

    #[inline(always)]
    fn step_to(&mut self, site: u32) {
        self.successors[self.previous] = site;
        self.previous = site as usize;
        self.next_new = self.next_new.max(site + 1);
    }
}

pub fn encode(sites: &[u32], closes: &[u8], site_count: usize) -> Vec<u8> {
    let mut model = Model::new(site_count);
    let mut out = Vec::with_capacity(sites.len() * 2);
    for (&site, &closes) in sites.iter().zip(closes) {
        let choice = if site == model.successors[model.previous] {
            EXPECTED
        } else if site == model.next_new {
            NEW
        } else {
            EXPLICIT
        };
        out.push(choice << CLOSES_BITS | closes.min(MANY_CLOSES));
        if closes >= MANY_CLOSES {
            out.push(closes);
        }
        if choice == EXPLICIT {
            put_varint(&mut out, site.into());
        }
        model.step_to(site);
    }
    out
}

pub fn decode(bytes: &[u8], events: usize, site_count: usize) -> Option<Sequence> {
    // Each event takes a byte at least, which bounds what is allocated.
    if events > bytes.len() {
        return None;
    }
    let mut model = Model::new(site_count);
    let mut cursor = Cursor(bytes);
    let mut sites = vec![0; events];
    let mut closes = vec![0; events];
    for (site, closes) in sites.iter_mut().zip(&mut closes) {
        let symbol = cursor.byte()?;
        *closes = match symbol & MANY_CLOSES {
            MANY_CLOSES => cursor.byte()?,
            few => few,
        };
        *site = match symbol >> CLOSES_BITS {
            EXPECTED => model.successors[model.previous],
            NEW => model.next_new,
            _ => cursor.varint()?.try_into().ok()?,
        };
        if *site as usize >= site_count {
            return None;
        }
        model.step_to(*site);
    }
    Some(Sequence { sites, closes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_comes_back_unless_it_is_short_or_names_an_unknown_site() {
        let sites = [0, 1, 0, 1, 4, 2];
        let closes = [0, 6, 7, 255, 0, 1];
        let bytes = encode(&sites, &closes, 5);
        let decoded = decode(&bytes, sites.len(), 5).unwrap();
        assert_eq!(decoded.sites, sites);
        assert_eq!(decoded.closes, closes);
        assert!(decode(&bytes, sites.len() + 1, 5).is_none());
        assert!(decode(&bytes, sites.len(), 4).is_none());
    }
}

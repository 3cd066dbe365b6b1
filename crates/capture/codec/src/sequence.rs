//! The site of each event, and how many spans end before it.
//!
//! Most events follow the same predecessor as last time. The rest is left to zstd, which finds the
//! repeated steps of a job.

use tracereel_model::bytes::{Cursor, put_varint};

const EXPECTED: u64 = 0;
const NEW: u64 = 1;
const EXPLICIT: u64 = 2;
const MANY_CLOSES: u8 = 7;

struct Model {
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
        let choice = match site {
            _ if site == model.successors[model.previous] => EXPECTED,
            _ if site == model.next_new => NEW,
            _ => EXPLICIT,
        };
        out.push((choice as u8) << 3 | closes.min(MANY_CLOSES));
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

pub fn decode(bytes: &[u8], events: usize, site_count: usize) -> Option<(Vec<u32>, Vec<u8>)> {
    let mut model = Model::new(site_count);
    let mut cursor = Cursor(bytes);
    let (mut sites, mut closes) = (
        vec![0; events.min(bytes.len())],
        vec![0; events.min(bytes.len())],
    );
    for (site, closes) in sites.iter_mut().zip(&mut closes) {
        let symbol = cursor.byte()?;
        *closes = if symbol & 7 == MANY_CLOSES {
            cursor.byte()?
        } else {
            symbol & 7
        };
        *site = match u64::from(symbol >> 3) {
            EXPECTED => model.successors[model.previous],
            NEW => model.next_new,
            _ => cursor.varint()?.try_into().ok()?,
        };
        if *site as usize >= site_count {
            return None;
        }
        model.step_to(*site);
    }
    (sites.len() == events).then_some((sites, closes))
}

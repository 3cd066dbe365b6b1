//! The site table's vectors: each site's stem, name, constants and kernel stats.
//!
//! Producers number things in order of first use, so "the next new one" gets the shortest code.

use foldhash::HashMap;
use tracereel_model::bytes::{Cursor, put_varint};
use tracereel_model::{KernelStats, SiteRecord, Tables, ValueId};

use crate::{fb, records};

const NEW: u64 = 0;
const SAME: u64 = 1;
const EXPLICIT: u64 = 2;

/// Codes references to things that are numbered in order of first use.
#[derive(Default)]
struct Numbering {
    next_new: u32,
}

impl Numbering {
    #[inline]
    fn put(&mut self, out: &mut Vec<u8>, number: u32, same: u32) {
        let code = match number {
            _ if number == same => SAME,
            _ if number == self.next_new => NEW,
            _ => u64::from(number) + EXPLICIT,
        };
        put_varint(out, code);
        self.note(number);
    }

    #[inline]
    fn take(&mut self, cursor: &mut Cursor<'_>, same: u32, count: usize) -> Option<u32> {
        let number = match cursor.varint()? {
            NEW => self.next_new,
            SAME => same,
            code => (code - EXPLICIT).try_into().ok()?,
        };
        self.note(number);
        ((number as usize) < count).then_some(number)
    }

    #[inline]
    fn note(&mut self, number: u32) {
        self.next_new = self.next_new.max(number.saturating_add(1));
    }

    /// Steps over the values that a stem's first site brought in.
    fn note_stem(&mut self, stem: &SiteRecord, tables: &Tables) {
        let keys = tables
            .layout_of(stem)
            .fields()
            .iter()
            .map(|field| field.key);
        keys.chain([stem.category, stem.track.process, stem.track.thread])
            .for_each(|id| self.note(id.0));
    }
}

/// The sites, less what tells those of one stem apart. A stem's `kernel` only says whether it has one.
pub fn stems(tables: &Tables) -> (Vec<SiteRecord>, Vec<u32>) {
    let mut numbers = HashMap::default();
    let mut stems = Vec::new();
    let stem_of_site = tables.sites.iter().map(|site| {
        let stem = SiteRecord {
            name: ValueId::ABSENT,
            first_constant: 0,
            kernel: site.kernel.map(|_| 0),
            ..*site
        };
        *numbers
            .entry(stem)
            .or_insert_with(|| (stems.len() as u32, stems.push(stem)).0)
    });
    let stem_of_site = stem_of_site.collect();
    (stems, stem_of_site)
}

#[derive(Default)]
pub struct SiteVectors {
    pub stems: Vec<u8>,
    pub names: Vec<u8>,
    pub constants: Vec<u8>,
    pub kernels: Vec<u8>,
    pub kernel_stats: Vec<fb::KernelStats>,
}

/// What both directions remember while they walk the sites.
struct Walk {
    stems: Numbering,
    values: Numbering,
    kernels: Numbering,
    previous_stem: u32,
    /// By name, the stem that it last had.
    stem_of_name: Vec<u32>,
    /// By key, the constant that it last had.
    constant_of_key: Vec<u32>,
}

impl Walk {
    fn new(tables: &Tables) -> Self {
        let values = tables.pool.last_id().0 as usize + 1;
        Self {
            stems: Numbering::default(),
            values: Numbering { next_new: 1 },
            kernels: Numbering::default(),
            previous_stem: 0,
            stem_of_name: vec![u32::MAX; values],
            constant_of_key: vec![0; values],
        }
    }

    fn expected_stem(&self, name: u32) -> u32 {
        Some(self.stem_of_name[name as usize])
            .filter(|&stem| stem != u32::MAX)
            .unwrap_or(self.previous_stem)
    }

    fn enter(&mut self, name: u32, stem: u32, first_use: Option<(&SiteRecord, &Tables)>) {
        (self.previous_stem, self.stem_of_name[name as usize]) = (stem, stem);
        if let Some((stem, tables)) = first_use {
            self.values.note_stem(stem, tables);
        }
    }
}

fn constant_keys<'a>(
    tables: &'a Tables,
    site: &SiteRecord,
) -> impl Iterator<Item = usize> + use<'a> {
    let fields = tables.layout_of(site).fields().iter();
    fields
        .filter(|field| field.holds == tracereel_model::Holds::Constant)
        .map(|field| field.key.0 as usize)
}

pub fn encode(tables: &Tables, stem_of_site: &[u32]) -> SiteVectors {
    let mut out = SiteVectors::default();
    let mut walk = Walk::new(tables);
    let mut kernel_numbers = HashMap::default();
    for (site, &stem) in tables.sites.iter().zip(stem_of_site) {
        walk.values.put(&mut out.names, site.name.0, u32::MAX);
        let (expected, is_new) = (walk.expected_stem(site.name.0), stem >= walk.stems.next_new);
        walk.stems.put(&mut out.stems, stem, expected);
        walk.enter(site.name.0, stem, is_new.then_some((site, tables)));
        for (key, constant) in
            constant_keys(tables, site).zip(&tables.constants[tables.constants_of(site)])
        {
            walk.values.put(
                &mut out.constants,
                constant.0,
                std::mem::replace(&mut walk.constant_of_key[key], constant.0),
            );
        }
        if let Some(kernel) = site.kernel {
            let stats = records::store_kernel(&tables.kernels[kernel as usize]);
            let all = &mut out.kernel_stats;
            let number = *kernel_numbers
                .entry(stats.0)
                .or_insert_with(|| (all.len() as u32, all.push(stats)).0);
            walk.kernels.put(&mut out.kernels, number, u32::MAX);
        }
    }
    out
}

/// Adds the sites to `tables`, which has everything else, and tells each one's stem.
pub fn decode(
    stored: fb::Sites<'_>,
    stems: &[SiteRecord],
    kernels: Vec<KernelStats>,
    tables: &mut Tables,
) -> Option<Vec<u32>> {
    let cursor = |vector: Option<flatbuffers::Vector<'_, u8>>| {
        vector.map_or(&[][..], |vector| vector.bytes()).to_vec()
    };
    let vectors = [
        stored.stems(),
        stored.names(),
        stored.constants(),
        stored.kernels(),
    ]
    .map(cursor);
    let [mut stem_codes, mut names, mut constants, mut kernel_codes] =
        vectors.each_ref().map(|bytes| Cursor(bytes));
    let mut walk = Walk::new(tables);
    let values = walk.constant_of_key.len();
    let mut stem_of_site = Vec::new();
    let mut all_constants = Vec::new();
    for _ in 0..stored.count() {
        let name = walk.values.take(&mut names, u32::MAX, values)?;
        let (expected, next_new) = (walk.expected_stem(name), walk.stems.next_new);
        let stem = walk.stems.take(&mut stem_codes, expected, stems.len())?;
        let mut site = SiteRecord {
            name: ValueId(name),
            first_constant: all_constants.len() as u32,
            ..stems[stem as usize]
        };
        walk.enter(name, stem, (stem >= next_new).then_some((&site, tables)));
        for key in constant_keys(tables, &site) {
            walk.constant_of_key[key] =
                walk.values
                    .take(&mut constants, walk.constant_of_key[key], values)?;
            all_constants.push(ValueId(walk.constant_of_key[key]));
        }
        if site.kernel.is_some() {
            site.kernel = Some(
                walk.kernels
                    .take(&mut kernel_codes, u32::MAX, kernels.len())?,
            );
        }
        tables.sites.push(site);
        stem_of_site.push(stem);
    }
    (tables.constants, tables.kernels) = (all_constants, kernels);
    Some(stem_of_site)
}

//! The site table's vectors: each site's stem, name, constants and kernel stats.
//!
//! Producers number things in order of first use, so "the next new one" gets the shortest code.

use foldhash::HashMap;
use tracereel_model::bytes::{Cursor, put_varint};
use tracereel_model::{Holds, KernelStats, SiteRecord, Tables, ValueId};

use crate::{fb, records};

const NEW: u64 = 0;
const SAME: u64 = 1;
/// Any other number is written with this added.
const EXPLICIT: u64 = 2;
/// In place of the number that [`SAME`] stands for, where there is none.
const NO_NUMBER: u32 = u32::MAX;

/// Codes references to things that are numbered in order of first use.
#[derive(Default)]
struct Numbering {
    next_new: u32,
}

impl Numbering {
    #[inline]
    fn put(&mut self, out: &mut Vec<u8>, number: u32, same: u32) {
        let code = if number == same {
            SAME
        } else if number == self.next_new {
            NEW
        } else {
            u64::from(number) + EXPLICIT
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
        for field in tables.layout_of(stem).fields() {
            self.note(field.key.0);
        }
        self.note(stem.category.0);
        self.note(stem.track.process.0);
        self.note(stem.track.thread.0);
    }
}

/// The sites, less what tells those of one stem apart.
pub struct Stems {
    /// A stem's `kernel` only says whether it has one.
    pub records: Vec<SiteRecord>,
    /// By site, the number of its stem.
    pub of_site: Vec<u32>,
}

pub fn stems(tables: &Tables) -> Stems {
    let mut numbers = HashMap::default();
    let mut records = Vec::new();
    let mut of_site = Vec::with_capacity(tables.sites.len());
    for site in &tables.sites {
        let stem = SiteRecord {
            name: ValueId::ABSENT,
            first_constant: 0,
            kernel: site.kernel.map(|_| 0),
            ..*site
        };
        let next = records.len() as u32;
        let number = *numbers.entry(stem).or_insert(next);
        if number == next {
            records.push(stem);
        }
        of_site.push(number);
    }
    Stems { records, of_site }
}

/// The vectors of [`fb::Sites`], and the kernel stats that they refer to.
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
            stem_of_name: vec![NO_NUMBER; values],
            constant_of_key: vec![0; values],
        }
    }

    fn expected_stem(&self, name: u32) -> u32 {
        match self.stem_of_name[name as usize] {
            NO_NUMBER => self.previous_stem,
            stem => stem,
        }
    }

    fn enter(&mut self, name: u32, stem: u32) {
        self.previous_stem = stem;
        self.stem_of_name[name as usize] = stem;
    }
}

fn constant_keys<'a>(
    tables: &'a Tables,
    site: &SiteRecord,
) -> impl Iterator<Item = usize> + use<'a> {
    let fields = tables.layout_of(site).fields().iter();
    fields
        .filter(|field| field.holds == Holds::Constant)
        .map(|field| field.key.0 as usize)
}

pub fn encode(tables: &Tables, stem_of_site: &[u32]) -> SiteVectors {
    let mut out = SiteVectors::default();
    let mut walk = Walk::new(tables);
    let mut kernel_numbers = HashMap::default();
    for (site, &stem) in tables.sites.iter().zip(stem_of_site) {
        let name = site.name.0;
        walk.values.put(&mut out.names, name, NO_NUMBER);

        if stem >= walk.stems.next_new {
            walk.values.note_stem(site, tables);
        }
        let expected = walk.expected_stem(name);
        walk.stems.put(&mut out.stems, stem, expected);
        walk.enter(name, stem);

        let constants = &tables.constants[tables.constants_of(site)];
        for (key, constant) in constant_keys(tables, site).zip(constants) {
            let last = walk.constant_of_key[key];
            walk.values.put(&mut out.constants, constant.0, last);
            walk.constant_of_key[key] = constant.0;
        }

        if let Some(kernel) = site.kernel {
            let stats = records::store_kernel(&tables.kernels[kernel as usize]);
            let next = out.kernel_stats.len() as u32;
            let number = *kernel_numbers.entry(stats.0).or_insert(next);
            if number == next {
                out.kernel_stats.push(stats);
            }
            walk.kernels.put(&mut out.kernels, number, NO_NUMBER);
        }
    }
    out
}

fn cursor(vector: Option<flatbuffers::Vector<'_, u8>>) -> Cursor<'_> {
    Cursor(vector.map(|vector| vector.bytes()).unwrap_or_default())
}

/// Adds the sites to `tables`, which has everything else, and tells each one's stem.
pub fn decode(
    stored: fb::Sites<'_>,
    stems: &[SiteRecord],
    kernels: Vec<KernelStats>,
    tables: &mut Tables,
) -> Option<Vec<u32>> {
    let mut stem_codes = cursor(stored.stems());
    let mut names = cursor(stored.names());
    let mut constants = cursor(stored.constants());
    let mut kernel_codes = cursor(stored.kernels());
    let mut walk = Walk::new(tables);
    let values = walk.constant_of_key.len();
    let mut stem_of_site = Vec::new();
    let mut all_constants = Vec::new();
    for _ in 0..stored.count() {
        let name = walk.values.take(&mut names, NO_NUMBER, values)?;

        let expected = walk.expected_stem(name);
        let next_new = walk.stems.next_new;
        let stem = walk.stems.take(&mut stem_codes, expected, stems.len())?;
        let mut site = SiteRecord {
            name: ValueId(name),
            first_constant: all_constants.len() as u32,
            ..stems[stem as usize]
        };
        walk.enter(name, stem);
        if stem >= next_new {
            walk.values.note_stem(&site, tables);
        }

        for key in constant_keys(tables, &site) {
            let last = walk.constant_of_key[key];
            let constant = walk.values.take(&mut constants, last, values)?;
            walk.constant_of_key[key] = constant;
            all_constants.push(ValueId(constant));
        }

        if site.kernel.is_some() {
            let kernel = walk
                .kernels
                .take(&mut kernel_codes, NO_NUMBER, kernels.len())?;
            site.kernel = Some(kernel);
        }
        tables.sites.push(site);
        stem_of_site.push(stem);
    }
    tables.constants = all_constants;
    tables.kernels = kernels;
    Some(stem_of_site)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_and_same_numbers_get_the_short_codes() {
        let numbers = [0, 1, 5, 6, 3];
        let mut codes = Vec::new();
        let mut writer = Numbering::default();
        for number in numbers {
            writer.put(&mut codes, number, 3);
        }
        assert_eq!(codes, [0, 0, 7, 0, 1]);
        let mut cursor = Cursor(&codes);
        let mut reader = Numbering::default();
        for number in numbers {
            assert_eq!(reader.take(&mut cursor, 3, 7), Some(number));
        }
        assert_eq!(reader.take(&mut Cursor(&[0]), 3, 7), None);
    }
}

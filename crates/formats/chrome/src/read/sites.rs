//! The sites that one thread has seen, and the fastest way to read another event of one.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use tracereel_json::number::{Lookahead, ends_at, read_short_int};
use tracereel_model::SlotType;

use super::class::{Class, Found};
use super::compare::{BLOCK, blocks_agree, is_at};
use super::draft::Draft;

/// Stands for "no site".
pub const UNKNOWN: u32 = u32::MAX;

/// Roughly what a site takes in `sites` and in the hash table.
const BYTES_PER_SITE: usize = 48;

/// Up to a block of fixed text, and the value that follows it.
#[derive(Clone, Copy)]
struct SiteStep {
    text: [u8; BLOCK],
    length: u8,
    /// `None` if more fixed text follows.
    class: Option<Class>,
}

#[derive(Clone, Copy)]
pub struct SeenSite {
    pub shape: u32,
    /// [`UNKNOWN`] until it has been seen twice.
    first_step: u32,
    first_constant: u32,
}

struct StoredConstant {
    /// Where it is in the text of the sites.
    span: Range<u32>,
    position: u32,
}

/// A constant of a site.
#[derive(Clone, Copy)]
pub struct Constant<'a> {
    /// Which of the site's values it is.
    pub position: usize,
    pub text: &'a [u8],
    /// Its text and all that follows, from which it can be scanned without a copy.
    pub onward: &'a [u8],
}

struct TableEntry {
    hash: u64,
    site: u32,
}

#[derive(Default)]
pub struct SeenSites {
    pub sites: Vec<SeenSite>,
    text: Vec<u8>,
    steps: Vec<SiteStep>,
    constants: Vec<StoredConstant>,
    table: HashTable<TableEntry>,
    hasher: RandomState,
}

impl SeenSites {
    /// The number of the site of the event whose separator starts at `start`.
    #[inline]
    pub fn intern(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(shape);
        for span in constant_spans(found) {
            hasher.write(&text[span.clone()]);
        }
        let hash = hasher.finish();
        let is_same =
            |entry: &TableEntry| entry.hash == hash && self.is_site(entry.site, shape, text, found);
        if let Some(&TableEntry { site, .. }) = self.table.find(hash, is_same) {
            if self.sites[site as usize].first_step == UNKNOWN {
                self.add_steps(site as usize, text, start, found);
            }
            return site;
        }
        let site = self.sites.len() as u32;
        self.table
            .insert_unique(hash, TableEntry { hash, site }, |entry| entry.hash);
        self.add(shape, text, found);
        site
    }

    /// Whether an event has the shape and constants of this site.
    #[inline(always)]
    fn is_site(&self, site: u32, shape: u32, text: &[u8], found: &[Found]) -> bool {
        let site = &self.sites[site as usize];
        if site.shape != shape {
            return false;
        }
        let constants = &self.constants[site.first_constant as usize..];
        constant_spans(found).zip(constants).all(|(span, known)| {
            let known_at = known.span.start as usize;
            span.len() == known.span.len()
                && is_at(&self.text, known_at, span.len(), text, span.start)
        })
    }

    fn add(&mut self, shape: u32, text: &[u8], found: &[Found]) {
        self.sites.push(SeenSite {
            shape,
            first_step: UNKNOWN,
            first_constant: self.constants.len() as u32,
        });
        for (position, Found { class, span }) in found.iter().enumerate() {
            if class.varies() {
                continue;
            }
            let start = self.text.len() as u32;
            self.text.extend_from_slice(&text[span.clone()]);
            self.constants.push(StoredConstant {
                span: start..self.text.len() as u32,
                position: position as u32,
            });
            // A number shows that it is whole only by what follows it.
            self.text.push(b',');
        }
    }

    /// Lets a site be guessed. That waits until it has been seen twice, since many never are.
    fn add_steps(&mut self, site: usize, text: &[u8], mut at: usize, found: &[Found]) {
        self.sites[site].first_step = self.steps.len() as u32;
        for Found { class, span } in found.iter().filter(|found| found.class.varies()) {
            let (blocks, rest) = text[at..span.start].as_chunks();
            self.steps.extend(blocks.iter().map(|&text| SiteStep {
                text,
                length: BLOCK as u8,
                class: None,
            }));
            let mut last = SiteStep {
                text: [0; _],
                length: rest.len() as u8,
                class: Some(*class),
            };
            last.text[..rest.len()].copy_from_slice(rest);
            self.steps.push(last);
            at = span.end;
        }
    }

    /// Reads the event at `at` into `draft` if it is of this site, and tells where it ends.
    /// It gives up near the end of `text`, where there are no whole blocks to compare.
    #[inline(always)]
    pub fn read_as(
        &self,
        site: u32,
        text: &[u8],
        mut at: usize,
        draft: &mut Draft,
    ) -> Option<usize> {
        let steps = self
            .steps
            .get(self.sites.get(site as usize)?.first_step as usize..)?;
        draft.begin();
        for step in steps {
            // One bounds check covers both the fixed text and the value after it.
            let ahead: &[u8; 2 * BLOCK] = text.get(at..at + 2 * BLOCK)?.try_into().ok()?;
            let Some(class) = step.class else {
                if !blocks_agree(&step.text, ahead.first_chunk()?, BLOCK) {
                    return None;
                }
                at += BLOCK;
                continue;
            };
            // The remainders by `BLOCK` change nothing, but spare further bounds checks.
            let length = usize::from(step.length) % BLOCK;
            if !blocks_agree(&step.text, ahead.first_chunk()?, length) {
                return None;
            }
            at += length;
            let value: &Lookahead = ahead[length..].first_chunk()?;
            let is_whole = |&length: &usize| ends_at(value, length % BLOCK);
            let quick = match class {
                Class::Slot(SlotType::Int) => match read_short_int(value) {
                    Some((bits, length)) => {
                        draft.slots.push(bits);
                        Some(length)
                    }
                    None => None,
                },
                Class::Start => draft.start.read_quickly(value).filter(is_whole),
                Class::Duration => draft.duration.read_quickly(value).filter(is_whole),
                Class::End => break,
                _ => None,
            };
            at = match quick {
                Some(length) => at + length,
                None => draft.read_as(class, text, at)?,
            };
        }
        Some(at)
    }

    pub fn constants_of(&self, site: usize) -> impl Iterator<Item = Constant<'_>> + Clone {
        let end = self
            .sites
            .get(site + 1)
            .map_or(self.constants.len(), |next| next.first_constant as usize);
        self.constants[self.sites[site].first_constant as usize..end]
            .iter()
            .map(|StoredConstant { span, position }| {
                let onward = &self.text[span.start as usize..];
                Constant {
                    position: *position as usize,
                    text: &onward[..span.len()],
                    onward,
                }
            })
    }

    pub fn size_in_bytes(&self) -> usize {
        self.text.len()
            + size_of_val(&*self.steps)
            + size_of_val(&*self.constants)
            + BYTES_PER_SITE * self.sites.len()
    }
}

#[inline(always)]
fn constant_spans(found: &[Found]) -> impl Iterator<Item = &Range<usize>> {
    found
        .iter()
        .filter(|found| !found.class.varies())
        .map(|found| &found.span)
}

//! The sites that one thread has seen, and the fastest way to read another event of one.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use tracereel_json::number::{Window, ends_at, read_short_int};
use tracereel_model::SlotType;

use super::draft::Draft;
use super::shape::{BLOCK, Class, Found, blocks_agree, is_at};

/// Stands for "no site".
pub const UNKNOWN: u32 = u32::MAX;

/// Up to a block of fixed text, and the value that follows it.
#[derive(Clone, Copy)]
struct Step {
    text: [u8; BLOCK],
    length: u8,
    /// `None` if more fixed text follows.
    class: Option<Class>,
}

#[derive(Clone, Copy)]
pub struct SeenSite {
    pub shape: u32,
    pub first_step: u32,
    pub first_constant: u32,
}

#[derive(Default)]
pub struct SeenSites {
    pub sites: Vec<SeenSite>,
    text: Vec<u8>,
    steps: Vec<Step>,
    /// Where in `text` each site's constants are, and their position among its values.
    pub constants: Vec<(Range<u32>, u32)>,
    table: HashTable<(u64, u32)>,
    hasher: RandomState,
}

impl SeenSites {
    /// The number of the site of the event whose separator starts at `start`.
    #[inline]
    pub fn intern(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found]) -> u32 {
        let constants = || {
            found
                .iter()
                .filter(|found| !found.class.varies())
                .map(|found| &found.span)
        };
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(shape);
        constants().for_each(|span| hasher.write(&text[span.clone()]));
        let hash = hasher.finish();
        let is_same = |&(known_hash, number): &(u64, u32)| {
            let site = &self.sites[number as usize];
            known_hash == hash
                && site.shape == shape
                && constants()
                    .zip(&self.constants[site.first_constant as usize..])
                    .all(|(span, (known, _))| {
                        span.len() == known.len()
                            && is_at(
                                &self.text,
                                known.start as usize,
                                span.len(),
                                text,
                                span.start,
                            )
                    })
        };
        if let Some(&(_, number)) = self.table.find(hash, is_same) {
            if self.sites[number as usize].first_step == UNKNOWN {
                self.add_steps(number as usize, text, start, found);
            }
            return number;
        }
        let number = self.sites.len() as u32;
        self.table
            .insert_unique(hash, (hash, number), |&(hash, _)| hash);
        self.add(shape, text, found);
        number
    }

    fn add(&mut self, shape: u32, text: &[u8], found: &[Found]) {
        self.sites.push(SeenSite {
            shape,
            first_step: UNKNOWN,
            first_constant: self.constants.len() as u32,
        });
        for (position, Found { span, .. }) in found
            .iter()
            .enumerate()
            .filter(|(_, found)| !found.class.varies())
        {
            let start = self.text.len() as u32;
            self.text.extend_from_slice(&text[span.clone()]);
            self.constants
                .push((start..self.text.len() as u32, position as u32));
            // A number shows that it is whole only by what follows it.
            self.text.push(b',');
        }
    }

    /// Lets a site be guessed. That waits until it has been seen twice, since many never are.
    fn add_steps(&mut self, site: usize, text: &[u8], mut at: usize, found: &[Found]) {
        self.sites[site].first_step = self.steps.len() as u32;
        for Found { class, span } in found.iter().filter(|found| found.class.varies()) {
            let (blocks, rest) = text[at..span.start].as_chunks();
            self.steps.extend(blocks.iter().map(|&text| Step {
                text,
                length: BLOCK as u8,
                class: None,
            }));
            let mut last = Step {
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
            let ahead: &[u8; 2 * BLOCK] = text.get(at..at + 2 * BLOCK)?.try_into().ok()?;
            let Some(class) = step.class else {
                blocks_agree(&step.text, ahead.first_chunk()?, BLOCK).then_some(())?;
                at += BLOCK;
                continue;
            };
            let length = usize::from(step.length) % BLOCK;
            blocks_agree(&step.text, ahead.first_chunk()?, length).then_some(())?;
            at += length;
            let window: &Window = ahead[length..].first_chunk()?;
            let quick = match class {
                Class::Slot(SlotType::Int) => {
                    read_short_int(window).map(|(bits, length)| (draft.slots.push(bits), length).1)
                }
                Class::Start => draft
                    .start
                    .read_quickly(window)
                    .filter(|&length| ends_at(window, length % BLOCK)),
                Class::Duration => draft
                    .duration
                    .read_quickly(window)
                    .filter(|&length| ends_at(window, length % BLOCK)),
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

    /// The position among its values of each constant of a site, its text, and that text with all that follows.
    pub fn constants_of(&self, site: usize) -> impl Iterator<Item = (usize, &[u8], &[u8])> + Clone {
        let end = self
            .sites
            .get(site + 1)
            .map_or(self.constants.len(), |next| next.first_constant as usize);
        self.constants[self.sites[site].first_constant as usize..end]
            .iter()
            .map(|(span, position)| {
                let rest = &self.text[span.start as usize..];
                (*position as usize, &rest[..span.len()], rest)
            })
    }

    pub fn size_in_bytes(&self) -> usize {
        self.text.len()
            + size_of_val(&*self.steps)
            + size_of_val(&*self.constants)
            + 48 * self.sites.len()
    }
}

//! The sites that one thread has seen, each as the text of its first event.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::shape::{Class, Found, is_at};

/// Stands for "no site".
pub const UNKNOWN: u32 = u32::MAX;

/// Fixed text, and the value that follows it.
#[derive(Clone, Copy)]
pub struct Step {
    pub text_start: u32,
    pub text_length: u32,
    pub class: Class,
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
    pub text: Vec<u8>,
    pub steps: Vec<Step>,
    /// Where in `text` each site's constants are, and their position among its values.
    pub constants: Vec<(Range<u32>, u32)>,
    table: HashTable<(u64, u32)>,
    hasher: RandomState,
}

impl SeenSites {
    /// The number of the site of the event whose separator starts at `start`.
    #[inline]
    pub fn intern(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found]) -> u32 {
        let constants = || found.iter().filter(|found| !found.class.varies()).map(|found| &found.span);
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(shape);
        constants().for_each(|span| hasher.write(&text[span.clone()]));
        let hash = hasher.finish();
        let is_same = |&(known_hash, number): &(u64, u32)| {
            let site = &self.sites[number as usize];
            known_hash == hash
                && site.shape == shape
                && constants().zip(&self.constants[site.first_constant as usize..]).all(
                    |(span, (known, _))| {
                        span.len() == known.len()
                            && is_at(&self.text, known.start as usize, span.len(), text, span.start)
                    },
                )
        };
        if let Some(&(_, number)) = self.table.find(hash, is_same) {
            return number;
        }
        let number = self.sites.len() as u32;
        self.table.insert_unique(hash, (hash, number), |&(hash, _)| hash);
        self.add(shape, text, start, found);
        number
    }

    fn add(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found]) {
        let (first_step, first_constant) = (self.steps.len() as u32, self.constants.len() as u32);
        self.sites.push(SeenSite { shape, first_step, first_constant });
        let base = self.text.len();
        let place = |at: usize| (base + at - start) as u32;
        let mut fixed_start = start;
        for (position, Found { class, span }) in found.iter().enumerate() {
            if class.varies() {
                self.steps.push(Step {
                    text_start: place(fixed_start),
                    text_length: (span.start - fixed_start) as u32,
                    class: *class,
                });
                fixed_start = span.end;
            } else {
                self.constants.push((place(span.start)..place(span.end), position as u32));
            }
        }
        self.text.extend_from_slice(&text[start..fixed_start]);
    }

    /// The position among its values of each constant of a site, its text, and that text with all that follows.
    pub fn constants_of(&self, site: usize) -> impl Iterator<Item = (usize, &[u8], &[u8])> + Clone {
        let end = self.sites.get(site + 1).map_or(self.constants.len(), |next| next.first_constant as usize);
        self.constants[self.sites[site].first_constant as usize..end].iter().map(|(span, position)| {
            let rest = &self.text[span.start as usize..];
            (*position as usize, &rest[..span.len()], rest)
        })
    }

    pub fn size_in_bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.steps) + size_of_val(&*self.constants) + 48 * self.sites.len()
    }
}

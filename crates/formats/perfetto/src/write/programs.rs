//! The programs of all sites, each kept once.

use std::path::Path;

use foldhash::HashMap;
use tracereel_model::{Interner, Result, Site};
use tracereel_timeline::{Payload, Payloads};
use twox_hash::XxHash3_128;

use super::compile::compile;
use super::program::Program;
use super::strings::{InternedStrings, Told};
use crate::protos::InternedData;

/// A program of this size or more is kept in a file, since many sites can share one long list.
const LONG_PROGRAM_BYTES: usize = 4096;
/// Once programs take this much memory, far shorter ones count as long.
const CROWDED_BYTES: usize = 16 << 20;
const LONG_WHEN_CROWDED: usize = 256;
/// Starts the key of a long program. No program starts with a varint of this length.
const LONG_PROGRAM_MARK: [u8; 4] = [u8::MAX; _];

pub struct Programs {
    /// Each is the bytes of a [`Program`], or for a long one their hash.
    programs: Interner,
    long_programs: HashMap<u32, Payload>,
    store: Payloads,
    strings: InternedStrings,
    told: Told,
}

impl Programs {
    pub fn new(folder: &Path) -> Self {
        Self {
            programs: Interner::default(),
            long_programs: HashMap::default(),
            store: Payloads::new(folder),
            strings: InternedStrings::default(),
            told: Told::default(),
        }
    }

    /// Must precede the sites of each batch.
    pub fn begin_batch(&mut self) {
        self.strings.begin_batch();
    }

    /// The number of a site's program, and the positions of the slots that it takes, in order.
    pub fn add(&mut self, site: Site<'_>) -> Result<(u32, Vec<usize>)> {
        // Refuses a site that is too large to be written out.
        site.expanded_bytes()?;
        let (program, slots) = compile(site, &mut self.strings);
        Ok((self.keep(&program)?, slots))
    }

    fn keep(&mut self, program: &[u8]) -> Result<u32> {
        let long = if self.programs.size_in_bytes() < CROWDED_BYTES {
            LONG_PROGRAM_BYTES
        } else {
            LONG_WHEN_CROWDED
        };
        if program.len() < long {
            let (number, _) = self.programs.intern(program);
            return Ok(number);
        }
        let key = [
            &LONG_PROGRAM_MARK[..],
            &XxHash3_128::oneshot(program).to_le_bytes(),
        ]
        .concat();
        let (number, is_new) = self.programs.intern(&key);
        if is_new {
            self.long_programs
                .insert(number, self.store.store(program)?);
        }
        Ok(number)
    }

    /// A program. A long one may be read into `scratch`.
    #[inline]
    pub fn load<'a>(&'a self, number: u32, scratch: &'a mut Vec<u8>) -> Result<Program<'a>> {
        let mut bytes = self.programs.get(number);
        if bytes.starts_with(&LONG_PROGRAM_MARK) {
            bytes = self.store.load(&self.long_programs[&number], scratch)?;
        }
        Ok(Program::from_bytes(bytes))
    }

    /// The strings that a program uses and that `sequence` has not been told of, if any.
    #[inline]
    pub fn untold(&mut self, program: u32, sequence: u32) -> Result<Option<InternedData>> {
        if !self.told.tell(program, sequence) {
            return Ok(None);
        }
        let used = self.load(program, &mut Vec::new())?.strings.to_vec();
        Ok(self.strings.untold(&used, sequence))
    }
}

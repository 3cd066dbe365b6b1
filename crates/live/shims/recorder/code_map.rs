//! Finds the file that holds the code at an address.

use std::cell::Cell;
use std::fs;

/// A thread's constructs are in few files: the program, and some libraries.
const REMEMBERED_RANGES: usize = 8;

/// A range of addresses that, unlike `Range`, can be kept in a `Cell`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressRange {
    pub start: u64,
    pub end: u64,
}

impl AddressRange {
    const EMPTY: Self = Self { start: 0, end: 0 };

    pub fn only(address: u64) -> Self {
        Self {
            start: address,
            end: address.saturating_add(1),
        }
    }

    #[inline]
    fn contains(self, address: u64) -> bool {
        self.start <= address && address < self.end
    }
}

/// The ranges that were looked up last, the newest first.
pub struct KnownCode([Cell<AddressRange>; REMEMBERED_RANGES]);

impl KnownCode {
    pub const fn empty() -> Self {
        Self([const { Cell::new(AddressRange::EMPTY) }; REMEMBERED_RANGES])
    }

    #[inline]
    pub fn contains(&self, address: u64) -> bool {
        self.0.iter().any(|range| range.get().contains(address))
    }

    /// Remembers a range, and forgets the oldest.
    pub fn add(&self, range: AddressRange) {
        let mut newer = range;
        for place in &self.0 {
            newer = place.replace(newer);
        }
    }

    pub fn clear(&self) {
        for place in &self.0 {
            place.set(AddressRange::EMPTY);
        }
    }
}

/// One line of `/proc/self/maps`.
#[derive(Debug, PartialEq, Eq)]
pub struct MapsLine {
    pub addresses: AddressRange,
    pub file_offset: u64,
    /// Empty for memory that is not a file's.
    pub path: Vec<u8>,
}

impl MapsLine {
    /// The mapping that holds an address of this process.
    ///
    /// This avoids `dladdr`, whose lock a thread holds while a library's constructor runs a
    /// parallel region.
    pub fn holding(address: u64) -> Option<Self> {
        let maps = fs::read("/proc/self/maps").ok()?;
        maps.split(|&byte| byte == b'\n')
            .filter_map(Self::parse)
            .find(|line| line.addresses.contains(address))
    }

    /// Reads `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b' ');
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        let _permissions = fields.next()?;
        let file_offset = str::from_utf8(fields.next()?).ok()?;
        // A path may hold spaces, but nothing before it holds a slash.
        let path_start = line.iter().position(|&byte| byte == b'/');
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        Some(Self {
            addresses: AddressRange {
                start: hex(start)?,
                end: hex(end)?,
            },
            file_offset: hex(file_offset)?,
            path: line[path_start.unwrap_or(line.len())..].to_vec(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_hold_spaces_or_be_missing() {
        let line = MapsLine::parse(b"1000-2000 r-xp 00000a00 08:01 12    /my lib-1.so").unwrap();
        assert_eq!(
            line.addresses,
            AddressRange {
                start: 0x1000,
                end: 0x2000
            }
        );
        assert_eq!(line.file_offset, 0xa00);
        assert_eq!(line.path, b"/my lib-1.so");
        let stack = MapsLine::parse(b"1000-2000 rw-p 00000000 00:00 0    [stack]").unwrap();
        assert!(stack.path.is_empty());
        assert_eq!(MapsLine::parse(b""), None);
    }

    #[test]
    fn only_the_oldest_range_is_forgotten() {
        let known = KnownCode::empty();
        for address in 1..=REMEMBERED_RANGES as u64 + 1 {
            known.add(AddressRange::only(address));
        }
        assert!(!known.contains(1));
        assert!(known.contains(2));
    }
}

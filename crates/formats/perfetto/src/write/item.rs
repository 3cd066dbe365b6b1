//! An event as it goes through the sort.

use bytemuck::{Pod, Zeroable};
use tracereel_timeline::{Family, OpenSlice, Payload, Slice};

/// Its tag is that of a [`Content`].
pub type Item = Slice<Cargo>;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cargo {
    pub family: Family,
    pub payload: Payload,
}

impl From<Payload> for Cargo {
    fn from(payload: Payload) -> Self {
        Self {
            family: Family::THREAD,
            payload,
        }
    }
}

/// What an item is, and so what its payload holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The slots of this program.
    Slice(u32),
    /// Those, then the program and the slots of the event that ended it.
    SliceAndEnd(u32),
    /// The slots of this program.
    Instant(u32),
    /// An `i64`.
    WholeSample,
    /// An `f64`.
    FloatSample,
    /// A [`Point`](tracereel_timeline::Point).
    Point,
}

impl Content {
    const PROGRAM_BITS: u32 = 29;

    #[inline]
    pub fn tag(self) -> u32 {
        let (variant, program) = match self {
            Self::Slice(program) => (0, program),
            Self::SliceAndEnd(program) => (1, program),
            Self::Instant(program) => (2, program),
            Self::WholeSample => (3, 0),
            Self::FloatSample => (4, 0),
            Self::Point => (5, 0),
        };
        variant << Self::PROGRAM_BITS | program
    }

    #[inline]
    pub fn of(item: &Item) -> Self {
        let program = item.tag % (1 << Self::PROGRAM_BITS);
        match item.tag >> Self::PROGRAM_BITS {
            0 => Self::Slice(program),
            1 => Self::SliceAndEnd(program),
            2 => Self::Instant(program),
            3 => Self::WholeSample,
            4 => Self::FloatSample,
            _ => Self::Point,
        }
    }

    pub fn program(self) -> Option<u32> {
        match self {
            Self::Slice(program) | Self::SliceAndEnd(program) | Self::Instant(program) => {
                Some(program)
            }
            _ => None,
        }
    }
}

/// An item as lanes take it, given its position among all items in order.
#[inline]
pub fn as_open_slice(item: &Item, ordinal: u64) -> OpenSlice {
    OpenSlice {
        start: item.start,
        end: item.end,
        ordinal,
        tag: 0,
        family: item.payload.family,
    }
}

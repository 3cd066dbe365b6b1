//! What a span carries through the sort, in the two numbers that a slice has for its caller.

use tracereel_dialects::collectives::is_communication;
use tracereel_dialects::{Work, kineto};
use tracereel_model::{ActivityType, Site};
use tracereel_timeline::Family;

/// What a span is swept with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The others of the thread or stream with this number.
    Track(u32),
    /// The async spans of the family with this number.
    Async(u32),
    /// The work on all streams of the device with this number. Its tag is then a [`work_tag`].
    Device(u32),
}

impl Scope {
    #[inline]
    pub fn code(self) -> u32 {
        let (variant, number) = match self {
            Self::Track(number) => (0, number),
            Self::Async(number) => (1, number),
            Self::Device(number) => (2, number),
        };
        variant << Family::BITS | number
    }

    #[inline]
    pub fn from_code(code: u32) -> Self {
        let number = code % (1 << Family::BITS);
        match code >> Family::BITS {
            0 => Self::Track(number),
            1 => Self::Async(number),
            _ => Self::Device(number),
        }
    }
}

const WORKS: [Work; 3] = [Work::Compute, Work::Communication, Work::Copy];

pub fn work_tag(work: Work) -> u32 {
    WORKS
        .iter()
        .position(|&listed| listed == work)
        .expect("every work is listed") as u32
}

#[inline]
pub fn work_of_tag(tag: u32) -> Work {
    WORKS[tag as usize]
}

/// A span's row, and what sort of span it is.
#[derive(Clone, Copy)]
pub struct Tag(pub u32);

impl Tag {
    const KERNEL: u32 = 1 << 31;
    const ON_DEVICE: u32 = 1 << 30;
    const COLLECTIVE: u32 = 1 << 29;
    const PROFILERS_OWN: u32 = 1 << 28;
    /// The bits of the row's number. All are set for a span that is in no row.
    const GROUP: u32 = Self::PROFILERS_OWN - 1;

    /// That of a site's spans, in no row.
    pub fn of(site: Site<'_>) -> Self {
        let flags = [
            (Self::KERNEL, site.activity() == ActivityType::KERNEL),
            (Self::ON_DEVICE, site.activity().is_on_device()),
            (Self::COLLECTIVE, is_communication(site)),
            (Self::PROFILERS_OWN, kineto::is_profilers_own(site)),
        ];
        let mut bits = Self::GROUP;
        for (flag, is_set) in flags {
            if is_set {
                bits |= flag;
            }
        }
        Self(bits)
    }

    pub fn in_group(self, number: u32) -> Self {
        Self(self.0 & !Self::GROUP | number)
    }

    #[inline]
    pub fn group(self) -> Option<u32> {
        Some(self.0 & Self::GROUP).filter(|&number| number != Self::GROUP)
    }

    pub fn is_kernel(self) -> bool {
        self.0 & Self::KERNEL != 0
    }

    pub fn is_on_device(self) -> bool {
        self.0 & Self::ON_DEVICE != 0
    }

    pub fn is_collective(self) -> bool {
        self.0 & Self::COLLECTIVE != 0
    }

    pub fn is_profilers_own(self) -> bool {
        self.0 & Self::PROFILERS_OWN != 0
    }
}

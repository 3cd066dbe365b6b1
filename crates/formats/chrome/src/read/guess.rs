//! Guesses the next event's site by following an earlier stretch of the trace, as LZ77 follows a match.

use super::sites::UNKNOWN;

const HISTORY: usize = 1 << 16;
const CONTEXT_BITS: u32 = 13;

pub struct Guesser {
    /// The latest sites, as a ring.
    history: Box<[u32; HISTORY]>,
    /// The position in the ring of the next site, and of the site expected to recur there.
    next: u16,
    followed: u16,
    /// The last three sites, 21 bits each.
    recent: u64,
    /// By a hash of the last three sites, and of the last one, the position that came after them.
    after_three: Box<[u16; 1 << CONTEXT_BITS]>,
    after_one: Box<[u16; 1 << CONTEXT_BITS]>,
}

impl Default for Guesser {
    fn default() -> Self {
        let history = vec![UNKNOWN; HISTORY]
            .try_into()
            .expect("the size is right");
        Self {
            history,
            next: 0,
            followed: 0,
            recent: 0,
            after_three: Box::new([0; _]),
            after_one: Box::new([0; _]),
        }
    }
}

impl Guesser {
    #[inline(always)]
    pub fn guess(&self) -> u32 {
        self.history[usize::from(self.followed)]
    }

    /// What last followed the last site.
    #[inline(always)]
    pub fn second_guess(&self) -> u32 {
        self.history[usize::from(self.after_one[self.one()])]
    }

    #[inline(always)]
    fn one(&self) -> usize {
        self.recent as usize % (1 << CONTEXT_BITS)
    }

    #[inline(always)]
    fn three(&self) -> usize {
        ((self.recent << 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CONTEXT_BITS)) as usize
    }

    #[inline(always)]
    fn push(&mut self, site: u32) {
        (self.after_three[self.three()], self.after_one[self.one()]) = (self.next, self.next);
        self.history[usize::from(self.next)] = site;
        self.next = self.next.wrapping_add(1);
        self.recent = self.recent << 21 | u64::from(site & 0x1f_ffff);
    }

    /// The guess was right.
    #[inline(always)]
    pub fn confirm(&mut self, site: u32) {
        self.push(site);
        self.followed = self.followed.wrapping_add(1);
    }

    /// The guess was wrong: finds another stretch to follow.
    #[inline]
    pub fn correct(&mut self, site: u32) {
        self.push(site);
        let after_three = self.after_three[self.three()];
        let is_genuine = self.history[usize::from(after_three.wrapping_sub(1))] == site;
        self.followed = if is_genuine {
            after_three
        } else {
            self.after_one[self.one()]
        };
    }
}

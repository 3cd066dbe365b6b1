//! Guesses the next event's site by following an earlier stretch of the trace, as LZ77 follows a match.

use super::sites::UNKNOWN;

/// As many sites as a `u16` has positions, so that positions wrap by themselves.
const HISTORY: usize = 1 << u16::BITS;
const CONTEXT_BITS: u32 = 13;
/// Three sites of this many bits fit a word.
const SITE_BITS: u32 = 21;
/// 2^64 over the golden ratio, which mixes every bit into the top ones.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Guesser {
    /// The latest sites, as a ring.
    history: Box<[u32; HISTORY]>,
    /// The position in the ring of the next site, and of the site expected to recur there.
    next: u16,
    followed: u16,
    /// The last three sites, [`SITE_BITS`] each.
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
        // The top bit is left over from a fourth site.
        ((self.recent << 1).wrapping_mul(HASH_MULTIPLIER) >> (64 - CONTEXT_BITS)) as usize
    }

    #[inline(always)]
    fn push(&mut self, site: u32) {
        self.after_three[self.three()] = self.next;
        self.after_one[self.one()] = self.next;
        self.history[usize::from(self.next)] = site;
        self.next = self.next.wrapping_add(1);
        self.recent = self.recent << SITE_BITS | u64::from(site % (1 << SITE_BITS));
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
        // Another context may have the same hash.
        let is_genuine = self.history[usize::from(after_three.wrapping_sub(1))] == site;
        self.followed = if is_genuine {
            after_three
        } else {
            self.after_one[self.one()]
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_followed_once_it_has_been_seen() {
        let mut guesser = Guesser::default();
        let mut misses = Vec::new();
        for (step, site) in [1, 2, 1, 3, 1, 4].into_iter().cycle().take(60).enumerate() {
            if guesser.guess() == site {
                guesser.confirm(site);
            } else {
                guesser.correct(site);
                misses.push(step);
            }
        }
        assert!(misses.iter().all(|&step| step < 12), "{misses:?}");
    }
}

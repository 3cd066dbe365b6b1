//! Where a field's value comes from, and how the encoder picks among the rules that hold.

use std::cmp::Reverse;

/// Where a field's value comes from, as it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueRule(pub u8);

impl ValueRule {
    pub const COLUMN: Self = Self(0);
    /// As in the precedent.
    pub const SAME: Self = Self(1);
    /// A text in the batch's pool.
    pub const POOL: Self = Self(2);
    /// In place of a rule: the one that the field had last time.
    pub const USUAL: Self = Self(0x7f);
    const FIRST_NUMBER: u8 = 3;
    const ONCE: u8 = 0x80;

    /// The rule for the known number at this position.
    pub fn number(position: usize) -> Self {
        Self(Self::FIRST_NUMBER + position as u8)
    }

    /// The inverse of [`number`](Self::number).
    pub fn position(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_NUMBER).map(usize::from)
    }

    /// The rule for this packet alone, which leaves the usual one in place.
    fn once(self) -> Self {
        Self(self.0 | Self::ONCE)
    }

    pub fn is_once(self) -> bool {
        self.0 & Self::ONCE != 0
    }

    /// What it says, for however long.
    pub fn meaning(self) -> Self {
        Self(self.0 & !Self::ONCE)
    }
}

/// The rules that one token can be told by.
pub struct RuleChoices<'a> {
    /// Those that hold for it, but need not for others.
    pub holding: &'a [ValueRule],
    /// The one that needs no telling, whether or not it holds.
    pub usual: Option<ValueRule>,
    /// One that always works.
    pub plain: ValueRule,
    /// Whether its value is too large to be equal to another by chance.
    pub is_distinctive: bool,
}

/// How often each rule has held for one path. Small numbers are often equal by chance, and a rule
/// that is taken up by chance costs twice: once to name it and once to drop it.
#[derive(Clone, Default)]
pub struct RuleTally {
    tried: u32,
    held: Vec<u32>,
}

impl RuleTally {
    fn held(&self, rule: ValueRule) -> u32 {
        self.held.get(usize::from(rule.0)).copied().unwrap_or(0)
    }

    /// Whether it has held for more than a third of the tokens.
    fn is_reliable(&self, rule: ValueRule) -> bool {
        self.held(rule) * 3 > self.tried
    }

    pub fn choose(&mut self, choices: &RuleChoices<'_>) -> ValueRule {
        self.tried += 1;
        for rule in choices.holding {
            let index = usize::from(rule.0);
            self.held.resize(self.held.len().max(index + 1), 0);
            self.held[index] += 1;
        }
        let best = choices
            .holding
            .iter()
            .copied()
            .max_by_key(|&rule| (self.held(rule), Reverse(rule)));
        if let Some(best) = best {
            // The usual rule stays until another has held twice as often.
            let stays = |usual: &ValueRule| {
                choices.holding.contains(usual) && self.held(*usual) * 2 >= self.held(best)
            };
            if let Some(usual) = choices.usual.filter(stays) {
                return usual;
            }
            if self.is_reliable(best) {
                return best;
            }
        }
        let rule = best
            .filter(|_| choices.is_distinctive)
            .unwrap_or(choices.plain);
        if choices.usual.is_some_and(|usual| self.is_reliable(usual)) {
            rule.once()
        } else {
            rule
        }
    }
}

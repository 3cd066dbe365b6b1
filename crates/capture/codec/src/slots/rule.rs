//! Predictors, and the form in which they run: a cell of the registers plus a number.

use crate::fb::{self, Base};

/// The most registers that a chunk may have.
pub const REGISTERS: usize = 1000;
/// Each register has a cell for its last value and one for its last change.
const CELLS: usize = 2048;
/// A cell that always holds 0.
const ZERO: u16 = CELLS as u16 - 1;

/// A [`fb::Predictor`] in native form.
#[derive(Clone, Copy)]
pub struct Predictor {
    pub base: Base,
    pub operand: u32,
    pub register: u16,
}

impl From<&fb::Predictor> for Predictor {
    fn from(stored: &fb::Predictor) -> Self {
        Self {
            base: stored.base(),
            operand: stored.operand(),
            // One that is too large stays too large, and is refused when the plan is checked.
            register: stored.register().min(u16::MAX.into()) as u16,
        }
    }
}

/// What the bases that have a memory of their own remember of a slot.
#[derive(Clone, Copy)]
pub struct Memory {
    last: i64,
    change: i64,
}

/// How one slot of one site is predicted: mostly as a cell plus a number, which needs no branch.
#[derive(Clone, Copy)]
pub struct Rule {
    pub predictor: Predictor,
    cell: u16,
    addend: i64,
}

impl Rule {
    /// The rule for a slot whose site has not been seen.
    #[inline(always)]
    pub fn new(predictor: Predictor) -> Self {
        let own = 2 * predictor.register;
        let other = 2 * (predictor.operand as u16 % REGISTERS as u16);
        let cell = match predictor.base {
            Base::ZERO => ZERO,
            Base::LAST => other,
            Base::CHANGE => other + 1,
            _ => own,
        };
        let addend = if predictor.base == Base::NEXT { 1 } else { 0 };
        Self {
            predictor,
            cell,
            addend,
        }
    }

    /// Whether [`learn`](Self::learn) changes it, so that sites cannot share it.
    pub fn remembers(&self) -> bool {
        matches!(self.predictor.base, Base::STRIDE | Base::SITE)
    }

    /// Takes in what the slot held at this site.
    #[inline(always)]
    pub fn learn(&mut self, memory: Memory) {
        match self.predictor.base {
            Base::STRIDE => self.addend = memory.change,
            Base::SITE => {
                self.cell = ZERO;
                self.addend = memory.last;
            }
            _ => {}
        }
    }
}

/// The last value and change of each register. Indexes are masked, which spares a bounds check.
pub struct Registers {
    cells: [i64; CELLS],
}

impl Registers {
    pub fn new() -> Self {
        Self { cells: [0; _] }
    }

    #[inline(always)]
    pub fn predict(&self, rule: &Rule) -> i64 {
        self.cells[usize::from(rule.cell) % CELLS].wrapping_add(rule.addend)
    }

    #[inline(always)]
    pub fn remember(&mut self, register: u16, value: i64) -> Memory {
        let own = 2 * (usize::from(register) % (CELLS / 2));
        let change = value.wrapping_sub(self.cells[own]);
        self.cells[own] = value;
        self.cells[own + 1] = change;
        Memory {
            last: value,
            change,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_base_predicts_what_the_format_says() {
        let mut registers = Registers::new();
        registers.remember(0, 10);
        let memory = registers.remember(0, 13);
        registers.remember(0, 20);
        registers.remember(1, 100);
        registers.remember(1, 150);
        let predict = |base| {
            let mut rule = Rule::new(Predictor {
                base,
                operand: 1,
                register: 0,
            });
            rule.learn(memory);
            registers.predict(&rule)
        };
        let bases = [
            Base::ZERO,
            Base::LAST,
            Base::CHANGE,
            Base::NEXT,
            Base::STRIDE,
            Base::SITE,
        ];
        assert_eq!(bases.map(predict), [0, 150, 50, 21, 23, 13]);
    }
}

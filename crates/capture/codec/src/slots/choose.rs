//! Tries every base on a sample of the rows, and gives each predictor the cheapest.
//!
//! None of this is part of the format. Any choice decodes; a good one is smaller.

use tracereel_model::bytes::zigzag;

use super::model::SlotModel;
use super::plan::{SlotKind, SlotPlan};
use super::rule::{Memory, Predictor, Rule};
use crate::channel::Residuals;
use crate::fb::Base;
use crate::sample;

/// The registers are stale for this many rows at the start of a stretch.
const STALE_ROWS: usize = 4;
/// How many of the slots just before one are tried as its source.
const NEIGHBOURS: usize = 8;
/// How many of the slots just before a decimal are tried as the amount of a rate.
const AMOUNTS: usize = 2;
/// After this many tries of a predictor, ever more of its slots are passed over.
const EAGER_TRIES: u32 = 6;
/// Above this many bits a value, it is worth seeing whether values recur.
const COSTLY_BITS: u32 = 10;
/// Above this many bits a value, the values are taken for random ids.
const RANDOM_BITS: u32 = 36;
/// What a residual costs for not being zero, beyond its own bits.
const MISS_BITS: u32 = 4;

/// Replaces the predictors of `plan` with those that do best on the `slots` of the rows of `model`.
pub fn choose_predictors(mut model: SlotModel<'_>, plan: &mut SlotPlan, slots: &[i64]) {
    let trials = run_trials(&mut model, plan, slots);
    for (index, trial) in trials.iter().enumerate() {
        let predictor = &mut plan.predictors[index];
        if let Some(best) = trial.best() {
            *predictor = best.predictor;
        }
        if plan.kinds[index] == SlotKind::ThreadTime {
            // All of a thread's events must keep its clock up, or none of them can use it.
            predictor.base = Base::CLOCK;
        } else if predictor.base != Base::RATE && trial.favours_recall() {
            predictor.base = Base::RECALL;
        }
    }
}

/// A trial for each predictor.
fn run_trials(model: &mut SlotModel<'_>, plan: &SlotPlan, slots: &[i64]) -> Vec<Trial> {
    let mut trials = vec![Trial::default(); plan.predictors.len()];
    // A memory for each slot of each site that has been met, and by site, where its own start.
    let mut memories: Vec<Option<Memory>> = Vec::new();
    let mut first_memories = vec![None; model.site_count()];
    for stretch in sample::stretches(model.rows.sites.len()) {
        for row in stretch.clone() {
            let site = model.rows.sites[row] as usize;
            let row_slots = model.rows.slots(row);
            let first_memory = *first_memories[site].get_or_insert(memories.len());
            memories.resize(memories.len().max(first_memory + row_slots.len()), None);
            for (position, slot) in row_slots.clone().enumerate() {
                let value = slots[slot];
                let column = model.column(row, position);
                let register = plan.predictors[column].register;
                let trial = &mut trials[column];
                let memory = &mut memories[first_memory + position];
                let mut is_recalled = false;
                if trial.is_costly {
                    is_recalled = model.histories[usize::from(register)].observe(value);
                }
                trial.wait = trial.wait.saturating_sub(1);
                if trial.wait == 0 && row >= stretch.start + STALE_ROWS {
                    if trial.tried == 0 {
                        trial.candidates = candidates(model, plan, row, position);
                    }
                    for candidate in &mut trial.candidates {
                        let rule = candidate.rule(*memory);
                        let mut meter = BitMeter::default();
                        model.code(&rule, row, row_slots.start..slot, &slots, &mut meter);
                        candidate.bits += meter.bits;
                    }
                    trial.count_try(is_recalled);
                }
                *memory = Some(model.registers.remember(register, value));
                model.columns[column] = value;
            }
        }
    }
    trials
}

/// The predictors worth trying for a slot. Of those that do equally well, the first is taken.
fn candidates(
    model: &SlotModel<'_>,
    plan: &SlotPlan,
    row: usize,
    position: usize,
) -> Vec<Candidate> {
    let column = model.column(row, position);
    let register = plan.predictors[column].register;
    let earlier = &plan.predictors[column - position..column];
    let of_previous_row = &plan.predictors[model.site(row - 1).predictors()];

    let mut candidates = Vec::new();
    let mut add = |base, operand| {
        let predictor = Predictor {
            base,
            operand,
            register,
        };
        candidates.push(Candidate { predictor, bits: 0 });
    };
    add(Base::NEXT, 0);
    add(Base::LAST, register.into());
    add(Base::ZERO, 0);
    for neighbour in nearest_registers(earlier).chain(nearest_registers(of_previous_row)) {
        add(Base::LAST, neighbour);
    }
    for neighbour in nearest_registers(earlier) {
        add(Base::CHANGE, neighbour);
    }
    add(Base::COLUMN, 0);
    add(Base::SITE, 0);
    add(Base::STRIDE, 0);
    add(Base::PARENT, position as u32);
    add(Base::PARENT, position as u32 + 1);
    add(Base::DURATION, 0);
    if plan.kinds[column] == SlotKind::Decimal {
        for amount in position.saturating_sub(AMOUNTS)..position {
            add(Base::RATE, amount as u32);
        }
    }
    candidates
}

fn nearest_registers(before: &[Predictor]) -> impl Iterator<Item = u32> {
    let nearest = before.iter().rev().take(NEIGHBOURS);
    nearest.map(|predictor| predictor.register.into())
}

#[derive(Clone)]
struct Candidate {
    predictor: Predictor,
    /// What it has cost so far.
    bits: u32,
}

impl Candidate {
    /// Its rule at a site that has left this `memory`, or has not been seen.
    #[inline(always)]
    fn rule(&self, memory: Option<Memory>) -> Rule {
        let mut rule = Rule::new(self.predictor);
        if let Some(memory) = memory {
            rule.learn(memory);
        }
        rule
    }
}

#[derive(Clone, Default)]
struct Trial {
    candidates: Vec<Candidate>,
    /// Slots to pass over before the next try. It grows, so that tries reach across the sample.
    wait: u32,
    tried: u32,
    recalled: u32,
    is_costly: bool,
}

impl Trial {
    fn best(&self) -> Option<&Candidate> {
        self.candidates
            .iter()
            .min_by_key(|candidate| candidate.bits)
    }

    fn costs_more_than(&self, bits_per_value: u32) -> bool {
        self.best()
            .is_some_and(|best| best.bits > bits_per_value * self.tried)
    }

    fn count_try(&mut self, is_recalled: bool) {
        self.tried += 1;
        self.wait = self.tried.saturating_sub(EAGER_TRIES).pow(2) / 4;
        self.recalled += u32::from(is_recalled);
        self.is_costly = self.costs_more_than(COSTLY_BITS);
    }

    fn favours_recall(&self) -> bool {
        let recurs_often = self.is_costly && self.recalled * 3 > self.tried;
        // Beside a random id, a recall that fails costs little, and one from beyond the sample saves much.
        recurs_often || self.costs_more_than(RANDOM_BITS)
    }
}

/// Adds up roughly what residuals would cost.
#[derive(Default)]
struct BitMeter {
    bits: u32,
}

impl Residuals for BitMeter {
    const ENCODING: bool = true;

    fn code(&mut self, actual: i64, predicted: i64) -> i64 {
        let residual = zigzag(actual.wrapping_sub(predicted));
        if residual != 0 {
            self.bits += residual.ilog2() + MISS_BITS;
        }
        actual
    }
}

//! The numbers that vary within a site: ids, addresses and sizes.
//!
//! Each key has a register that holds its last value, and a stream for its residuals. Each slot has
//! a [predictor](fb::Predictor), chosen by trial on a sample.

use std::ops::Range;

use tracereel_model::bytes::zigzag;
use tracereel_model::{Decimal, SlotType};

use crate::channel::{Column, Residuals};
use crate::fb::{self, Base};

const RECALL_BITS: u32 = 12;

/// A [`fb::Predictor`] in native form.
#[derive(Clone, Copy)]
pub struct Predictor {
    pub base: Base,
    pub operand: u32,
    pub register: u32,
}

impl From<&fb::Predictor> for Predictor {
    fn from(stored: &fb::Predictor) -> Self {
        Self { base: stored.base(), operand: stored.operand(), register: stored.register() }
    }
}

/// What the slot coder needs to know of a site.
#[derive(Clone, Copy)]
pub struct SlottedSite {
    pub first_predictor: u32,
    pub slots: u32,
}

/// The events whose slots are coded.
pub struct SlotRows<'a> {
    pub sites: &'a [u32],
    /// Where the slots of these events start among the batch's, and where each one's end.
    pub first_slot: u32,
    pub slot_ends: &'a [u32],
    pub durations: &'a [i64],
    pub parents: &'a [u32],
}

impl SlotRows<'_> {
    #[inline(always)]
    fn slots(&self, row: usize) -> Range<usize> {
        let start = row.checked_sub(1).map_or(self.first_slot, |before| self.slot_ends[before]);
        (start - self.first_slot) as usize..(self.slot_ends[row] - self.first_slot) as usize
    }
}

/// Cells that always hold 0 and 1, and a pair that is written to but never read.
const ZERO: u32 = 0;
const ONE: u32 = 1;
const NOWHERE: u32 = 2;
const FIRST_REGISTER: u32 = 4;

/// The pair of cells that hold a register's last value and its last change.
fn cells_of(register: u32) -> u32 {
    FIRST_REGISTER.saturating_add(register.saturating_mul(2))
}

/// How one slot of one site is predicted: mostly as the sum of two cells, which needs no branch.
#[derive(Clone, Copy)]
struct Rule {
    predictor: Predictor,
    cells: [u32; 2],
    /// What `cells` become once the site has been seen.
    later_cells: [u32; 2],
    /// A further pair of cells for the value and its change.
    memory: u32,
}

/// The values that one register has held, so that an address can be named by how long ago it was seen.
#[derive(Clone, Default)]
struct History {
    values: Vec<i64>,
    /// By hash, 1 plus a position in `values`. Used only when encoding.
    latest: Vec<u32>,
}

impl History {
    /// How many values ago `value` was pushed, or 0. It must be pushed next.
    fn distance(&mut self, value: i64) -> usize {
        self.latest.resize(1 << RECALL_BITS, 0);
        let hash = (value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECALL_BITS);
        let seen = std::mem::replace(&mut self.latest[hash as usize], self.values.len() as u32 + 1) as usize;
        if seen > 0 && self.values[seen - 1] == value { self.values.len() + 1 - seen } else { 0 }
    }
}

pub struct SlotModel<'a> {
    sites: &'a [SlottedSite],
    rows: &'a SlotRows<'a>,
    /// Where each site's slots start among the slots of all sites.
    first_site_slots: Vec<u32>,
    registers: u32,
    /// Pairs for each register, then for each predictor, then for each slot of each site.
    cells: Vec<i64>,
    first_site_cell: u32,
    histories: Vec<History>,
}

impl<'a> SlotModel<'a> {
    pub fn new(
        sites: &'a [SlottedSite],
        rows: &'a SlotRows<'a>,
        predictors: usize,
        registers: usize,
    ) -> Self {
        let mut site_slots = 0;
        let first_site_slots = sites.iter().map(|site| (site_slots, site_slots += site.slots).0).collect();
        let first_site_cell = cells_of((registers + predictors) as u32);
        let mut cells = vec![0; (first_site_cell + 2 * site_slots) as usize];
        cells[ONE as usize] = 1;
        let histories = vec![History::default(); registers];
        Self { sites, rows, first_site_slots, registers: registers as u32, cells, first_site_cell, histories }
    }

    /// The cells that remember a predictor's slot across its sites, and those for it at one site.
    fn memories(&self, site: usize, position: u32) -> [u32; 2] {
        let column = cells_of(self.registers + self.sites[site].first_predictor + position);
        [column, self.first_site_cell + 2 * (self.first_site_slots[site] + position)]
    }

    fn rule(&self, predictor: Predictor, site: usize, position: u32) -> Rule {
        let (own, [column, at_site]) = (cells_of(predictor.register), self.memories(site, position));
        let other = if predictor.operand < self.registers { cells_of(predictor.operand) } else { own };
        let always = |cells| (cells, cells, NOWHERE);
        let (cells, later_cells, memory) = match predictor.base {
            Base::NEXT => always([own, ONE]),
            Base::LAST => always([other, ZERO]),
            Base::CHANGE => always([other + 1, ZERO]),
            Base::STRIDE => ([own, own + 1], [own, at_site + 1], at_site),
            Base::SITE => ([own, ZERO], [at_site, ZERO], at_site),
            Base::COLUMN => ([column, ZERO], [column, ZERO], column),
            Base::PARENT | Base::RECALL => always([own, ZERO]),
            _ => always([ZERO, ZERO]),
        };
        Rule { predictor, cells, later_cells, memory }
    }

    #[inline(always)]
    fn sum(&self, [a, b]: [u32; 2]) -> i64 {
        self.cells[a as usize].wrapping_add(self.cells[b as usize])
    }

    #[inline(always)]
    fn remember<const N: usize>(&mut self, register: u32, memories: [u32; N], value: i64) {
        let own = (FIRST_REGISTER + 2 * register) as usize;
        let pair = [value, value.wrapping_sub(self.cells[own])];
        self.cells[own..own + 2].copy_from_slice(&pair);
        for memory in memories {
            self.cells[memory as usize..][..2].copy_from_slice(&pair);
        }
    }

    /// Codes the slot after the row's `earlier` ones, by a base that may need more than cells.
    #[inline(always)]
    fn code_special<R: Residuals>(
        &mut self,
        predictor: Predictor,
        row: usize,
        earlier: Range<usize>,
        slots: &impl Column,
        predicted: i64,
        stream: &mut R,
    ) -> i64 {
        let actual = if R::ENCODING { slots.get(earlier.end) } else { 0 };
        let operand =
            |mut among: Range<usize>| among.nth(predictor.operand as usize).map(|slot| slots.get(slot));
        match predictor.base {
            Base::PARENT => {
                let parent = Some(self.rows.parents[row] as usize).filter(|&parent| parent < row);
                stream.code(
                    actual,
                    parent.and_then(|parent| operand(self.rows.slots(parent))).unwrap_or(predicted),
                )
            }
            Base::RECALL => self.recall(predictor.register as usize, actual, predicted, stream),
            Base::RATE => code_rate(operand(earlier).unwrap_or(0), self.rows.durations[row], actual, stream),
            _ => stream.code(actual, predicted),
        }
    }

    /// Codes every slot, through one stream for each register.
    pub fn run<R: Residuals>(mut self, predictors: &[Predictor], mut slots: impl Column, streams: &mut [R]) {
        let positions = self
            .sites
            .iter()
            .enumerate()
            .flat_map(|(index, site)| (0..site.slots).map(move |position| (index, site, position)));
        let mut rules: Vec<_> = positions
            .map(|(index, site, position)| {
                self.rule(predictors[(site.first_predictor + position) as usize], index, position)
            })
            .collect();
        let mut slot = 0;
        for (row, &site) in self.rows.sites.iter().enumerate() {
            let first_slot = slot;
            let first_rule = self.first_site_slots[site as usize] as usize;
            for rule in &mut rules[first_rule..first_rule + self.sites[site as usize].slots as usize] {
                let predicted = self.sum(std::mem::replace(&mut rule.cells, rule.later_cells));
                let stream = &mut streams[rule.predictor.register as usize];
                let value = if rule.predictor.base < Base::PARENT {
                    stream.code(if R::ENCODING { slots.get(slot) } else { 0 }, predicted)
                } else {
                    self.code_special(rule.predictor, row, first_slot..slot, &slots, predicted, stream)
                };
                slots.set(slot, value);
                self.remember(rule.predictor.register, [rule.memory], value);
                slot += 1;
            }
        }
    }

    fn recall<R: Residuals>(&mut self, register: usize, actual: i64, last: i64, stream: &mut R) -> i64 {
        let history = &mut self.histories[register];
        let distance = if R::ENCODING { history.distance(actual) } else { 0 };
        let distance = stream.code(distance as i64, -1) as usize;
        let value = match history.values.get(history.values.len().wrapping_sub(distance)) {
            Some(&value) => value,
            None => stream.code(actual, last),
        };
        history.values.push(value);
        value
    }

    /// Tries every base on the rows in `sample`, and gives each predictor the cheapest.
    pub fn choose(
        mut self,
        predictors: &mut [Predictor],
        types: &[SlotType],
        slots: &[i64],
        sample: impl Iterator<Item = Range<usize>>,
    ) {
        let mut trials: Vec<Trial> = predictors.iter().map(|_| Trial::default()).collect();
        let mut is_seen = vec![false; self.sites.len()];
        for (row, window_start) in
            sample.flat_map(|window| window.clone().zip(std::iter::repeat(window.start)))
        {
            let (site, row_slots) = (self.rows.sites[row] as usize, self.rows.slots(row));
            let was_seen = std::mem::replace(&mut is_seen[site], true);
            for (slot, position) in row_slots.clone().zip(0..) {
                let index = (self.sites[site].first_predictor + position) as usize;
                let (register, trial) = (predictors[index].register, &mut trials[index]);
                let history = &mut self.histories[register as usize];
                let recalled = trial.is_costly
                    && (history.distance(slots[slot]), history.values.push(slots[slot])).0 > 0;
                trial.wait = trial.wait.saturating_sub(1);
                // The registers are stale for the first rows of a window.
                if trial.wait == 0 && row >= window_start + 4 {
                    if trial.tried == 0 {
                        trial.candidates = self.candidates(predictors, row, position as usize, types[index]);
                    }
                    trial.tried += 1;
                    trial.wait = trial.tried.saturating_sub(6).pow(2) / 4;
                    trial.recalled += u32::from(recalled);
                    for (candidate, bits) in &mut trial.candidates {
                        let (rule, mut meter) = (self.rule(*candidate, site, position), BitMeter(0));
                        let predicted = self.sum(if was_seen { rule.later_cells } else { rule.cells });
                        self.code_special(
                            *candidate,
                            row,
                            row_slots.start..slot,
                            &slots,
                            predicted,
                            &mut meter,
                        );
                        *bits += meter.0;
                    }
                    trial.is_costly = trial.best().is_some_and(|(_, bits)| bits > 10 * trial.tried);
                }
                self.remember(register, self.memories(site, position), slots[slot]);
            }
        }
        for (predictor, trial) in predictors.iter_mut().zip(trials) {
            *predictor = trial.best().map_or(*predictor, |(best, _)| best);
            if trial.is_costly && predictor.base != Base::RATE && trial.recalled * 3 > trial.tried {
                predictor.base = Base::RECALL;
            }
        }
    }

    fn candidates(
        &self,
        predictors: &[Predictor],
        row: usize,
        position: usize,
        slot_type: SlotType,
    ) -> Vec<(Predictor, u32)> {
        const NEIGHBOURS: usize = 8;
        let predictors_of = |row: usize| {
            let site = self.sites[self.rows.sites[row] as usize];
            &predictors[site.first_predictor as usize..][..site.slots as usize]
        };
        let own = predictors_of(row)[position];
        let [earlier, previous] = [&predictors_of(row)[..position], predictors_of(row - 1)]
            .map(|before| before.iter().rev().take(NEIGHBOURS).map(|predictor| predictor.register));
        let amounts =
            if slot_type == SlotType::Decimal { position.saturating_sub(2)..position } else { 0..0 };
        [(Base::NEXT, 0), (Base::LAST, own.register), (Base::ZERO, 0)]
            .into_iter()
            .chain(earlier.clone().chain(previous).map(|register| (Base::LAST, register)))
            .chain(earlier.map(|register| (Base::CHANGE, register)))
            .chain([(Base::COLUMN, 0), (Base::SITE, 0), (Base::STRIDE, 0)])
            .chain([position, position + 1].map(|slot| (Base::PARENT, slot as u32)))
            .chain(amounts.map(|slot| (Base::RATE, slot as u32)))
            .map(|(base, operand)| (Predictor { base, operand, ..own }, 0))
            .collect()
    }
}

/// Codes a decimal that is `amount` divided by a time near the event's duration, as a copy's bandwidth is.
fn code_rate<R: Residuals>(amount: i64, duration: i64, actual: i64, stream: &mut R) -> i64 {
    let decimal = Decimal(actual);
    let divide = |scale: i64, divisor: i64| {
        let scaled = 10i128.checked_pow(scale as u32 & 31).and_then(|power| power.checked_mul(amount.into()));
        scaled
            .and_then(|scaled| scaled.checked_add(i128::from(divisor / 2))?.checked_div(divisor.into()))
            .unwrap_or(0) as i64
    };
    let scale = stream.code(decimal.scale().into(), 16);
    let time = stream.code(if R::ENCODING { divide(scale, decimal.mantissa()) } else { 0 }, duration);
    stream.code(decimal.mantissa(), divide(scale, time)) << 5 | (scale & 31)
}

#[derive(Default)]
struct Trial {
    candidates: Vec<(Predictor, u32)>,
    /// Slots to pass over before the next try. It grows, so that tries reach across the sample.
    wait: u32,
    tried: u32,
    recalled: u32,
    is_costly: bool,
}

impl Trial {
    fn best(&self) -> Option<(Predictor, u32)> {
        self.candidates.iter().copied().min_by_key(|&(_, bits)| bits)
    }
}

/// Adds up roughly what residuals would cost.
struct BitMeter(u32);

impl Residuals for BitMeter {
    const ENCODING: bool = true;

    fn code(&mut self, actual: i64, predicted: i64) -> i64 {
        self.0 += zigzag(actual.wrapping_sub(predicted)).checked_ilog2().map_or(0, |bits| bits + 4);
        actual
    }
}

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
    pub slot_ends: &'a [u32],
    pub durations: &'a [i64],
    pub parents: &'a [u32],
}

impl SlotRows<'_> {
    #[inline(always)]
    fn slots(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.slot_ends[before] as usize)..self.slot_ends[row] as usize
    }
}

#[derive(Clone, Copy, Default)]
struct Register {
    last: i64,
    change: i64,
}

impl Register {
    #[inline(always)]
    fn after(self, value: i64) -> Self {
        Self { last: value, change: value.wrapping_sub(self.last) }
    }
}

/// Where in the chunk a slot is.
#[derive(Clone, Copy)]
struct Place {
    row: usize,
    /// Its position among all slots, among the slots of all sites, and among the predictors.
    slot: usize,
    site_slot: usize,
    predictor: usize,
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
    first_site_slots: Vec<u32>,
    registers: Vec<Register>,
    histories: Vec<History>,
    by_site: Vec<Option<Register>>,
    by_column: Vec<i64>,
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
        Self {
            sites,
            rows,
            first_site_slots,
            registers: vec![Register::default(); registers],
            histories: vec![History::default(); registers],
            by_site: vec![None; site_slots as usize],
            by_column: vec![0; predictors],
        }
    }

    #[inline(always)]
    fn places(&self, row: usize, first_slot: usize) -> impl Iterator<Item = Place> + use<> {
        let index = self.rows.sites[row] as usize;
        let (site, first_site_slot) = (self.sites[index], self.first_site_slots[index] as usize);
        (0..site.slots as usize).map(move |position| Place {
            row,
            slot: first_slot + position,
            site_slot: first_site_slot + position,
            predictor: site.first_predictor as usize + position,
        })
    }

    #[inline(always)]
    fn predict(&self, predictor: Predictor, place: Place, slots: &impl Column) -> i64 {
        let own = self.registers[predictor.register as usize];
        let operand = predictor.operand as usize;
        match predictor.base {
            Base::NEXT => own.last.wrapping_add(1),
            Base::LAST => self.registers.get(operand).map_or(0, |register| register.last),
            Base::CHANGE => self.registers.get(operand).map_or(0, |register| register.change),
            Base::STRIDE => own.last.wrapping_add(self.by_site[place.site_slot].unwrap_or(own).change),
            Base::SITE => self.by_site[place.site_slot].unwrap_or(own).last,
            Base::COLUMN => self.by_column[place.predictor],
            Base::PARENT => match self.rows.parents[place.row] as usize {
                parent if parent < place.row => {
                    self.rows.slots(parent).nth(operand).map_or(own.last, |slot| slots.get(slot))
                }
                _ => own.last,
            },
            _ => 0,
        }
    }

    #[inline(always)]
    fn remember(&mut self, register: u32, place: Place, value: i64, everywhere: bool) {
        let register = &mut self.registers[register as usize];
        *register = register.after(value);
        if everywhere {
            self.by_site[place.site_slot] = Some(*register);
            self.by_column[place.predictor] = value;
        }
    }

    /// Codes every slot, through one stream for each register.
    pub fn run<R: Residuals>(mut self, predictors: &[Predictor], mut slots: impl Column, streams: &mut [R]) {
        let mut first_slot = 0;
        for row in 0..self.rows.sites.len() {
            for place in self.places(row, first_slot) {
                let predictor = predictors[place.predictor];
                let stream = &mut streams[predictor.register as usize];
                let actual = if R::ENCODING { slots.get(place.slot) } else { 0 };
                let value = match predictor.base {
                    Base::RECALL => self.recall(predictor.register as usize, actual, stream),
                    Base::RATE => {
                        let amount = (first_slot..place.slot)
                            .nth(predictor.operand as usize)
                            .map_or(0, |slot| slots.get(slot));
                        code_rate(amount, self.rows.durations[row], actual, stream)
                    }
                    _ => stream.code(actual, self.predict(predictor, place, &slots)),
                };
                slots.set(place.slot, value);
                let everywhere = matches!(predictor.base, Base::STRIDE | Base::SITE | Base::COLUMN);
                self.remember(predictor.register, place, value, everywhere);
            }
            first_slot = self.rows.slot_ends[row] as usize;
        }
    }

    fn recall<R: Residuals>(&mut self, register: usize, actual: i64, stream: &mut R) -> i64 {
        let history = &mut self.histories[register];
        let distance = if R::ENCODING { history.distance(actual) } else { 0 };
        let distance = stream.code(distance as i64, -1) as usize;
        let value = match history.values.get(history.values.len().wrapping_sub(distance)) {
            Some(&value) => value,
            None => stream.code(actual, self.registers[register].last),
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
        for window in sample {
            for row in window.clone() {
                let first_slot = self.rows.slots(row).start;
                for place in self.places(row, first_slot) {
                    let (register, value) = (predictors[place.predictor].register, slots[place.slot]);
                    let trial = &mut trials[place.predictor];
                    let history = &mut self.histories[register as usize];
                    let recalled =
                        trial.is_costly && (history.distance(value), history.values.push(value)).0 > 0;
                    trial.seen += 1;
                    // The registers are stale for the first rows of a window.
                    if row >= window.start + 4
                        && (trial.tried < 12 || trial.seen.is_multiple_of(trial.tried / 2))
                    {
                        if trial.tried == 0 {
                            trial.candidates = self.candidates(predictors, place, types[place.predictor]);
                        }
                        trial.tried += 1;
                        trial.recalled += u32::from(recalled);
                        for (candidate, bits) in &mut trial.candidates {
                            *bits += self.bits(*candidate, place, first_slot, slots);
                        }
                        trial.is_costly = trial.best().is_some_and(|(_, bits)| bits > 10 * trial.tried);
                    }
                    self.remember(register, place, value, true);
                }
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
        place: Place,
        slot_type: SlotType,
    ) -> Vec<(Predictor, u32)> {
        const NEIGHBOURS: usize = 8;
        let own = predictors[place.predictor];
        let registers = |row: usize, count: usize| {
            let site = self.sites[self.rows.sites[row] as usize];
            let before = &predictors[site.first_predictor as usize..][..count.min(site.slots as usize)];
            before.iter().rev().take(NEIGHBOURS).map(|predictor| predictor.register)
        };
        let position = place.slot - self.rows.slots(place.row).start;
        let earlier = registers(place.row, position);
        let neighbours = earlier.clone().chain(registers(place.row - 1, usize::MAX));
        let amounts =
            if slot_type == SlotType::Decimal { position.saturating_sub(2)..position } else { 0..0 };
        [(Base::NEXT, 0), (Base::LAST, own.register), (Base::ZERO, 0)]
            .into_iter()
            .chain(neighbours.map(|register| (Base::LAST, register)))
            .chain(earlier.map(|register| (Base::CHANGE, register)))
            .chain([position, position + 1].map(|slot| (Base::PARENT, slot as u32)))
            .chain([(Base::COLUMN, 0), (Base::SITE, 0), (Base::STRIDE, 0)])
            .chain(amounts.map(|slot| (Base::RATE, slot as u32)))
            .map(|(base, operand)| (Predictor { base, operand, ..own }, 0))
            .collect()
    }

    fn bits(&self, candidate: Predictor, place: Place, first_slot: usize, slots: &[i64]) -> u32 {
        let mut meter = BitMeter(0);
        match candidate.base {
            Base::RATE => {
                let amount = slots[first_slot + candidate.operand as usize];
                code_rate(amount, self.rows.durations[place.row], slots[place.slot], &mut meter)
            }
            _ => meter.code(slots[place.slot], self.predict(candidate, place, &slots)),
        };
        meter.0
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
    seen: u32,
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

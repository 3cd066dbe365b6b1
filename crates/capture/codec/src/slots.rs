//! The numbers that vary within a site: ids, addresses and sizes.
//!
//! Each key has a register that holds its last value, and a stream for its residuals. Each slot has
//! a [predictor](fb::Predictor), chosen by trial on a sample.

use std::ops::Range;

use tracereel_model::Decimal;
use tracereel_model::bytes::zigzag;

use crate::channel::{Column, Residuals};
use crate::fb::{self, Base};

const RECALL_BITS: u32 = 14;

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
            register: stored.register().min(u16::MAX.into()) as u16,
        }
    }
}

/// What the encoder knows of a slot beyond its values.
#[derive(Clone, Copy, PartialEq)]
pub enum SlotKind {
    Decimal,
    ThreadTime,
    Other,
}

/// What the slot coder needs to know of a site.
#[derive(Clone, Copy)]
pub struct SlottedSite {
    pub first_predictor: u32,
    pub slots: u32,
    pub lane: u32,
}

impl SlottedSite {
    fn predictors(&self) -> Range<usize> {
        self.first_predictor as usize..self.first_predictor as usize + self.slots as usize
    }
}

/// The events whose slots are coded.
pub struct SlotRows<'a> {
    pub sites: &'a [u32],
    /// Where the slots of these events start among the batch's, and where each one's end.
    pub first_slot: u32,
    pub slot_ends: &'a [u32],
    pub starts: &'a [i64],
    pub durations: &'a [i64],
    pub parents: &'a [u32],
}

impl SlotRows<'_> {
    #[inline(always)]
    fn slots(&self, row: usize) -> Range<usize> {
        let start = row
            .checked_sub(1)
            .map_or(self.first_slot, |before| self.slot_ends[before]);
        (start - self.first_slot) as usize..(self.slot_ends[row] - self.first_slot) as usize
    }
}

/// The most registers that a chunk may have.
pub const REGISTERS: usize = 1000;
/// Each register has a cell for its last value and one for its last change.
const CELLS: usize = 2048;
/// A cell that always holds 0.
const ZERO: u16 = CELLS as u16 - 1;

/// How one slot of one site is predicted: mostly as a cell plus a number, which needs no branch.
#[derive(Clone, Copy)]
struct Rule {
    predictor: Predictor,
    cell: u16,
    addend: i64,
}

/// What the bases that have a memory of their own remember of a slot.
#[derive(Clone, Copy, Default)]
struct Memory {
    last: i64,
    change: i64,
}

impl Rule {
    /// The rule for a slot whose site has left this `memory`, or has not been seen.
    #[inline(always)]
    fn new(predictor: Predictor, memory: Option<Memory>) -> Self {
        let (own, other) = (
            2 * predictor.register,
            2 * (predictor.operand as u16 % REGISTERS as u16),
        );
        let (cell, addend) = match (predictor.base, memory) {
            (Base::ZERO, _) => (ZERO, 0),
            (Base::LAST, _) => (other, 0),
            (Base::CHANGE, _) => (other + 1, 0),
            (Base::NEXT, _) => (own, 1),
            (Base::STRIDE, Some(memory)) => (own, memory.change),
            (Base::SITE, Some(memory)) => (ZERO, memory.last),
            _ => (own, 0),
        };
        Self {
            predictor,
            cell,
            addend,
        }
    }
}

/// A thread's own clock, in microseconds. It runs with the wall clock inside spans, and stands still between them.
#[derive(Clone, Copy, Default)]
struct ThreadClock {
    reading: i64,
    read_at: i64,
    /// When the last outermost span ends.
    runs_until: i64,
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
        let seen = std::mem::replace(
            &mut self.latest[hash as usize],
            self.values.len() as u32 + 1,
        ) as usize;
        if seen > 0 && self.values[seen - 1] == value {
            self.values.len() + 1 - seen
        } else {
            0
        }
    }
}

pub struct SlotModel<'a> {
    sites: &'a [SlottedSite],
    rows: &'a SlotRows<'a>,
    cells: [i64; CELLS],
    /// The last value of each predictor's slot, at any of its sites.
    columns: Vec<i64>,
    histories: Vec<History>,
    /// By lane.
    thread_clocks: Vec<ThreadClock>,
}

impl<'a> SlotModel<'a> {
    pub fn new(
        sites: &'a [SlottedSite],
        rows: &'a SlotRows<'a>,
        predictors: usize,
        registers: usize,
    ) -> Self {
        let thread_clocks = vec![
            ThreadClock::default();
            sites
                .iter()
                .map(|site| site.lane as usize + 1)
                .max()
                .unwrap_or(0)
        ];
        Self {
            sites,
            rows,
            cells: [0; _],
            columns: vec![0; predictors],
            histories: vec![History::default(); registers],
            thread_clocks,
        }
    }

    #[inline(always)]
    fn predict(&self, rule: &Rule) -> i64 {
        self.cells[usize::from(rule.cell) % CELLS].wrapping_add(rule.addend)
    }

    #[inline(always)]
    fn remember(&mut self, register: u16, value: i64) -> Memory {
        let own = 2 * (usize::from(register) % (CELLS / 2));
        let change = value.wrapping_sub(self.cells[own]);
        (self.cells[own], self.cells[own + 1]) = (value, change);
        Memory {
            last: value,
            change,
        }
    }

    /// Codes the slot after the row's `earlier` ones, by any base.
    #[inline(always)]
    fn code<R: Residuals>(
        &mut self,
        rule: &Rule,
        row: usize,
        earlier: Range<usize>,
        slots: &impl Column,
        stream: &mut R,
    ) -> i64 {
        let (actual, predicted) = (
            if R::ENCODING {
                slots.get(earlier.end)
            } else {
                0
            },
            self.predict(rule),
        );
        let operand = |mut among: Range<usize>| {
            among
                .nth(rule.predictor.operand as usize)
                .map(|slot| slots.get(slot))
        };
        match rule.predictor.base {
            Base::PARENT => {
                let parent = Some(self.rows.parents[row] as usize).filter(|&parent| parent < row);
                stream.code(
                    actual,
                    parent
                        .and_then(|parent| operand(self.rows.slots(parent)))
                        .unwrap_or(predicted),
                )
            }
            Base::COLUMN => stream.code(actual, self.columns[self.column(row, earlier.len())]),
            Base::DURATION => stream.code(actual, self.rows.durations[row] / 1000),
            Base::CLOCK => {
                let clock = self.thread_clocks[self.lane(row)];
                let running = self.rows.starts[row]
                    .min(clock.runs_until)
                    .wrapping_sub(clock.read_at);
                stream.code(actual, clock.reading.wrapping_add(running / 1000))
            }
            Base::RECALL => self.recall(rule.predictor.register.into(), actual, predicted, stream),
            Base::RATE => code_rate(
                operand(earlier).unwrap_or(0),
                self.rows.durations[row],
                actual,
                stream,
            ),
            _ => stream.code(actual, predicted),
        }
    }

    fn lane(&self, row: usize) -> usize {
        self.sites[self.rows.sites[row] as usize].lane as usize
    }

    fn set_thread_clock(&mut self, row: usize, reading: i64) {
        let (lane, start) = (self.lane(row), self.rows.starts[row]);
        let runs_until = self.thread_clocks[lane]
            .runs_until
            .max(start.wrapping_add(self.rows.durations[row]));
        self.thread_clocks[lane] = ThreadClock {
            reading,
            read_at: start,
            runs_until,
        };
    }

    fn column(&self, row: usize, position: usize) -> usize {
        self.sites[self.rows.sites[row] as usize].first_predictor as usize + position
    }

    /// The rules, and where each site's are among them.
    ///
    /// Sites share their predictors' rules, unless a rule must remember something of its site. Only a
    /// site that occurs gets rules of its own, so that there are never more of those than slots.
    fn rules(&self, predictors: &[Predictor]) -> (Vec<Rule>, Vec<Range<usize>>) {
        let mut occurs = vec![false; self.sites.len()];
        for &site in self.rows.sites {
            occurs[site as usize] = true;
        }
        let remembers = |predictor: &Predictor| matches!(predictor.base, Base::STRIDE | Base::SITE);
        let mut rules: Vec<_> = predictors
            .iter()
            .map(|&predictor| Rule::new(predictor, None))
            .collect();
        let mut ranges = Vec::with_capacity(self.sites.len());
        for (site, occurs) in self.sites.iter().zip(occurs) {
            let shared = site.predictors();
            if occurs && predictors[shared.clone()].iter().any(remembers) {
                ranges.push(rules.len()..rules.len() + shared.len());
                rules.extend_from_within(shared);
            } else {
                ranges.push(shared);
            }
        }
        (rules, ranges)
    }

    /// Codes every slot, through one stream for each register.
    #[inline(never)]
    pub fn run<R: Residuals>(
        mut self,
        predictors: &[Predictor],
        mut slots: impl Column,
        streams: &mut [R],
    ) {
        let (mut rules, ranges) = self.rules(predictors);
        let mut slot = 0;
        for (row, &site) in self.rows.sites.iter().enumerate() {
            let first_slot = slot;
            for rule in &mut rules[ranges[site as usize].clone()] {
                let Predictor { base, register, .. } = rule.predictor;
                let stream = &mut streams[usize::from(register)];
                if base < Base::STRIDE {
                    let value = stream.code(
                        if R::ENCODING { slots.get(slot) } else { 0 },
                        self.predict(rule),
                    );
                    slots.set(slot, value);
                    self.remember(register, value);
                } else {
                    let value = self.code(rule, row, first_slot..slot, &slots, stream);
                    slots.set(slot, value);
                    let memory = self.remember(register, value);
                    match base {
                        Base::STRIDE => rule.addend = memory.change,
                        Base::SITE => (rule.cell, rule.addend) = (ZERO, memory.last),
                        Base::CLOCK => self.set_thread_clock(row, value),
                        Base::COLUMN => {
                            let column = self.column(row, slot - first_slot);
                            self.columns[column] = value;
                        }
                        _ => {}
                    }
                }
                slot += 1;
            }
        }
    }

    #[inline(never)]
    fn recall<R: Residuals>(
        &mut self,
        register: usize,
        actual: i64,
        last: i64,
        stream: &mut R,
    ) -> i64 {
        let history = &mut self.histories[register];
        let distance = if R::ENCODING {
            history.distance(actual)
        } else {
            0
        };
        let distance = stream.code(distance as i64, -1) as usize;
        let value = match history
            .values
            .get(history.values.len().wrapping_sub(distance))
        {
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
        kinds: &[SlotKind],
        slots: &[i64],
        sample: impl Iterator<Item = Range<usize>>,
    ) {
        let mut trials: Vec<Trial> = predictors.iter().map(|_| Trial::default()).collect();
        let (mut memories, mut first_memories) = (Vec::new(), vec![None; self.sites.len()]);
        for (row, window_start) in
            sample.flat_map(|window| window.clone().zip(std::iter::repeat(window.start)))
        {
            let (site, row_slots) = (self.rows.sites[row] as usize, self.rows.slots(row));
            let first_memory = *first_memories[site].get_or_insert(memories.len());
            memories.resize(memories.len().max(first_memory + row_slots.len()), None);
            for (slot, position) in row_slots.clone().zip(0..) {
                let index = (self.sites[site].first_predictor + position) as usize;
                let (register, trial) = (predictors[index].register, &mut trials[index]);
                let (history, memory) = (
                    &mut self.histories[usize::from(register)],
                    &mut memories[first_memory + position as usize],
                );
                let recalled = trial.is_costly
                    && (
                        history.distance(slots[slot]),
                        history.values.push(slots[slot]),
                    )
                        .0
                        > 0;
                trial.wait = trial.wait.saturating_sub(1);
                // The registers are stale for the first rows of a window.
                if trial.wait == 0 && row >= window_start + 4 {
                    if trial.tried == 0 {
                        trial.candidates =
                            self.candidates(predictors, row, position as usize, kinds[index]);
                    }
                    trial.tried += 1;
                    trial.wait = trial.tried.saturating_sub(6).pow(2) / 4;
                    trial.recalled += u32::from(recalled);
                    for (candidate, bits) in &mut trial.candidates {
                        let (rule, mut meter) = (Rule::new(*candidate, *memory), BitMeter(0));
                        self.code(&rule, row, row_slots.start..slot, &slots, &mut meter);
                        *bits += meter.0;
                    }
                    trial.is_costly = trial
                        .best()
                        .is_some_and(|(_, bits)| bits > 10 * trial.tried);
                }
                (*memory, self.columns[index]) =
                    (Some(self.remember(register, slots[slot])), slots[slot]);
            }
        }
        for ((predictor, trial), &kind) in predictors.iter_mut().zip(trials).zip(kinds) {
            *predictor = trial.best().map_or(*predictor, |(best, _)| best);
            // Beside a random id, a recall that fails costs little, and one from beyond the sample saves much.
            let is_random = trial
                .best()
                .is_some_and(|(_, bits)| bits > 36 * trial.tried);
            if kind == SlotKind::ThreadTime {
                // All of a thread's events must keep its clock up, or none of them can use it.
                predictor.base = Base::CLOCK;
            } else if predictor.base != Base::RATE
                && (is_random || trial.is_costly && trial.recalled * 3 > trial.tried)
            {
                predictor.base = Base::RECALL;
            }
        }
    }

    fn candidates(
        &self,
        predictors: &[Predictor],
        row: usize,
        position: usize,
        kind: SlotKind,
    ) -> Vec<(Predictor, u32)> {
        const NEIGHBOURS: usize = 8;
        let predictors_of =
            |row: usize| &predictors[self.sites[self.rows.sites[row] as usize].predictors()];
        let own = predictors_of(row)[position];
        let [earlier, previous] =
            [&predictors_of(row)[..position], predictors_of(row - 1)].map(|before| {
                before
                    .iter()
                    .rev()
                    .take(NEIGHBOURS)
                    .map(|predictor| u32::from(predictor.register))
            });
        let amounts = if kind == SlotKind::Decimal {
            position.saturating_sub(2)..position
        } else {
            0..0
        };
        [
            (Base::NEXT, 0),
            (Base::LAST, own.register.into()),
            (Base::ZERO, 0),
        ]
        .into_iter()
        .chain(
            earlier
                .clone()
                .chain(previous)
                .map(|register| (Base::LAST, register)),
        )
        .chain(earlier.map(|register| (Base::CHANGE, register)))
        .chain([(Base::COLUMN, 0), (Base::SITE, 0), (Base::STRIDE, 0)])
        .chain([position, position + 1].map(|slot| (Base::PARENT, slot as u32)))
        .chain([(Base::DURATION, 0)])
        .chain(amounts.map(|slot| (Base::RATE, slot as u32)))
        .map(|(base, operand)| {
            (
                Predictor {
                    base,
                    operand,
                    ..own
                },
                0,
            )
        })
        .collect()
    }
}

/// Codes a decimal that is `amount` divided by a time near the event's duration, as a copy's bandwidth is.
#[inline(never)]
fn code_rate<R: Residuals>(amount: i64, duration: i64, actual: i64, stream: &mut R) -> i64 {
    let decimal = Decimal(actual);
    let divide = |scale: i64, divisor: i64| {
        let scaled = 10i128
            .checked_pow(scale as u32 & 31)
            .and_then(|power| power.checked_mul(amount.into()));
        scaled
            .and_then(|scaled| {
                scaled
                    .checked_add(i128::from(divisor / 2))?
                    .checked_div(divisor.into())
            })
            .unwrap_or(0) as i64
    };
    let scale = stream.code(decimal.scale().into(), 16);
    let time = stream.code(
        if R::ENCODING {
            divide(scale, decimal.mantissa())
        } else {
            0
        },
        duration,
    );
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
        self.candidates
            .iter()
            .copied()
            .min_by_key(|&(_, bits)| bits)
    }
}

/// Adds up roughly what residuals would cost.
struct BitMeter(u32);

impl Residuals for BitMeter {
    const ENCODING: bool = true;

    fn code(&mut self, actual: i64, predicted: i64) -> i64 {
        self.0 += zigzag(actual.wrapping_sub(predicted))
            .checked_ilog2()
            .map_or(0, |bits| bits + 4);
        actual
    }
}

//! Walks the slots of a segment, and codes them in either direction.

use std::ops::Range;

use super::history::History;
use super::rate::code_rate;
use super::rows::{SlotRows, SlottedSite};
use super::rule::{Predictor, Registers, Rule};
use crate::channel::{Column, Residuals};
use crate::fb::Base;

const NS_PER_MICROSECOND: i64 = 1000;

/// A thread's own clock, in microseconds. It runs with the wall clock inside spans, and stands still between them.
#[derive(Clone, Copy, Default)]
struct ThreadClock {
    reading: i64,
    read_at: i64,
    /// When the last outermost span ends.
    runs_until: i64,
}

struct Rules {
    all: Vec<Rule>,
    /// By site, where its rules are.
    of_site: Vec<Range<usize>>,
}

/// All that predictions are made from.
pub struct SlotModel<'a> {
    sites: &'a [SlottedSite],
    pub(super) rows: &'a SlotRows<'a>,
    pub(super) registers: Registers,
    /// The last value of each predictor's slot, at any of its sites.
    pub(super) columns: Vec<i64>,
    /// By register.
    pub(super) histories: Vec<History>,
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
        let lanes = sites
            .iter()
            .map(|site| site.lane as usize + 1)
            .max()
            .unwrap_or(0);
        Self {
            sites,
            rows,
            registers: Registers::new(),
            columns: vec![0; predictors],
            histories: vec![History::default(); registers],
            thread_clocks: vec![ThreadClock::default(); lanes],
        }
    }

    /// Codes the slot after the row's `earlier` ones, by any base.
    #[inline(always)]
    pub(super) fn code<R: Residuals>(
        &mut self,
        rule: &Rule,
        row: usize,
        earlier: Range<usize>,
        slots: &impl Column,
        stream: &mut R,
    ) -> i64 {
        let actual = if R::ENCODING {
            slots.get(earlier.end)
        } else {
            0
        };
        let predicted = self.registers.predict(rule);
        let operand = |mut among: Range<usize>| {
            let slot = among.nth(rule.predictor.operand as usize)?;
            Some(slots.get(slot))
        };
        match rule.predictor.base {
            Base::PARENT => {
                // In a reversed lane the parent comes later, so its slots are not known yet.
                let parent = self.rows.parents[row] as usize;
                let inherited = if parent < row {
                    operand(self.rows.slots(parent))
                } else {
                    None
                };
                stream.code(actual, inherited.unwrap_or(predicted))
            }
            Base::COLUMN => stream.code(actual, self.columns[self.column(row, earlier.len())]),
            Base::DURATION => stream.code(actual, self.rows.durations[row] / NS_PER_MICROSECOND),
            Base::CLOCK => {
                let clock = self.thread_clocks[self.lane(row)];
                let running = self.rows.starts[row]
                    .min(clock.runs_until)
                    .wrapping_sub(clock.read_at);
                stream.code(
                    actual,
                    clock.reading.wrapping_add(running / NS_PER_MICROSECOND),
                )
            }
            Base::RECALL => {
                let history = &mut self.histories[usize::from(rule.predictor.register)];
                history.code(actual, predicted, stream)
            }
            Base::RATE => {
                let amount = operand(earlier).unwrap_or(0);
                code_rate(amount, self.rows.durations[row], actual, stream)
            }
            _ => stream.code(actual, predicted),
        }
    }

    pub(super) fn site_count(&self) -> usize {
        self.sites.len()
    }

    pub(super) fn site(&self, row: usize) -> &SlottedSite {
        &self.sites[self.rows.sites[row] as usize]
    }

    fn lane(&self, row: usize) -> usize {
        self.site(row).lane as usize
    }

    /// The number of the predictor of a row's slot.
    pub(super) fn column(&self, row: usize, position: usize) -> usize {
        self.site(row).first_predictor as usize + position
    }

    fn set_thread_clock(&mut self, row: usize, reading: i64) {
        let start = self.rows.starts[row];
        let end = start.wrapping_add(self.rows.durations[row]);
        let lane = self.lane(row);
        let clock = &mut self.thread_clocks[lane];
        clock.reading = reading;
        clock.read_at = start;
        clock.runs_until = clock.runs_until.max(end);
    }

    /// Sites share their predictors' rules, unless a rule must remember something of its site. Only a
    /// site that occurs gets rules of its own, so that there are never more of those than slots.
    fn rules(&self, predictors: &[Predictor]) -> Rules {
        let mut occurs = vec![false; self.sites.len()];
        for &site in self.rows.sites {
            occurs[site as usize] = true;
        }
        let mut all: Vec<_> = predictors.iter().copied().map(Rule::new).collect();
        let mut of_site = Vec::with_capacity(self.sites.len());
        for (site, occurs) in self.sites.iter().zip(occurs) {
            let shared = site.predictors();
            if occurs && all[shared.clone()].iter().any(Rule::remembers) {
                of_site.push(all.len()..all.len() + shared.len());
                all.extend_from_within(shared);
            } else {
                of_site.push(shared);
            }
        }
        Rules { all, of_site }
    }

    /// Codes every slot, through one stream for each register.
    #[inline(never)]
    pub fn run<R: Residuals>(
        mut self,
        predictors: &[Predictor],
        mut slots: impl Column,
        streams: &mut [R],
    ) {
        let Rules { mut all, of_site } = self.rules(predictors);
        let mut slot = 0;
        for (row, &site) in self.rows.sites.iter().enumerate() {
            let first_slot = slot;
            for rule in &mut all[of_site[site as usize].clone()] {
                let Predictor { base, register, .. } = rule.predictor;
                let stream = &mut streams[usize::from(register)];
                // The bases before `STRIDE` are the commonest, and need nothing but the registers.
                if base < Base::STRIDE {
                    let actual = if R::ENCODING { slots.get(slot) } else { 0 };
                    let value = stream.code(actual, self.registers.predict(rule));
                    slots.set(slot, value);
                    self.registers.remember(register, value);
                } else {
                    let value = self.code(rule, row, first_slot..slot, &slots, stream);
                    slots.set(slot, value);
                    let memory = self.registers.remember(register, value);
                    match base {
                        Base::STRIDE | Base::SITE => rule.learn(memory),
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
}

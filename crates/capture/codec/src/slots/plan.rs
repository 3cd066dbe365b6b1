//! Gives each slot of a chunk a register and a first predictor.

use foldhash::HashMap;
use tracereel_model::{SiteRecord, SlotType, Tables, ValueId, keys};

use super::rule::{Predictor, REGISTERS};
use crate::fb::Base;

/// What the encoder knows of a slot beyond its values.
#[derive(Clone, Copy, PartialEq)]
pub enum SlotKind {
    Decimal,
    ThreadTime,
    Other,
}

impl SlotKind {
    fn of(tables: &Tables, key: ValueId, slot_type: SlotType) -> Self {
        match slot_type {
            SlotType::Decimal => Self::Decimal,
            SlotType::Int if tables.pool.is_text(key, keys::THREAD_TIME) => Self::ThreadTime,
            _ => Self::Other,
        }
    }
}

/// A predictor for each slot, shared by the stems of one kind, category and layout.
#[derive(Default)]
pub struct SlotPlan {
    pub predictors: Vec<Predictor>,
    /// By predictor.
    pub kinds: Vec<SlotKind>,
    pub registers: usize,
    /// By stem, its first predictor.
    pub first_of_stem: Vec<u32>,
}

impl SlotPlan {
    pub fn new(tables: &Tables, stems: &[SiteRecord]) -> Self {
        let mut plan = Self::default();
        let mut groups = HashMap::default();
        let mut registers = HashMap::default();
        for stem in stems {
            let group = (stem.kind, stem.category, stem.layout);
            if let Some(&first) = groups.get(&group) {
                plan.first_of_stem.push(first);
                continue;
            }
            let first = plan.predictors.len() as u32;
            groups.insert(group, first);
            plan.first_of_stem.push(first);
            for (key, slot_type) in tables.layout_of(stem).slots() {
                // Keys that are themselves data would otherwise get a stream each.
                let next = (registers.len() % REGISTERS) as u16;
                let register = *registers.entry((key, slot_type)).or_insert(next);
                plan.predictors.push(Predictor {
                    base: Base::LAST,
                    operand: register.into(),
                    register,
                });
                plan.kinds.push(SlotKind::of(tables, key, slot_type));
            }
        }
        plan.registers = registers.len().min(REGISTERS);
        plan
    }
}

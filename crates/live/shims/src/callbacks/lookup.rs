//! Finds callbacks in the table, and the ends of their scopes.

use super::position;
use super::signature::{Signature, Type};
use super::table::{ALL, ID_LIMIT, INIT_LIBRARY, TASK_SCHEDULE};
use super::values::{SCOPE_END, TASK_COMPLETE};

static BY_ID: [Option<&Signature>; ID_LIMIT as usize] = {
    let mut by_id = [None; ID_LIMIT as usize];
    let mut row = 0;
    while row < ALL.len() {
        by_id[ALL[row].id as usize] = Some(&ALL[row]);
        row += 1;
    }
    by_id
};

/// Where a parameter of an end comes from when an event does not state it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usual {
    /// The begin's parameter at this position.
    FromBegin(usize),
    /// This value.
    Value(u64),
}

impl Signature {
    /// The callback with this id.
    #[inline]
    pub const fn of(id: u16) -> Option<&'static Self> {
        if id < ID_LIMIT {
            BY_ID[id as usize]
        } else {
            None
        }
    }

    /// The callback that an event of this category stands for, if it names none.
    pub fn first_in(category: &str) -> Option<&'static Self> {
        ALL.iter().find(|signature| signature.category == category)
    }

    /// Whether it is Kokkos's rather than OMPT's.
    #[inline]
    pub fn is_kokkos(&self) -> bool {
        self.id >= INIT_LIBRARY
    }

    /// The callback that ends the scope that it can begin.
    #[inline]
    pub fn end(&self) -> Option<&'static Self> {
        Self::of(self.closer?)
    }

    /// What the end of this callback's scope usually says, parameter by parameter.
    pub fn usual_end(&self) -> Vec<Usual> {
        if self.id == TASK_SCHEDULE {
            // The task that was switched to completes, and the one that it interrupted goes on.
            return vec![
                Usual::FromBegin(position::SCHEDULE_NEXT_TASK),
                Usual::Value(TASK_COMPLETE),
                Usual::FromBegin(position::SCHEDULE_PRIOR_TASK),
            ];
        }
        let Some(end) = self.end() else {
            return Vec::new();
        };
        end.parameters
            .iter()
            .map(|&(key, parameter)| match self.position_of_key(key) {
                Some(position) if parameter != Type::Endpoint => Usual::FromBegin(position),
                _ => Usual::Value(SCOPE_END),
            })
            .collect()
    }
}

//! Pairs one thread's calls into spans.
//!
//! A scope that is still open when its chunk is written becomes a begin there and an end later, so
//! that nothing waits in memory for the program to end. A call that has no partner becomes an instant.

use tracereel_model::Kind;
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::WireRecord;

use crate::chunk::{Chunk, Ending, Origin, Row};

enum Begin {
    /// The position of its row in the open chunk.
    Pending(usize),
    Written(Box<[u64]>, Origin),
}

struct Scope {
    signature: &'static Signature,
    /// What its end must repeat: a Kokkos handle, or the tasks switched from and to.
    identity: [u64; 2],
    begin: Begin,
}

#[derive(Default)]
pub struct Thread {
    open: Vec<Scope>,
    pub last_ns: i64,
}

impl Thread {
    #[inline]
    pub fn take(
        &mut self,
        signature: &'static Signature,
        record: WireRecord<'_>,
        time_ns: i64,
        origin: Origin,
        chunk: &mut Chunk,
    ) {
        // With no two calls of a thread at one time, their times alone give their order back.
        self.last_ns = time_ns.max(self.last_ns.saturating_add(1));
        let call = chunk.keep(record.words(), self.last_ns);
        // A lock that was only tested, or was held already, is never acquired.
        if signature.id != MUTEX_ACQUIRED
            && self.open.last().is_some_and(|last| last.signature.id == MUTEX_ACQUIRE)
        {
            self.close(self.open.len() - 1, Ending::Unreported(self.last_ns), chunk);
        }
        if let Some(position) = self.scope_ended_by(signature, record) {
            // OpenMP's scopes nest, but code from GCC never reports the end of some.
            for inner in (position + 1..self.open.len()).rev().filter(|_| !signature.is_kokkos()) {
                if !self.open[inner].signature.is_kokkos() {
                    self.close(inner, Ending::Unreported(self.last_ns), chunk);
                }
            }
            return self.close(position, Ending::Reported(call), chunk);
        }
        let kind = kind_of(signature, record);
        if kind == Kind::BEGIN {
            let identity = match signature.id {
                TASK_SCHEDULE => [record.get(0), record.get(2)],
                BEGIN_FOR..=BEGIN_TOOL_FENCE => [record.get(2), 0],
                _ => [0; 2],
            };
            self.open.push(Scope { signature, identity, begin: Begin::Pending(chunk.rows.len()) });
        }
        chunk.rows.push(Row { kind, call, ending: None, origin });
    }

    #[inline]
    fn scope_ended_by(&self, signature: &Signature, record: WireRecord<'_>) -> Option<usize> {
        let identity = match signature.id {
            END_FOR | END_REDUCE | END_SCAN | END_FENCE => [record.get(0), 0],
            TASK_SCHEDULE => [record.get(2), record.get(0)],
            POP_REGION | END_DEEP_COPY | PARALLEL_END | MUTEX_ACQUIRED => [0; 2],
            _ if !signature.is_kokkos() && endpoint_of(signature, record) == Some(SCOPE_END) => [0; 2],
            _ => return None,
        };
        self.open
            .iter()
            .rposition(|scope| scope.signature.closer == Some(signature.id) && scope.identity == identity)
    }

    #[inline]
    fn close(&mut self, position: usize, ending: Ending, chunk: &mut Chunk) {
        match (self.open.remove(position).begin, ending) {
            (Begin::Pending(row), Ending::Unreported(_)) => chunk.rows[row].kind = Kind::INSTANT,
            (Begin::Pending(row), _) => {
                (chunk.rows[row].kind, chunk.rows[row].ending) = (Kind::SPAN, Some(ending))
            }
            (Begin::Written(words, origin), _) => {
                let call = chunk.keep(&words, 0);
                chunk.rows.push(Row { kind: Kind::END, call, ending: Some(ending), origin });
            }
        }
    }

    /// Copies the begins of open scopes out of a chunk that is about to be written.
    pub fn leave(&mut self, chunk: &Chunk) {
        for scope in &mut self.open {
            if let Begin::Pending(row) = scope.begin {
                let row = &chunk.rows[row];
                scope.begin = Begin::Written(chunk.call(row.call).words().into(), row.origin.clone());
            }
        }
    }

    /// Ends every open scope, and tells how many there were.
    pub fn finish(mut self, end_ns: i64, chunk: &mut Chunk) -> u64 {
        let count = self.open.len();
        (0..count).rev().for_each(|position| self.close(position, Ending::Unfinished(end_ns), chunk));
        count as u64
    }
}

fn endpoint_of(signature: &Signature, record: WireRecord<'_>) -> Option<u64> {
    signature.position_of(Type::Endpoint).map(|position| record.get(position))
}

/// The kind of event for a call that ends no scope.
#[inline]
fn kind_of(signature: &Signature, record: WireRecord<'_>) -> Kind {
    let begins_scope = match signature.id {
        // Sections overlap as they please.
        START_SECTION => return Kind::ASYNC_BEGIN,
        STOP_SECTION => return Kind::ASYNC_END,
        _ if signature.closer.is_none() => false,
        _ if signature.is_kokkos() => true,
        // These last from wherever the runtime happened to start until exit, across any other scope.
        THREAD_BEGIN => false,
        IMPLICIT_TASK if record.get(5) & TASK_INITIAL != 0 => false,
        // A yield or a switch.
        TASK_SCHEDULE => matches!(record.get(1), 2 | 7) && record.get(2) != 0,
        _ => endpoint_of(signature, record).is_none_or(|endpoint| endpoint == SCOPE_BEGIN),
    };
    if begins_scope { Kind::BEGIN } else { Kind::INSTANT }
}

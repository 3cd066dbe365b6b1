//! Pairs one thread's calls into spans.
//!
//! A scope that is still open when its batch is written becomes a begin there and an end later, so
//! that nothing waits in memory for the program to end. A call that has no partner becomes an
//! instant.

use tracereel_model::Kind;
use tracereel_shims::callbacks::{
    BEGIN_FENCE, BEGIN_FOR, BEGIN_REDUCE, BEGIN_SCAN, BEGIN_TOOL_FENCE, END_DEEP_COPY, END_FENCE,
    END_FOR, END_REDUCE, END_SCAN, IMPLICIT_TASK, MUTEX_ACQUIRE, MUTEX_ACQUIRED, PARALLEL_END,
    POP_REGION, SCOPE_BEGIN, SCOPE_END, START_SECTION, STOP_SECTION, Signature, TASK_INITIAL,
    TASK_SCHEDULE, TASK_SWITCH, TASK_YIELD, THREAD_BEGIN, Type, position,
};
use tracereel_shims::wire::WireRecord;

use super::open_batch::OpenBatch;
use super::row::{CallContext, CallRow, ScopeEnd};

/// What the end of a scope must repeat of its begin.
#[derive(PartialEq, Eq)]
enum Pairing {
    /// Nothing: it ends the innermost scope of its kind.
    Innermost,
    KokkosHandle(u64),
    TaskSwitch {
        interrupted: u64,
        running: u64,
    },
}

/// Where the begin of an open scope is.
enum BeginPlace {
    InOpenBatch {
        row: usize,
    },
    /// Its batch was written, so this is a copy.
    Written {
        words: Box<[u64]>,
        context: CallContext,
    },
}

struct OpenScope {
    signature: &'static Signature,
    pairing: Pairing,
    begin: BeginPlace,
}

#[derive(Default)]
pub struct ThreadScopes {
    /// The outermost first.
    open: Vec<OpenScope>,
    /// The time of the thread's last call.
    pub last_ns: i64,
}

impl ThreadScopes {
    #[inline]
    pub fn take(
        &mut self,
        signature: &'static Signature,
        record: WireRecord<'_>,
        time_ns: i64,
        context: CallContext,
        batch: &mut OpenBatch,
    ) {
        // With no two calls of a thread at one time, their times alone give their order back.
        self.last_ns = time_ns.max(self.last_ns.saturating_add(1));
        let call = batch.keep_call(record.words(), self.last_ns);
        // A lock that was only tested, or was held already, is never acquired.
        if signature.id != MUTEX_ACQUIRED && self.is_waiting_for_mutex() {
            self.close_unreported(self.open.len() - 1, batch);
        }
        if let Some(depth) = self.scope_ended_by(signature, record) {
            if !signature.is_kokkos() {
                self.close_openmp_scopes_within(depth, batch);
            }
            self.close(depth, ScopeEnd::Reported(call), batch);
            return;
        }
        let kind = kind_of(signature, record);
        if kind == Kind::BEGIN {
            self.open.push(OpenScope {
                signature,
                pairing: pairing_of_begin(record),
                begin: BeginPlace::InOpenBatch {
                    row: batch.rows.len(),
                },
            });
        }
        batch.rows.push(CallRow {
            kind,
            call,
            end: None,
            context,
        });
    }

    #[inline]
    fn is_waiting_for_mutex(&self) -> bool {
        self.open
            .last()
            .is_some_and(|scope| scope.signature.id == MUTEX_ACQUIRE)
    }

    /// The depth of the scope that a call ends, if any.
    #[inline]
    fn scope_ended_by(&self, signature: &Signature, record: WireRecord<'_>) -> Option<usize> {
        let pairing = pairing_of_end(signature, record)?;
        self.open.iter().rposition(|scope| {
            scope.signature.closer == Some(signature.id) && scope.pairing == pairing
        })
    }

    /// OpenMP's scopes nest, but code from GCC never reports the end of some.
    fn close_openmp_scopes_within(&mut self, depth: usize, batch: &mut OpenBatch) {
        for inner in (depth + 1..self.open.len()).rev() {
            if !self.open[inner].signature.is_kokkos() {
                self.close_unreported(inner, batch);
            }
        }
    }

    fn close_unreported(&mut self, depth: usize, batch: &mut OpenBatch) {
        let time_ns = self.last_ns;
        self.close(depth, ScopeEnd::Unreported { time_ns }, batch);
    }

    #[inline]
    fn close(&mut self, depth: usize, end: ScopeEnd, batch: &mut OpenBatch) {
        match self.open.remove(depth).begin {
            BeginPlace::InOpenBatch { row } => {
                let row = &mut batch.rows[row];
                if matches!(end, ScopeEnd::Unreported { .. }) {
                    row.kind = Kind::INSTANT;
                } else {
                    row.kind = Kind::SPAN;
                    row.end = Some(end);
                }
            }
            BeginPlace::Written { words, context } => {
                // An end event takes its name from the begin, but not its time.
                let call = batch.keep_call(&words, 0);
                batch.rows.push(CallRow {
                    kind: Kind::END,
                    call,
                    end: Some(end),
                    context,
                });
            }
        }
    }

    /// Copies the begins of open scopes out of a batch that is about to be written.
    pub fn copy_open_scopes(&mut self, batch: &OpenBatch) {
        for scope in &mut self.open {
            if let BeginPlace::InOpenBatch { row } = scope.begin {
                let row = &batch.rows[row];
                scope.begin = BeginPlace::Written {
                    words: batch.call(row.call).words().into(),
                    context: row.context.clone(),
                };
            }
        }
    }

    /// Ends every open scope, and tells how many there were.
    pub fn finish(mut self, time_ns: i64, batch: &mut OpenBatch) -> u64 {
        let count = self.open.len();
        for depth in (0..count).rev() {
            self.close(depth, ScopeEnd::Unfinished { time_ns }, batch);
        }
        count as u64
    }
}

#[inline]
fn pairing_of_begin(record: WireRecord<'_>) -> Pairing {
    match record.id() {
        BEGIN_FOR | BEGIN_REDUCE | BEGIN_SCAN | BEGIN_FENCE | BEGIN_TOOL_FENCE => {
            Pairing::KokkosHandle(record.get(position::KERNEL_HANDLE))
        }
        TASK_SCHEDULE => Pairing::TaskSwitch {
            interrupted: record.get(position::SCHEDULE_PRIOR_TASK),
            running: record.get(position::SCHEDULE_NEXT_TASK),
        },
        _ => Pairing::Innermost,
    }
}

/// None if the call cannot end a scope.
#[inline]
fn pairing_of_end(signature: &Signature, record: WireRecord<'_>) -> Option<Pairing> {
    match signature.id {
        END_FOR | END_REDUCE | END_SCAN | END_FENCE => Some(Pairing::KokkosHandle(
            record.get(position::KERNEL_END_HANDLE),
        )),
        TASK_SCHEDULE => Some(Pairing::TaskSwitch {
            interrupted: record.get(position::SCHEDULE_NEXT_TASK),
            running: record.get(position::SCHEDULE_PRIOR_TASK),
        }),
        POP_REGION | END_DEEP_COPY | PARALLEL_END | MUTEX_ACQUIRED => Some(Pairing::Innermost),
        _ if signature.is_kokkos() => None,
        _ if endpoint_of(signature, record) == Some(SCOPE_END) => Some(Pairing::Innermost),
        _ => None,
    }
}

fn endpoint_of(signature: &Signature, record: WireRecord<'_>) -> Option<u64> {
    Some(record.get(signature.position_of(Type::Endpoint)?))
}

/// The kind of event for a call that ends no scope.
#[inline]
fn kind_of(signature: &Signature, record: WireRecord<'_>) -> Kind {
    match signature.id {
        // Sections overlap as they please.
        START_SECTION => Kind::ASYNC_BEGIN,
        STOP_SECTION => Kind::ASYNC_END,
        _ if begins_scope(signature, record) => Kind::BEGIN,
        _ => Kind::INSTANT,
    }
}

#[inline]
fn begins_scope(signature: &Signature, record: WireRecord<'_>) -> bool {
    if signature.closer.is_none() {
        return false;
    }
    if signature.is_kokkos() {
        return true;
    }
    match signature.id {
        // These last from wherever the runtime happened to start until exit, across any other
        // scope.
        THREAD_BEGIN => false,
        IMPLICIT_TASK if record.get(position::IMPLICIT_TASK_FLAGS) & TASK_INITIAL != 0 => false,
        TASK_SCHEDULE => {
            let status = record.get(position::SCHEDULE_STATUS);
            let has_next_task = record.get(position::SCHEDULE_NEXT_TASK) != 0;
            matches!(status, TASK_YIELD | TASK_SWITCH) && has_next_task
        }
        _ => endpoint_of(signature, record).is_none_or(|endpoint| endpoint == SCOPE_BEGIN),
    }
}

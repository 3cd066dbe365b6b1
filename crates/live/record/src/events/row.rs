//! An event that stands for a call or a pair of calls, before it has a name or arguments.

use std::sync::Arc;

use tracereel_model::Kind;

use crate::caller::Caller;

/// Where a call's record is kept in its batch, in words.
#[derive(Clone, Copy)]
pub struct CallPosition(pub u32);

/// What a call's record does not say about it.
#[derive(Clone)]
pub struct CallContext {
    pub caller: Caller,
    /// The function that an OpenMP construct is in, or the name of a Kokkos section.
    pub label: Option<Arc<str>>,
    /// Whether Kokkos is so old that its device identifiers hold no device number.
    pub has_old_device_ids: bool,
}

/// How a scope ended.
#[derive(Clone, Copy)]
pub enum ScopeEnd {
    /// With this call.
    Reported(CallPosition),
    /// With a scope around it.
    Unreported { time_ns: i64 },
    /// With its process.
    Unfinished { time_ns: i64 },
}

pub struct CallRow {
    pub kind: Kind,
    /// Its call, or for an end event the begin that it ends.
    pub call: CallPosition,
    pub end: Option<ScopeEnd>,
    pub context: CallContext,
}

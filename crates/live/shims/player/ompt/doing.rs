//! What each thread is doing, and the states in which OMPT says so.

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use crate::callbacks::{
    MUTEX_ATOMIC, MUTEX_CRITICAL, MUTEX_ORDERED, SYNC_TASKGROUP, SYNC_TASKWAIT,
};

/// `ompt_state_t`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadState {
    Undefined = 0x102,
    WorkSerial = 0x000,
    WorkParallel = 0x001,
    WaitBarrier = 0x010,
    WaitTaskwait = 0x020,
    WaitTaskgroup = 0x021,
    WaitLock = 0x041,
    WaitCritical = 0x042,
    WaitAtomic = 0x043,
    WaitOrdered = 0x044,
    Idle = 0x100,
}

impl ThreadState {
    /// In the order in which a tool enumerates them, which starts from the undefined one.
    const ALL: [Self; 11] = [
        Self::Undefined,
        Self::WorkSerial,
        Self::WorkParallel,
        Self::WaitBarrier,
        Self::WaitTaskwait,
        Self::WaitTaskgroup,
        Self::WaitLock,
        Self::WaitCritical,
        Self::WaitAtomic,
        Self::WaitOrdered,
        Self::Idle,
    ];

    /// The state that is enumerated after the one with this number.
    pub fn after(number: c_int) -> Option<Self> {
        let position = Self::ALL
            .iter()
            .position(|&state| state as c_int == number)?;
        Self::ALL.get(position + 1).copied()
    }

    pub fn name(self) -> &'static CStr {
        match self {
            Self::Undefined => c"ompt_state_undefined",
            Self::WorkSerial => c"ompt_state_work_serial",
            Self::WorkParallel => c"ompt_state_work_parallel",
            Self::WaitBarrier => c"ompt_state_wait_barrier",
            Self::WaitTaskwait => c"ompt_state_wait_taskwait",
            Self::WaitTaskgroup => c"ompt_state_wait_taskgroup",
            Self::WaitLock => c"ompt_state_wait_lock",
            Self::WaitCritical => c"ompt_state_wait_critical",
            Self::WaitAtomic => c"ompt_state_wait_atomic",
            Self::WaitOrdered => c"ompt_state_wait_ordered",
            Self::Idle => c"ompt_state_idle",
        }
    }
}

/// What a thread waits for.
#[derive(Clone, Copy)]
pub struct Wait {
    pub state: ThreadState,
    pub wait_id: u64,
}

impl Wait {
    pub fn in_sync_region(kind: u64) -> Self {
        let state = match kind {
            SYNC_TASKWAIT => ThreadState::WaitTaskwait,
            SYNC_TASKGROUP => ThreadState::WaitTaskgroup,
            _ => ThreadState::WaitBarrier,
        };
        Self { state, wait_id: 0 }
    }

    pub fn for_mutex(kind: u64, wait_id: u64) -> Self {
        let state = match kind {
            MUTEX_CRITICAL => ThreadState::WaitCritical,
            MUTEX_ATOMIC => ThreadState::WaitAtomic,
            MUTEX_ORDERED.. => ThreadState::WaitOrdered,
            _ => ThreadState::WaitLock,
        };
        Self { state, wait_id }
    }
}

/// A target region that a thread is in.
#[derive(Clone, Copy)]
pub struct TargetRegion {
    pub device: u64,
    pub number: u64,
}

/// What a thread is doing. Its own number and its task's are 0 until it has them.
#[derive(Clone, Copy)]
pub struct Doing {
    pub thread: u64,
    pub task: u64,
    pub wait: Option<Wait>,
    pub target: Option<TargetRegion>,
}

thread_local! {
    pub static DOING: Cell<Doing> = const {
        Cell::new(Doing {
            thread: 0,
            task: 0,
            wait: None,
            target: None,
        })
    };
}

//! Makes calls as a runtime would: the tool is initialized first and finalized last, and every scope ends.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use tracereel_model::ompt::ThreadKind;
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::NO_TEXT;

use crate::interface::Interface;
use crate::pipe::{MAIN_THREAD, Pipe};
use crate::plan::{self, Call, Word};

/// The version that Kokkos 4.5 to 5.1 tell a tool, and that LLVM's runtime does.
const KOKKOS_INTERFACE: u64 = 20240906;
const OPENMP_VERSION: u64 = 201611;

/// The call that will end a scope.
#[derive(Clone, Copy)]
pub struct EndingCall {
    thread: u32,
    /// Pairs it with the call that began the scope. Later scopes have greater ones.
    pub handle: u64,
    /// The callback that began it.
    pub opener: &'static Signature,
    pub words: [u64; MOST_END_PARAMETERS],
}

/// When a scope is to end. The greatest is the earliest, and then the one that began last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Due {
    time_ns: Reverse<i64>,
    handle: u64,
    /// In [`ToolCaller::scheduled`], which keeps the heap's entries small.
    position: usize,
}

/// A scope that was begun by a moment: a thread, an initial task or a section.
#[derive(PartialEq, Eq, Hash)]
struct LastingScope {
    closer: u16,
    identity: u64,
}

#[derive(Clone, Copy)]
struct Finalization {
    thread: u32,
    time_ns: i64,
}

pub struct ToolCaller<W> {
    pub pipe: Pipe<W>,
    interface: Interface,
    has_started: bool,
    /// If the trace lacks the start of its OpenMP runtime, the threads that the tool has heard of.
    introduced: Option<HashSet<u32>>,
    pub now_ns: i64,
    last_handle: u64,
    due: BinaryHeap<Due>,
    scheduled: Vec<EndingCall>,
    free_positions: Vec<usize>,
    lasting: HashMap<LastingScope, EndingCall>,
    /// Tools keep one stack of regions for all threads, and do not survive a pop too many.
    open_regions: u64,
    /// The bytes of each live foreign allocation, by address.
    allocations: BTreeMap<u64, u64>,
    finalization: Option<Finalization>,
}

impl<W: Write> ToolCaller<W> {
    pub fn new(pipe: Pipe<W>, interface: Interface) -> Self {
        Self {
            now_ns: pipe.latest_ns,
            pipe,
            interface,
            has_started: false,
            introduced: None,
            last_handle: 0,
            due: BinaryHeap::new(),
            scheduled: Vec::new(),
            free_positions: Vec::new(),
            lasting: HashMap::default(),
            open_regions: 0,
            allocations: BTreeMap::new(),
            finalization: None,
        }
    }

    fn call_now<const N: usize>(
        &mut self,
        thread: u32,
        id: u16,
        parameters: [u64; N],
    ) -> io::Result<()> {
        self.pipe
            .call(thread, id, self.now_ns, parameters.into_iter())
    }

    /// Makes a call, and tells what would end its scope.
    #[inline]
    pub fn begin(&mut self, thread: u32, call: &Call, slots: &[i64]) -> io::Result<EndingCall> {
        self.last_handle += 1;
        let handle = self.last_handle;
        let mut end = EndingCall {
            thread,
            handle,
            opener: call.signature,
            words: [0; _],
        };
        for (word, source) in end.words.iter_mut().zip(&call.end) {
            *word = source.read(slots, handle);
        }
        let id = call.signature.id;
        if !self.prepare_for(thread, id)? {
            return Ok(end);
        }
        if call
            .words
            .iter()
            .any(|word| matches!(word, Word::Spelt(..)))
        {
            let read = |word: &Word| match *word {
                Word::Spelt(slot, slot_type) => {
                    self.pipe.text(&plan::spelt(slot_type.value(slots[slot])))
                }
                word => word.read(slots, handle),
            };
            let words: Vec<_> = call.words.iter().map(read).collect();
            self.pipe.call(thread, id, self.now_ns, words.into_iter())?;
        } else {
            let words = call.words.iter().map(|word| word.read(slots, handle));
            self.pipe.call(thread, id, self.now_ns, words)?;
        }
        Ok(end)
    }

    /// Makes the calls that must come before this one. `false` if it is not to be made now.
    #[inline]
    fn prepare_for(&mut self, thread: u32, id: u16) -> io::Result<bool> {
        match id {
            INIT_LIBRARY | INITIALIZE if self.has_started => return Ok(false),
            INIT_LIBRARY | INITIALIZE => self.has_started = true,
            _ => self.ensure_started()?,
        }
        let is_new_thread = self
            .introduced
            .as_mut()
            .is_some_and(|threads| threads.insert(thread));
        if is_new_thread && id != THREAD_BEGIN {
            self.introduce(thread)?;
        }
        match id {
            FINALIZE_LIBRARY | FINALIZE => {
                self.finalization = Some(Finalization {
                    thread,
                    time_ns: self.now_ns,
                });
                Ok(false)
            }
            POP_REGION => Ok(self.pop_region()),
            PUSH_REGION => {
                self.open_regions += 1;
                Ok(true)
            }
            _ => Ok(true),
        }
    }

    /// `false` if none is open.
    fn pop_region(&mut self) -> bool {
        let is_open = self.open_regions > 0;
        self.open_regions = self.open_regions.saturating_sub(1);
        is_open
    }

    /// Initializes the tool, if the trace has not said how that went.
    #[inline]
    fn ensure_started(&mut self) -> io::Result<()> {
        if self.has_started {
            return Ok(());
        }
        self.has_started = true;
        match self.interface {
            Interface::Kokkos => self.call_now(MAIN_THREAD, INIT_LIBRARY, [KOKKOS_INTERFACE]),
            Interface::Ompt => {
                const INITIAL_DEVICE: u64 = 0;
                const PROCESSORS: u64 = 1;
                self.introduced = Some(HashSet::default());
                self.call_now(
                    MAIN_THREAD,
                    INITIALIZE,
                    [OPENMP_VERSION, NO_TEXT, INITIAL_DEVICE, PROCESSORS],
                )
            }
        }
    }

    /// Begins a thread whose own beginning was cut away. Tools set their state up in that call.
    #[cold]
    fn introduce(&mut self, thread: u32) -> io::Result<()> {
        let kind = if thread == MAIN_THREAD {
            ThreadKind::INITIAL
        } else {
            ThreadKind::WORKER
        };
        let unused_number = u64::MAX - u64::from(thread);
        self.call_now(thread, THREAD_BEGIN, [kind.0 as u64, unused_number])
    }

    #[inline]
    pub fn end(&mut self, end: &EndingCall, time_ns: i64) -> io::Result<()> {
        let Some(closer) = end.opener.end() else {
            return Ok(());
        };
        if closer.id == POP_REGION && !self.pop_region() {
            return Ok(());
        }
        let words = &end.words[..closer.parameters.len()];
        self.pipe
            .call(end.thread, closer.id, time_ns, words.iter().copied())
    }

    /// Has a scope end when its time comes.
    #[inline]
    pub fn schedule(&mut self, end: EndingCall, time_ns: i64) {
        let position = self.free_positions.pop().unwrap_or(self.scheduled.len());
        match self.scheduled.get_mut(position) {
            Some(free) => *free = end,
            None => self.scheduled.push(end),
        }
        self.due.push(Due {
            time_ns: Reverse(time_ns),
            handle: end.handle,
            position,
        });
    }

    /// Ends the scopes that are due by a time.
    #[inline]
    pub fn end_due(&mut self, until_ns: i64) -> io::Result<()> {
        while let Some(&Due {
            time_ns: Reverse(time_ns),
            position,
            ..
        }) = self.due.peek()
            && time_ns <= until_ns
        {
            self.due.pop();
            self.free_positions.push(position);
            self.now_ns = time_ns;
            let end = self.scheduled[position];
            self.end(&end, time_ns)?;
        }
        Ok(())
    }

    /// Makes a call that has no end of its own in the trace, though it may begin or end a lasting scope.
    pub fn moment(&mut self, thread: u32, call: &Call, slots: &[i64]) -> io::Result<()> {
        let end = self.begin(thread, call, slots)?;
        let word = |position: usize| call.words[position].read(slots, 0);
        let scope = |closer, position| LastingScope {
            closer,
            identity: word(position),
        };
        match call.signature.id {
            THREAD_BEGIN => self
                .lasting
                .insert(scope(THREAD_END, position::THREAD_BEGIN_THREAD), end),
            THREAD_END => self
                .lasting
                .remove(&scope(THREAD_END, position::THREAD_END_THREAD)),
            START_SECTION => self
                .lasting
                .insert(scope(STOP_SECTION, position::SECTION_ID), end),
            STOP_SECTION => self
                .lasting
                .remove(&scope(STOP_SECTION, position::SECTION_ID)),
            IMPLICIT_TASK => {
                let task = scope(IMPLICIT_TASK, position::IMPLICIT_TASK_TASK);
                let begins = word(position::IMPLICIT_TASK_ENDPOINT) == SCOPE_BEGIN;
                if begins && word(position::IMPLICIT_TASK_FLAGS) & TASK_INITIAL != 0 {
                    self.lasting.insert(task, end)
                } else {
                    self.lasting.remove(&task)
                }
            }
            _ => None,
        };
        Ok(())
    }

    /// Allocates, or for a negative size releases. `false` for a release of what was never allocated.
    ///
    /// Tools abort if memory is freed that they never saw allocated, or allocated twice.
    pub fn change_memory(&mut self, call: &Call, slots: &[i64]) -> io::Result<bool> {
        let word = |position: usize| call.words[position].read(slots, 0);
        let space = word(position::ALLOCATION_SPACE);
        let name = word(position::ALLOCATION_NAME);
        let address = word(position::ALLOCATION_ADDRESS);
        let change = word(position::ALLOCATION_BYTES).cast_signed();
        self.ensure_started()?;
        let earlier = self.allocations.remove(&address);
        if let Some(bytes) = earlier {
            self.call_now(MAIN_THREAD, DEALLOCATE, [space, name, address, bytes])?;
        }
        if change > 0 {
            let bytes = change.cast_unsigned();
            self.allocations.insert(address, bytes);
            self.call_now(MAIN_THREAD, ALLOCATE, [space, name, address, bytes])?;
        }
        Ok(earlier.is_some() || change >= 0)
    }

    /// Closes every scope, with these that are still `open`, and finalizes the tool. Tells how many had no end.
    pub fn finish(&mut self, mut open: Vec<EndingCall>) -> io::Result<u64> {
        self.ensure_started()?;
        self.end_due(i64::MAX)?;
        open.extend(self.lasting.drain().map(|(_, end)| end));
        open.sort_by_key(|end| Reverse(end.handle));
        for end in &open {
            self.end(end, self.now_ns)?;
        }
        let id = if self.interface == Interface::Kokkos {
            FINALIZE_LIBRARY
        } else {
            FINALIZE
        };
        let stated = self.finalization.unwrap_or(Finalization {
            thread: MAIN_THREAD,
            time_ns: self.now_ns,
        });
        self.now_ns = stated.time_ns.max(self.pipe.latest_ns);
        self.call_now(stated.thread, id, [])?;
        self.pipe.flush()?;
        Ok(open.len() as u64)
    }
}

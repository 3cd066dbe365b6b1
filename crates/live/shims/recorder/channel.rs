//! Each thread's way to the collector: it joins a ring at its first call, and waits when that is
//! full.

use std::cell::Cell;
use std::ffi::c_void;
use std::fs;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::code_map::{AddressRange, KnownCode, MapsLine};
use crate::environment::JobPlace;
use crate::ring::{Counter, Ring};
use crate::ring_writer::RecordedParameter::{self, Text, Word};
use crate::ring_writer::{RingWriter, Stamp, Vacancy};
use crate::session::{Session, count};
use crate::system::{self, ThreadExitHook, keeping_errno, now_ns};
use crate::wire::{self, mapping, thread};

/// 8 MiB for a process's main thread, which makes most calls.
const MAIN_RING_WORDS: usize = 1 << 20;
/// 1 MiB for each other thread, since there may be hundreds.
const OTHER_RING_WORDS: usize = 1 << 17;
/// How long a thread sleeps before it looks at its full ring again.
const FULL_RING_PAUSE: Duration = Duration::from_micros(500);
/// Finding out whether the collector lives takes system calls, so it is done only this often.
const PAUSES_BETWEEN_CHECKS: u64 = 64;
/// About ten seconds. A collector that has read nothing by then could not open the ring.
const MOST_PAUSES_UNREAD: u64 = 20_000;
/// Threads are numbered from here if `/proc` does not tell their ids. Linux's stay far below.
const FIRST_INVENTED_THREAD_ID: u64 = 1 << 30;

/// What a thread keeps.
pub struct Channel {
    ring: RingWriter,
    /// Once set, every call is counted as lost.
    has_failed: Cell<bool>,
    thread_id: Cell<Option<u64>>,
    /// The last handle given to Kokkos. It is here because reaching a thread-local takes a call.
    last_handle: Cell<u64>,
    /// Code whose file the collector was told of.
    known_code: KnownCode,
}

// Runtimes still call after the destructors of thread-locals have run.
const _: () = assert!(!std::mem::needs_drop::<Channel>());

thread_local! {
    pub static CHANNEL: Channel = const {
        Channel {
            ring: RingWriter::detached(),
            has_failed: Cell::new(false),
            thread_id: Cell::new(None),
            last_handle: Cell::new(0),
            known_code: KnownCode::empty(),
        }
    };
}

/// [`Channel::send`] on this thread's channel.
pub fn send(id: u16, arguments: &[RecordedParameter<'_>]) {
    CHANNEL.with(|channel| channel.send(id, arguments));
}

impl Channel {
    /// Records a call, timed after any wait for room, so that the wait falls before a scope that it
    /// begins.
    #[inline(always)]
    pub fn send(&self, id: u16, arguments: &[RecordedParameter<'_>]) {
        self.send_stamped(Stamp::Last, id, arguments);
    }

    /// Records a call that ends a scope, timed before any wait for room.
    #[inline(always)]
    pub fn send_end(&self, id: u16, arguments: &[RecordedParameter<'_>]) {
        self.send_stamped(Stamp::At(now_ns()), id, arguments);
    }

    #[inline(always)]
    fn send_stamped(&self, stamp: Stamp, id: u16, arguments: &[RecordedParameter<'_>]) {
        let make_room = |words| self.make_room(words);
        let cut_texts = self.ring.write(id, arguments, stamp, make_room);
        for _ in 0..cut_texts {
            count(Counter::Shortened);
        }
    }

    #[cold]
    #[inline(never)]
    fn make_room(&self, words: usize) {
        let has_room = !self.has_failed.get() && keeping_errno(|| self.wait_for_room(words));
        if !has_room {
            self.has_failed.set(true);
            count(Counter::Lost);
        }
    }

    /// Tells whether room was found.
    fn wait_for_room(&self, words: usize) -> bool {
        let Some(session) = Session::get() else {
            return false;
        };
        // With no collector to remove it, a ring's file would stay behind.
        if !self.ring.is_attached() && session.is_collecting() {
            self.join_ring(session);
        }
        let mut pauses = 0;
        loop {
            match self.ring.look_for_room(words) {
                Vacancy::Found => return true,
                Vacancy::Unusable => return false,
                Vacancy::NeverRead if pauses >= MOST_PAUSES_UNREAD => return false,
                Vacancy::NeverRead | Vacancy::Full => {}
            }
            pauses += 1;
            if pauses % PAUSES_BETWEEN_CHECKS == 0 && !session.is_collecting() {
                return false;
            }
            std::thread::sleep(FULL_RING_PAUSE);
        }
    }

    /// Makes this thread's ring, if there is space for one.
    fn join_ring(&self, session: &Session) {
        let exit_hook = install_hooks();
        let thread_id = self.thread_id();
        let is_main = thread_id == u64::from(std::process::id());
        let data_words = if is_main {
            MAIN_RING_WORDS
        } else {
            OTHER_RING_WORDS
        };
        // The time keeps apart threads that get the same id.
        let name = format!("{:020}-{thread_id}", now_ns());
        let Some(file) = session.create_ring(&name, Ring::HEADER_WORDS + data_words) else {
            return;
        };
        self.ring.attach(file);
        if let Some(exit_hook) = exit_hook {
            exit_hook.arm();
        }
        self.introduce_thread();
    }

    fn introduce_thread(&self) {
        let rank = JobPlace::own().map_or(wire::UNKNOWN, |place| place.rank.into());
        let process_name = fs::read("/proc/self/comm").unwrap_or_default();
        let thread_name = fs::read("/proc/thread-self/comm").unwrap_or_default();
        let mut arguments = [Word(0); thread::COUNT];
        arguments[thread::PROCESS_ID] = Word(std::process::id().into());
        arguments[thread::THREAD_ID] = Word(self.thread_id());
        arguments[thread::RANK] = Word(rank);
        arguments[thread::PROCESS_NAME] = Text(Some(process_name.trim_ascii_end()));
        arguments[thread::THREAD_NAME] = Text(Some(thread_name.trim_ascii_end()));
        // No time, so that the collector learns whose ring it is before anything else.
        self.send_stamped(Stamp::At(0), wire::THREAD, &arguments);
    }

    /// The kernel's id of this thread.
    pub fn thread_id(&self) -> u64 {
        static NEXT_INVENTED: AtomicU64 = AtomicU64::new(FIRST_INVENTED_THREAD_ID);
        if let Some(id) = self.thread_id.get() {
            return id;
        }
        let id = read_thread_id().unwrap_or_else(|| NEXT_INVENTED.fetch_add(1, Relaxed));
        self.thread_id.set(Some(id));
        id
    }

    /// A number that pairs a Kokkos begin on this thread with its end.
    #[inline(always)]
    pub fn new_handle(&self) -> u64 {
        let handle = self.last_handle.get().wrapping_add(1);
        self.last_handle.set(handle);
        handle
    }

    /// Tells the collector which file holds the code at `address`: the process may be gone when it
    /// looks.
    #[inline]
    pub fn describe_code(&self, address: u64) {
        if address != 0 && !self.known_code.contains(address) {
            keeping_errno(|| self.send_mapping(address));
        }
    }

    #[cold]
    fn send_mapping(&self, address: u64) {
        let Some(line) = MapsLine::holding(address) else {
            // Looking again would find no more.
            self.known_code.add(AddressRange::only(address));
            return;
        };
        let mut arguments = [Word(0); mapping::COUNT];
        arguments[mapping::START] = Word(line.addresses.start);
        arguments[mapping::END] = Word(line.addresses.end);
        arguments[mapping::FILE_OFFSET] = Word(line.file_offset);
        arguments[mapping::PATH] = Text(Some(&line.path));
        self.send(wire::MAPPING, &arguments);
        self.known_code.add(line.addresses);
    }
}

/// `gettid` is missing from the C libraries of older clusters.
fn read_thread_id() -> Option<u64> {
    let link = fs::read_link("/proc/thread-self").ok()?;
    link.file_name()?.to_str()?.parse().ok()
}

/// Makes sure that forks are heard of, and gives the hook by which a thread's end is.
fn install_hooks() -> Option<&'static ThreadExitHook> {
    static EXIT_HOOK: OnceLock<Option<ThreadExitHook>> = OnceLock::new();
    let install = || {
        system::in_forked_child(leave_parents_ring);
        ThreadExitHook::new(end_ring)
    };
    EXIT_HOOK.get_or_init(install).as_ref()
}

extern "C" fn end_ring(_: *mut c_void) {
    CHANNEL.with(|channel| channel.ring.end());
}

/// To the collector a forked child is a new process, of which it knows nothing.
extern "C" fn leave_parents_ring() {
    CHANNEL.with(|channel| {
        channel.ring.detach();
        channel.thread_id.set(None);
        channel.known_code.clear();
    });
}

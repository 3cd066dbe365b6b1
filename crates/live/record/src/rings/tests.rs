use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;

use tracereel_model::Notes;
use tracereel_shims::callbacks::POP_REGION;
use tracereel_shims::ring::{self, Ring};
use tracereel_shims::wire::{self, WORD_BYTES};

use super::mapped_file::MappedFile;
use super::{EndCheck, Rings};
use crate::test_records::TestRecord;

/// An introduction takes 4 of them, and each call 2.
const DATA_WORDS: usize = 9;

/// A thread's end of its ring.
struct TestThread(MappedFile);

impl TestThread {
    fn join(rings: &Rings, thread: u64) -> Self {
        let name = format!("{thread}.{}", ring::EXTENSION);
        let file = File::create_new(rings.folders()[0].join(name)).unwrap();
        let bytes = (Ring::HEADER_WORDS + DATA_WORDS) * WORD_BYTES;
        file.set_len(bytes as u64).unwrap();
        let own = Self(MappedFile::new(file).unwrap());
        let process = std::process::id().into();
        own.write(&TestRecord::new(wire::THREAD, 0, &[process, thread]).words());
        own
    }

    fn ring(&self) -> Ring<'_> {
        Ring::new(self.0.words()).unwrap()
    }

    fn write(&self, words: &[u64]) {
        for &word in words {
            let position = self.ring().written.fetch_add(1, Relaxed) as usize;
            self.ring().data[position % DATA_WORDS].store(word, Relaxed);
        }
    }

    fn call_at(&self, time_ns: i64) {
        self.write(&TestRecord::new(POP_REGION, time_ns, &[]).words());
    }
}

fn new_rings() -> Rings {
    Rings::new(tempfile::tempdir().unwrap()).unwrap()
}

fn drain(rings: &mut Rings) -> Vec<String> {
    let mut calls = Vec::new();
    rings.drain(EndCheck::Threads, |caller, record| {
        if record.id() != wire::THREAD {
            calls.push(format!("{} at {}", caller.thread, record.time_ns()));
        }
    });
    calls
}

fn losses(rings: &Rings) -> Vec<String> {
    let mut notes = Notes::default();
    rings.count_losses(&mut notes);
    notes.0.into_iter().map(|note| note.text).collect()
}

#[test]
fn the_calls_of_all_threads_come_in_time_order() {
    let mut rings = new_rings();
    let first = TestThread::join(&rings, 1);
    let second = TestThread::join(&rings, 2);
    first.call_at(10);
    first.call_at(40);
    second.call_at(20);
    second.call_at(30);
    assert_eq!(
        drain(&mut rings),
        ["1 at 10", "2 at 20", "2 at 30", "1 at 40"]
    );
}

#[test]
fn padding_at_the_end_of_a_ring_is_passed_over() {
    let mut rings = new_rings();
    let thread = TestThread::join(&rings, 1);
    thread.call_at(10);
    thread.call_at(20);
    drain(&mut rings);
    thread.write(&[wire::header(wire::PADDING, 0, 1)]);
    thread.call_at(30);
    assert_eq!(drain(&mut rings), ["1 at 30"]);
    assert_eq!(thread.ring().read.load(Relaxed), DATA_WORDS as u64 + 2);
}

#[test]
fn an_ended_thread_is_read_to_its_end_and_let_go() {
    let mut rings = new_rings();
    let thread = TestThread::join(&rings, 1);
    drain(&mut rings);
    assert_eq!(
        losses(&rings),
        ["later calls of threads that outlived the program"]
    );
    thread.call_at(10);
    thread.ring().ended.store(1, Relaxed);
    assert_eq!(drain(&mut rings), ["1 at 10"]);
    assert!(losses(&rings).is_empty());
}

#[test]
fn an_overwritten_ring_is_given_up_and_never_blocks_its_thread() {
    let no_length = [0, 0];
    let past_the_end = [wire::header(POP_REGION, 0, DATA_WORDS), 0];
    let too_many_parameters = [wire::header(POP_REGION, 1, 2), 0];
    let in_the_future = [wire::header(POP_REGION, 0, 2), i64::MAX as u64];
    for damage in [no_length, past_the_end, too_many_parameters, in_the_future] {
        let mut rings = new_rings();
        let thread = TestThread::join(&rings, 1);
        thread.call_at(10);
        thread.write(&damage);
        assert_eq!(drain(&mut rings), ["1 at 10"]);
        thread.call_at(20);
        assert!(drain(&mut rings).is_empty());
        let ring = thread.ring();
        assert_eq!(ring.read.load(Relaxed), ring.written.load(Relaxed));
        assert!(losses(&rings)[0].contains("unreadable"));
    }
}

//! Invents small traces of a GPU job, with their events in any order.

use proptest::prelude::*;

use crate::model::{Arguments, Event};

const HOST: i64 = 100;
const DEVICE: i64 = 0;
const STREAMS: [i64; 2] = [7, 8];

/// How an operator is written.
#[derive(Clone, Copy, Debug)]
enum Spelling {
    Span,
    BeginAndEnd,
    BeginAndNamelessEnd,
}

/// Something that a thread does, after a gap.
#[derive(Clone, Debug)]
enum Work {
    Operator {
        gap: i64,
        spelling: Spelling,
        inside: Vec<Work>,
    },
    Launch {
        gap: i64,
        stream: usize,
        kernel_duration: i64,
    },
}

fn work() -> impl Strategy<Value = Work> {
    let spelling = || {
        prop_oneof![
            Just(Spelling::Span),
            Just(Spelling::BeginAndEnd),
            Just(Spelling::BeginAndNamelessEnd)
        ]
    };
    let launch =
        (1..9i64, 0..STREAMS.len(), 1..60i64).prop_map(|(gap, stream, kernel_duration)| {
            Work::Launch {
                gap,
                stream,
                kernel_duration,
            }
        });
    launch.prop_recursive(3, 8, 3, move |inner| {
        (1..9i64, spelling(), prop::collection::vec(inner, 0..3)).prop_map(
            |(gap, spelling, inside)| Work::Operator {
                gap,
                spelling,
                inside,
            },
        )
    })
}

/// A main thread that runs steps, other threads that run across them, and the kernels of all.
pub fn trace() -> impl Strategy<Value = Vec<Event>> {
    let works = || prop::collection::vec(work(), 0..4);
    let threads = (
        prop::collection::vec(works(), 1..4),
        prop::collection::vec(works(), 0..3),
    );
    threads
        .prop_map(|(steps, others)| Job::run(&steps, &others))
        .prop_shuffle()
}

#[derive(Default)]
struct Job {
    events: Vec<Event>,
    thread: i64,
    now: i64,
    launches: i64,
    /// When each stream's last kernel ends.
    busy_until: [i64; STREAMS.len()],
}

impl Job {
    fn run(steps: &[Vec<Work>], other_threads: &[Vec<Work>]) -> Vec<Event> {
        let mut job = Self {
            thread: 1,
            ..Self::default()
        };
        for (number, works) in steps.iter().enumerate() {
            let start = job.advance(2);
            job.do_all(works, 0);
            let step = job.on_host(
                "X",
                &format!("ProfilerStep#{number}"),
                "user_annotation",
                start,
            );
            let end = job.advance(1);
            job.events.push(Event {
                dur: Some(end - start),
                ..step
            });
        }
        for works in other_threads {
            job.thread += 1;
            job.now = 0;
            job.do_all(works, 0);
        }
        job.events
    }

    fn advance(&mut self, time: i64) -> i64 {
        self.now += time;
        self.now
    }

    fn on_host(&self, phase: &str, name: &str, category: &str, ts: i64) -> Event {
        let [ph, name, cat] = [phase, name, category].map(str::to_owned);
        Event {
            ph,
            name,
            cat,
            pid: HOST,
            tid: self.thread,
            ts,
            ..Event::default()
        }
    }

    fn do_all(&mut self, works: &[Work], depth: usize) {
        for work in works {
            match *work {
                Work::Operator {
                    gap,
                    spelling,
                    ref inside,
                } => self.operator(gap, spelling, inside, depth),
                Work::Launch {
                    gap,
                    stream,
                    kernel_duration,
                } => self.launch(gap, stream, kernel_duration),
            }
        }
    }

    fn operator(&mut self, gap: i64, spelling: Spelling, inside: &[Work], depth: usize) {
        let start = self.advance(gap);
        self.do_all(inside, depth + 1);
        let end = self.advance(gap);
        let name = format!("op {depth}.{}", gap % 2);
        let event = |phase, name, time| self.on_host(phase, name, "cpu_op", time);
        let events = match spelling {
            Spelling::Span => vec![Event {
                dur: Some(end - start),
                ..event("X", &name, start)
            }],
            Spelling::BeginAndEnd => vec![event("B", &name, start), event("E", &name, end)],
            Spelling::BeginAndNamelessEnd => vec![event("B", &name, start), event("E", "", end)],
        };
        self.events.extend(events);
    }

    fn launch(&mut self, gap: i64, stream: usize, kernel_duration: i64) {
        self.launches += 1;
        let id = Some(self.launches);
        let start = self.advance(gap);
        let end = self.advance(gap);
        let kernel_start = end.max(self.busy_until[stream]) + 1;
        self.busy_until[stream] = kernel_start + kernel_duration;

        let args = Arguments { correlation: id };
        let call = self.on_host("X", "cudaLaunchKernel", "cuda_runtime", start);
        let on_device = |phase, name, category| Event {
            pid: DEVICE,
            tid: STREAMS[stream],
            ..self.on_host(phase, name, category, kernel_start)
        };
        let events = [
            Event {
                dur: Some(end - start),
                args: args.clone(),
                ..call
            },
            Event {
                id,
                ..self.on_host("s", "ac2g", "ac2g", start)
            },
            Event {
                dur: Some(kernel_duration),
                args,
                ..on_device("X", "gemm", "kernel")
            },
            Event {
                id,
                bp: Some("e".to_owned()),
                ..on_device("f", "ac2g", "ac2g")
            },
        ];
        self.events.extend(events);
    }
}

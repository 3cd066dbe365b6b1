//! Makes the calls, and passes the turn from thread to thread.

use std::collections::HashMap;
use std::io::Stdin;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::clock;
use crate::input::CallStream;
use crate::kokkos::KokkosTool;
use crate::ompt::OmptTool;
use crate::outcome;
use crate::texts::TextTable;
use crate::wire::{self, define_text, switch_thread};

/// As much as runtimes give their own threads.
const STACK_BYTES: usize = 8 << 20;
/// The number of the player's main thread, which makes the first call and never ends early.
const MAIN_THREAD: u64 = 0;

pub enum LoadedTool {
    Kokkos(Box<KokkosTool>),
    Ompt(OmptTool),
}

/// Everything that the running thread needs.
struct Stage {
    input: CallStream<Stdin>,
    texts: TextTable,
    tool: LoadedTool,
    actors: HashMap<u64, Actor>,
    /// A thread that is ending. Its destructors run the tool's code, so the next one waits for
    /// them.
    leaving: Option<JoinHandle<()>>,
}

/// A thread that stands for a recorded one. It ends when this is dropped.
struct Actor {
    turns: Sender<Box<Stage>>,
    /// None for the main thread.
    thread: Option<JoinHandle<()>>,
}

/// The end of one thread's turn.
struct Handover {
    next_thread: u64,
    /// Whether the thread whose turn it was has made its last call.
    is_done: bool,
}

/// Makes every call of the input, and exits.
pub fn perform(input: CallStream<Stdin>, tool: LoadedTool) {
    let (sender, turns) = channel();
    let main = Actor {
        turns: sender.clone(),
        thread: None,
    };
    let stage = Stage {
        input,
        texts: TextTable::default(),
        tool,
        actors: HashMap::from([(MAIN_THREAD, main)]),
        leaving: None,
    };
    _ = sender.send(Box::new(stage));
    take_turns(MAIN_THREAD, &turns);
}

fn take_turns(own_number: u64, turns: &Receiver<Box<Stage>>) {
    clock::follow();
    while let Ok(mut stage) = turns.recv() {
        if let Some(leaving) = stage.leaving.take() {
            _ = leaving.join();
        }
        let Some(handover) = stage.play() else {
            outcome::finish();
        };
        if handover.is_done
            && own_number != MAIN_THREAD
            && let Some(own) = stage.actors.remove(&own_number)
        {
            stage.leaving = own.thread;
        }
        let number = handover.next_thread;
        let next = stage
            .actors
            .entry(number)
            .or_insert_with(|| Actor::start(number));
        let next_turns = next.turns.clone();
        _ = next_turns.send(stage);
    }
}

impl Actor {
    fn start(number: u64) -> Self {
        let (sender, turns) = channel();
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        match builder.spawn(move || take_turns(number, &turns)) {
            Ok(thread) => Self {
                turns: sender,
                thread: Some(thread),
            },
            Err(error) => outcome::fail(&format!(
                "cannot start a thread for each of the trace's: {error}"
            )),
        }
    }
}

impl Stage {
    /// Makes calls until it is another thread's turn, or until there are no more.
    fn play(&mut self) -> Option<Handover> {
        loop {
            let record = self.input.next()?;
            match record.id() {
                wire::DEFINE_TEXT => {
                    let number = record.get(define_text::NUMBER) as usize;
                    let text = record.text(define_text::TEXT).unwrap_or_default();
                    self.texts.define(number, text);
                }
                wire::SWITCH_THREAD => {
                    return Some(Handover {
                        next_thread: record.get(switch_thread::NEXT),
                        is_done: record.get(switch_thread::IS_DONE) != 0,
                    });
                }
                _ => {
                    clock::set(record.time_ns());
                    match &mut self.tool {
                        LoadedTool::Kokkos(tool) => tool.play(record, &self.texts),
                        LoadedTool::Ompt(tool) => tool.play(record, &self.texts),
                    }
                }
            }
        }
    }
}

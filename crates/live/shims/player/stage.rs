//! Loads the tool, reads the calls, and passes the turn from thread to thread.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::wire::{self, Record};
use crate::{clock, kokkos, ompt};

const BUFFER_WORDS: usize = 1 << 15;
/// As much as runtimes give their own threads.
const STACK_BYTES: usize = 8 << 20;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> usize;
    fn dlsym(library: usize, name: *const c_char) -> usize;
    safe fn dlerror() -> *const c_char;
}

fn beside_player(file: &str) -> PathBuf {
    PathBuf::from(std::env::args_os().next().unwrap_or_default()).with_file_name(file)
}

/// Gives up, and leaves the cause where `replay` looks for it.
pub fn fail(cause: &str) -> ! {
    _ = std::fs::write(beside_player(wire::FAILURE_FILE), cause);
    std::process::exit(1)
}

/// A loaded tool.
pub struct Library(usize);

impl Library {
    fn open(path: &CStr) -> Self {
        let (now, global) = (2, 0x100);
        // SAFETY: running the library's code is what the user asked for. `dlerror` explains a failure.
        unsafe {
            match dlopen(path.as_ptr(), now | global) {
                0 => fail(&format!("cannot load it: {}", CStr::from_ptr(dlerror()).to_string_lossy())),
                library => Self(library),
            }
        }
    }

    /// The address of a function, or 0.
    pub fn find(&self, name: &str) -> usize {
        // SAFETY: the library is never closed.
        CString::new(name).map_or(0, |name| unsafe { dlsym(self.0, name.as_ptr()) })
    }
}

/// Calls the tool's function at an address, unless that is 0. Each argument must have its C type.
macro_rules! call {
    (@type $argument:expr) => { _ };
    ($address:expr $(, $argument:expr)*) => { call!($address $(, $argument)*; ()) };
    ($address:expr $(, $argument:expr)*; $result:ty) => {{
        let address: usize = $address;
        let function: Option<extern "C" fn($(call!(@type $argument)),*) -> $result> =
            // SAFETY: the tool gave this function for a callback of this type. Pointers are to our own memory.
            unsafe { std::mem::transmute(address) };
        function.map(|function| function($($argument),*))
    }};
}
pub(crate) use call;

/// The texts that calls refer to by number.
#[derive(Default)]
pub struct Texts(Vec<CString>);

impl Texts {
    /// The text with this number; none for [`wire::NO_TEXT`].
    #[inline]
    pub fn get(&self, number: u64) -> Option<&CStr> {
        self.0.get(number as usize).map(CString::as_c_str)
    }

    fn define(&mut self, record: Record<'_>) {
        let (number, mut text) = (record.get(0) as usize, record.text(1).unwrap_or_default());
        text.retain(|&byte| byte != 0);
        self.0.resize(self.0.len().max(number + 1), CString::default());
        self.0[number] = CString::new(text).unwrap_or_default();
    }
}

struct Input {
    buffer: Vec<u64>,
    next_word: usize,
    filled_bytes: usize,
}

impl Input {
    #[inline]
    fn next(&mut self) -> Option<Record<'_>> {
        while Record::first_of(&self.buffer[self.next_word..self.filled_bytes / 8]).is_none() {
            self.refill()?;
        }
        let record = Record::first_of(&self.buffer[self.next_word..])?;
        self.next_word += record.words().len();
        Some(record)
    }

    fn refill(&mut self) -> Option<()> {
        self.buffer.copy_within(self.next_word..self.filled_bytes.div_ceil(8), 0);
        self.filled_bytes -= 8 * std::mem::take(&mut self.next_word);
        self.buffer.resize(self.buffer.len().max(self.filled_bytes / 8 + BUFFER_WORDS), 0);
        // SAFETY: any bytes are valid words, and words are valid bytes.
        let (_, bytes, _) = unsafe { self.buffer.align_to_mut::<u8>() };
        match std::io::stdin().read(&mut bytes[self.filled_bytes..]) {
            Ok(0) => return None,
            Ok(count) => self.filled_bytes += count,
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => fail(&format!("cannot read the calls: {error}")),
        }
        Some(())
    }
}

enum Tool {
    Kokkos(Box<kokkos::Tool>),
    Ompt(ompt::Tool),
}

/// How to hand a thread its turn, and to wait for its end.
type Actor = (Sender<Box<Stage>>, Option<JoinHandle<()>>);

/// Everything that the running thread needs.
struct Stage {
    input: Input,
    texts: Texts,
    tool: Tool,
    threads: HashMap<u64, Actor>,
    /// A thread that is ending. Its destructors run the tool's code, so the next one waits for them.
    leaving: Option<JoinHandle<()>>,
}

/// Replays standard input into the tool that the command line names.
pub fn run() {
    let mut arguments = std::env::args_os().filter_map(|argument| CString::new(argument.into_vec()).ok());
    let (Some(player), Some(interface), Some(path)) = (arguments.next(), arguments.next(), arguments.next())
    else {
        fail("this program is run by `tracereel replay`");
    };
    let mut input = Input { buffer: Vec::new(), next_word: 0, filled_bytes: 0 };
    let Some(load) = input.next().filter(|record| record.id() == wire::LOAD_TOOL) else { return };
    // Tools read the clock in their constructors.
    clock::start(load.time_ns());
    let library = Library::open(&path);
    let tool = match interface.to_bytes() {
        b"ompt" => Tool::Ompt(ompt::Tool::new(&library)),
        _ => Tool::Kokkos(Box::new(kokkos::Tool::new(
            &library,
            [player].into_iter().chain(arguments).collect(),
        ))),
    };
    let (sender, turns) = channel();
    let threads = HashMap::from([(0, (sender.clone(), None))]);
    _ = sender.send(Box::new(Stage { input, texts: Texts::default(), tool, threads, leaving: None }));
    take_turns(0, &turns);
}

fn take_turns(own: u64, turns: &Receiver<Box<Stage>>) {
    clock::follow();
    while let Ok(mut stage) = turns.recv() {
        _ = stage.leaving.take().map(JoinHandle::join);
        let Some((next, is_done)) = stage.play() else {
            _ = std::fs::write(beside_player(wire::FINISHED_FILE), "");
            // Tools also report from exit handlers.
            std::process::exit(0);
        };
        if is_done && own != 0 {
            stage.leaving = stage.threads.remove(&own).and_then(|(_, thread)| thread);
        }
        let (sender, _) = stage.threads.entry(next).or_insert_with(|| {
            let (sender, turns) = channel();
            match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || take_turns(next, &turns))
            {
                Ok(thread) => (sender, Some(thread)),
                Err(error) => fail(&format!("cannot start a thread for each of the trace's: {error}")),
            }
        });
        _ = sender.clone().send(stage);
    }
}

impl Stage {
    /// Makes calls until it is another thread's turn, and tells whose and whether this one is done.
    fn play(&mut self) -> Option<(u64, bool)> {
        loop {
            let record = self.input.next()?;
            match record.id() {
                wire::DEFINE_TEXT => self.texts.define(record),
                wire::SWITCH_THREAD => return Some((record.get(0), record.get(1) != 0)),
                _ => {
                    clock::set(record.time_ns());
                    match &mut self.tool {
                        Tool::Kokkos(tool) => tool.play(record, &self.texts),
                        Tool::Ompt(tool) => tool.play(record, &self.texts),
                    }
                }
            }
        }
    }
}

//! The output files: which process goes to which, and the threads that write them.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use foldhash::{HashMap, HashSet};
use rustix::time::ClockId;
use tracereel_model::{Batch, Error, Facts, Notes, Result};
use tracereel_writer::Writer;

use crate::chunk::Chunk;
use crate::destination::Destination;
use crate::rings::now_ns;

/// How a run went, which decides whether a capture without events is worth writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Run {
    NeverStarted,
    Ended,
}

/// What a capture's writer is sent.
enum Message {
    Chunk(Box<Chunk>),
    End(Run),
}

/// One output.
pub struct Capture {
    path: PathBuf,
    /// The events that are not yet written.
    pub chunk: Chunk,
    /// The rank of each of its processes that has one.
    pub ranks: Vec<(u32, u32)>,
    sender: SyncSender<Message>,
    writer: io::Result<JoinHandle<Result<u64>>>,
}

impl Capture {
    fn new(path: PathBuf, destination: io::Result<Destination>, base_time_ns: i64) -> Self {
        let (sender, messages) = sync_channel(0);
        let writer = destination
            .and_then(|destination| std::thread::Builder::new().spawn(|| write(destination, messages)));
        let mut chunk = Chunk::default();
        let source = Some("tracereel record".to_owned());
        *chunk.facts() = Facts { source, base_time_ns: Some(base_time_ns), ..Facts::default() };
        Self { path, chunk, ranks: Vec::new(), sender, writer }
    }

    /// Hands the chunk to the writer. If that has failed the chunk is dropped, and `finish` tells why.
    pub fn seal(&mut self) {
        if !self.chunk.is_empty() {
            let next = self.chunk.successor();
            _ = self.sender.send(Message::Chunk(Box::new(std::mem::replace(&mut self.chunk, next))));
        }
    }

    fn finish(mut self, notes: &Notes, run: Run) -> (PathBuf, Result<u64>) {
        self.chunk.facts().notes.absorb(notes);
        self.chunk.state_ranks(&self.ranks);
        self.seal();
        _ = self.sender.send(Message::End(run));
        drop(self.sender);
        let written = self.writer.map_err(Error::from).and_then(|writer| {
            writer.join().unwrap_or_else(|_| Err(Error::invalid("the thread that wrote it failed")))
        });
        let written = written.map_err(|error| error.in_file(&self.path));
        (self.path, written)
    }
}

fn write(destination: Destination, messages: Receiver<Message>) -> Result<u64> {
    // Encoding stays on this thread: the other cores are the program's.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    let _pool = pool.map_err(|error| Error::invalid(error.to_string()))?;
    let mut waiting: Vec<Batch> = Vec::new();
    while waiting.iter().all(Batch::is_empty) {
        match messages.recv() {
            Ok(Message::Chunk(chunk)) => waiting.push(chunk.into_batch()),
            Ok(Message::End(Run::Ended)) if destination.is_occupied() => {
                return Err(Error::invalid("left as it was, since there were no events to replace it with"));
            }
            Ok(Message::End(Run::Ended)) => break,
            Ok(Message::End(Run::NeverStarted)) | Err(_) => {
                destination.abandon();
                return Ok(0);
            }
        }
    }
    let mut writer = Writer::new(destination.open()?)?;
    waiting.into_iter().try_for_each(|batch| writer.append(&batch))?;
    while let Ok(Message::Chunk(chunk)) = messages.recv() {
        writer.append(&chunk.into_batch())?;
    }
    let events = writer.summary().events();
    writer.finish().map(|_| events)
}

/// All the outputs of a run.
pub struct Captures {
    pattern: PathBuf,
    overwrite: bool,
    /// The steady clock's reading at time 0.
    pub origin_ns: i64,
    base_time_ns: i64,
    /// Each under the name that the pattern gave, until it is finished.
    open: Vec<Option<(PathBuf, Capture)>>,
    /// Positions in `open`, by that name.
    numbers: HashMap<PathBuf, usize>,
    /// Every path that this run writes to, none of which it may replace.
    own_paths: HashSet<PathBuf>,
    finished: Vec<(PathBuf, Result<u64>)>,
}

impl Captures {
    /// Finds out now, before the program runs, whatever can be known to stand in the way.
    pub fn new(pattern: &Path, overwrite: bool) -> Result<Self> {
        if pattern == Path::new("-") {
            return Err(Error::invalid("standard output is the program's, so name a file or a pipe with -o"));
        }
        let (origin_ns, base_time_ns) = (now_ns(ClockId::Monotonic), now_ns(ClockId::Realtime));
        let mut captures = Self {
            pattern: pattern.to_owned(),
            overwrite,
            origin_ns,
            base_time_ns,
            open: Vec::new(),
            numbers: HashMap::default(),
            own_paths: HashSet::default(),
            finished: Vec::new(),
        };
        let (rank, ranks) =
            tracereel_shims::environment::JobPlace::own().map(|own| (own.rank, own.ranks)).unzip();
        // Each rank runs a `record` of its own, and they must not share a file.
        if ranks.flatten() > Some(1) && !captures.is_per_process() && !captures.is_per_rank() {
            captures.pattern = with_suffix(pattern, "%r");
        }
        let path = captures.path_for(0, rank);
        if captures.is_per_process() || (captures.is_per_rank() && rank.is_none()) {
            // The pattern may make folders too, below the last one that is fixed.
            let other = captures.path_for(1, Some(u32::MAX));
            let folder = path.ancestors().find(|folder| other.starts_with(folder)).unwrap_or(&path).join(".");
            tempfile::tempfile_in(&folder)
                .map_err(|error| Error::from(io::Error::from(error.kind())).in_file(pattern))?;
        } else {
            let file = captures.create(&path).map_err(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => {
                    Error::invalid("the output exists already; use -f to replace it")
                }
                _ => error.into(),
            });
            let file = file.map_err(|error| error.in_file(&path))?;
            captures.add(path.clone(), path, Ok(file));
        }
        Ok(captures)
    }

    fn is_per_process(&self) -> bool {
        self.path_for(0, None) != self.path_for(1, None)
    }

    fn is_per_rank(&self) -> bool {
        self.path_for(0, Some(0)) != self.path_for(0, Some(1))
    }

    fn path_for(&self, process: u32, rank: Option<u32>) -> PathBuf {
        let (mut path, mut rest) = (Vec::new(), self.pattern.as_os_str().as_encoded_bytes());
        while let Some((&byte, after)) = rest.split_first() {
            let replacement = match rest {
                [b'%', b'p', ..] => Some(process.to_string()),
                [b'%', b'r', ..] => Some(rank.unwrap_or(0).to_string()),
                [b'%', b'%', ..] => Some("%".to_owned()),
                _ => None,
            };
            path.extend(replacement.as_ref().map_or(&[byte][..], String::as_bytes));
            rest = &after[usize::from(replacement.is_some())..];
        }
        OsString::from_vec(path).into()
    }

    fn create(&self, path: &Path) -> io::Result<Destination> {
        if let Some(folder) = path.parent().filter(|&folder| Some(folder) != self.pattern.parent()) {
            std::fs::create_dir_all(folder)?;
        }
        Destination::prepare(path, self.overwrite && !self.own_paths.contains(path))
    }

    fn add(&mut self, name: PathBuf, path: PathBuf, destination: io::Result<Destination>) -> usize {
        let number = self.open.len();
        self.numbers.insert(name.clone(), number);
        self.own_paths.insert(path.clone());
        self.open.push(Some((name, Capture::new(path, destination, self.base_time_ns))));
        number
    }

    /// The number of the capture for a process.
    pub fn open_for(&mut self, process: u32, rank: Option<u32>, notes: &mut Notes) -> usize {
        let name = self.path_for(process, rank);
        self.numbers.get(&name).copied().unwrap_or_else(|| {
            // The program is running by now, so a name that is taken must not cost its events.
            let (mut path, mut file, mut attempt) = (name.clone(), self.create(&name), 1);
            while file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
                && attempt < 1_000
            {
                attempt += 1;
                path = with_suffix(&name, &attempt.to_string());
                file = self.create(&path);
            }
            if path != name {
                notes.remark("an output existed already, so a number was added to the new one's name");
            }
            self.add(name, path, file)
        })
    }

    #[inline]
    pub fn get(&mut self, number: usize) -> &mut Capture {
        &mut self.open[number].as_mut().expect("a capture outlasts its processes").1
    }

    /// Hands every chunk to its writer.
    pub fn seal_all(&mut self) {
        self.open.iter_mut().flatten().for_each(|(_, capture)| capture.seal());
    }

    /// Completes a capture whose process has ended, if no other can share it.
    pub fn release(&mut self, number: usize) {
        if self.is_per_process()
            && let Some((name, capture)) = self.open[number].take()
        {
            self.numbers.remove(&name);
            self.finished.push(capture.finish(&Notes::default(), Run::Ended));
        }
    }

    /// Completes the rest, with notes about the whole run.
    pub fn finish(mut self, notes: &Notes, run: Run) -> Vec<(PathBuf, Result<u64>)> {
        self.finished.extend(self.open.into_iter().flatten().map(|(_, capture)| capture.finish(notes, run)));
        self.finished
    }
}

/// `a.reel` becomes `a.SUFFIX.reel`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    path.with_extension(suffix).with_added_extension(path.extension().unwrap_or_default())
}

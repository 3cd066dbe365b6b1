//! The output files: which process goes to which, and the threads that write them.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use rustix::time::ClockId;
use tracereel_model::{Error, Facts, Notes, Result};
use tracereel_shims::wire;
use tracereel_writer::Writer;

use crate::chunk::Chunk;
use crate::rings::now_ns;

/// One output.
pub struct Capture {
    path: PathBuf,
    /// The events that are not yet written.
    pub chunk: Chunk,
    /// The rank of each of its processes that has one.
    pub ranks: Vec<(u32, u32)>,
    sender: SyncSender<Chunk>,
    writer: io::Result<JoinHandle<Result<u64>>>,
}

impl Capture {
    fn new(path: PathBuf, file: io::Result<File>, base_time_ns: i64) -> Self {
        let (sender, chunks) = sync_channel(0);
        let writer = file.and_then(|file| std::thread::Builder::new().spawn(|| write(file, chunks)));
        let mut chunk = Chunk::default();
        let source = Some("tracereel record".to_owned());
        *chunk.facts() = Facts { source, base_time_ns: Some(base_time_ns), ..Facts::default() };
        Self { path, chunk, ranks: Vec::new(), sender, writer }
    }

    /// Hands the chunk to the writer. If that has failed the chunk is dropped, and `finish` tells why.
    pub fn seal(&mut self) {
        if !self.chunk.is_empty() {
            let next = self.chunk.successor();
            _ = self.sender.send(std::mem::replace(&mut self.chunk, next));
        }
    }

    fn finish(mut self, notes: &Notes) -> (PathBuf, Result<u64>) {
        self.chunk.facts().notes.absorb(notes);
        self.chunk.state_ranks(&self.ranks);
        self.seal();
        drop(self.sender);
        let written = self.writer.map_err(Error::from).and_then(|writer| {
            writer.join().unwrap_or_else(|_| Err(Error::invalid("the thread that wrote it failed")))
        });
        let written = written.map_err(|error| error.in_file(&self.path));
        (self.path, written)
    }
}

fn write(file: File, chunks: Receiver<Chunk>) -> Result<u64> {
    // Encoding stays on this thread: the other cores are the program's.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    let _pool = pool.map_err(|error| Error::invalid(error.to_string()))?;
    let mut writer = Writer::new(file)?;
    chunks.into_iter().try_for_each(|chunk| writer.append(&chunk.into_batch()))?;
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
    finished: Vec<(PathBuf, Result<u64>)>,
}

impl Captures {
    /// Finds out now, before the program runs, whatever can be known to stand in the way.
    pub fn new(pattern: &Path, overwrite: bool) -> Result<Self> {
        if pattern == Path::new("-") {
            return Err(Error::invalid("standard output is the program's, so name a file or a pipe with -o"));
        }
        let (origin_ns, base_time_ns) = (now_ns(ClockId::Monotonic), now_ns(ClockId::Realtime));
        let (open, finished) = Default::default();
        let mut captures =
            Self { pattern: pattern.to_owned(), overwrite, origin_ns, base_time_ns, open, finished };
        let (rank, ranks) = wire::own_rank().unzip();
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
            captures.open.push(Some((path.clone(), Capture::new(path, Ok(file), base_time_ns))));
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

    fn create(&self, path: &Path) -> io::Result<File> {
        if let Some(folder) = path.parent().filter(|&folder| Some(folder) != self.pattern.parent()) {
            std::fs::create_dir_all(folder)?;
        }
        let is_ours = self.finished.iter().any(|(finished, _)| finished == path);
        match path.metadata() {
            Ok(about) if !about.is_file() => File::options().write(true).open(path),
            Ok(_) if self.overwrite && !is_ours => File::create(path),
            _ => File::create_new(path),
        }
    }

    /// The number of the capture for a process.
    pub fn open_for(&mut self, process: u32, rank: Option<u32>, notes: &mut Notes) -> usize {
        let name = self.path_for(process, rank);
        let known = self.open.iter().position(|open| open.as_ref().is_some_and(|open| open.0 == name));
        known.unwrap_or_else(|| {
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
            self.open.push(Some((name, Capture::new(path, file, self.base_time_ns))));
            self.open.len() - 1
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
        if self.is_per_process() {
            self.finished
                .extend(self.open[number].take().map(|(_, capture)| capture.finish(&Notes::default())));
        }
    }

    /// Completes the rest, with notes about the whole run.
    pub fn finish(mut self, notes: &Notes) -> Vec<(PathBuf, Result<u64>)> {
        self.finished.extend(self.open.into_iter().flatten().map(|(_, capture)| capture.finish(notes)));
        self.finished
    }
}

/// `a.reel` becomes `a.SUFFIX.reel`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    path.with_extension(suffix).with_added_extension(path.extension().unwrap_or_default())
}

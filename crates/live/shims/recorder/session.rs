//! This process's link to the collector: the folders that it watches, and the shared counters.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use crate::environment::FOLDERS_VARIABLE;
use crate::ring::{self, Counter};
use crate::shared_words::SharedWords;
use crate::system;
use crate::wire::WORD_BYTES;

pub struct Session {
    folders: Vec<PathBuf>,
    control_file: PathBuf,
    counters: SharedWords,
}

impl Session {
    /// The session, unless this process cannot reach the collector, which it then says once.
    pub fn get() -> Option<&'static Self> {
        static SESSION: OnceLock<Option<Session>> = OnceLock::new();
        let join_or_complain = || {
            let session = Self::join();
            if session.is_none() {
                let process = std::process::id();
                // `eprintln!` would panic if the program had closed its standard error.
                _ = writeln!(
                    io::stderr(),
                    "tracereel: process {process} cannot reach `record`"
                );
            }
            session
        };
        SESSION.get_or_init(join_or_complain).as_ref()
    }

    fn join() -> Option<Self> {
        let folders = std::env::var_os(FOLDERS_VARIABLE)?;
        let folders: Vec<_> = std::env::split_paths(&folders).collect();
        let control_file = folders.first()?.join(ring::CONTROL_FILE);
        let control = File::options().read(true).write(true).open(&control_file);
        let counters = SharedWords::map(&control.ok()?, ring::CONTROL_WORDS)?;
        Some(Self {
            folders,
            control_file,
            counters,
        })
    }

    /// Whether the collector still holds its lock. In doubt, it does.
    pub fn is_collecting(&self) -> bool {
        match File::open(&self.control_file) {
            Ok(control) => control.try_lock_shared().is_err(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    /// Makes a ring's file where the collector will find it.
    pub fn create_ring(&self, name: &str, words: usize) -> Option<SharedWords> {
        // The last folder is in memory, but may be small.
        let mut folders = self.folders.iter().rev();
        folders.find_map(|folder| create_ring_at(&folder.join(name), words))
    }
}

/// Adds 1 to a counter that all recorded processes share, and tells the sum.
#[cold]
pub fn count(counter: Counter) -> u64 {
    match Session::get() {
        Some(session) => session.counters.words()[counter as usize].fetch_add(1, Relaxed) + 1,
        None => 0,
    }
}

fn create_ring_at(path: &Path, words: usize) -> Option<SharedWords> {
    let file = File::create_new(path).ok()?;
    let ring = publish_ring(&file, path, words);
    if ring.is_none() {
        _ = fs::remove_file(path);
    }
    ring
}

/// Maps a new file, and then gives it the name that the collector looks for.
fn publish_ring(file: &File, path: &Path, words: usize) -> Option<SharedWords> {
    // Claiming the space makes a full disk an error here, not a SIGBUS later.
    if !system::allocate(file, words * WORD_BYTES) {
        return None;
    }
    // The mapping holds this lock after the file is closed, and so shows that the ring is in use.
    _ = file.try_lock();
    let ring = SharedWords::map(file, words)?;
    fs::rename(path, path.with_extension(ring::EXTENSION)).ok()?;
    Some(ring)
}

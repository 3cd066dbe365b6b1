//! Chooses among files of one name, such as `a.json`, `a.json.gz` and `a.json.reel`.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracereel_model::{Checkpoint, Digest, Ending, Span};
use tracereel_perfetto::Keep;
use tracereel_reader::StreamReader;

use super::content;
use super::search::without_compression;
use crate::input::{Input, InputFormat, snapshot};
use crate::job::Job;

/// The file to read among those of one name.
pub struct Choice {
    pub path: PathBuf,
    /// The others that hold the same run.
    pub copies: Vec<PathBuf>,
    /// The others that do not.
    pub outdated: Vec<PathBuf>,
}

/// Takes the latest run of each name, and if a capture holds that run, the capture.
pub fn one_of_each_name(files: Vec<PathBuf>, job: &Job) -> Vec<Choice> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        namesakes.entry(plain_name(&file)).or_default().push(file);
    }
    namesakes
        .into_par_iter()
        .map(|(_, files)| choose(files, job))
        .collect()
}

fn plain_name(path: &Path) -> PathBuf {
    let name = without_compression(path);
    if name
        .extension()
        .is_some_and(|extension| extension == "reel")
    {
        return without_compression(&name.with_extension(""));
    }
    name
}

fn choose(mut files: Vec<PathBuf>, job: &Job) -> Choice {
    let mut copies = Vec::new();
    let mut outdated = Vec::new();
    let first = files.remove(0);
    if files.is_empty() {
        return Choice {
            path: first,
            copies,
            outdated,
        };
    }
    let mut chosen = Namesake::of(first, job);
    for mut other in files.into_iter().map(|file| Namesake::of(file, job)) {
        if chosen.is_same_run(&other) {
            if other.is_capture {
                std::mem::swap(&mut chosen, &mut other);
            }
            copies.push(other.path);
        } else {
            if other.supersedes(&chosen) {
                std::mem::swap(&mut chosen, &mut other);
                outdated.append(&mut copies);
            }
            outdated.push(other.path);
        }
    }
    Choice {
        path: chosen.path,
        copies,
        outdated,
    }
}

/// One of several files of a name.
struct Namesake<'a> {
    path: PathBuf,
    job: &'a Job,
    about: Option<Metadata>,
    is_capture: bool,
    /// That of a capture, if it passes its checksums.
    checkpoint: Option<Checkpoint>,
    digest: OnceCell<Option<Digest>>,
}

impl<'a> Namesake<'a> {
    fn of(path: PathBuf, job: &'a Job) -> Self {
        let capture = Input::open(&path, job)
            .ok()
            .filter(|input| input.format() == InputFormat::Capture);
        let is_capture = capture.is_some();
        let checkpoint = capture.and_then(checkpoint_if_sound);
        Self {
            about: path.metadata().ok(),
            path,
            job,
            is_capture,
            checkpoint,
            digest: OnceCell::new(),
        }
    }

    fn digest(&self) -> Option<Digest> {
        let stored = self.checkpoint.map(|checkpoint| checkpoint.digest);
        stored.or_else(|| {
            *self
                .digest
                .get_or_init(|| content::digest(&self.path, self.job).ok())
        })
    }

    /// When the file was last modified.
    fn modified_ns(&self) -> Option<i64> {
        snapshot::modified_ns(self.about.as_ref()?)
    }

    /// When the original of a capture was.
    fn original_ns(&self) -> Option<i64> {
        self.checkpoint?.modified_ns
    }

    /// Whether this file was written after `other` last changed in any way.
    fn was_written_after(&self, other: &Self) -> bool {
        let changed_ns = other.about.as_ref().and_then(changed_ns);
        changed_ns.is_some() && self.modified_ns() > changed_ns
    }

    fn is_same_run(&self, other: &Self) -> bool {
        // Where the times show that a capture was packed from the trace as it is, that need not be read.
        let was_packed_from = |capture: &Self, trace: &Self| {
            capture
                .original_ns()
                .is_some_and(|ns| Some(ns) == trace.modified_ns())
                && capture.was_written_after(trace)
        };
        was_packed_from(self, other)
            || was_packed_from(other, self)
            || self
                .digest()
                .is_some_and(|digest| other.digest() == Some(digest))
    }

    /// Whether to read this rather than `other`, which holds something else.
    fn supersedes(&self, other: &Self) -> bool {
        if self.adds_nothing_to(other) {
            return false;
        }
        if other.adds_nothing_to(self) {
            return true;
        }
        // Copying sets times as it likes, so a capture outranks a trace only if every time says so.
        let is_later = |capture: &Self, trace: &Self| {
            capture.original_ns() > trace.modified_ns() && capture.was_written_after(trace)
        };
        match (self.is_capture, other.is_capture) {
            (true, false) => is_later(self, other),
            (false, true) => !is_later(other, self),
            _ => self.modified_ns() > other.modified_ns(),
        }
    }

    /// Whether it is no readable trace, or only the start of `other`.
    fn adds_nothing_to(&self, other: &Self) -> bool {
        let is_start_of_other =
            |start| content::starts_with(&other.path, start, self.job).unwrap_or(false);
        match self.read_to_end() {
            None => true,
            Some(Ending::Open) => self.digest().is_some_and(is_start_of_other),
            Some(Ending::Closed) => false,
        }
    }

    /// How it ends, if it can be read.
    fn read_to_end(&self) -> Option<Ending> {
        let input = Input::open(&self.path, self.job).ok()?;
        let mut source = input
            .stored_keeping(Keep::Checkpoints, &std::env::temp_dir())
            .ok()?;
        let mut ending = None;
        while let Some(batch) = source.next_batch().ok()? {
            ending = batch
                .original
                .and_then(|section| section.checkpoint?.ending);
        }
        Some(ending.unwrap_or(Ending::Closed))
    }
}

fn checkpoint_if_sound(capture: Input) -> Option<Checkpoint> {
    let checkpoint = capture.mapped().ok()??.summary().checkpoint?;
    // Within no time at all, every chunk is checked and none is decoded.
    let mut chunks = StreamReader::new(capture.into_bytes())
        .ok()?
        .within(Span::NONE);
    chunks.next().is_none().then_some(checkpoint)
}

/// When anything about a file last changed. Unlike its modification time, this cannot be set.
#[cfg(unix)]
fn changed_ns(about: &Metadata) -> Option<i64> {
    use std::os::unix::fs::MetadataExt;
    const NS_PER_SECOND: i64 = 1_000_000_000;
    about
        .ctime()
        .checked_mul(NS_PER_SECOND)?
        .checked_add(about.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_ns(_: &Metadata) -> Option<i64> {
    None
}

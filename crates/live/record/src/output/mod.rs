//! The captures of a run, and which process goes to which.

mod open_capture;
mod pattern;
mod reservation;
mod writer_thread;

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use tracereel_model::{Error, ErrorKind, Notes, Obstacle, Result};
use tracereel_shims::environment::JobPlace;

use crate::clock;
use crate::options::Options;
pub use open_capture::FinishedCapture;
use open_capture::OpenCapture;
use pattern::{NamePattern, with_suffix};
use reservation::{Reservation, check_writable};
pub use writer_thread::RunEnd;

/// The highest number that is added to a name that is taken, so that the search ends.
const LAST_NAME_NUMBER: u32 = 1_000;

/// One capture of a [`CaptureSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CaptureId(usize);

struct NamedCapture {
    /// The name that the pattern gave. The file has another if that one was taken.
    name: PathBuf,
    capture: OpenCapture,
}

pub struct CaptureSet {
    pattern: NamePattern,
    may_overwrite: bool,
    /// The rank of the recording process.
    own_rank: Option<u32>,
    /// The steady clock's reading at time 0.
    origin_ns: i64,
    /// The wall clock's reading at time 0.
    base_time_ns: i64,
    /// By id, until they are finished.
    open: Vec<Option<NamedCapture>>,
    ids_by_name: HashMap<PathBuf, CaptureId>,
    /// Every path that this run writes to, none of which it may replace.
    own_paths: HashSet<PathBuf>,
    finished: Vec<FinishedCapture>,
}

impl CaptureSet {
    /// Finds out now, before the program runs, whatever can be known to stand in the way.
    pub fn new(output: &Path, options: &Options) -> Result<Self> {
        if output == Path::new("-") {
            let cause = "standard output is the program's, so name a file or a pipe";
            return Err(Error::invalid(cause));
        }
        let own_place = JobPlace::own();
        let mut set = Self {
            pattern: NamePattern::new(output, own_place),
            may_overwrite: options.overwrite,
            own_rank: own_place.map(|place| place.rank),
            origin_ns: clock::steady_ns(),
            base_time_ns: clock::wall_ns(),
            open: Vec::new(),
            ids_by_name: HashMap::default(),
            own_paths: HashSet::default(),
            finished: Vec::new(),
        };
        let is_rank_unknown = set.pattern.is_per_rank() && set.own_rank.is_none();
        if set.pattern.is_per_process() || is_rank_unknown {
            check_writable(&set.pattern.fixed_folder()).map_err(|error| refusal(error, output))?;
        } else {
            let path = set.pattern.path_for(0, set.own_rank);
            let reservation = set.reserve(&path).map_err(|error| refusal(error, &path))?;
            set.add(path.clone(), path, Ok(reservation));
        }
        Ok(set)
    }

    /// The steady clock's reading at time 0.
    pub fn origin_ns(&self) -> i64 {
        self.origin_ns
    }

    /// Finds or opens the capture for a new process.
    pub fn admit(&mut self, process: u32, rank: Option<u32>, notes: &mut Notes) -> CaptureId {
        let name = self.pattern.path_for(process, rank);
        let id = match self.ids_by_name.get(&name) {
            Some(&id) => id,
            None => self.open_under_free_name(name, notes),
        };
        let has_own_rank = rank == self.own_rank;
        let capture = self.get(id);
        if let Some(rank) = rank {
            capture.add_rank(process, rank);
        }
        // Stated now, in case this process is killed.
        capture.batch.facts().rank = if has_own_rank { rank } else { None };
        id
    }

    /// The program is running by now, so a name that is taken must not cost its events.
    fn open_under_free_name(&mut self, name: PathBuf, notes: &mut Notes) -> CaptureId {
        let mut path = name.clone();
        let mut reservation = self.reserve(&path);
        for number in 2..=LAST_NAME_NUMBER {
            if !reservation.as_ref().is_err_and(is_taken) {
                break;
            }
            path = with_suffix(&name, &number.to_string());
            reservation = self.reserve(&path);
        }
        if path != name {
            notes.remark("an output existed already, so a number was added to the new one's name");
        }
        self.add(name, path, reservation)
    }

    fn reserve(&self, path: &Path) -> io::Result<Reservation> {
        if let Some(folder) = self.pattern.invented_folder(path) {
            std::fs::create_dir_all(folder)?;
        }
        let may_replace = self.may_overwrite && !self.own_paths.contains(path);
        Reservation::prepare(path, may_replace)
    }

    fn add(
        &mut self,
        name: PathBuf,
        path: PathBuf,
        reservation: io::Result<Reservation>,
    ) -> CaptureId {
        let id = CaptureId(self.open.len());
        self.ids_by_name.insert(name.clone(), id);
        self.own_paths.insert(path.clone());
        let capture = OpenCapture::new(path, reservation, self.base_time_ns);
        self.open.push(Some(NamedCapture { name, capture }));
        id
    }

    #[inline]
    pub fn get(&mut self, CaptureId(index): CaptureId) -> &mut OpenCapture {
        let named = self.open[index].as_mut();
        &mut named.expect("a capture outlasts its processes").capture
    }

    /// Hands every batch to its writer.
    pub fn seal_all(&mut self) {
        for named in self.open.iter_mut().flatten() {
            named.capture.seal();
        }
    }

    /// Completes a capture whose process has ended, if no other can share it.
    pub fn release(&mut self, CaptureId(index): CaptureId) {
        if self.pattern.is_per_process()
            && let Some(named) = self.open[index].take()
        {
            self.ids_by_name.remove(&named.name);
            let finished = named.capture.finish(&Notes::default(), RunEnd::Exited);
            self.finished.push(finished);
        }
    }

    /// Completes the rest, with notes about the whole run.
    pub fn finish(mut self, notes: &Notes, end: RunEnd) -> Vec<FinishedCapture> {
        for named in self.open.into_iter().flatten() {
            self.finished.push(named.capture.finish(notes, end));
        }
        self.finished
    }
}

fn is_taken(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::AlreadyExists
}

fn refusal(error: io::Error, path: &Path) -> Error {
    if is_taken(&error) {
        return Error::from(ErrorKind::OutputExists(Obstacle::File)).in_file(path);
    }
    Error::from(error).in_file(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_existing_output_is_refused_with_a_kind_that_callers_can_match() {
        let existing = tempfile::NamedTempFile::new().unwrap();
        let refused = CaptureSet::new(existing.path(), &Options::default());
        let error = refused.err().unwrap();
        assert!(matches!(error.kind, ErrorKind::OutputExists(_)));
        assert!(error.to_string().ends_with(": the output exists already"));
    }

    #[test]
    fn a_process_id_that_comes_again_does_not_replace_the_first_ones_capture() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            overwrite: true,
            ..Options::default()
        };
        let mut set = CaptureSet::new(&folder.path().join("%p.reel"), &options).unwrap();
        let mut notes = Notes::default();
        let first = set.admit(7, None, &mut notes);
        set.release(first);
        assert_ne!(set.admit(7, None, &mut notes), first);

        let finished = set.finish(&notes, RunEnd::Exited);
        assert_eq!(finished[0].path, folder.path().join("7.reel"));
        assert_eq!(finished[1].path, folder.path().join("7.2.reel"));
        assert!(finished.iter().all(|capture| capture.events.is_ok()));
        assert!(notes.0[0].text.contains("a number was added"));
    }
}

//! Picks one file for each trace of a folder, which may hold it several times: plain, compressed,
//! packed or linked.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracereel_model::{Checkpoint, Digest, Notes, Result, Severity};

use crate::folder::{traces_under, without_compression};
use crate::unpack::restore;
use crate::{Input, InputFormat, Job, snapshot};

/// A file to read.
pub(crate) struct Listed {
    pub path: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub was_found: bool,
}

/// Every trace under `paths` once, and what was passed over for that. A file that is named always counts.
///
/// What an earlier run of the command left at `output` is no input.
pub(crate) fn distinct_traces(
    paths: &[PathBuf],
    output: Option<&Path>,
    job: &Job,
) -> Result<(Vec<Listed>, Notes)> {
    let (mut all, mut notes) = (Vec::new(), Notes::default());
    let named = paths.iter().map(PathBuf::as_path).filter(|path| !path.is_dir());
    let mut seen: HashSet<_> = named.filter_map(file_identity).collect();
    let earlier_output = output.and_then(file_identity);
    for path in paths {
        if !path.is_dir() {
            all.push(Listed { path: path.clone(), was_found: false });
            continue;
        }
        let mut files = traces_under(path, |_| true)?;
        files.retain(|file| earlier_output.is_none() || file_identity(file) != earlier_output);
        let mut choices = one_of_each_name(files, &job.lenient());
        note_outdated(&choices, &mut notes);
        // Of a file and a link to it, the file is the one to keep.
        choices.sort_by_cached_key(|choice| choice.path.is_symlink());
        let mut files = Vec::new();
        for Choice { path, copies, .. } in choices {
            let identities: Vec<_> =
                copies.iter().chain([&path]).filter_map(|file| file_identity(file)).collect();
            if identities.iter().any(|identity| seen.contains(identity)) {
                notes.count(Severity::Remark, "further names of one file, such as links, are passed over", 1);
            } else {
                files.push(path);
            }
            seen.extend(identities);
        }
        // So that `rank-10` follows `rank-9`.
        files.sort_by_cached_key(|file| {
            (file.parent().map(Path::to_owned), file.as_os_str().len(), file.clone())
        });
        all.extend(files.into_iter().map(|path| Listed { path, was_found: true }));
    }
    Ok((all, notes))
}

#[cfg(unix)]
fn file_identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|about| (about.dev(), about.ino()))
}

#[cfg(not(unix))]
fn file_identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// The name that `a.json`, `a.json.gz` and `a.json.reel` share.
fn plain_name(path: &Path) -> PathBuf {
    let name = without_compression(path);
    if name.extension().is_some_and(|extension| extension == "reel") {
        return without_compression(&name.with_extension(""));
    }
    name
}

fn one_of_each_name(files: Vec<PathBuf>, job: &Job) -> Vec<Choice> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        namesakes.entry(plain_name(&file)).or_default().push(file);
    }
    namesakes.into_par_iter().map(|(_, files)| choose(files, job)).collect()
}

fn note_outdated(choices: &[Choice], notes: &mut Notes) {
    let Some(example) = choices.iter().find(|choice| !choice.outdated.is_empty()) else { return };
    let text = format!(
        "files that may differ from a newer one of their name are passed over, such as {} for {}",
        example.outdated[0].display(),
        example.path.display()
    );
    notes.count(Severity::Remark, &text, choices.iter().map(|choice| choice.outdated.len() as u64).sum());
}

/// The file to read among those of one name.
struct Choice {
    path: PathBuf,
    /// The others that hold the same run.
    copies: Vec<PathBuf>,
    /// The others that may not.
    outdated: Vec<PathBuf>,
}

/// Takes the newest run among files of one name, and if a capture holds that run, the capture.
fn choose(mut files: Vec<PathBuf>, job: &Job) -> Choice {
    if files.len() == 1 {
        return Choice { path: files.remove(0), copies: Vec::new(), outdated: Vec::new() };
    }
    let mut versions: Vec<_> = files.into_iter().map(|file| Version::of(file, job)).collect();
    // At a tie the trace is the newer, since a capture bears the time of the trace that it was made from.
    versions.sort_by_key(|version| (version.modified_ns, !version.is_capture));
    let newest = versions.pop().expect("there are several");
    let (mut same, outdated): (Vec<_>, Vec<_>) =
        versions.into_iter().partition(|other| newest.is_same_run(other, job));
    same.push(newest);
    let chosen = same.remove(same.iter().rposition(|version| version.is_capture).unwrap_or(same.len() - 1));
    let paths = |versions: Vec<Version>| versions.into_iter().map(|version| version.path).collect();
    Choice { path: chosen.path, copies: paths(same), outdated: paths(outdated) }
}

/// One of several files of a name.
struct Version {
    path: PathBuf,
    about: Option<Metadata>,
    is_capture: bool,
    checkpoint: Option<Checkpoint>,
    /// When its run was written.
    modified_ns: Option<i64>,
}

impl Version {
    fn of(path: PathBuf, job: &Job) -> Self {
        let input = Input::open(&path, job).ok();
        let is_capture = input.as_ref().is_some_and(|input| input.format() == InputFormat::Capture);
        let checkpoint = input.and_then(|input| input.mapped().ok()??.summary().checkpoint);
        let about = path.metadata().ok();
        let original_ns = checkpoint.and_then(|checkpoint| checkpoint.modified_ns);
        let modified_ns = original_ns.or_else(|| snapshot::modified_ns(about.as_ref()?));
        Self { path, about, is_capture, checkpoint, modified_ns }
    }

    fn is_same_run(&self, other: &Self, job: &Job) -> bool {
        self.is_untouched_original_of(other)
            || self.digest(job).is_some_and(|digest| other.digest(job) == Some(digest))
    }

    /// Whether the times alone show that `capture` was packed from this file as it is, which saves reading it.
    fn is_untouched_original_of(&self, capture: &Self) -> bool {
        let changed_ns = self.about.as_ref().and_then(changed_ns);
        let packed_ns = capture.about.as_ref().and_then(snapshot::modified_ns);
        capture.checkpoint.is_some_and(|checkpoint| checkpoint.modified_ns == self.modified_ns)
            && changed_ns.zip(packed_ns).is_some_and(|(changed_ns, packed_ns)| changed_ns < packed_ns)
    }

    fn digest(&self, job: &Job) -> Option<Digest> {
        if let Some(checkpoint) = self.checkpoint {
            return Some(checkpoint.digest);
        }
        let input = Input::open(&self.path, job).ok()?;
        if self.is_capture {
            return Some(restore(&mut *input.source().ok()?, &mut io::sink()).ok()?.digest);
        }
        input.digest().ok()
    }
}

/// When anything about a file last changed. Unlike its modification time, this cannot be set.
#[cfg(unix)]
fn changed_ns(about: &Metadata) -> Option<i64> {
    use std::os::unix::fs::MetadataExt;
    about.ctime().checked_mul(1_000_000_000)?.checked_add(about.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_ns(_: &Metadata) -> Option<i64> {
    None
}

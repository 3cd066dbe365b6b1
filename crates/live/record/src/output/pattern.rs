//! The names of captures.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use tracereel_shims::environment::JobPlace;

/// A path in which `%p` stands for a process id, `%r` for a rank and `%%` for a percent sign.
pub struct NamePattern(PathBuf);

impl NamePattern {
    /// `own_place` is that of the recording process.
    pub fn new(path: &Path, own_place: Option<JobPlace>) -> Self {
        let pattern = Self(path.to_owned());
        let is_one_of_many = own_place
            .and_then(|place| place.ranks)
            .is_some_and(|ranks| ranks > 1);
        // Each rank then runs a `record` of its own, and they must not share a file.
        if is_one_of_many && !pattern.is_per_process() && !pattern.is_per_rank() {
            return Self(with_suffix(path, "%r"));
        }
        pattern
    }

    pub fn is_per_process(&self) -> bool {
        self.path_for(0, None) != self.path_for(1, None)
    }

    pub fn is_per_rank(&self) -> bool {
        self.path_for(0, Some(0)) != self.path_for(0, Some(1))
    }

    /// A process with no rank counts as rank 0.
    pub fn path_for(&self, process: u32, rank: Option<u32>) -> PathBuf {
        let mut path = Vec::new();
        let mut rest = self.0.as_os_str().as_encoded_bytes();
        loop {
            match rest {
                [] => return OsString::from_vec(path).into(),
                [b'%', b'p', after @ ..] => {
                    path.extend(process.to_string().bytes());
                    rest = after;
                }
                [b'%', b'r', after @ ..] => {
                    path.extend(rank.unwrap_or(0).to_string().bytes());
                    rest = after;
                }
                [byte @ b'%', b'%', after @ ..] | [byte, after @ ..] => {
                    path.push(*byte);
                    rest = after;
                }
            }
        }
    }

    /// The deepest folder that all of its paths are in. It must differ by process or by rank.
    pub fn fixed_folder(&self) -> PathBuf {
        let one = self.path_for(0, Some(0));
        let other = self.path_for(1, Some(1));
        let shared = one.ancestors().find(|folder| other.starts_with(folder));
        // The dot makes a folder of an empty path.
        shared.unwrap_or(&one).join(".")
    }

    /// The folder of one of its paths, if the pattern made up that folder's name.
    pub fn invented_folder<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.parent()
            .filter(|&folder| Some(folder) != self.0.parent())
    }
}

/// `a.reel` becomes `a.SUFFIX.reel`.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let extension = path.extension().unwrap_or_default();
    path.with_extension(suffix).with_added_extension(extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> NamePattern {
        NamePattern::new(text.as_ref(), None)
    }

    #[test]
    fn only_the_three_placeholders_are_replaced() {
        let path = pattern("%p-%r-%%p-%x-%").path_for(12, Some(3));
        assert_eq!(path, Path::new("12-3-%p-%x-%"));
        assert!(!pattern("%%p.reel").is_per_process());
    }

    #[test]
    fn ranks_that_each_record_themselves_get_names_of_their_own() {
        let name = |text: &str, ranks| {
            let place = JobPlace { rank: 3, ranks };
            NamePattern::new(text.as_ref(), Some(place)).path_for(12, Some(3))
        };
        assert_eq!(name("a.reel", Some(8)), Path::new("a.3.reel"));
        assert_eq!(name("a", Some(8)), Path::new("a.3"));
        assert_eq!(name("%p.reel", Some(8)), Path::new("12.reel"));
        assert_eq!(name("a.reel", Some(1)), Path::new("a.reel"));
        assert_eq!(name("a.reel", None), Path::new("a.reel"));
    }

    #[test]
    fn the_fixed_folder_ends_before_the_first_placeholder() {
        assert_eq!(
            pattern("runs/%r/a/%p.reel").fixed_folder(),
            Path::new("runs")
        );
        assert_eq!(pattern("%p.reel").fixed_folder(), Path::new("."));
    }
}

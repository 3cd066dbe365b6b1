//! Sorts more records than fit in memory. Source order is not time order, so Perfetto export, self
//! time, busy time and replay all start here.
//!
//! ```
//! use tracereel_timeline::Sorter;
//!
//! let mut sorter = Sorter::new(&std::env::temp_dir());
//! for record in [3u64, 1, 2] {
//!     sorter.push(record)?;
//! }
//! assert_eq!(sorter.finish()?.collect::<Result<Vec<_>, _>>()?, [1, 2, 3]);
//! # Ok::<(), tracereel_model::Error>(())
//! ```

mod lanes;
mod timeline;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use rayon::slice::ParallelSliceMut;
use tracereel_model::{Error, Result};

pub use crate::lanes::{Lanes, OpenSlice};
pub use crate::timeline::{Bracket, Brackets, SEARCH_DEPTH, Slice, Timeline, UNENDED};

const DEFAULT_MEMORY_BYTES: usize = 48 << 20;
const BLOCK_BYTES: usize = 64 << 10;

/// Collects records, and spills them in sorted runs to one unnamed file once they pass a memory limit.
pub struct Sorter<T> {
    records: Vec<T>,
    most_records: usize,
    folder: PathBuf,
    file: Option<File>,
    /// In records.
    runs: Vec<Range<u64>>,
}

impl<T: Pod + Ord + Send> Sorter<T> {
    /// A sorter that spills into `folder`. Prefer the output's folder, since `/tmp` is often memory.
    pub fn new(folder: &Path) -> Self {
        Self::with_memory(folder, DEFAULT_MEMORY_BYTES)
    }

    /// A sorter that holds `bytes` of records before it spills.
    pub fn with_memory(folder: &Path, bytes: usize) -> Self {
        let most_records = (bytes / size_of::<T>()).max(1);
        Self { records: Vec::new(), most_records, folder: folder.to_owned(), file: None, runs: Vec::new() }
    }

    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: T) -> Result<()> {
        self.records.push(record);
        if self.records.len() < self.most_records { Ok(()) } else { self.spill() }
    }

    /// Merge sorts, because traces come as long stretches that are in order already.
    fn sort(&mut self) {
        if self.records.len() > 200_000 && rayon::current_num_threads() > 2 {
            self.records.par_sort()
        } else {
            self.records.sort()
        }
    }

    fn spill(&mut self) -> Result<()> {
        self.sort();
        let file = self.file.take().map_or_else(|| tempfile::tempfile_in(&self.folder), Ok);
        let written =
            file.and_then(|file| self.file.insert(file).write_all(bytemuck::cast_slice(&self.records)));
        written.map_err(|error| Error::from(error).in_file(&self.folder))?;
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.records.len() as u64);
        self.records.clear();
        Ok(())
    }

    /// The records in order. Equal ones keep the order in which they were pushed.
    pub fn finish(mut self) -> Result<Sorted<T>> {
        self.sort();
        let runs = self.runs.into_iter().map(|whole| Run {
            block: Vec::new(),
            next: 0,
            unread: whole.clone(),
            whole,
        });
        let runs = runs.chain([Run { block: self.records, next: 0, unread: 0..0, whole: 0..0 }]).collect();
        let mut sorted = Sorted { runs, heads: BinaryHeap::new(), file: self.file };
        sorted.rewind()?;
        Ok(sorted)
    }
}

struct Run<T> {
    block: Vec<T>,
    next: usize,
    /// Where it is in the file, in records. Empty for the run that stayed in memory.
    whole: Range<u64>,
    unread: Range<u64>,
}

impl<T: Pod> Run<T> {
    #[inline]
    fn next(&mut self, file: Option<&File>) -> io::Result<Option<T>> {
        if let Some(mut file) = file.filter(|_| self.next >= self.block.len() && !self.unread.is_empty()) {
            let count =
                (self.unread.end - self.unread.start).min(BLOCK_BYTES.div_ceil(size_of::<T>()) as u64);
            self.block.resize(count as usize, T::zeroed());
            file.seek(SeekFrom::Start(self.unread.start * size_of::<T>() as u64))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut self.block))?;
            (self.unread.start, self.next) = (self.unread.start + count, 0);
        }
        self.next += 1;
        Ok(self.block.get(self.next - 1).copied())
    }
}

/// Records in order. Reading back what was spilled can fail.
pub struct Sorted<T> {
    runs: Vec<Run<T>>,
    heads: BinaryHeap<Reverse<(T, usize)>>,
    file: Option<File>,
}

impl<T: Pod + Ord> Sorted<T> {
    /// Goes back to the first record.
    pub fn rewind(&mut self) -> Result<()> {
        self.heads.clear();
        for (index, run) in self.runs.iter_mut().enumerate() {
            (run.next, run.unread) =
                (if run.whole.is_empty() { 0 } else { run.block.len() }, run.whole.clone());
            if self.file.is_some() {
                self.heads.extend(run.next(self.file.as_ref())?.map(|record| Reverse((record, index))));
            }
        }
        Ok(())
    }
}

impl<T: Pod + Ord> Iterator for Sorted<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        if self.file.is_none() {
            return self.runs[0].next(None).map_err(Error::from).transpose();
        }
        let mut head = self.heads.peek_mut()?;
        let Reverse((record, index)) = *head;
        match self.runs[index].next(self.file.as_ref()) {
            Ok(Some(next)) => head.0.0 = next,
            Ok(None) => _ = PeekMut::pop(head),
            Err(error) => return Some(Err(error.into())),
        }
        Some(Ok(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_into_one_order() {
        let mut records: Vec<u64> =
            (0..50_000u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 9_000).collect();
        let mut sorter = Sorter::with_memory(&std::env::temp_dir(), 100_000);
        records.iter().for_each(|&record| sorter.push(record).unwrap());
        assert_eq!(sorter.runs.len(), 4);
        records.sort_unstable();
        assert_eq!(sorter.finish().unwrap().map(Result::unwrap).collect::<Vec<_>>(), records);
    }
}

//! Sorts more records than fit in memory.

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

const DEFAULT_MEMORY_BYTES: usize = 48 << 20;
/// How much of each spilled run is read back at a time.
const BLOCK_BYTES: usize = 64 << 10;
/// With fewer records or threads than these, a parallel sort loses more than it gains.
const PARALLEL_RECORDS: usize = 200_000;
const PARALLEL_THREADS: usize = 3;

/// Collects records, and spills them in sorted runs to one unnamed file once they pass a memory limit.
///
/// ```
/// use tracereel_timeline::Sorter;
///
/// let mut sorter = Sorter::new(&std::env::temp_dir());
/// for record in [3u64, 1, 2] {
///     sorter.push(record)?;
/// }
/// assert_eq!(sorter.finish()?.collect::<Result<Vec<_>, _>>()?, [1, 2, 3]);
/// # Ok::<(), tracereel_model::Error>(())
/// ```
pub struct Sorter<T> {
    records: Vec<T>,
    most_records: usize,
    folder: PathBuf,
    file: Option<File>,
    /// Where each run is in the file, in records.
    runs: Vec<Range<u64>>,
}

impl<T: Pod + Ord + Send> Sorter<T> {
    /// A sorter that spills into `folder`. Prefer the output's folder, since `/tmp` is often memory.
    pub fn new(folder: &Path) -> Self {
        Self::with_memory(folder, DEFAULT_MEMORY_BYTES)
    }

    /// A sorter that holds `bytes` of records before it spills.
    pub fn with_memory(folder: &Path, bytes: usize) -> Self {
        Self {
            records: Vec::new(),
            most_records: (bytes / size_of::<T>()).max(1),
            folder: folder.to_owned(),
            file: None,
            runs: Vec::new(),
        }
    }

    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: T) -> Result<()> {
        self.records.push(record);
        if self.records.len() >= self.most_records {
            self.spill()
                .map_err(|error| Error::from(error).in_file(&self.folder))?;
        }
        Ok(())
    }

    /// Merge sorts, because traces come as long stretches that are in order already.
    fn sort(&mut self) {
        if self.records.len() > PARALLEL_RECORDS && rayon::current_num_threads() >= PARALLEL_THREADS
        {
            self.records.par_sort();
        } else {
            self.records.sort();
        }
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        self.sort();
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(bytemuck::cast_slice(&self.records))?;
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.records.len() as u64);
        self.records.clear();
        Ok(())
    }

    /// The records in order. Equal ones keep the order in which they were pushed.
    pub fn finish(mut self) -> Result<Sorted<T>> {
        self.sort();
        let mut runs = Vec::new();
        for whole in self.runs {
            runs.push(SortedRun {
                block: Vec::new(),
                next: 0,
                unread: whole.clone(),
                whole,
            });
        }
        runs.push(SortedRun {
            block: self.records,
            next: 0,
            unread: 0..0,
            whole: 0..0,
        });
        let mut sorted = Sorted {
            runs,
            heads: BinaryHeap::new(),
            file: self.file,
        };
        sorted.rewind()?;
        Ok(sorted)
    }
}

struct SortedRun<T> {
    block: Vec<T>,
    next: usize,
    /// Where it is in the file, in records. Empty for the run that stayed in memory.
    whole: Range<u64>,
    unread: Range<u64>,
}

impl<T: Pod> SortedRun<T> {
    fn rewind(&mut self) {
        if !self.whole.is_empty() {
            self.block.clear();
        }
        self.next = 0;
        self.unread = self.whole.clone();
    }

    #[inline]
    fn next_in_block(&mut self) -> Option<T> {
        let record = *self.block.get(self.next)?;
        self.next += 1;
        Some(record)
    }

    #[inline]
    fn next(&mut self, file: &File) -> io::Result<Option<T>> {
        if self.next == self.block.len() && !self.unread.is_empty() {
            self.read_block(file)?;
        }
        Ok(self.next_in_block())
    }

    fn read_block(&mut self, mut file: &File) -> io::Result<()> {
        let block_records = BLOCK_BYTES.div_ceil(size_of::<T>()) as u64;
        let count = block_records.min(self.unread.end - self.unread.start);
        self.block.resize(count as usize, T::zeroed());
        file.seek(SeekFrom::Start(self.unread.start * size_of::<T>() as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut self.block))?;
        self.unread.start += count;
        self.next = 0;
        Ok(())
    }
}

/// The next record of a run. Of equal records, that of the earlier run comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Head<T> {
    record: T,
    run: usize,
}

/// Records in order. Reading back what was spilled can fail.
pub struct Sorted<T> {
    runs: Vec<SortedRun<T>>,
    heads: BinaryHeap<Reverse<Head<T>>>,
    file: Option<File>,
}

impl<T: Pod + Ord> Sorted<T> {
    /// Goes back to the first record.
    pub fn rewind(&mut self) -> Result<()> {
        self.heads.clear();
        for (index, run) in self.runs.iter_mut().enumerate() {
            run.rewind();
            if let Some(file) = &self.file
                && let Some(record) = run.next(file)?
            {
                self.heads.push(Reverse(Head { record, run: index }));
            }
        }
        Ok(())
    }

    /// The next record, if it passes `test`. Otherwise it stays the next.
    #[inline]
    pub fn next_if(&mut self, test: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        let coming = match self.file {
            Some(_) => self.heads.peek().map(|Reverse(head)| &head.record),
            None => self.runs[0].block.get(self.runs[0].next),
        };
        if coming.is_some_and(test) {
            self.next().transpose()
        } else {
            Ok(None)
        }
    }
}

impl<T: Pod + Ord> Iterator for Sorted<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        let Some(file) = &self.file else {
            return self.runs[0].next_in_block().map(Ok);
        };
        let mut first = self.heads.peek_mut()?;
        let Reverse(Head { record, run }) = *first;
        match self.runs[run].next(file) {
            Ok(Some(next)) => *first = Reverse(Head { record: next, run }),
            Ok(None) => {
                PeekMut::pop(first);
            }
            Err(error) => return Some(Err(error.into())),
        }
        Some(Ok(record))
    }
}

/// Orders a type by the key that its `sort_key` gives, so that the sort keeps all else in source order.
macro_rules! order_by_sort_key {
    ($type:ident $(<$parameter:ident>)?) => {
        impl$(<$parameter>)? Ord for $type$(<$parameter>)? {
            #[inline]
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.sort_key().cmp(&other.sort_key())
            }
        }

        impl$(<$parameter>)? PartialOrd for $type$(<$parameter>)? {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl$(<$parameter>)? PartialEq for $type$(<$parameter>)? {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl$(<$parameter>)? Eq for $type$(<$parameter>)? {}
    };
}

pub(crate) use order_by_sort_key;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_into_one_order_as_often_as_asked() {
        let scattered = |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 9_000;
        let mut records: Vec<u64> = (0..50_000).map(scattered).collect();
        let mut sorter = Sorter::with_memory(&std::env::temp_dir(), 100_000);
        for &record in &records {
            sorter.push(record).unwrap();
        }
        assert_eq!(sorter.runs.len(), 4);
        records.sort_unstable();
        let mut sorted = sorter.finish().unwrap();
        assert_eq!(sorted.next_if(|&record| record > 0).unwrap(), None);
        assert_eq!(
            sorted.by_ref().map(Result::unwrap).collect::<Vec<_>>(),
            records
        );
        sorted.rewind().unwrap();
        assert_eq!(sorted.map(Result::unwrap).collect::<Vec<_>>(), records);
    }
}

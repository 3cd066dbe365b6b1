//! The records in which calls travel: from the recorder through a ring, and to the player through a pipe.
//!
//! ```text
//! word 0    id (16 bits), number of parameters (16), length of the record in words (32)
//! word 1    time in nanoseconds
//! then      one word for each parameter
//! then      the bytes of each text, padded to whole words
//! ```
//! A text's parameter holds its length in bytes (32 bits) and its first word's position in the record (32).

/// Words before a record's parameters.
pub const HEAD_WORDS: usize = 2;
/// The parameter for a text whose pointer is null.
pub const NO_TEXT: u64 = u64::MAX;

/// Names the folders, separated by colons, in which the recorder may make rings.
pub const FOLDERS_VARIABLE: &str = "TRACEREEL_RECORD_FOLDERS";
/// Set if Kokkos should not fence around kernels.
pub const NO_FENCE_VARIABLE: &str = "TRACEREEL_RECORD_NO_FENCE";
/// Where launchers put a process's rank and the number of ranks, the most specific first.
pub const RANK_VARIABLES: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("PALS_RANKID", "PALS_LOCAL_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// This process's rank and, if that is known, the number of ranks.
pub fn own_rank() -> Option<(u32, Option<u32>)> {
    let number = |name| std::env::var(name).ok()?.parse().ok();
    RANK_VARIABLES.iter().find_map(|&(rank, size)| Some((number(rank)?, number(size))))
}

/// Fills the end of a ring, where the next record did not fit.
pub const PADDING: u16 = 0;
/// First in each ring: process id, thread id, rank or all ones, process name, thread name.
pub const THREAD: u16 = 200;
/// A file's code in memory: start, end, offset in the file, path.
pub const MAPPING: u16 = 201;
/// An OpenCL queue was made: queue, device, compute units, local memory, largest group, device name.
pub const OPENCL_QUEUE: u16 = 202;
/// An enqueue call returned: when it began and ended, correlation id, status, function name.
pub const OPENCL_ENQUEUE: u16 = 203;
/// A kernel finished. Its parameters are those of [`dispatch`].
pub const OPENCL_DISPATCH: u16 = 204;

/// Positions of the parameters of [`OPENCL_DISPATCH`]. One that is not known is all ones.
pub mod dispatch {
    /// The kernel's name.
    pub const NAME: usize = 0;
    /// The queue's handle.
    pub const QUEUE: usize = 1;
    /// Unique over all recorded processes.
    pub const CORRELATION: usize = 2;
    /// Counts the enqueue calls of one process.
    pub const SEQUENCE: usize = 3;
    /// The enqueuing thread.
    pub const THREAD: usize = 4;
    /// When the enqueue call began and ended, by the host's clock.
    pub const CALL: usize = 5;
    /// When the kernel was queued, submitted, started and ended, by the device's clock.
    pub const TIMES: usize = 7;
    /// 1 to 3.
    pub const DIMENSIONS: usize = 11;
    /// Three sizes.
    pub const GLOBAL_SIZE: usize = 12;
    /// Three sizes.
    pub const GROUP_SIZE: usize = 15;
    /// Bytes for each work-group.
    pub const LOCAL_MEMORY: usize = 18;
    /// Bytes for each work-item.
    pub const PRIVATE_MEMORY: usize = 19;
    /// The preferred multiple of the group size.
    pub const PREFERRED_MULTIPLE: usize = 20;
    /// The number of parameters.
    pub const COUNT: usize = 21;
}

/// First to the player, with the time at which the tool is loaded.
pub const LOAD_TOOL: u16 = 210;
/// To the player: number, text. Its calls give texts by number, and a number can be given a new text.
pub const DEFINE_TEXT: u16 = 211;
/// To the player: the number of the thread that makes the next calls, and whether this one is done.
pub const SWITCH_THREAD: u16 = 212;
/// The file beside the player in which it says why it gave up.
pub const FAILURE_FILE: &str = "failure";
/// The file beside the player that shows that it made every call.
pub const FINISHED_FILE: &str = "finished";

/// The first word of a record.
#[inline]
pub const fn header(id: u16, parameters: usize, words: usize) -> u64 {
    id as u64 | (parameters as u64) << 16 | (words as u64) << 32
}

/// The length in words of the record that starts with `header`.
#[inline]
pub const fn length_of(header: u64) -> usize {
    (header >> 32) as usize
}

/// The parameter for a text of `bytes` bytes at word `position` of its record.
#[inline]
pub const fn text_parameter(position: usize, bytes: usize) -> u64 {
    (position as u64) << 32 | bytes as u64
}

/// One whole record.
#[derive(Clone, Copy)]
pub struct Record<'a>(&'a [u64]);

impl<'a> Record<'a> {
    /// The record at the start of `words`, if it is all there and its header makes sense.
    #[inline]
    pub fn first_of(words: &'a [u64]) -> Option<Self> {
        let record = Self(words.get(..length_of(*words.first()?))?);
        (record.0.len() >= HEAD_WORDS && record.0.len() >= HEAD_WORDS + record.count()).then_some(record)
    }

    #[inline]
    fn count(self) -> usize {
        usize::from((self.0[0] >> 16) as u16)
    }

    /// Which callback or message it is.
    #[inline]
    pub fn id(self) -> u16 {
        self.0[0] as u16
    }

    /// Its time.
    #[inline]
    pub fn time_ns(self) -> i64 {
        self.0[1] as i64
    }

    /// All of it.
    #[inline]
    pub fn words(self) -> &'a [u64] {
        self.0
    }

    /// Its parameters.
    #[inline]
    pub fn parameters(self) -> &'a [u64] {
        &self.0[HEAD_WORDS..HEAD_WORDS + self.count()]
    }

    /// One parameter, or 0 if there are fewer.
    #[inline]
    pub fn get(self, index: usize) -> u64 {
        self.parameters().get(index).copied().unwrap_or(0)
    }

    /// The words that hold the text of a parameter, and its length in bytes.
    #[inline]
    pub fn text_words(self, index: usize) -> Option<(&'a [u64], usize)> {
        let (position, bytes) = ((self.get(index) >> 32) as usize, self.get(index) as u32 as usize);
        Some((self.0.get(position..position + bytes.div_ceil(8))?, bytes))
    }

    /// The text of a parameter.
    pub fn text(self, index: usize) -> Option<Vec<u8>> {
        let (words, bytes) = self.text_words(index)?;
        Some(words.iter().flat_map(|word| word.to_ne_bytes()).take(bytes).collect())
    }
}

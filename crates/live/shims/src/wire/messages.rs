//! What the shims are told, and tell, besides callbacks.

/// A parameter whose value could not be found out.
pub const UNKNOWN: u64 = u64::MAX;

/// Fills the end of a ring, where the next record did not fit.
pub const PADDING: u16 = 0;
/// First in each ring: whose it is. Its parameters are those of [`thread`].
pub const THREAD: u16 = 200;
/// A file's code in memory. Its parameters are those of [`mapping`].
pub const MAPPING: u16 = 201;
/// An OpenCL queue was made. Its parameters are those of [`queue`].
pub const OPENCL_QUEUE: u16 = 202;
/// An enqueue call returned. Its parameters are those of [`enqueue`].
pub const OPENCL_ENQUEUE: u16 = 203;
/// A kernel finished. Its parameters are those of [`dispatch`].
pub const OPENCL_DISPATCH: u16 = 204;

/// First to the player, with the time at which the tool is loaded.
pub const LOAD_TOOL: u16 = 210;
/// To the player, whose calls give texts by number. Its parameters are those of [`define_text`].
pub const DEFINE_TEXT: u16 = 211;
/// To the player: another thread makes the next calls. Its parameters are those of
/// [`switch_thread`].
pub const SWITCH_THREAD: u16 = 212;

/// The file beside the player in which it says why it gave up.
pub const FAILURE_FILE: &str = "failure";
/// The file beside the player that shows that it made every call.
pub const FINISHED_FILE: &str = "finished";

/// Positions of the parameters of [`THREAD`].
pub mod thread {
    /// The process's id.
    pub const PROCESS_ID: usize = 0;
    /// The thread's id.
    pub const THREAD_ID: usize = 1;
    /// The process's rank, or [`UNKNOWN`](super::UNKNOWN).
    pub const RANK: usize = 2;
    /// The system's name for the process.
    pub const PROCESS_NAME: usize = 3;
    /// The system's name for the thread.
    pub const THREAD_NAME: usize = 4;
    /// The number of parameters.
    pub const COUNT: usize = 5;
}

/// Positions of the parameters of [`MAPPING`].
pub mod mapping {
    /// Its first address.
    pub const START: usize = 0;
    /// The address past its last.
    pub const END: usize = 1;
    /// Where in the file it starts.
    pub const FILE_OFFSET: usize = 2;
    /// The file's path.
    pub const PATH: usize = 3;
    /// The number of parameters.
    pub const COUNT: usize = 4;
}

/// Positions of the parameters of [`OPENCL_QUEUE`]. Any number can be [`UNKNOWN`].
pub mod queue {
    /// The queue's handle.
    pub const QUEUE: usize = 0;
    /// Its device's handle.
    pub const DEVICE: usize = 1;
    /// The device's number of compute units.
    pub const COMPUTE_UNITS: usize = 2;
    /// The device's bytes of local memory.
    pub const LOCAL_MEMORY: usize = 3;
    /// The most work-items in one of the device's work-groups.
    pub const LARGEST_GROUP: usize = 4;
    /// The device's name.
    pub const DEVICE_NAME: usize = 5;
    /// The number of parameters.
    pub const COUNT: usize = 6;
}

/// Positions of the parameters of [`OPENCL_ENQUEUE`].
pub mod enqueue {
    /// When the call began, by the host's clock.
    pub const BEGAN: usize = 0;
    /// When it ended.
    pub const ENDED: usize = 1;
    /// Unique over all recorded processes.
    pub const CORRELATION: usize = 2;
    /// What the call returned.
    pub const STATUS: usize = 3;
    /// The name of the function that was called.
    pub const FUNCTION: usize = 4;
    /// The number of parameters.
    pub const COUNT: usize = 5;
}

/// Positions of the parameters of [`OPENCL_DISPATCH`]. Any number can be [`UNKNOWN`].
pub mod dispatch {
    /// The kernel's name.
    pub const NAME: usize = 0;
    /// The queue's handle.
    pub const QUEUE: usize = 1;
    /// That of its enqueue call.
    pub const CORRELATION: usize = 2;
    /// Counts the enqueue calls of one process.
    pub const SEQUENCE: usize = 3;
    /// The enqueuing thread.
    pub const THREAD: usize = 4;
    /// When the enqueue call began, by the host's clock.
    pub const CALL_BEGAN: usize = 5;
    /// When the enqueue call ended.
    pub const CALL_ENDED: usize = 6;
    /// When the kernel was queued, by the device's clock.
    pub const QUEUED: usize = 7;
    /// When it was submitted.
    pub const SUBMITTED: usize = 8;
    /// When it started.
    pub const STARTED: usize = 9;
    /// When it ended.
    pub const ENDED: usize = 10;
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

/// Positions of the parameters of [`DEFINE_TEXT`].
pub mod define_text {
    /// The text's number. One that is in use is given the new text.
    pub const NUMBER: usize = 0;
    /// The text.
    pub const TEXT: usize = 1;
}

/// Positions of the parameters of [`SWITCH_THREAD`].
pub mod switch_thread {
    /// The number of the thread that makes the next calls.
    pub const NEXT: usize = 0;
    /// Whether the thread that made the last call has ended.
    pub const IS_DONE: usize = 1;
}

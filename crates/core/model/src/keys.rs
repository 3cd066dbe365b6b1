//! The keys and names to which tracereel's own events give a meaning, whatever their source.

/// The field whose members are an event's arguments.
pub const ARGS: &str = "args";

/// The attribute that has the thread's own clock at an event's start, in microseconds.
pub const THREAD_TIME: &str = "tts";
/// The attribute that has the thread's own time within a span, in microseconds.
pub const THREAD_DURATION: &str = "tdur";

/// The argument that states [`DeviceId::device_type`](crate::DeviceId::device_type).
pub const DEVICE_TYPE: &str = "device type";
/// The argument that states [`DeviceId::device`](crate::DeviceId::device).
pub const DEVICE: &str = "device";
/// The argument that states [`DeviceId::instance`](crate::DeviceId::instance).
pub const STREAM: &str = "stream";

/// The metadata event that gives a process its rank, in a trace of several. Its argument is `rank`.
pub const PROCESS_RANK: &str = "process_rank";

/// The attribute of an end of an arrow that has the duration of its slice, in nanoseconds.
/// It tells that slice from others that are open at the same time.
pub const SLICE_DURATION: &str = "slice_ns";
/// The attribute of an end of an arrow that is on the slice which the last end before it closes.
pub const ON_END: &str = "on_end";
/// The name of the flow events that are links of a chain, whose first in time is its start.
pub const CHAIN: &str = "flow";

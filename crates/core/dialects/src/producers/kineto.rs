//! Kineto, which is PyTorch's profiler. The importers lay their activities out as it does.

use tracereel_model::{ActivityType, DataType, DeviceType, Id, KernelStat, Kind, Site, Value};

/// The argument that a launch call shares with the activities that it caused.
pub const CORRELATION: &str = "correlation";
/// The arguments that hold a correlation id: a site's own, and that of a call that it waits for.
pub const CORRELATION_KEYS: [&str; 2] = [CORRELATION, "wait_on_cuda_event_record_corr_id"];
/// The name and category of the arrow from a launch call to its activity.
pub const LAUNCH_ARROW: &str = "ac2g";
/// The argument that has the size of a copy.
pub const COPY_BYTES: &str = "bytes";
/// What the name of a step starts with. Its number follows.
pub const STEP_PREFIX: &str = "ProfilerStep#";

/// The top-level value that has what to add to every time.
pub const BASE_TIME: &str = "baseTimeNanoseconds";
/// The top-level value that has the rank.
pub const DISTRIBUTED: &str = "distributedInfo";
/// The top-level value that describes the devices.
pub const DEVICES: &str = "deviceProperties";
/// The top-level value that names the host.
pub const HOST_NAME: &str = "host_name";
/// A top-level value that is written before the events, and so marks a trace that was cut off before them.
pub const SCHEMA_VERSION: &str = "schemaVersion";
/// The property of a device that has its [`KernelStat::WavefrontSize`].
pub const WARP_SIZE: &str = "warpSize";

/// The size of a launch, in a unit that depends on the runtime.
pub(crate) const GRID: &str = "grid";

/// A stream's waits are on a row of their own, this far after the stream's.
const SYNC_ROW_OFFSET: u32 = 1_000_000;

/// Whether the number under `key` is the same for all launches of a kernel or calls of a function.
pub(crate) fn describes_site(key: &str) -> bool {
    matches!(
        key,
        "context"
            | "cbid"
            | "cid"
            | "blocks per SM"
            | "warps per SM"
            | "Device Id"
            | "Device Type"
            | "Fwd thread id"
    )
}

/// The type of a category that is not spelt as its type is named.
pub(crate) fn activity_of(category: &str) -> Option<ActivityType> {
    Some(match category {
        "Operator" => ActivityType::CPU_OP,
        "Runtime" => ActivityType::CUDA_RUNTIME,
        "Kernel" => ActivityType::KERNEL,
        "Memcpy" => ActivityType::GPU_MEMCPY,
        "Memset" => ActivityType::GPU_MEMSET,
        "gpu_user_Annotation" => ActivityType::GPU_USER_ANNOTATION,
        "Trace" => ActivityType::TRACE,
        _ => return None,
    })
}

/// CUDA, if the site has something that only CUPTI reports.
pub(crate) fn device_type_of(site: Site<'_>) -> Option<DeviceType> {
    let has = |key| site.args().get(key).is_some();
    let is_cuda_activity = matches!(
        site.activity(),
        ActivityType::CUDA_SYNC | ActivityType::CUDA_EVENT | ActivityType::CUDA_PROFILER_RANGE
    );
    (is_cuda_activity || has("context") || has(KernelStat::UsedVgprs.key()))
        .then_some(DeviceType::CUDA)
}

/// The device that a site's process stands for.
pub(crate) fn device_of_track(site: Site<'_>) -> Option<u32> {
    number_of(site.process())
}

/// The stream that a site's thread stands for.
pub(crate) fn stream_of_track(site: Site<'_>) -> Option<u32> {
    let row = number_of(site.thread())?;
    Some(if site.activity() == ActivityType::CUDA_SYNC {
        row % SYNC_ROW_OFFSET
    } else {
        row
    })
}

fn number_of(id: Id) -> Option<u32> {
    match id {
        Id::Number(number) => number.try_into().ok(),
        Id::Text(text) => text.strip_prefix("stream ")?.parse().ok(),
        Id::Absent => None,
    }
}

/// The number of the step that has this name, on the host or as a device's annotation.
pub fn step_named(name: &str) -> Option<u64> {
    name.strip_prefix(STEP_PREFIX)?.parse().ok()
}

/// The number of the step that a site's events are, on the host.
pub fn step_number(site: Site<'_>) -> Option<u64> {
    if site.kind() != Kind::SPAN || site.activity().is_on_device() {
        return None;
    }
    step_named(site.name())
}

/// Whether this is the profiler's own span, which lasts as long as the recording whatever the job did.
pub fn is_profilers_own(site: Site<'_>) -> bool {
    site.activity() == ActivityType::TRACE
}

/// The correlation id of a site's events.
pub fn correlation(site: Site<'_>) -> Option<Value<'_>> {
    site.args().get(CORRELATION)
}

/// An allocation or a release.
pub struct MemoryChange<'a> {
    /// Whether it is of the host's memory.
    pub is_on_host: bool,
    /// Where the memory is.
    pub address: Value<'a>,
    /// Its size, which is negative for a release.
    pub bytes: Value<'a>,
}

/// What a site's events say, if they are the allocator's.
pub fn memory_change(site: Site<'_>) -> Option<MemoryChange<'_>> {
    const CPU: Value<'_> = Value::Int(0);
    if !site.kind().is_instant() || site.name() != "[memory]" {
        return None;
    }
    let args = site.args();
    Some(MemoryChange {
        is_on_host: args
            .get("Device Type")
            .is_none_or(|device_type| device_type == CPU),
        address: args.get("Addr")?,
        bytes: args.get("Bytes")?,
    })
}

/// The types of an operator's inputs, or of a collective's data.
pub(crate) fn stated_data_types(site: Site<'_>) -> impl Iterator<Item = DataType> {
    let inputs = site.args().get("Input type").unwrap_or(Value::Null).items();
    let names = inputs.chain(site.args().get("dtype"));
    names.filter_map(|name| data_type_named(name.as_str()?))
}

/// The value of one of an operator's inputs, if shapes were recorded and it is a whole number.
pub(crate) fn concrete_input(site: Site<'_>, position: usize) -> Option<i64> {
    site.args()
        .get("Concrete Inputs")?
        .items()
        .nth(position)?
        .as_i64()
}

fn data_type_named(name: &str) -> Option<DataType> {
    Some(match name.trim_start_matches("c10::") {
        "BFloat16" => DataType::BF16,
        "Half" => DataType::FP16,
        "float" | "Float" => DataType::FP32,
        "double" | "Double" => DataType::FP64,
        "int" | "Int" => DataType::I32,
        "unsigned int" => DataType::U32,
        "long" | "long int" | "Long" => DataType::I64,
        "unsigned long" | "long unsigned int" => DataType::U64,
        "short" | "short int" | "Short" => DataType::I16,
        "signed char" | "Char" => DataType::I8,
        "unsigned char" | "Byte" => DataType::U8,
        "bool" | "Bool" => DataType::BOOL,
        "Float8_e8m0fnu" => DataType::FP8_E8M0,
        "Float4_e2m1fn_x2" => DataType::FP4X2,
        other if other.starts_with("Float8_") => DataType::FP8,
        _ => return None,
    })
}

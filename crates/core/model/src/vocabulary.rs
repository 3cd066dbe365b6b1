//! The open enumerations of `schema/vocabulary.fbs`.

use crate::ompt;
use crate::open_enum::open_enum;

open_enum! {
    /// What an event is. The value is the ASCII code of its phase in the Chrome trace format.
    Kind(u8) {
        NONE = 0, "none";
        BEGIN = b'B', "begin";
        COUNTER = b'C', "counter";
        OBJECT_DESTROYED = b'D', "object_destroyed";
        END = b'E', "end";
        LEGACY_ASYNC_END = b'F', "legacy_async_end";
        LEGACY_INSTANT = b'I', "legacy_instant";
        METADATA = b'M', "metadata";
        OBJECT_CREATED = b'N', "object_created";
        OBJECT_SNAPSHOT = b'O', "object_snapshot";
        SAMPLE = b'P', "sample";
        MARK = b'R', "mark";
        LEGACY_ASYNC_BEGIN = b'S', "legacy_async_begin";
        LEGACY_ASYNC_STEP = b'T', "legacy_async_step";
        SPAN = b'X', "span";
        ASYNC_BEGIN = b'b', "async_begin";
        ASYNC_END = b'e', "async_end";
        FLOW_END = b'f', "flow_end";
        INSTANT = b'i', "instant";
        ASYNC_INSTANT = b'n', "async_instant";
        LEGACY_ASYNC_PAST = b'p', "legacy_async_past";
        FLOW_START = b's', "flow_start";
        FLOW_STEP = b't', "flow_step";
    }
}

open_enum! {
    /// What sort of work an event stands for. A category that is not listed is `other`, and keeps its text.
    ActivityType(u16) {
        OTHER = 0, "other";
        CPU_OP = 1, "cpu_op";
        USER_ANNOTATION = 2, "user_annotation";
        GPU_USER_ANNOTATION = 3, "gpu_user_annotation";
        GPU_MEMCPY = 4, "gpu_memcpy";
        GPU_MEMSET = 5, "gpu_memset";
        KERNEL = 6, "kernel";
        EXTERNAL_CORRELATION = 7, "external_correlation";
        CUDA_RUNTIME = 8, "cuda_runtime";
        CUDA_DRIVER = 9, "cuda_driver";
        CPU_INSTANT_EVENT = 10, "cpu_instant_event";
        PYTHON_FUNCTION = 11, "python_function";
        OVERHEAD = 12, "overhead";
        MTIA_RUNTIME = 13, "mtia_runtime";
        MTIA_CCP_EVENTS = 14, "mtia_ccp_events";
        CUDA_SYNC = 15, "cuda_sync";
        GLOW_RUNTIME = 16, "glow_runtime";
        CUDA_PROFILER_RANGE = 17, "cuda_profiler_range";
        HPU_OP = 18, "hpu_op";
        XPU_RUNTIME = 19, "xpu_runtime";
        COLLECTIVE_COMM = 20, "collective_comm";
        MTIA_WORKLOADD = 21, "mtia_workloadd";
        PRIVATEUSE1_RUNTIME = 22, "privateuse1_runtime";
        PRIVATEUSE1_DRIVER = 23, "privateuse1_driver";
        MTIA_INSIGHT = 24, "mtia_insight";
        CUDA_EVENT = 25, "cuda_event";
        MTIA_COUNTERS = 26, "mtia_counters";
        XPU_DRIVER = 27, "xpu_driver";
        XPU_SCOPE_PROFILER = 28, "xpu_scope_profiler";
        XPU_SYNC = 29, "xpu_sync";
        HARDWARE_COUNTERS = 30, "hardware_counters";
        TRACE = 31, "trace";
        OPENCL_RUNTIME = 32, "opencl_runtime";
        KOKKOS_FOR = 100, "kokkos_for";
        KOKKOS_REDUCE = 101, "kokkos_reduce";
        KOKKOS_SCAN = 102, "kokkos_scan";
        KOKKOS_FENCE = 103, "kokkos_fence";
        KOKKOS_REGION = 104, "kokkos_region";
        KOKKOS_SECTION = 105, "kokkos_section";
        KOKKOS_EVENT = 106, "kokkos_event";
        KOKKOS_ALLOCATE = 107, "kokkos_allocate";
        KOKKOS_DEALLOCATE = 108, "kokkos_deallocate";
        KOKKOS_DEEP_COPY = 109, "kokkos_deep_copy";
        KOKKOS_DUAL_VIEW = 110, "kokkos_dual_view";
        KOKKOS_METADATA = 111, "kokkos_metadata";
        KOKKOS_MEMORY = 112, "kokkos_memory";
        OMP_THREAD = 200, "omp_thread";
        OMP_PARALLEL = 201, "omp_parallel";
        OMP_IMPLICIT_TASK = 202, "omp_implicit_task";
        OMP_TASK = 203, "omp_task";
        OMP_DEPENDENCE = 204, "omp_dependence";
        OMP_WORK = 205, "omp_work";
        OMP_DISPATCH = 206, "omp_dispatch";
        OMP_SYNC_REGION = 207, "omp_sync_region";
        OMP_SYNC_WAIT = 208, "omp_sync_wait";
        OMP_REDUCTION = 209, "omp_reduction";
        OMP_MASKED = 210, "omp_masked";
        OMP_MUTEX = 211, "omp_mutex";
        OMP_FLUSH = 212, "omp_flush";
        OMP_CANCEL = 213, "omp_cancel";
        OMP_TARGET = 214, "omp_target";
        OMP_TARGET_DATA = 215, "omp_target_data";
        OMP_TARGET_SUBMIT = 216, "omp_target_submit";
        OMP_DEVICE = 217, "omp_device";
        OMP_RUNTIME = 218, "omp_runtime";
    }
}

open_enum! {
    /// The programming model through which a device is driven. 0 to 9 are numbered as in Kokkos.
    DeviceType(u16) {
        SERIAL = 0, "serial";
        OPENMP = 1, "openmp";
        CUDA = 2, "cuda";
        HIP = 3, "hip";
        OPENMP_TARGET = 4, "openmp_target";
        HPX = 5, "hpx";
        THREADS = 6, "threads";
        SYCL = 7, "sycl";
        OPENACC = 8, "openacc";
        UNKNOWN = 9, "unknown";
        OPENCL = 256, "opencl";
        MTIA = 257, "mtia";
        HPU = 258, "hpu";
    }
}

open_enum! {
    /// An element type: AITER's, then those that only PyTorch has.
    DataType(u8) {
        FP8 = 0, "fp8";
        FP8_E8M0 = 1, "fp8_e8m0";
        FP16 = 2, "fp16";
        BF16 = 3, "bf16";
        FP32 = 4, "fp32";
        I4X2 = 5, "i4x2";
        FP4X2 = 6, "fp4x2";
        U32 = 7, "u32";
        I32 = 8, "i32";
        I16 = 9, "i16";
        I8 = 10, "i8";
        U8 = 11, "u8";
        I64 = 12, "i64";
        U64 = 13, "u64";
        FP64 = 64, "fp64";
        BOOL = 65, "bool";
    }
}

open_enum! {
    /// The activation function of an AITER operator.
    Activation(i8) {
        NO = -1, "no";
        SILU = 0, "silu";
        GELU = 1, "gelu";
        SWIGLU = 2, "swiglu";
        SITUV2 = 3, "situv2";
    }
}

open_enum! {
    /// The quantisation of an AITER operator, as numbered since May 2025.
    Quantisation(u8) {
        NO = 0, "no";
        PER_TENSOR = 1, "per_tensor";
        PER_TOKEN = 2, "per_token";
        PER_1X32 = 3, "per_1x32";
        PER_1X128 = 4, "per_1x128";
        PER_128X128 = 5, "per_128x128";
        PER_256X128 = 6, "per_256x128";
        PER_1024X128 = 7, "per_1024x128";
    }
}

/// A value of one of the [`ompt`] enumerations, as an argument of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Which enumeration: the schema's `Vocabulary`.
    pub vocabulary: u8,
    /// The value within it.
    pub value: i32,
}

impl Symbol {
    /// The value's name, if this build knows it.
    pub fn name(self) -> Option<&'static str> {
        ompt::name_in(self.vocabulary, self.value)
    }
}

impl Kind {
    /// Whether this is the start, a step or the end of an arrow.
    pub fn is_flow(self) -> bool {
        matches!(self, Self::FLOW_START | Self::FLOW_STEP | Self::FLOW_END)
    }

    /// Whether this marks a moment on a thread, a process or the whole trace.
    pub fn is_instant(self) -> bool {
        matches!(self, Self::INSTANT | Self::LEGACY_INSTANT | Self::MARK)
    }

    /// Whether this opens a span that is matched by id rather than by thread.
    pub fn is_async_begin(self) -> bool {
        matches!(self, Self::ASYNC_BEGIN | Self::LEGACY_ASYNC_BEGIN)
    }

    /// Whether this closes a span that is matched by id rather than by thread.
    pub fn is_async_end(self) -> bool {
        matches!(self, Self::ASYNC_END | Self::LEGACY_ASYNC_END)
    }

    /// Whether this opens a span, on a thread or async.
    pub fn is_begin(self) -> bool {
        self == Self::BEGIN || self.is_async_begin()
    }

    /// Whether this closes a span, on a thread or async.
    pub fn is_end(self) -> bool {
        self == Self::END || self.is_async_end()
    }

    /// Whether this opens, closes or marks a span that is matched by id.
    pub fn is_async(self) -> bool {
        self.is_async_begin()
            || self.is_async_end()
            || matches!(
                self,
                Self::ASYNC_INSTANT | Self::LEGACY_ASYNC_STEP | Self::LEGACY_ASYNC_PAST
            )
    }
}

impl ActivityType {
    /// Whether this keeps a device busy: a kernel, a copy or a fill.
    pub fn is_device_work(self) -> bool {
        matches!(
            self,
            Self::KERNEL | Self::GPU_MEMCPY | Self::GPU_MEMSET | Self::MTIA_CCP_EVENTS
        )
    }

    /// Whether this is timed on a device's own timeline, which may run far behind the host's.
    pub fn is_on_device(self) -> bool {
        self.is_device_work()
            || matches!(
                self,
                Self::GPU_USER_ANNOTATION
                    | Self::CUDA_SYNC
                    | Self::CUDA_EVENT
                    | Self::CUDA_PROFILER_RANGE
                    | Self::XPU_SYNC
                    | Self::MTIA_INSIGHT
            )
    }

    /// Whether this is a host call into a device's runtime or driver.
    pub fn is_runtime_call(self) -> bool {
        matches!(
            self,
            Self::CUDA_RUNTIME
                | Self::CUDA_DRIVER
                | Self::MTIA_RUNTIME
                | Self::GLOW_RUNTIME
                | Self::XPU_RUNTIME
                | Self::XPU_DRIVER
                | Self::PRIVATEUSE1_RUNTIME
                | Self::PRIVATEUSE1_DRIVER
                | Self::OPENCL_RUNTIME
        )
    }
}

impl DataType {
    /// Bytes per element, or per pair of elements for the packed 4-bit types.
    pub fn bytes(self) -> Option<u8> {
        match self {
            Self::FP8
            | Self::FP8_E8M0
            | Self::I4X2
            | Self::FP4X2
            | Self::I8
            | Self::U8
            | Self::BOOL => Some(1),
            Self::FP16 | Self::BF16 | Self::I16 => Some(2),
            Self::FP32 | Self::U32 | Self::I32 => Some(4),
            Self::I64 | Self::U64 | Self::FP64 => Some(8),
            _ => None,
        }
    }
}

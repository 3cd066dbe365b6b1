//! The functions of the next layer down, which ends in the driver.

use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::wire::UNKNOWN;

/// An OpenCL object: a context, device, queue, kernel or event. 0 is none.
pub type Handle = usize;

/// `CL_SUCCESS`
pub const SUCCESS: c_int = 0;
/// `CL_INVALID_VALUE`, which is also the answer for a function that the next layer lacks.
pub const INVALID_VALUE: c_int = -30;
/// The entries of the dispatch table as of OpenCL 3.0.
pub const TABLE_SLOTS: usize = 149;
/// Bounds what a driver can make the recorder allocate for a name.
const LONGEST_NAME: usize = 1 << 20;

/// One of the `clGet...Info` functions that ask about a single object.
pub type GetInfo = unsafe extern "C" fn(
    object: Handle,
    query: u32,
    bytes: usize,
    value: *mut c_void,
    size: *mut usize,
) -> c_int;
type GetWorkGroupInfo = unsafe extern "C" fn(
    kernel: Handle,
    device: Handle,
    query: u32,
    bytes: usize,
    value: *mut c_void,
    size: *mut usize,
) -> c_int;
type CreateQueue =
    unsafe extern "C" fn(context: Handle, device: Handle, flags: u64, status: *mut c_int) -> Handle;
type CreateQueueWithProperties = unsafe extern "C" fn(
    context: Handle,
    device: Handle,
    properties: *const u64,
    status: *mut c_int,
) -> Handle;
type CountReference = unsafe extern "C" fn(event: Handle) -> c_int;
type EnqueueRange = unsafe extern "C" fn(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: *const u64,
    global_size: *const u64,
    group_size: *const u64,
    waits: u32,
    wait_list: *const Handle,
    event: *mut Handle,
) -> c_int;
type EnqueueTask = unsafe extern "C" fn(
    queue: Handle,
    kernel: Handle,
    waits: u32,
    wait_list: *const Handle,
    event: *mut Handle,
) -> c_int;
type EventCallback = unsafe extern "C" fn(event: Handle, status: c_int, data: *mut c_void);
type SetEventCallback = unsafe extern "C" fn(
    event: Handle,
    status: c_int,
    callback: EventCallback,
    data: *mut c_void,
) -> c_int;

/// `cl_icd_dispatch`. The entries that the recorder only passes on are named after their slots.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DispatchTable {
    slots_0_to_2: [usize; 3],
    pub get_device_info: Option<GetInfo>,
    slots_4_to_8: [usize; 5],
    pub create_queue: Option<CreateQueue>,
    slots_10_to_11: [usize; 2],
    pub get_queue_info: Option<GetInfo>,
    slots_13_to_38: [usize; 26],
    pub get_kernel_info: Option<GetInfo>,
    pub get_work_group_info: Option<GetWorkGroupInfo>,
    slots_41_to_42: [usize; 2],
    pub retain_event: Option<CountReference>,
    pub release_event: Option<CountReference>,
    pub get_profiling_info: Option<GetInfo>,
    slots_46_to_58: [usize; 13],
    pub enqueue_range: Option<EnqueueRange>,
    pub enqueue_task: Option<EnqueueTask>,
    slots_61_to_80: [usize; 20],
    pub set_event_callback: Option<SetEventCallback>,
    slots_82_to_122: [usize; 41],
    pub create_queue_with_properties: Option<CreateQueueWithProperties>,
    slots_124_to_148: [usize; 25],
}

const _: () = {
    let slot = size_of::<usize>();
    assert!(offset_of!(DispatchTable, get_kernel_info) == 39 * slot);
    assert!(offset_of!(DispatchTable, enqueue_range) == 59 * slot);
    assert!(offset_of!(DispatchTable, create_queue_with_properties) == 123 * slot);
    assert!(size_of::<DispatchTable>() == TABLE_SLOTS * slot);
};

impl DispatchTable {
    // SAFETY: in a C table, an entry of zeros is a function that is missing.
    const EMPTY: Self = unsafe { std::mem::zeroed() };

    /// The first `slots` entries of a table. The rest are missing.
    ///
    /// # Safety
    /// `entries` points to a dispatch table with at least `slots` entries.
    pub unsafe fn copy_of(entries: *const usize, slots: usize) -> Self {
        let mut table = Self::EMPTY;
        let own_entries = (&raw mut table).cast::<usize>();
        // SAFETY: both tables have that many entries, and the same type in each.
        unsafe { own_entries.copy_from_nonoverlapping(entries, slots.min(TABLE_SLOTS)) };
        table
    }
}

static NEXT_LAYER: OnceLock<DispatchTable> = OnceLock::new();

/// Tells whether this is the first such table, which is the only one that is kept.
pub fn set_next_layer(table: DispatchTable) -> bool {
    NEXT_LAYER.set(table).is_ok()
}

pub fn next_layer() -> &'static DispatchTable {
    NEXT_LAYER.get().unwrap_or(&DispatchTable::EMPTY)
}

/// Asks for a number of up to 64 bits; [`UNKNOWN`] if there is none.
///
/// # Safety
/// `object` is a live object of the kind that `get_info` asks about.
pub unsafe fn ask_number(get_info: Option<GetInfo>, object: Handle, query: u32) -> u64 {
    let Some(get_info) = get_info else {
        return UNKNOWN;
    };
    // A narrower answer fills the low bytes.
    let mut value = 0u64;
    let place = (&raw mut value).cast();
    // SAFETY: the caller's promise, and `place` has the size that is stated.
    let status = unsafe { get_info(object, query, size_of::<u64>(), place, null_mut()) };
    if status == SUCCESS { value } else { UNKNOWN }
}

/// Asks for a name; an empty one if there is none.
///
/// # Safety
/// As for [`ask_number`].
pub unsafe fn ask_name(get_info: Option<GetInfo>, object: Handle, query: u32) -> Vec<u8> {
    let Some(get_info) = get_info else {
        return Vec::new();
    };
    let mut size = 0;
    // SAFETY: the caller's promise. With no place for it, only the name's size is written.
    unsafe { get_info(object, query, 0, null_mut(), &raw mut size) };
    let mut name = vec![0u8; size.min(LONGEST_NAME)];
    let place = name.as_mut_ptr().cast();
    // SAFETY: the caller's promise, and `place` has the size that is stated.
    unsafe { get_info(object, query, name.len(), place, &raw mut size) };
    name.retain(|&byte| byte != 0);
    name
}

/// Asks for a 64-bit number about a kernel on a device; [`UNKNOWN`] if there is none.
///
/// # Safety
/// `kernel` is a live kernel, and `device` is what the driver gave as its queue's device.
pub unsafe fn ask_about_work_group(kernel: Handle, device: Handle, query: u32) -> u64 {
    let mut value = UNKNOWN;
    if let Some(get_info) = next_layer().get_work_group_info {
        let place = (&raw mut value).cast();
        // SAFETY: the caller's promise, and `place` has the size that is stated.
        unsafe { get_info(kernel, device, query, size_of::<u64>(), place, null_mut()) };
    }
    value
}

//! The functions that a Kokkos tool can export, each with its C type.

use std::ffi::{CString, c_char, c_int, c_void};

use crate::callbacks::{self, SpaceHandle};
use crate::library::Library;

/// A C string.
type Name = *const c_char;

pub type BeginKernel = unsafe extern "C" fn(Name, device: u32, handle: *mut u64);
pub type EndKernel = unsafe extern "C" fn(handle: u64);
pub type WithName = unsafe extern "C" fn(Name);
pub type WithNothing = unsafe extern "C" fn();
pub type WithSection = unsafe extern "C" fn(section: u32);
pub type ChangeMemory = unsafe extern "C" fn(SpaceHandle, Name, address: u64, bytes: u64);
pub type ChangeDualView = unsafe extern "C" fn(Name, address: u64, on_device: bool);
type BeginDeepCopy =
    unsafe extern "C" fn(SpaceHandle, Name, u64, SpaceHandle, Name, u64, bytes: u64);
type InitLibrary =
    unsafe extern "C" fn(sequence: c_int, version: u64, devices: u32, device_info: *mut c_void);

/// `Kokkos_Tools_ToolSettings`
#[repr(C)]
pub struct ToolSettings {
    /// A C `bool`, which a tool could set to any byte.
    pub needs_fences: u8,
    pub padding: [u8; 255],
}

/// `Kokkos_Tools_ToolProgrammingInterface`: what Kokkos lets a tool do.
#[repr(C)]
pub struct ToolActions {
    pub fence: extern "C" fn(device: u32),
    pub padding: [usize; 31],
}

/// Each is none if the tool does not export it.
pub struct KokkosFunctions {
    pub init_library: Option<InitLibrary>,
    pub finalize_library: Option<WithNothing>,
    pub request_settings: Option<unsafe extern "C" fn(count: u32, *mut ToolSettings)>,
    pub provide_actions: Option<unsafe extern "C" fn(count: u32, ToolActions)>,
    pub parse_arguments: Option<unsafe extern "C" fn(count: c_int, *mut *mut c_char)>,
    pub declare_metadata: Option<unsafe extern "C" fn(key: Name, value: Name)>,
    pub begin_for: Option<BeginKernel>,
    pub end_for: Option<EndKernel>,
    pub begin_reduce: Option<BeginKernel>,
    pub end_reduce: Option<EndKernel>,
    pub begin_scan: Option<BeginKernel>,
    pub end_scan: Option<EndKernel>,
    pub begin_fence: Option<BeginKernel>,
    pub end_fence: Option<EndKernel>,
    pub push_region: Option<WithName>,
    pub pop_region: Option<WithNothing>,
    pub profile_event: Option<WithName>,
    pub allocate: Option<ChangeMemory>,
    pub deallocate: Option<ChangeMemory>,
    pub begin_deep_copy: Option<BeginDeepCopy>,
    pub end_deep_copy: Option<WithNothing>,
    pub create_section: Option<unsafe extern "C" fn(Name, section: *mut u32)>,
    pub start_section: Option<WithSection>,
    pub stop_section: Option<WithSection>,
    pub destroy_section: Option<WithSection>,
    pub dual_view_sync: Option<ChangeDualView>,
    pub dual_view_modify: Option<ChangeDualView>,
}

impl KokkosFunctions {
    pub fn find_in(library: &Library) -> Self {
        // SAFETY: each field has the type that Kokkos Tools gives the function of that name.
        unsafe {
            Self {
                init_library: library.function(c"kokkosp_init_library"),
                finalize_library: library.function(c"kokkosp_finalize_library"),
                request_settings: library.function(c"kokkosp_request_tool_settings"),
                provide_actions: library.function(c"kokkosp_provide_tool_programming_interface"),
                parse_arguments: library.function(c"kokkosp_parse_args"),
                declare_metadata: library.function(c"kokkosp_declare_metadata"),
                begin_for: library.function(c"kokkosp_begin_parallel_for"),
                end_for: library.function(c"kokkosp_end_parallel_for"),
                begin_reduce: library.function(c"kokkosp_begin_parallel_reduce"),
                end_reduce: library.function(c"kokkosp_end_parallel_reduce"),
                begin_scan: library.function(c"kokkosp_begin_parallel_scan"),
                end_scan: library.function(c"kokkosp_end_parallel_scan"),
                begin_fence: library.function(c"kokkosp_begin_fence"),
                end_fence: library.function(c"kokkosp_end_fence"),
                push_region: library.function(c"kokkosp_push_profile_region"),
                pop_region: library.function(c"kokkosp_pop_profile_region"),
                profile_event: library.function(c"kokkosp_profile_event"),
                allocate: library.function(c"kokkosp_allocate_data"),
                deallocate: library.function(c"kokkosp_deallocate_data"),
                begin_deep_copy: library.function(c"kokkosp_begin_deep_copy"),
                end_deep_copy: library.function(c"kokkosp_end_deep_copy"),
                create_section: library.function(c"kokkosp_create_profile_section"),
                start_section: library.function(c"kokkosp_start_profile_section"),
                stop_section: library.function(c"kokkosp_stop_profile_section"),
                destroy_section: library.function(c"kokkosp_destroy_profile_section"),
                dual_view_sync: library.function(c"kokkosp_dual_view_sync"),
                dual_view_modify: library.function(c"kokkosp_dual_view_modify"),
            }
        }
    }
}

/// Whether a library exports any Kokkos callback.
pub fn is_kokkos_tool(library: &Library) -> bool {
    callbacks::ALL
        .iter()
        .filter(|signature| signature.is_kokkos())
        .filter_map(|signature| CString::new(format!("kokkosp_{}", signature.name)).ok())
        .any(|name| library.exports(&name))
}

//! Calls a Kokkos tool as Kokkos does.

mod functions;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;

use crate::callbacks::{self, SpaceHandle, position};
use crate::library::Library;
use crate::memory::StandInMemory;
use crate::outcome::fail;
use crate::texts::TextTable;
use crate::wire::WireRecord;
use functions::{
    BeginKernel, ChangeDualView, ChangeMemory, EndKernel, KokkosFunctions, ToolActions,
    ToolSettings, WithName, WithNothing, WithSection,
};

/// A record, with the texts that it refers to.
#[derive(Clone, Copy)]
struct KokkosCall<'a> {
    record: WireRecord<'a>,
    texts: &'a TextTable,
}

impl<'a> KokkosCall<'a> {
    #[inline]
    fn word(self, index: usize) -> u64 {
        self.record.get(index)
    }

    /// Kokkos never passes a null name.
    #[inline]
    fn text(self, index: usize) -> &'a CStr {
        self.texts.get(self.word(index)).unwrap_or_default()
    }

    /// A C string that outlives the call.
    #[inline]
    fn name(self, index: usize) -> *const c_char {
        self.text(index).as_ptr()
    }

    #[inline]
    fn space(self, index: usize) -> SpaceHandle {
        SpaceHandle::new(self.text(index).to_bytes())
    }
}

/// A kernel or a fence that has begun.
struct OpenKernel {
    recorded_handle: u64,
    tools_handle: u64,
}

pub struct KokkosTool {
    functions: KokkosFunctions,
    /// The program's name and the tool's arguments, until the tool is given them.
    command_line: Vec<CString>,
    needs_fences: bool,
    open_kernels: Vec<OpenKernel>,
    /// The tool's id for each recorded section.
    sections: HashMap<u64, u32>,
    memory: StandInMemory,
}

impl KokkosTool {
    pub fn new(library: &Library, command_line: Vec<CString>) -> Self {
        if !functions::is_kokkos_tool(library) {
            fail("it is not a Kokkos tool: it exports no kokkosp_ callback");
        }
        let functions = KokkosFunctions::find_in(library);
        if command_line.len() > 1 && functions.parse_arguments.is_none() {
            fail("it takes no arguments: it does not export kokkosp_parse_args");
        }
        Self {
            functions,
            command_line,
            needs_fences: true,
            open_kernels: Vec::new(),
            sections: HashMap::new(),
            memory: StandInMemory::default(),
        }
    }

    #[inline]
    pub fn play(&mut self, record: WireRecord<'_>, texts: &TextTable) {
        let call = KokkosCall { record, texts };
        let tool = &self.functions;
        match record.id() {
            callbacks::BEGIN_FOR => self.begin_kernel(tool.begin_for, call),
            callbacks::BEGIN_REDUCE => self.begin_kernel(tool.begin_reduce, call),
            callbacks::BEGIN_SCAN => self.begin_kernel(tool.begin_scan, call),
            callbacks::BEGIN_FENCE => self.begin_kernel(tool.begin_fence, call),
            // If it is skipped, its end finds no open kernel and is skipped too.
            callbacks::BEGIN_TOOL_FENCE if self.needs_fences => {
                self.begin_kernel(tool.begin_fence, call);
            }
            callbacks::END_FOR => self.end_kernel(tool.end_for, call),
            callbacks::END_REDUCE => self.end_kernel(tool.end_reduce, call),
            callbacks::END_SCAN => self.end_kernel(tool.end_scan, call),
            callbacks::END_FENCE => self.end_kernel(tool.end_fence, call),
            callbacks::PUSH_REGION => call_with_name(tool.push_region, call),
            callbacks::POP_REGION => call_with_nothing(tool.pop_region),
            callbacks::PROFILE_EVENT => call_with_name(tool.profile_event, call),
            callbacks::ALLOCATE => self.change_memory(tool.allocate, call),
            callbacks::DEALLOCATE => self.change_memory(tool.deallocate, call),
            callbacks::BEGIN_DEEP_COPY => self.begin_deep_copy(call),
            callbacks::END_DEEP_COPY => call_with_nothing(tool.end_deep_copy),
            callbacks::DUAL_VIEW_SYNC => self.change_dual_view(tool.dual_view_sync, call),
            callbacks::DUAL_VIEW_MODIFY => self.change_dual_view(tool.dual_view_modify, call),
            callbacks::CREATE_SECTION => self.create_section(call),
            callbacks::START_SECTION => self.call_with_section(tool.start_section, call),
            callbacks::STOP_SECTION => self.call_with_section(tool.stop_section, call),
            callbacks::DESTROY_SECTION => self.destroy_section(call),
            callbacks::DECLARE_METADATA => self.declare_metadata(call),
            callbacks::INIT_LIBRARY => self.initialize(call.word(position::INIT_LIBRARY_VERSION)),
            callbacks::FINALIZE_LIBRARY => call_with_nothing(tool.finalize_library),
            _ => {}
        }
    }

    #[inline(always)]
    fn begin_kernel(&mut self, function: Option<BeginKernel>, call: KokkosCall<'_>) {
        let mut tools_handle = 0;
        if let Some(begin) = function {
            let name = call.name(position::KERNEL_NAME);
            let device = call.word(position::KERNEL_DEVICE) as u32;
            // SAFETY: the name and the place for the handle outlive the call.
            unsafe { begin(name, device, &raw mut tools_handle) };
        }
        self.open_kernels.push(OpenKernel {
            recorded_handle: call.word(position::KERNEL_HANDLE),
            tools_handle,
        });
    }

    #[inline(always)]
    fn end_kernel(&mut self, function: Option<EndKernel>, call: KokkosCall<'_>) {
        let handle = call.word(position::KERNEL_END_HANDLE);
        let is_ended = |kernel: &OpenKernel| kernel.recorded_handle == handle;
        let Some(index) = self.open_kernels.iter().rposition(is_ended) else {
            return;
        };
        let kernel = self.open_kernels.swap_remove(index);
        if let Some(end) = function {
            // SAFETY: the tool gets its own handle back, once.
            unsafe { end(kernel.tools_handle) };
        }
    }

    #[inline]
    fn change_memory(&mut self, function: Option<ChangeMemory>, call: KokkosCall<'_>) {
        let Some(change) = function else { return };
        let space = call.space(position::ALLOCATION_SPACE);
        let name = call.name(position::ALLOCATION_NAME);
        let address = self.address(call, position::ALLOCATION_ADDRESS);
        let bytes = call.word(position::ALLOCATION_BYTES);
        // SAFETY: the name outlives the call, and the address is of memory set aside for the tool.
        unsafe { change(space, name, address, bytes) };
    }

    #[inline]
    fn begin_deep_copy(&mut self, call: KokkosCall<'_>) {
        let Some(begin) = self.functions.begin_deep_copy else {
            return;
        };
        // SAFETY: the names outlive the call, and the addresses are of memory set aside for the
        // tool.
        unsafe {
            begin(
                call.space(position::COPY_DESTINATION_SPACE),
                call.name(position::COPY_DESTINATION),
                self.address(call, position::COPY_DESTINATION_ADDRESS),
                call.space(position::COPY_SOURCE_SPACE),
                call.name(position::COPY_SOURCE),
                self.address(call, position::COPY_SOURCE_ADDRESS),
                call.word(position::COPY_BYTES),
            );
        }
    }

    #[inline]
    fn change_dual_view(&mut self, function: Option<ChangeDualView>, call: KokkosCall<'_>) {
        let Some(change) = function else { return };
        let name = call.name(position::DUAL_VIEW_NAME);
        let address = self.address(call, position::DUAL_VIEW_ADDRESS);
        let is_on_device = call.word(position::DUAL_VIEW_ON_DEVICE) != 0;
        // SAFETY: the name outlives the call, and the address is of memory set aside for the tool.
        unsafe { change(name, address, is_on_device) };
    }

    #[inline]
    fn address(&mut self, call: KokkosCall<'_>, index: usize) -> u64 {
        self.memory.address_for(call.word(index))
    }

    #[inline]
    fn create_section(&mut self, call: KokkosCall<'_>) {
        let mut tools_id = 0;
        if let Some(create) = self.functions.create_section {
            // SAFETY: the name and the place for the id outlive the call.
            unsafe { create(call.name(position::NEW_SECTION_NAME), &raw mut tools_id) };
        }
        let recorded_id = call.word(position::NEW_SECTION_ID);
        self.sections.insert(recorded_id, tools_id);
    }

    #[inline]
    fn call_with_section(&self, function: Option<WithSection>, call: KokkosCall<'_>) {
        if let Some(function) = function
            && let Some(&tools_id) = self.sections.get(&call.word(position::SECTION_ID))
        {
            // SAFETY: the tool gets its own id of a section that it still has.
            unsafe { function(tools_id) };
        }
    }

    #[inline]
    fn destroy_section(&mut self, call: KokkosCall<'_>) {
        if let Some(tools_id) = self.sections.remove(&call.word(position::SECTION_ID))
            && let Some(destroy) = self.functions.destroy_section
        {
            // SAFETY: the tool gets its own id, for the last time.
            unsafe { destroy(tools_id) };
        }
    }

    #[inline]
    fn declare_metadata(&self, call: KokkosCall<'_>) {
        if let Some(declare) = self.functions.declare_metadata {
            let key = call.name(position::METADATA_NAME);
            let value = call.name(position::METADATA_VALUE);
            // SAFETY: both texts outlive the call.
            unsafe { declare(key, value) };
        }
    }

    #[cold]
    fn initialize(&mut self, version: u64) {
        extern "C" fn fence(_device: u32) {}
        // Kokkos defines one setting and one action.
        let defined = 1;

        if let Some(init_library) = self.functions.init_library {
            // SAFETY: a tool that is told of no devices reads no list of them.
            unsafe { init_library(0, version, 0, null_mut()) };
        }
        let mut settings = ToolSettings {
            needs_fences: 1,
            padding: [0; _],
        };
        if let Some(request_settings) = self.functions.request_settings {
            // SAFETY: the settings outlive the call.
            unsafe { request_settings(defined, &raw mut settings) };
        }
        self.needs_fences = settings.needs_fences != 0;
        if let Some(provide_actions) = self.functions.provide_actions {
            let actions = ToolActions {
                fence,
                padding: [0; _],
            };
            // SAFETY: the one action that is announced is there.
            unsafe { provide_actions(defined, actions) };
        }
        self.pass_command_line();
    }

    fn pass_command_line(&mut self) {
        let Some(parse_arguments) = self.functions.parse_arguments else {
            return;
        };
        // Tools keep these pointers, and may reorder them.
        let mut list: Vec<_> = self.command_line.drain(..).map(CString::into_raw).collect();
        let count = list.len() as c_int;
        list.push(null_mut());
        // SAFETY: the list is laid out like that of `main`, and is never freed.
        unsafe { parse_arguments(count, list.leak().as_mut_ptr()) };
    }
}

#[inline]
fn call_with_name(function: Option<WithName>, call: KokkosCall<'_>) {
    if let Some(function) = function {
        // SAFETY: the name outlives the call.
        unsafe { function(call.name(position::REGION_NAME)) };
    }
}

#[inline]
fn call_with_nothing(function: Option<WithNothing>) {
    if let Some(function) = function {
        // SAFETY: there is nothing to pass.
        unsafe { function() };
    }
}

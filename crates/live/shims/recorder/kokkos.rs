//! The Kokkos Tools interface. Kokkos passes C strings and pointers that are valid during each call.

use std::ffi::c_char;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::callbacks::*;
use crate::channel::{bytes_of, channel};
use crate::wire;

/// Ends the names of the fences that Kokkos makes because a tool is loaded.
const TOOL_FENCE: &[u8] = b"Kokkos Profile Tool Fence";

/// A C string that Kokkos passed.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Label(*const c_char);

impl Label {
    #[inline(always)]
    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: labels are made only by Kokkos, and are valid until the callback returns.
        unsafe { bytes_of(self.0) }
    }
}

/// Kokkos leaves the last byte of a long name unset.
fn name_of(space: &SpaceHandle) -> Option<&[u8]> {
    space.0[..63].split(|&byte| byte == 0).next()
}

#[inline(always)]
fn begin(id: u16, name: Option<&[u8]>, device: u32, handle: Option<&mut u64>) {
    let channel = channel();
    let number = channel.handle.get().wrapping_add(1);
    channel.handle.set(number);
    if let Some(handle) = handle {
        *handle = number;
    }
    channel.send(id, &[0, device.into(), number], &[(0, name)]);
}

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {
        $(#[unsafe(no_mangle)] extern "C" fn $name($($argument: $type),*) $body)*
    };
}

export! {
    fn kokkosp_init_library(_sequence: i32, version: u64) {
        channel().send(INIT_LIBRARY, &[version], &[]);
    }
    fn kokkosp_finalize_library() {
        channel().send(FINALIZE_LIBRARY, &[], &[]);
    }
    fn kokkosp_request_tool_settings(_count: u32, needs_fences: Option<&mut u8>) {
        if let Some(needs_fences) = needs_fences {
            *needs_fences = std::env::var_os(wire::NO_FENCE_VARIABLE).is_none().into();
        }
    }
    fn kokkosp_declare_metadata(key: Label, value: Label) {
        channel().send(DECLARE_METADATA, &[0, 0], &[(0, key.bytes()), (1, value.bytes())]);
    }
    fn kokkosp_begin_parallel_for(name: Label, device: u32, handle: Option<&mut u64>) {
        begin(BEGIN_FOR, name.bytes(), device, handle);
    }
    fn kokkosp_begin_parallel_reduce(name: Label, device: u32, handle: Option<&mut u64>) {
        begin(BEGIN_REDUCE, name.bytes(), device, handle);
    }
    fn kokkosp_begin_parallel_scan(name: Label, device: u32, handle: Option<&mut u64>) {
        begin(BEGIN_SCAN, name.bytes(), device, handle);
    }
    fn kokkosp_begin_fence(name: Label, device: u32, handle: Option<&mut u64>) {
        let name = name.bytes();
        let is_overhead = name.is_some_and(|name| name.ends_with(TOOL_FENCE));
        begin(if is_overhead { BEGIN_TOOL_FENCE } else { BEGIN_FENCE }, name, device, handle);
    }
    fn kokkosp_end_parallel_for(handle: u64) {
        channel().send_end(END_FOR, &[handle]);
    }
    fn kokkosp_end_parallel_reduce(handle: u64) {
        channel().send_end(END_REDUCE, &[handle]);
    }
    fn kokkosp_end_parallel_scan(handle: u64) {
        channel().send_end(END_SCAN, &[handle]);
    }
    fn kokkosp_end_fence(handle: u64) {
        channel().send_end(END_FENCE, &[handle]);
    }
    fn kokkosp_push_profile_region(name: Label) {
        channel().send(PUSH_REGION, &[0], &[(0, name.bytes())]);
    }
    fn kokkosp_pop_profile_region() {
        channel().send_end(POP_REGION, &[]);
    }
    fn kokkosp_profile_event(name: Label) {
        channel().send(PROFILE_EVENT, &[0], &[(0, name.bytes())]);
    }
    fn kokkosp_allocate_data(space: SpaceHandle, label: Label, address: u64, bytes: u64) {
        channel().send(ALLOCATE, &[0, 0, address, bytes], &[(0, name_of(&space)), (1, label.bytes())]);
    }
    fn kokkosp_deallocate_data(space: SpaceHandle, label: Label, address: u64, bytes: u64) {
        channel().send(DEALLOCATE, &[0, 0, address, bytes], &[(0, name_of(&space)), (1, label.bytes())]);
    }
    fn kokkosp_begin_deep_copy(
        to_space: SpaceHandle, to: Label, to_address: u64,
        from_space: SpaceHandle, from: Label, from_address: u64, bytes: u64
    ) {
        let texts = [(0, name_of(&to_space)), (1, to.bytes()), (3, name_of(&from_space)), (4, from.bytes())];
        channel().send(BEGIN_DEEP_COPY, &[0, 0, to_address, 0, 0, from_address, bytes], &texts);
    }
    fn kokkosp_end_deep_copy() {
        channel().send_end(END_DEEP_COPY, &[]);
    }
    fn kokkosp_create_profile_section(name: Label, id: Option<&mut u32>) {
        static SECTIONS: AtomicU32 = AtomicU32::new(1);
        let section = SECTIONS.fetch_add(1, Ordering::Relaxed);
        if let Some(id) = id {
            *id = section;
        }
        channel().send(CREATE_SECTION, &[0, section.into()], &[(0, name.bytes())]);
    }
    fn kokkosp_start_profile_section(section: u32) {
        channel().send(START_SECTION, &[section.into()], &[]);
    }
    fn kokkosp_stop_profile_section(section: u32) {
        channel().send_end(STOP_SECTION, &[section.into()]);
    }
    fn kokkosp_destroy_profile_section(section: u32) {
        channel().send(DESTROY_SECTION, &[section.into()], &[]);
    }
    fn kokkosp_dual_view_sync(label: Label, address: u64, on_device: bool) {
        channel().send(DUAL_VIEW_SYNC, &[0, address, on_device.into()], &[(0, label.bytes())]);
    }
    fn kokkosp_dual_view_modify(label: Label, address: u64, on_device: bool) {
        channel().send(DUAL_VIEW_MODIFY, &[0, address, on_device.into()], &[(0, label.bytes())]);
    }
}

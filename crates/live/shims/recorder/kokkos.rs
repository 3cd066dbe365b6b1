//! The Kokkos Tools interface.
//!
//! Each function reaches the channel through a closure of its own, so that the code which writes
//! its record is compiled for just its arguments.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::c_pointers::{Answer, CText};
use crate::callbacks::{self, SpaceHandle};
use crate::channel::CHANNEL;
use crate::environment::NO_FENCE_VARIABLE;
use crate::ring_writer::RecordedParameter::{Text, Word};

/// Ends the names of the fences that Kokkos makes because a tool is loaded.
const TOOL_FENCE: &[u8] = b"Kokkos Profile Tool Fence";

/// Begins a kernel or a fence.
#[inline(always)]
fn begin<const ID: u16>(name: Option<&[u8]>, device: u32, handle: Answer<'_, u64>) {
    CHANNEL.with(|channel| {
        let number = channel.new_handle();
        handle.give(number);
        channel.send(ID, &[Text(name), Word(device.into()), Word(number)]);
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_init_library(_sequence: i32, version: u64) {
    CHANNEL.with(|channel| channel.send(callbacks::INIT_LIBRARY, &[Word(version)]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_finalize_library() {
    CHANNEL.with(|channel| channel.send(callbacks::FINALIZE_LIBRARY, &[]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_count: u32, needs_fences: Answer<'_, bool>) {
    needs_fences.give(std::env::var_os(NO_FENCE_VARIABLE).is_none());
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_declare_metadata(key: CText<'_>, value: CText<'_>) {
    let arguments = [Text(key.bytes()), Text(value.bytes())];
    CHANNEL.with(|channel| channel.send(callbacks::DECLARE_METADATA, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_parallel_for(name: CText<'_>, device: u32, handle: Answer<'_, u64>) {
    begin::<{ callbacks::BEGIN_FOR }>(name.bytes(), device, handle);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_parallel_reduce(name: CText<'_>, device: u32, handle: Answer<'_, u64>) {
    begin::<{ callbacks::BEGIN_REDUCE }>(name.bytes(), device, handle);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_parallel_scan(name: CText<'_>, device: u32, handle: Answer<'_, u64>) {
    begin::<{ callbacks::BEGIN_SCAN }>(name.bytes(), device, handle);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_fence(name: CText<'_>, device: u32, handle: Answer<'_, u64>) {
    let name = name.bytes();
    if name.is_some_and(|name| name.ends_with(TOOL_FENCE)) {
        begin::<{ callbacks::BEGIN_TOOL_FENCE }>(name, device, handle);
    } else {
        begin::<{ callbacks::BEGIN_FENCE }>(name, device, handle);
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_parallel_for(handle: u64) {
    CHANNEL.with(|channel| channel.send_end(callbacks::END_FOR, &[Word(handle)]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_parallel_reduce(handle: u64) {
    CHANNEL.with(|channel| channel.send_end(callbacks::END_REDUCE, &[Word(handle)]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_parallel_scan(handle: u64) {
    CHANNEL.with(|channel| channel.send_end(callbacks::END_SCAN, &[Word(handle)]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_fence(handle: u64) {
    CHANNEL.with(|channel| channel.send_end(callbacks::END_FENCE, &[Word(handle)]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_push_profile_region(name: CText<'_>) {
    CHANNEL.with(|channel| channel.send(callbacks::PUSH_REGION, &[Text(name.bytes())]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    CHANNEL.with(|channel| channel.send_end(callbacks::POP_REGION, &[]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_profile_event(name: CText<'_>) {
    CHANNEL.with(|channel| channel.send(callbacks::PROFILE_EVENT, &[Text(name.bytes())]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_allocate_data(
    space: SpaceHandle,
    label: CText<'_>,
    address: u64,
    bytes: u64,
) {
    let arguments = [
        Text(Some(space.name())),
        Text(label.bytes()),
        Word(address),
        Word(bytes),
    ];
    CHANNEL.with(|channel| channel.send(callbacks::ALLOCATE, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_deallocate_data(
    space: SpaceHandle,
    label: CText<'_>,
    address: u64,
    bytes: u64,
) {
    let arguments = [
        Text(Some(space.name())),
        Text(label.bytes()),
        Word(address),
        Word(bytes),
    ];
    CHANNEL.with(|channel| channel.send(callbacks::DEALLOCATE, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_deep_copy(
    to_space: SpaceHandle,
    to_label: CText<'_>,
    to_address: u64,
    from_space: SpaceHandle,
    from_label: CText<'_>,
    from_address: u64,
    bytes: u64,
) {
    let arguments = [
        Text(Some(to_space.name())),
        Text(to_label.bytes()),
        Word(to_address),
        Text(Some(from_space.name())),
        Text(from_label.bytes()),
        Word(from_address),
        Word(bytes),
    ];
    CHANNEL.with(|channel| channel.send(callbacks::BEGIN_DEEP_COPY, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    CHANNEL.with(|channel| channel.send_end(callbacks::END_DEEP_COPY, &[]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_create_profile_section(name: CText<'_>, id: Answer<'_, u32>) {
    static NEXT_SECTION: AtomicU32 = AtomicU32::new(1);
    let section = NEXT_SECTION.fetch_add(1, Ordering::Relaxed);
    id.give(section);
    let arguments = [Text(name.bytes()), Word(section.into())];
    CHANNEL.with(|channel| channel.send(callbacks::CREATE_SECTION, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_start_profile_section(section: u32) {
    CHANNEL.with(|channel| channel.send(callbacks::START_SECTION, &[Word(section.into())]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_stop_profile_section(section: u32) {
    CHANNEL.with(|channel| channel.send_end(callbacks::STOP_SECTION, &[Word(section.into())]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_destroy_profile_section(section: u32) {
    CHANNEL.with(|channel| channel.send(callbacks::DESTROY_SECTION, &[Word(section.into())]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_dual_view_sync(label: CText<'_>, address: u64, on_device: bool) {
    let arguments = [Text(label.bytes()), Word(address), Word(on_device.into())];
    CHANNEL.with(|channel| channel.send(callbacks::DUAL_VIEW_SYNC, &arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_dual_view_modify(label: CText<'_>, address: u64, on_device: bool) {
    let arguments = [Text(label.bytes()), Word(address), Word(on_device.into())];
    CHANNEL.with(|channel| channel.send(callbacks::DUAL_VIEW_MODIFY, &arguments));
}

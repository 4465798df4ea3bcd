//! The handlers of debug labels and debug markers, on command buffers and on queues.

use std::ffi::c_char;

use super::call::Call;
use crate::config::{Delimiter, Glob};
use crate::device::command_buffers::{self, CommandBuffer};
use crate::device::frame_boundaries::VR_FRAME_END;
use crate::device::submit::{queue_label, vr_frame_ends};
use crate::gpu::Command;
use crate::guard::guard;
use crate::process::setup;
use crate::track::{LabelEdge, MAX_NAME_BYTES};
use crate::{os, vk};

type Label = *const vk::DebugUtilsLabelEXT<'static>;
type Marker = *const vk::DebugMarkerMarkerInfoEXT<'static>;

/// Returns up to one byte past the limit, which shows that the name was cut.
///
/// # Safety
/// `name` is null or a C string that outlives `'a`.
#[inline(always)]
unsafe fn name_bytes<'a>(name: *const c_char) -> &'a [u8] {
    // SAFETY: `name` is null or a C string that outlives `'a`.
    unsafe { os::bounded_bytes(name, MAX_NAME_BYTES + 1) }
}

/// Replaces a label that has a null name. Drivers that ignore labels forgive one, but RenderDoc, which we put
/// there, may not.
#[inline(always)]
unsafe fn with_name((label,): (Label,)) -> (Label,) {
    const UNNAMED: &vk::DebugUtilsLabelEXT = &vk::DebugUtilsLabelEXT {
        s_type: vk::StructureType::DEBUG_UTILS_LABEL_EXT,
        p_next: std::ptr::null(),
        p_label_name: c"".as_ptr(),
        color: [0.0; 4],
        _marker: std::marker::PhantomData,
    };
    // SAFETY: the program passes a valid struct.
    (if unsafe { (*label).p_label_name }.is_null() { UNNAMED } else { label },)
}

/// Notes the label that `DELIMITER` names. This runs for every buffer, since frames are counted far from a capture too.
///
/// # Safety
/// The program is recording into `handle` on this thread, and `name` is null or a C string.
#[inline(always)]
unsafe fn match_frame_label(handle: vk::CommandBuffer, name: *const c_char) {
    #[cold]
    unsafe fn match_glob(handle: vk::CommandBuffer, name: *const c_char, glob: &Glob) {
        // SAFETY: this thread has the command buffer to itself, and `name` is null or a C string.
        guard(|| unsafe {
            if let Some(buffer) = command_buffers::recording_into(handle) {
                buffer.frame_labels.has_start |=
                    glob.matches(&String::from_utf8_lossy(name_bytes(name)));
            }
        });
    }
    if let Some(Delimiter::Label(glob)) = setup::get().map(|setup| &setup.settings.delimiter) {
        // SAFETY: the caller upholds the same conditions.
        unsafe { match_glob(handle, name, glob) };
    }
}

/// # Safety
/// `name` is null or a C string.
#[inline(always)]
unsafe fn is_vr_frame_end(name: *const c_char) -> bool {
    // SAFETY: `name` is null or a C string.
    unsafe { os::bounded_bytes(name, VR_FRAME_END.len()) == VR_FRAME_END }
}

/// # Safety
/// The program is recording into `handle` on this thread, and `name` is null or a C string.
#[inline(always)]
unsafe fn match_vr_frame_end(handle: vk::CommandBuffer, name: *const c_char) {
    // SAFETY: this thread has the command buffer to itself, and `name` is null or a C string.
    unsafe {
        if is_vr_frame_end(name)
            && let Some(buffer) = command_buffers::recording_into(handle)
        {
            buffer.frame_labels.has_vr_end = true;
        }
    }
}

pub unsafe fn prepare_inserted(handle: vk::CommandBuffer, (label,): (Label,)) -> (Label,) {
    // SAFETY: the program is recording into `handle`, and passes a valid struct.
    unsafe {
        match_vr_frame_end(handle, (*label).p_label_name);
        prepare(handle, (label,))
    }
}

pub unsafe fn prepare_inserted_marker(
    handle: vk::CommandBuffer,
    (marker,): (Marker,),
) -> (Marker,) {
    // SAFETY: the program is recording into `handle`, and passes a valid struct.
    unsafe {
        match_vr_frame_end(handle, (*marker).p_marker_name);
        prepare_marker(handle, (marker,))
    }
}

#[inline(always)]
pub unsafe fn prepare(handle: vk::CommandBuffer, (label,): (Label,)) -> (Label,) {
    // SAFETY: the program is recording into `handle`, and passes a valid struct.
    unsafe {
        match_frame_label(handle, (*label).p_label_name);
        with_name((label,))
    }
}

#[inline(always)]
pub unsafe fn prepare_marker(handle: vk::CommandBuffer, (marker,): (Marker,)) -> (Marker,) {
    // SAFETY: the program is recording into `handle`, and passes a valid struct.
    unsafe { match_frame_label(handle, (*marker).p_marker_name) };
    (marker,)
}

#[inline(always)]
pub unsafe fn open<'a>(buffer: &mut CommandBuffer, (label,): (Label,)) -> Command<'a> {
    // SAFETY: the label and its name are valid until the hook returns.
    Command::OpenLabel(buffer.before_label(unsafe { name_bytes((*label).p_label_name) }))
}

pub unsafe fn insert<'a>(buffer: &mut CommandBuffer, (label,): (Label,)) -> Command<'a> {
    // SAFETY: the label and its name are valid until the hook returns.
    let (color, name) = unsafe { ((*label).color, name_bytes((*label).p_label_name)) };
    match &buffer.device.engine.own_labels {
        Some(own) if color != own.programs_color => Command::Ignored,
        _ => Command::InsertLabel(buffer.before_label(name)),
    }
}

#[inline(always)]
pub fn close(_: &mut CommandBuffer, (): ()) -> Command<'static> {
    Command::CloseLabel
}

pub unsafe fn open_marker<'a>(buffer: &mut CommandBuffer, (marker,): (Marker,)) -> Command<'a> {
    // SAFETY: the marker and its name are valid until the hook returns.
    Command::OpenLabel(buffer.before_label(unsafe { name_bytes((*marker).p_marker_name) }))
}

pub unsafe fn insert_marker<'a>(buffer: &mut CommandBuffer, (marker,): (Marker,)) -> Command<'a> {
    // SAFETY: the marker and its name are valid until the hook returns.
    Command::InsertLabel(buffer.before_label(unsafe { name_bytes((*marker).p_marker_name) }))
}

pub unsafe fn open_on_queue(call: Call<(vk::Queue, Label)>) {
    let (queue, label) = call.arguments;
    // SAFETY: the label and its name are valid until the hook returns, and so is its replacement.
    unsafe {
        queue_label(call.device, queue, LabelEdge::Open(name_bytes((*label).p_label_name)));
        call.device.on_queue(|| call.pass_down_with((queue, with_name((label,)).0)));
    }
}

pub unsafe fn insert_on_queue(call: Call<(vk::Queue, Label)>) {
    let (device, (queue, label)) = (call.device, call.arguments);
    // SAFETY: the label is valid. The two functions take the same arguments, and the call goes down under its own name.
    unsafe {
        open_on_queue(call);
        queue_label(device, queue, LabelEdge::Close);
        if is_vr_frame_end((*label).p_label_name) {
            vr_frame_ends(device, queue);
        }
    }
}

pub fn close_on_queue(call: Call<(vk::Queue,)>) {
    call.device.on_queue(|| call.pass_down());
    queue_label(call.device, call.arguments.0, LabelEdge::Close);
}

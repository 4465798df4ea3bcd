//! The handlers of debug labels and debug markers, on command buffers and on queues.

use std::ffi::c_char;

use super::call::Call;
use crate::device::command_buffers::CommandBuffer;
use crate::device::submit::queue_label;
use crate::gpu::Command;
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
pub unsafe fn with_name((label,): (Label,)) -> (Label,) {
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

#[inline(always)]
pub unsafe fn open<'a>(buffer: &mut CommandBuffer, (label,): (Label,)) -> Command<'a> {
    // SAFETY: the label and its name are valid until the hook returns.
    Command::OpenLabel(buffer.before_label(unsafe { name_bytes((*label).p_label_name) }))
}

pub unsafe fn insert<'a>(buffer: &mut CommandBuffer, (label,): (Label,)) -> Command<'a> {
    // SAFETY: the label and its name are valid until the hook returns.
    Command::InsertLabel(buffer.before_label(unsafe { name_bytes((*label).p_label_name) }))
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
    let (device, queue) = (call.device, call.arguments.0);
    // SAFETY: the two functions take the same arguments, and the call goes down under its own name.
    unsafe { open_on_queue(call) };
    queue_label(device, queue, LabelEdge::Close);
}

pub fn close_on_queue(call: Call<(vk::Queue,)>) {
    call.device.on_queue(|| call.pass_down());
    queue_label(call.device, call.arguments.0, LabelEdge::Close);
}

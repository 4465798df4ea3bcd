//! Tables of hooks, declared one line a function.

use std::ffi::CStr;

use super::device::Device;
use crate::config::Detail;
use crate::vk::PFN_vkVoidFunction;

pub struct Hook {
    pub name: &'static CStr,
    pub function: *const (),
    pub need: Need,
}

// SAFETY: `function` points to code.
unsafe impl Sync for Hook {}

/// When a function is hooked at all.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// While the layer is not idle.
    Active,
    /// While command buffers get timestamps.
    Passes,
    /// While each draw does, or its pipeline is noted.
    Draws,
    /// While pipelines are kept.
    Shaders,
    /// While command buffers get counters.
    Counters,
    /// `Counters`, on a driver whose queries disturb push constants.
    Constants,
    /// `Draws` or `Counters`.
    Meshes,
    /// On a device with VK_EXT_debug_marker, which we offer even if nothing beneath us has it.
    Marker,
    /// On a device with a tool that waits for it to idle.
    Waits,

    /// On a device made beneath RenderDoc, in an instance whose handles are RenderDoc's.
    Bypass,
    /// `Active` or `Bypass`.
    Swapchain,
}

impl Hook {
    pub fn pointer(&self) -> PFN_vkVoidFunction {
        // SAFETY: `function` is a function, which the caller casts back by its name.
        unsafe { std::mem::transmute(self.function) }
    }

    /// What the program gets, given what the next layer has. A function that it lacks stays null.
    pub fn choose(&self, device: &Device, next: PFN_vkVoidFunction) -> PFN_vkVoidFunction {
        let is_active = device.session.is_some();
        let counts = device
            .session
            .as_ref()
            .is_some_and(|session| !session.context().counters.meters.is_empty());
        let keeps = device.names.shelf.is_some();
        let is_wanted = match self.need {
            Need::Marker if next.is_none() => {
                return self.pointer().filter(|_| device.has_debug_marker);
            }
            Need::Active | Need::Marker => is_active,
            Need::Passes => device.detail >= Detail::Pass,
            Need::Draws => keeps || device.detail == Detail::Draw,
            Need::Shaders => keeps,
            Need::Counters => counts,
            Need::Constants => counts && device.gpu.capabilities.flushes_at_queries,
            Need::Meshes => counts || keeps || device.detail == Detail::Draw,
            Need::Waits => device.session.as_ref().is_some_and(|session| session.follows_waits),

            Need::Bypass => device.bypass.is_some(),
            Need::Swapchain => is_active || device.bypass.is_some(),
        };
        if is_wanted { next.and(self.pointer()) } else { next }
    }
}

/// Declares `HOOKS` and `Slot`, which indexes it, with `$make!` writing each function.
///
/// An alias gets a slot of its own, so that a call goes down under the name by which it came.
macro_rules! hook_table {
    ($make:ident; $($need:ident $($name:ident)|+ ($($parameter:tt)*) $(-> $result:ty)? => $body:expr;)*) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        enum Slot { $($($name,)+)* }

        pub const COUNT: usize = [$($(Slot::$name,)+)*].len();

        pub static HOOKS: [$crate::layer::hook::Hook; COUNT] = [$($($crate::layer::hook::Hook {
            name: $crate::layer::hook::c_name(concat!(stringify!($name), "\0")),
            function: $name as *const (),
            need: $crate::layer::hook::Need::$need,
        },)+)*];

        $($crate::layer::hook::each_name!($make; $($name)+; (($($parameter)*) $(-> $result)? => $body));)*
    };
}

macro_rules! each_name {
    ($make:ident; $($name:ident)+; $rest:tt) => { $($make!($name $rest);)+ };
}

pub(super) use {each_name, hook_table};

pub const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a function's name ends in its only NUL"),
    }
}

/// Casts a hook for a `vkGet…ProcAddr` to return.
macro_rules! erase {
    ($function:expr, $type:ty) => {
        // SAFETY: the caller casts it back by its name.
        Some(unsafe { std::mem::transmute::<$type, unsafe extern "system" fn()>($function) })
    };
}
pub(super) use erase;

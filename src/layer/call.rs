//! A call of the program's, on its way through a hook.
//!
//! The tables in [`super::tables`] name a handler for each function. Where a handler is `unsafe`, the reason is always
//! the same: it must be called from its hook, with the valid arguments that the program passed.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::cpu;
use crate::device::Device;
use crate::guard::guard;
use crate::vk;

/// Stands for any non-dispatchable handle that a hook only passes on.
pub type Handle = u64;
/// Stands for any pointer, or dispatchable handle, that a hook only passes on.
pub type Pointer = *const c_void;

/// The kind and the name of the CPU event that a call is timed as.
pub type Event = &'static cpu::Call;

/// A call on a device, a queue or a command buffer, with its arguments as a tuple `A` and its result `R`.
pub struct Call<A, R = ()> {
    pub device: &'static Device,
    pub arguments: A,
    next: vk::PFN_vkVoidFunction,
    result: PhantomData<R>,
}

/// A call that creates one object from a create info.
pub type Create<Info, Object> = Call<(vk::Device, *const Info, Pointer, *mut Object), vk::Result>;

impl<A: Arguments, R: Default> Call<A, R> {
    /// # Safety
    /// `next` is null, or is the next layer's function that takes `A` and returns `R`.
    #[inline(always)]
    pub unsafe fn new(device: &'static Device, next: vk::PFN_vkVoidFunction, arguments: A) -> Self {
        Self { device, arguments, next, result: PhantomData }
    }

    /// Makes the call in the next layer, with the program's own arguments.
    #[inline(always)]
    pub fn pass_down(&self) -> R {
        // SAFETY: the arguments are those that the program passed for this function.
        unsafe { self.pass_down_with(self.arguments) }
    }

    /// Makes the call in the next layer with other arguments. A function that only we offer has nothing beneath it, and
    /// succeeds.
    ///
    /// # Safety
    /// `arguments` are valid for the function.
    #[inline(always)]
    pub unsafe fn pass_down_with(&self, arguments: A) -> R {
        // SAFETY: `Self::new` requires that the function takes `A` and returns `R`, and `arguments` are valid for it.
        self.next.map_or_else(R::default, |next| unsafe { arguments.call(next) })
    }

    /// Makes the call in the next layer, and times it as a CPU event.
    #[inline(always)]
    pub fn timed(&self, event: Event) -> R {
        cpu::time(event, || self.pass_down())
    }
}

/// Runs `action` if the call that gave `result` has succeeded.
#[inline]
pub fn on_success(result: vk::Result, action: impl FnOnce()) -> vk::Result {
    if result == vk::Result::SUCCESS {
        guard(action);
    }
    result
}

/// A tuple of a Vulkan function's arguments.
pub trait Arguments: Copy {
    /// # Safety
    /// `function` takes these arguments, for which they are valid, and returns `R`.
    unsafe fn call<R>(self, function: unsafe extern "system" fn()) -> R;
}

macro_rules! arguments {
    ($(($($type:ident)+))*) => {$(
        impl<$($type: Copy),+> Arguments for ($($type,)+) {
            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn call<R>(self, function: unsafe extern "system" fn()) -> R {
                let ($($type,)+) = self;
                // SAFETY: `function` has the type that it is cast to, and the arguments are valid for it.
                unsafe {
                    let function: unsafe extern "system" fn($($type),+) -> R = std::mem::transmute(function);
                    function($($type),+)
                }
            }
        }
    )*};
}
arguments!((A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));

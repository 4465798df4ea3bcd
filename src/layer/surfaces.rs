//! The hooks that create and destroy surfaces.

use std::ffi::CStr;

use crate::guard::guard;
use crate::instance::{INSTANCES, surfaces};
use crate::log::log;
use crate::renderdoc::has_function;
use crate::trigger::hotkey::Window;
use crate::vk;

/// The create info of one window system's surface.
pub trait CreateInfo {
    const CREATE: &CStr;
    fn window(&self) -> Window;
}

impl CreateInfo for vk::XcbSurfaceCreateInfoKHR<'_> {
    const CREATE: &'static CStr = c"vkCreateXcbSurfaceKHR";
    fn window(&self) -> Window {
        Window::Xcb { connection: self.connection, id: self.window }
    }
}

impl CreateInfo for vk::XlibSurfaceCreateInfoKHR<'_> {
    const CREATE: &'static CStr = c"vkCreateXlibSurfaceKHR";
    fn window(&self) -> Window {
        Window::Xlib { display: self.dpy.cast(), id: self.window as _ }
    }
}

impl CreateInfo for vk::WaylandSurfaceCreateInfoKHR<'_> {
    const CREATE: &'static CStr = c"vkCreateWaylandSurfaceKHR";
    fn window(&self) -> Window {
        Window::Wayland { display: self.display }
    }
}

impl CreateInfo for vk::Win32SurfaceCreateInfoKHR<'_> {
    const CREATE: &'static CStr = c"vkCreateWin32SurfaceKHR";
    fn window(&self) -> Window {
        Window::Win32 { handle: self.hwnd }
    }
}

pub type Create<Info> = unsafe extern "system" fn(
    vk::Instance,
    *const Info,
    *const vk::AllocationCallbacks,
    *mut vk::SurfaceKHR,
) -> vk::Result;

pub unsafe extern "system" fn create<Info: CreateInfo>(
    handle: vk::Instance,
    info: *const Info,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    // SAFETY: the loader passes a live instance and a valid create info, and the name goes with the type.
    unsafe {
        let Some(next) = INSTANCES
            .get(handle)
            .filter(|it| {
                it.renderdoc.splice().is_none_or(|splice| has_function(splice, Info::CREATE))
            })
            .and_then(|instance| instance.next_function::<Create<Info>>(Info::CREATE))
        else {
            guard(|| {
                log!(
                    Error,
                    "{} fails, because RenderDoc lacks it; VK_CAPTURE_TOOLS=none leaves RenderDoc out",
                    Info::CREATE.to_string_lossy()
                )
            });
            return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        };
        let result = next(handle, info, allocator, out);
        if result == vk::Result::SUCCESS {
            guard(|| surfaces::add(handle, *out, (*info).window()));
        }
        result
    }
}

pub unsafe extern "system" fn destroy(
    handle: vk::Instance,
    surface: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    guard(|| surfaces::remove(handle, surface));
    // SAFETY: the loader passes a live instance and one of its surfaces, and the name goes with the type.
    unsafe {
        let next = INSTANCES.get(handle).and_then(|instance| {
            instance.next_function::<vk::PFN_vkDestroySurfaceKHR>(c"vkDestroySurfaceKHR")
        });
        next.inspect(|next| next(handle, surface, allocator));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_that_creates_a_surface_is_looked_up_while_an_old_loader_still_answers() {
        for name in [
            vk::XcbSurfaceCreateInfoKHR::CREATE,
            vk::XlibSurfaceCreateInfoKHR::CREATE,
            vk::WaylandSurfaceCreateInfoKHR::CREATE,
            vk::Win32SurfaceCreateInfoKHR::CREATE,
        ] {
            assert!(vk::InstanceDispatch::is_kept(name), "{name:?}");
        }
    }
}

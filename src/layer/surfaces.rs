//! The program's surfaces, in whose windows the hotkey works from their first present on.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::hook::erase;
use super::instance::{INSTANCES, Instance};
use super::setup;
use crate::guard::guard;
use crate::session::HUB;
use crate::trigger::hotkey::{Binding, Watch, Window};
use crate::vk;

static SURFACES: Mutex<Vec<Arc<Surface>>> = Mutex::new(Vec::new());

struct Surface {
    instance: vk::Instance,
    handle: vk::SurfaceKHR,
    window: Window,
    watch: OnceLock<Option<Watch>>,
}

fn binding() -> Option<Binding> {
    Some(Binding { chord: setup::get()?.settings.hotkey.0.as_ref()?, target: &HUB })
}

/// Our hook for an instance's function, if it makes or destroys a surface.
pub fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    if name == vk::XcbSurfaceCreateInfoKHR::CREATE {
        erase!(create, Create<vk::XcbSurfaceCreateInfoKHR>)
    } else if name == vk::XlibSurfaceCreateInfoKHR::CREATE {
        erase!(create, Create<vk::XlibSurfaceCreateInfoKHR>)
    } else if name == vk::WaylandSurfaceCreateInfoKHR::CREATE {
        erase!(create, Create<vk::WaylandSurfaceCreateInfoKHR>)
    } else if name == vk::Win32SurfaceCreateInfoKHR::CREATE {
        erase!(create, Create<vk::Win32SurfaceCreateInfoKHR>)
    } else if name == DESTROY {
        erase!(destroy, vk::PFN_vkDestroySurfaceKHR)
    } else {
        None
    }
}

const DESTROY: &CStr = c"vkDestroySurfaceKHR";
/// Every function that [`hook`] stands in for.
pub const FUNCTIONS: [&CStr; 5] = [
    vk::XcbSurfaceCreateInfoKHR::CREATE,
    vk::XlibSurfaceCreateInfoKHR::CREATE,
    vk::WaylandSurfaceCreateInfoKHR::CREATE,
    vk::Win32SurfaceCreateInfoKHR::CREATE,
    DESTROY,
];

trait CreateInfo {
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

/// # Safety
/// `instance` is live, and `F` is the type that goes with `name`.
unsafe fn next<F>(instance: vk::Instance, name: &CStr) -> Option<F> {
    // SAFETY: passed on to the caller.
    unsafe {
        let instance: &Instance = INSTANCES.get(instance)?;
        vk::load(|name| instance.next.lookup(name), name)
    }
}

type Create<Info> = unsafe extern "system" fn(
    vk::Instance,
    *const Info,
    *const vk::AllocationCallbacks,
    *mut vk::SurfaceKHR,
) -> vk::Result;

unsafe extern "system" fn create<Info: CreateInfo>(
    instance: vk::Instance,
    info: *const Info,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments, and the name goes with the type.
    unsafe {
        let Some(next) = next::<Create<Info>>(instance, Info::CREATE) else {
            return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        };
        let result = next(instance, info, allocator, out);
        if result == vk::Result::SUCCESS {
            let (handle, window, watch) = (*out, (*info).window(), OnceLock::new());
            guard(|| SURFACES.lock().push(Arc::new(Surface { instance, handle, window, watch })));
        }
        result
    }
}

unsafe extern "system" fn destroy(
    instance: vk::Instance,
    handle: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    guard(|| drop(take(|surface| surface.instance == instance && surface.handle == handle)));
    // SAFETY: the loader passes valid arguments, and the name goes with the type.
    unsafe {
        if let Some(next) = next::<vk::PFN_vkDestroySurfaceKHR>(instance, DESTROY) {
            next(instance, handle, allocator);
        }
    }
}

/// A program that leaves a surface behind may well have closed its display already.
pub fn forget_instance(instance: vk::Instance) {
    let left = take(|surface| surface.instance == instance).into_iter();
    left.filter_map(|surface| Arc::into_inner(surface)?.watch.into_inner()?)
        .for_each(Watch::abandon);
}

fn take(is_wanted: impl Fn(&Surface) -> bool) -> Vec<Arc<Surface>> {
    SURFACES.lock().extract_if(.., |surface| is_wanted(surface)).collect()
}

/// A device's swapchains.
#[derive(Default)]
pub struct Swapchains {
    surfaces: Mutex<Vec<(vk::SwapchainKHR, Weak<Surface>)>>,
    /// The queue and the swapchains of the latest present.
    last_present: Mutex<(vk::Queue, Vec<vk::SwapchainKHR>)>,
}

impl Swapchains {
    pub fn add(&self, swapchain: vk::SwapchainKHR, surface: vk::SurfaceKHR) {
        let surface = SURFACES.lock().iter().find(|one| one.handle == surface).map(Arc::downgrade);
        self.surfaces.lock().extend(surface.map(|surface| (swapchain, surface)));
    }

    pub fn remove(&self, swapchain: vk::SwapchainKHR) {
        self.surfaces.lock().retain(|(known, _)| *known != swapchain);
        self.last_present.lock().1.retain(|known| *known != swapchain);
    }

    /// The queue of the latest present, if this swapchain was in it.
    pub fn last_presented_on(&self, swapchain: vk::SwapchainKHR) -> Option<vk::Queue> {
        let (queue, swapchains) = &*self.last_present.lock();
        swapchains.contains(&swapchain).then_some(*queue)
    }

    pub fn presenting(&self, queue: vk::Queue, swapchains: &[vk::SwapchainKHR]) {
        let mut last = self.last_present.lock();
        last.0 = queue;
        swapchains.clone_into(&mut last.1);
        drop(last);
        let Some(binding) = binding() else { return };
        for swapchain in swapchains {
            let surface = self
                .surfaces
                .lock()
                .iter()
                .find(|(known, _)| known == swapchain)
                .and_then(|(_, surface)| surface.upgrade());
            let Some(surface) = surface else { continue };
            // SAFETY: a connection outlives its surfaces, and the watch goes with the surface.
            let watch =
                surface.watch.get_or_init(|| unsafe { Watch::start(surface.window, binding) });
            watch.iter().for_each(Watch::poll);
        }
    }
}

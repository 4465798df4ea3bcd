//! Programs that show their frames in other ways than by one present to one window.

use std::ffi::CStr;

use ash::{khr, vk};
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};

use crate::args::{Args, pause};
use crate::gpu::{Gpu, Instance, Options, Swapchain, Usage, present};

const VR_FRAME_END: &CStr = c"vr-marker,frame_end,type,application";

fn work(gpu: &Gpu, name: &str, frame: u32) -> vk::CommandBuffer {
    gpu.record(Usage::OneTime, |c| c.label(&format!("{name} {frame}"), |c| c.dispatch(1)))
}

/// Each frame presents `left N` to one window, and then `right N` to another.
pub fn two_windows(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let mut windows = [("left", Swapchain::new(&gpu)), ("right", Swapchain::new(&gpu))];
    for frame in 0..args.frames() {
        for (name, swapchain) in &mut windows {
            present(&[swapchain], &[work(&gpu, name, frame)]);
            swapchain.recreate();
        }
    }
}

/// Each frame submits `left N` and `right N`, and then the marker, which goes into the `queue` or else into a buffer.
/// With `window`, every other frame is then mirrored there.
pub fn vr(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let mirror = args.flag("window").then(|| Swapchain::new(&gpu));
    for frame in 0..args.frames() {
        ["left", "right"]
            .into_iter()
            .for_each(|eye| gpu.submit_and_wait(&[work(&gpu, eye, frame)]));
        if args.flag("queue") {
            let label = vk::DebugUtilsLabelEXT::default().label_name(VR_FRAME_END);
            // SAFETY: the queue is used from one thread.
            unsafe { (gpu.labels.queue_insert_debug_utils_label_ext)(gpu.queue, &label) };
        } else {
            gpu.run(|c| c.insert_label(VR_FRAME_END, [0.0; 4]));
        }
        mirror.iter().filter(|_| frame % 2 == 0).for_each(|mirror| present(&[mirror], &[]));
    }
}

/// Calls `vkCreateWaylandSurfaceKHR` without checking that it is there, as gamescope's layer does, and prints the result.
pub fn unchecked_wayland(args: &Args) {
    let instance = Instance::new(&Options::from(args));
    let functions = khr::wayland_surface::Instance::new(instance.entry, &instance.raw);
    // Mesa only keeps these pointers until the surface is used.
    let mut unused = 0u8;
    let unused = (&raw mut unused).cast();
    let info = vk::WaylandSurfaceCreateInfoKHR::default().display(unused).surface(unused);
    // SAFETY: the surface is only destroyed.
    unsafe {
        let made = functions.create_wayland_surface(&info, None);
        println!("surface: {:?}", made.map(drop));
        let surfaces = khr::surface::Instance::new(instance.entry, &instance.raw);
        made.into_iter().for_each(|surface| surfaces.destroy_surface(surface, None));
    }
}

/// Presents to a Wayland window, while it has a surface for the X window `x-window=ID` too, as a game has under
/// gamescope's layer. It pauses as `keys` does.
pub fn under_gamescope(args: &Args) {
    let mut options = Options { window: true, ..Options::from(args) };
    options.instance_extensions.push(khr::xcb_surface::NAME.into());
    let gpu = Gpu::new(&options);
    let Instance { entry, raw, events, .. } = &*gpu.instance;
    let display = events.as_ref().unwrap().borrow().display_handle().unwrap().as_raw();
    assert!(matches!(display, RawDisplayHandle::Wayland(_)));
    // SAFETY: the types are libxcb's, and the connection is never closed.
    let surface = unsafe {
        let xcb = Box::leak(Box::new(libloading::Library::new("libxcb.so.1").unwrap()));
        let connect =
            xcb.get::<unsafe extern "C" fn(usize, usize) -> *mut _>(b"xcb_connect").unwrap();
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(connect(0, 0));
        let info = info.window(args.get("x-window").unwrap());
        khr::xcb_surface::Instance::new(entry, raw).create_xcb_surface(&info, None).unwrap()
    };
    let swapchain = Swapchain::new(&gpu);
    pause();
    let resumed = std::thread::spawn(pause);
    while !resumed.is_finished() {
        present(&[&swapchain], &[]);
    }
    drop(swapchain);
    // SAFETY: the surface has no swapchain.
    unsafe { khr::surface::Instance::new(entry, raw).destroy_surface(surface, None) };
    pause();
}

//! A program that takes RenderDoc captures itself if it finds the library loaded, as wgpu does.

use std::ffi::CStr;
use std::ptr::null_mut;

use renderdoc_sys::{RENDERDOC_API_1_1_2, eRENDERDOC_API_Version_1_1_2, pRENDERDOC_GetAPI};

use crate::args::Args;
use crate::frames::usual_frame;
use crate::gpu::{Gpu, Options, Swapchain, Usage, present};

/// The usual frames. It starts a capture before frame `start=N` and ends it after frame `end=N`, or it
/// triggers one before frame `trigger=N`. At the end it prints the files in RenderDoc's list.
pub fn own_renderdoc(args: &Args) {
    let options = Options::from(args);
    let gpu = Gpu::new(&options);
    let swapchain = options.window.then(|| Swapchain::new(&gpu));
    // SAFETY: the types are those of `renderdoc_app.h`, and null stands for any device and window.
    unsafe {
        let library = libc::dlopen(c"librenderdoc.so".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        let get_api: pRENDERDOC_GetAPI =
            std::mem::transmute(libc::dlsym(library, c"RENDERDOC_GetAPI".as_ptr()));
        let mut table = null_mut();
        assert_eq!(get_api.unwrap()(eRENDERDOC_API_Version_1_1_2, &mut table), 1);
        let api = *table.cast::<RENDERDOC_API_1_1_2>();
        api.__bindgen_anon_2.SetCaptureFilePathTemplate.unwrap()(c"mine/shot".as_ptr());
        for number in 0..args.frames() {
            if args.get("start") == Some(number) {
                api.StartFrameCapture.unwrap()(null_mut(), null_mut());
            } else if args.get("trigger") == Some(number) {
                api.TriggerCapture.unwrap()();
            }
            let buffer = gpu.record(Usage::OneTime, |c| usual_frame(c, number));
            match &swapchain {
                Some(swapchain) => present(&[swapchain], &[buffer]),
                None => gpu.submit_and_wait(&[buffer]),
            }
            if args.get("end") == Some(number) {
                assert_eq!(api.EndFrameCapture.unwrap()(null_mut(), null_mut()), 1);
            }
        }
        for index in 0..api.GetNumCaptures.unwrap()() {
            let mut path = [0; 4096];
            assert_eq!(
                api.GetCapture.unwrap()(index, path.as_mut_ptr(), null_mut(), null_mut()),
                1
            );
            println!("own capture: {}", CStr::from_ptr(path.as_ptr()).to_string_lossy());
        }
    }
}

//! RenderDoc, through its in-app API. `layer::splice` puts its layer into the chain.

use std::ffi::{CStr, CString, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use renderdoc_sys::{RENDERDOC_API_1_1_2, RENDERDOC_Version, eRENDERDOC_API_Version_1_1_2};

use super::{FrameCapture, PendingFile, rdc};
use crate::config::Settings;
use crate::model::Unavailable;
use crate::os;
use crate::vk;
use crate::vk::loader::{Negotiate, Negotiation};

/// How its library's name starts, after any `lib`.
pub const LIBRARY: &str = "renderdoc";
const FILE_NAME: &str = os::linux_or_windows("librenderdoc.so", "renderdoc.dll");
const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "install it (Debian and Ubuntu: apt install librenderdoc; others: renderdoc.org), or name its library in VK_CAPTURE_RENDERDOC_LIB",
    "install it from renderdoc.org, or name its renderdoc.dll in VK_CAPTURE_RENDERDOC_LIB",
);
/// How long a RenderDoc above us may take to write its file after our part of the present.
const WRITE_DEADLINE: Duration = Duration::from_secs(120);

/// Calls a function of the API's table, none of which is null in a version that has it.
macro_rules! call {
    ($library:expr, $($field:ident).+($($argument:expr),*)) => {
        $library.api.$($field).+.map(|function| function($($argument),*)).unwrap_or_default()
    };
}

pub struct Library {
    api: &'static RENDERDOC_API_1_1_2,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    /// If the user or the program loaded it, its settings and its connection are theirs.
    loaded_by_us: bool,
    /// The path and the list of captures are one for the process.
    writing: Mutex<()>,
}

impl Library {
    pub fn get(settings: &Settings) -> Result<&'static Self, Unavailable> {
        static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
        // Loading it sets variables that would switch other layers on and off in child processes.
        let load = || os::keeping_environment(|| Self::load(settings.renderdoc_lib.as_deref()));
        LIBRARY.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub fn description(&self) -> String {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: each number has its place.
        unsafe { call!(self, GetAPIVersion(&mut major, &mut minor, &mut patch)) };
        let path = os::code_owner(self.get_instance_proc_addr as _)
            .map(|owner| owner.library)
            .unwrap_or_default();
        format!("API {major}.{minor}.{patch}, {}", path.display())
    }

    /// For RenderDoc beneath us. `instance_key` is the instance's dispatch key.
    pub fn capture_within_calls(&'static self, instance_key: usize) -> Box<dyn FrameCapture> {
        Box::new(Beneath { library: self, instance_key })
    }

    /// For RenderDoc above us, where starting a capture inside one of its calls would deadlock.
    pub fn capture_from_presents(&'static self) -> Box<dyn FrameCapture> {
        Box::new(Above { library: self, announced: None, capturing: 0 })
    }

    fn load(path: Option<&Path>) -> Result<Self, Unavailable> {
        let present = os::open_if_loaded(FILE_NAME);
        let loaded_by_us = present.is_none();
        let file = present.map_or_else(|| open(path), Ok)?;
        let library = Self::connect(&file, loaded_by_us).ok_or_else(|| {
            Unavailable::new(
                format!(
                    "{} is not a RenderDoc library with Vulkan and API 1.1.2",
                    path.unwrap_or(FILE_NAME.as_ref()).display()
                ),
                HOW_TO_GET_IT,
            )
        })?;
        if loaded_by_us {
            // Debian builds it against a shared stb. mpv has libsixel's functions of the same names,
            // which abort when RenderDoc calls them.
            // SAFETY: RenderDoc has only just been loaded.
            unsafe { os::bind_to_own(&file, library.get_instance_proc_addr as usize, "stb") };
            // SAFETY: these take no pointer but an empty list. The union's names are one function.
            unsafe {
                // Closes the port on which it has started to listen, on every interface.
                call!(library, __bindgen_anon_1.RemoveHooks());
                call!(library, MaskOverlayBits(0, 0));
                call!(library, SetCaptureKeys(null_mut(), 0));
                call!(library, SetFocusToggleKeys(null_mut(), 0));
            }
        }
        std::mem::forget(file);
        Ok(library)
    }

    fn connect(file: &libloading::Library, loaded_by_us: bool) -> Option<Self> {
        type GetApi = unsafe extern "C" fn(RENDERDOC_Version, *mut *mut c_void) -> c_int;
        let (mut api, mut layer) = (null_mut(), Negotiation::default());
        // SAFETY: the types are those of `renderdoc_app.h` and `vk_layer.h`, and the table is static.
        let api = unsafe {
            file.get::<GetApi>(b"RENDERDOC_GetAPI").ok()?(eRENDERDOC_API_Version_1_1_2, &mut api);
            file.get::<Negotiate>(
                b"VK_LAYER_RENDERDOC_CaptureNegotiateLoaderLayerInterfaceVersion",
            )
            .ok()?(&mut layer)
            .result()
            .ok()?;
            api.cast::<RENDERDOC_API_1_1_2>().as_ref()?
        };
        Some(Self {
            api,
            get_instance_proc_addr: layer.get_instance_proc_addr?,
            get_device_proc_addr: layer.get_device_proc_addr?,
            get_physical_device_proc_addr: layer.get_physical_device_proc_addr,
            loaded_by_us,
            writing: Mutex::new(()),
        })
    }

    fn capture_count(&self) -> u32 {
        // SAFETY: it takes no argument.
        unsafe { call!(self, GetNumCaptures()) }
    }

    fn capture_path(&self, index: u32) -> Option<PathBuf> {
        let mut length = 0;
        // SAFETY: the first call gives the room, with the terminator, that the second needs.
        let path = unsafe {
            (call!(self, GetCapture(index, null_mut(), &mut length, null_mut())) == 1)
                .then_some(())?;
            let mut path = vec![0u8; length as usize + 1];
            call!(self, GetCapture(index, path.as_mut_ptr().cast(), &mut length, null_mut()));
            path
        };
        Some(os::path_from_bytes(CStr::from_bytes_until_nul(&path).ok()?.to_bytes()))
    }

    /// Takes capture number `index` into the capture folder, once RenderDoc lists it.
    fn collect(&'static self, index: u32, scratch: &Path, patience: Duration) -> PendingFile {
        let (target, deadline) = (scratch.with_extension("rdc"), Instant::now() + patience);
        Box::new(move || match self.capture_path(index) {
            Some(written) => Poll::Ready(self.take(&written, &target).map(|()| target.clone())),
            None if Instant::now() < deadline => Poll::Pending,
            None => Poll::Ready(Err("RenderDoc wrote no file".into())),
        })
    }

    fn take(&self, written: &Path, target: &Path) -> Result<(), String> {
        // SAFETY: it takes no argument. The union's names are one function.
        let shown_in_ui = unsafe { call!(self, __bindgen_anon_4.IsTargetControlConnected()) } == 1;
        let taken = if !rdc::is_whole(written).unwrap_or(false) {
            Err("RenderDoc's file was cut short; check that the disk has room".into())
        } else {
            target
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| {
                    std::fs::hard_link(written, target)
                        .or_else(|_| std::fs::copy(written, target).map(drop))
                })
                .map_err(|error| format!("RenderDoc's file could not be moved: {error}"))
        };
        if taken.is_err() {
            let _ = std::fs::remove_file(target);
        }
        if !shown_in_ui {
            let _ = std::fs::remove_file(written);
        }
        taken
    }
}

fn open(path: Option<&Path>) -> Result<libloading::Library, Unavailable> {
    // SAFETY: loading RenderDoc is what was asked for.
    let open = |path: &Path| unsafe { os::open_library(path) };
    if let Some(path) = path {
        return open(path).map_err(|error| {
            Unavailable::new(format!("RenderDoc could not be loaded: {error}"), HOW_TO_GET_IT)
        });
    }
    let elsewhere = os::library_folders(LIBRARY).into_iter().map(|folder| folder.join(FILE_NAME));
    std::iter::once(FILE_NAME.into())
        .chain(elsewhere)
        .find_map(|path: PathBuf| open(&path).ok())
        .ok_or_else(|| Unavailable::new("RenderDoc was not found", HOW_TO_GET_IT))
}

struct Beneath {
    library: &'static Library,
    instance_key: usize,
}

impl FrameCapture for Beneath {
    fn extension(&self) -> &'static str {
        "rdc"
    }

    fn idles_device(&self) -> bool {
        true
    }

    fn begin(&mut self) -> Result<(), String> {
        // SAFETY: RenderDoc names a Vulkan "device" by the dispatch key, and null is any window.
        unsafe {
            if !self.library.loaded_by_us && call!(self.library, IsFrameCapturing()) == 1 {
                return Err(
                    "RenderDoc was already taking a capture that vkshutter did not start".into()
                );
            }
            call!(self.library, StartFrameCapture(self.instance_key as _, null_mut()));
        }
        Ok(())
    }

    fn end(&mut self, scratch: &Path) -> PendingFile {
        let library = self.library;
        let _alone = library.writing.lock();
        let index = library.capture_count();
        let template = CString::new(scratch.as_os_str().as_encoded_bytes())
            .ok()
            .filter(|_| library.loaded_by_us);
        // SAFETY: as in `begin`. RenderDoc copies the path.
        unsafe {
            if let Some(template) = template {
                call!(library, __bindgen_anon_2.SetCaptureFilePathTemplate(template.as_ptr()));
            }
            // It claims success even when it wrote nothing, so only its list is believed.
            call!(library, EndFrameCapture(self.instance_key as _, null_mut()));
        }
        library.collect(
            if library.capture_count() > index { index } else { u32::MAX },
            scratch,
            Duration::ZERO,
        )
    }
}

struct Above {
    library: &'static Library,
    /// The number that the announced capture will have in RenderDoc's list.
    announced: Option<u32>,
    capturing: u32,
}

impl FrameCapture for Above {
    fn extension(&self) -> &'static str {
        "rdc"
    }

    fn needs_presents(&self) -> bool {
        true
    }

    fn announce(&mut self) {
        // SAFETY: these take no argument. RenderDoc acts on them once our present has returned.
        unsafe {
            self.announced =
                Some(self.library.capture_count() + call!(self.library, IsFrameCapturing()));
            call!(self.library, TriggerCapture());
        }
    }

    fn begin(&mut self) -> Result<(), String> {
        let reason = "the program was started under RenderDoc, which then captures only from one present to the next; ask for a later frame, or start the program without RenderDoc";
        self.capturing = self.announced.take().ok_or(reason)?;
        Ok(())
    }

    fn end(&mut self, scratch: &Path) -> PendingFile {
        self.library.collect(self.capturing, scratch, WRITE_DEADLINE)
    }
}

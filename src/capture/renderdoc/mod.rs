//! RenderDoc, through its in-app API. `layer::splice` puts its layer into the chain.

mod program_api;

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use renderdoc_sys::{RENDERDOC_API_1_1_2, eRENDERDOC_API_Version_1_1_2};

pub use program_api::{is_capturing, on_program_capture};

use super::{FrameCapture, PendingFile, rdc};
use crate::config::Settings;
use crate::model::Unavailable;
use crate::os;
use crate::vk;
use crate::vk::loader::{Negotiate, Negotiation};
use program_api::{GetApi, Originals};

/// How its library's name starts, after any `lib`.
pub const LIBRARY: &str = "renderdoc";
const FILE_NAME: &str = os::linux_or_windows("librenderdoc.so", "renderdoc.dll");
const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "install it (Debian and Ubuntu: apt install librenderdoc; others: renderdoc.org), or name its library in VK_CAPTURE_RENDERDOC_LIB",
    "install it from renderdoc.org, or name its renderdoc.dll in VK_CAPTURE_RENDERDOC_LIB",
);
/// How long a RenderDoc above us may take to write its file after our part of the present.
const WRITE_DEADLINE: Duration = Duration::from_secs(120);

/// The variables that RenderDoc changes as it loads, from its `vk_layer.cpp` and `linux_process.cpp`.
/// Most of them would switch other layers on and off in the program's child processes.
const VARIABLES_IT_CHANGES: [&str; 16] = [
    "DISABLE_GAMEPP_LAYER",
    "DISABLE_LAYER",
    "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1",
    "DISABLE_RTSS_LAYER",
    "DISABLE_SAMPLE_LAYER",
    "DISABLE_VULKAN_OBS_CAPTURE",
    "DISABLE_VULKAN_OW_OBS_CAPTURE",
    "ENABLE_VULKAN_RENDERDOC_CAPTURE",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "NODEVICE_SELECT",
    "RENDERDOC_ORIGLIBPATH",
    "RENDERDOC_ORIGPRELOAD",
    "VK_DEVICE_LAYERS",
    "VK_INSTANCE_LAYERS",
    "VK_LAYER_bandicam_helper_DEBUG_1",
];
const LOG_VARIABLE: &str = "RENDERDOC_DEBUG_LOG_FILE";
const PROGRAM_IS_CAPTURING: &str = "RenderDoc was already taking a capture that vkshutter did not start, or had been triggered to take one; ask for other work";

/// Calls a function of the API's table, none of which is null in a version that has it.
macro_rules! call {
    ($library:expr, $($field:ident).+($($argument:expr),*)) => {
        (*$library.api).$($field).+.map(|function| function($($argument),*)).unwrap_or_default()
    };
}

pub struct Library {
    /// RenderDoc's own table, which the program may use too.
    api: *mut RENDERDOC_API_1_1_2,
    originals: &'static Originals,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    /// If the user or the program loaded it, its settings and its connection are theirs.
    loaded_by_us: bool,
    /// The path and the list of captures are one for the process.
    writing: Mutex<()>,
}

// SAFETY: the table is a static of a library that is never unloaded, and any thread may call its functions.
unsafe impl Send for Library {}
// SAFETY: the table's entries are single words that always hold a valid function.
unsafe impl Sync for Library {}

impl Library {
    pub fn get(settings: &Settings) -> Result<&'static Self, Unavailable> {
        static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
        let load = || {
            os::keeping_variables(&VARIABLES_IT_CHANGES, || {
                Self::load(settings.renderdoc_lib.as_deref())
            })
        };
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
        let file = present.map_or_else(|| open_for_good(path), Ok)?;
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
            program_api::redirect_entry_point(library.originals);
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
        let (mut api, mut layer) = (null_mut(), Negotiation::default());
        // SAFETY: the types are those of `renderdoc_app.h` and `vk_layer.h`, and the table is static.
        let originals = unsafe {
            let get_api = *file.get::<GetApi>(b"RENDERDOC_GetAPI").ok()?;
            get_api(eRENDERDOC_API_Version_1_1_2, &mut api);
            file.get::<Negotiate>(
                b"VK_LAYER_RENDERDOC_CaptureNegotiateLoaderLayerInterfaceVersion",
            )
            .ok()?(&mut layer)
            .result()
            .ok()?;
            program_api::adopt(get_api, api.cast::<RENDERDOC_API_1_1_2>().as_ref()?)?
        };
        Some(Self {
            api: api.cast(),
            originals,
            get_instance_proc_addr: layer.get_instance_proc_addr?,
            get_device_proc_addr: layer.get_device_proc_addr?,
            get_physical_device_proc_addr: layer.get_physical_device_proc_addr,
            loaded_by_us,
            writing: Mutex::new(()),
        })
    }

    fn capture_count(&self) -> u32 {
        // SAFETY: it takes no argument.
        unsafe { (self.originals.count)() }
    }

    fn capture_path(&self, index: u32) -> Option<PathBuf> {
        let mut length = 0;
        // SAFETY: the first call gives the room, with the terminator, that the second needs.
        let path = unsafe {
            ((self.originals.describe)(index, null_mut(), &mut length, null_mut()) == 1)
                .then_some(())?;
            let mut path = vec![0u8; length as usize + 1];
            (self.originals.describe)(index, path.as_mut_ptr().cast(), &mut length, null_mut());
            path
        };
        Some(os::path_from_bytes(CStr::from_bytes_until_nul(&path).ok()?.to_bytes()))
    }

    /// Runs `end` with RenderDoc's files going to `scratch`, and then gives the program its own path back.
    /// If the user loaded RenderDoc, its interface may be watching that path, which then stays.
    fn writing_to(&self, scratch: &Path, end: impl FnOnce() -> u32) {
        let ours =
            CString::new(scratch.as_os_str().as_encoded_bytes()).ok().filter(|_| self.loaded_by_us);
        let Some(ours) = ours else {
            end();
            return;
        };
        // SAFETY: RenderDoc gives a C string, and copies those that it is given. Each union's names are one function.
        unsafe {
            let programs = call!(self, __bindgen_anon_3.GetCaptureFilePathTemplate());
            let programs = CStr::from_ptr(programs).to_owned();
            call!(self, __bindgen_anon_2.SetCaptureFilePathTemplate(ours.as_ptr()));
            end();
            call!(self, __bindgen_anon_2.SetCaptureFilePathTemplate(programs.as_ptr()));
        }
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

/// The program's Vulkan calls pass through RenderDoc until the process is gone, so it is never torn down.
///
/// RenderDoc would remove its log in that teardown. It gets a file of ours instead, which is removed at once.
fn open_for_good(path: Option<&Path>) -> Result<libloading::Library, Unavailable> {
    let log = os::users_variable(LOG_VARIABLE)
        .is_none()
        .then(tempfile::NamedTempFile::new)
        .and_then(Result::ok);
    let variables = log.iter().map(|log| (LOG_VARIABLE, log.path().into())).collect();
    os::with_variables(variables, || os::without_teardown(LIBRARY, || open(path)))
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
        let Library { api, originals, .. } = self.library;
        // SAFETY: this is RenderDoc's table. The program may have had it filled in anew since the last time.
        unsafe { program_api::replace_entries(*api) };
        if !program_api::try_open_ours(originals) {
            return Err(PROGRAM_IS_CAPTURING.into());
        }
        // SAFETY: RenderDoc names a Vulkan "device" by the instance's dispatch key, and null is any window.
        unsafe { (originals.start)(self.instance_key as _, null_mut()) };
        Ok(())
    }

    fn end(&mut self, scratch: &Path) -> PendingFile {
        let library = self.library;
        let _alone = library.writing.lock();
        let index = library.capture_count();
        // RenderDoc claims success even when it wrote nothing, so only its list is believed.
        // SAFETY: the key is that of a live instance, on which `begin` started a capture.
        library.writing_to(scratch, || unsafe {
            (library.originals.end)(self.instance_key as _, null_mut())
        });
        let listed = (library.capture_count() > index).then_some(index);
        program_api::close_ours(listed);
        library.collect(listed.unwrap_or(u32::MAX), scratch, Duration::ZERO)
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
            (self.library.originals.trigger)(1);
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

//! Finds and loads RenderDoc's library, once in a process.

use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;

use parking_lot::Mutex;
use renderdoc_sys::{RENDERDOC_API_1_1_2, eRENDERDOC_API_Version_1_1_2};

use super::program_api::{self, GetApi, Originals};
use crate::config::Settings;
use crate::model::Unavailable;
use crate::process::environment;
use crate::tools::loader::{self, LoadError, Search};
use crate::vk::loader::{Negotiate, Negotiation};
use crate::{manifest, os, vk};

/// The start of the library's file name, after any `lib`.
pub const LIBRARY: &str = "renderdoc";
pub(super) const FILE_NAME: &str = os::linux_or_windows("librenderdoc.so", "renderdoc.dll");
const LAYER_NAME: &str = "VK_LAYER_RENDERDOC_Capture";
const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "download it from renderdoc.org and run its `renderdoccmd vulkanlayer --register --user`, or name \
     its librenderdoc.so in VK_CAPTURE_RENDERDOC_LIB",
    "install it from renderdoc.org, or name its renderdoc.dll in VK_CAPTURE_RENDERDOC_LIB",
);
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
/// Calls a function of the API's table, none of which is null in a version that has it.
macro_rules! call {
    ($library:expr, $($field:ident).+($($argument:expr),*)) => {
        (*$library.api).$($field).+.map(|function| function($($argument),*)).unwrap_or_default()
    };
}
pub(super) use call;

/// Who loaded the library into the process.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The user or the program did.
    AlreadyLoaded,
    LoadedByUs,
}

/// The loaded library, with its API and its layer's entry points.
pub struct Library {
    /// RenderDoc's own table, which the program may use too.
    pub(super) api: *mut RENDERDOC_API_1_1_2,
    pub(super) originals: &'static Originals,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    /// If the user or the program loaded it, its settings and its connection are theirs.
    pub(super) loaded_by_us: bool,
    /// Serialises the writing of captures, since RenderDoc has one output path and one list of captures for the
    /// process.
    pub(super) writing: Mutex<()>,
}

// SAFETY: the table is a static of a library that is never unloaded, and any thread may call its functions.
unsafe impl Send for Library {}
// SAFETY: the table's entries are single words that always hold a valid function.
unsafe impl Sync for Library {}

impl Library {
    /// Returns the library, which the first call loads unless the process has it already.
    pub fn get(settings: &Settings) -> Result<&'static Self, Unavailable> {
        static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
        let load = || {
            environment::keeping_variables(&VARIABLES_IT_CHANGES, || {
                Self::load(settings.renderdoc_lib.as_deref())
            })
        };
        LIBRARY.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn description(&self) -> String {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: the table is valid for good, and each pointer is to a live integer.
        unsafe { call!(self, GetAPIVersion(&mut major, &mut minor, &mut patch)) };
        let path = os::code_owner(self.get_instance_proc_addr as _)
            .map(|owner| owner.library)
            .unwrap_or_default();
        format!("API {major}.{minor}.{patch}, {}", path.display())
    }

    fn load(path: Option<&Path>) -> Result<Self, Unavailable> {
        let present = os::open_if_loaded(FILE_NAME);
        let origin = if present.is_some() { Origin::AlreadyLoaded } else { Origin::LoadedByUs };
        let file = present.map_or_else(|| open_for_good(path), Ok)?;
        let library = Self::connect(&file, origin).ok_or_else(|| {
            Unavailable::new(
                format!(
                    "{} is not a RenderDoc library with Vulkan and API 1.1.2",
                    path.unwrap_or(FILE_NAME.as_ref()).display()
                ),
                HOW_TO_GET_IT,
            )
        })?;
        if library.loaded_by_us {
            program_api::redirect_entry_point(library.originals);
            // Debian builds it against a shared stb. mpv has libsixel's functions of the same names,
            // which abort when RenderDoc calls them.
            // SAFETY: RenderDoc has only just been loaded.
            unsafe { os::bind_to_own(&file, library.get_instance_proc_addr as usize, "stb") };
            // SAFETY: these take no pointer but an empty list. The union's names are one function.
            unsafe {
                // This closes the port on which RenderDoc has started to listen, on every interface.
                call!(library, __bindgen_anon_1.RemoveHooks());
                call!(library, MaskOverlayBits(0, 0));
                call!(library, SetCaptureKeys(null_mut(), 0));
                call!(library, SetFocusToggleKeys(null_mut(), 0));
            }
        }
        std::mem::forget(file);
        Ok(library)
    }

    /// Gets the API's table and the layer's entry points. Returns `None` if the library lacks either.
    fn connect(file: &libloading::Library, origin: Origin) -> Option<Self> {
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
            loaded_by_us: origin == Origin::LoadedByUs,
            writing: Mutex::new(()),
        })
    }
}

/// Loads RenderDoc as the layer would, and says what was found.
pub fn probe(settings: &Settings) -> Result<String, Unavailable> {
    Library::get(settings).map(Library::description)
}

/// Loads RenderDoc so that it is never torn down, since the program's Vulkan calls pass through it until the process
/// is gone.
///
/// RenderDoc would remove its log in that teardown. It gets a file of ours instead, which is removed at once.
fn open_for_good(path: Option<&Path>) -> Result<libloading::Library, Unavailable> {
    let log = environment::users_variable(LOG_VARIABLE)
        .is_none()
        .then(tempfile::NamedTempFile::new)
        .and_then(Result::ok);
    let variables = log.iter().map(|log| (LOG_VARIABLE, log.path().into())).collect();
    environment::with_variables(variables, || os::without_teardown(LIBRARY, || open(path)))
}

/// The official build can lie anywhere, so a registered one comes first. The user has chosen it over any packaged one.
fn open(named: Option<&Path>) -> Result<libloading::Library, Unavailable> {
    let registered =
        |(file, layer): (PathBuf, _)| loader::open(&manifest::library_path(&file, &layer)?).ok();
    if named.is_none()
        && let Some(library) =
            manifest::implicit_layers(LAYER_NAME).into_iter().find_map(registered)
    {
        return Ok(library);
    }
    let search = Search { file_names: &[FILE_NAME], extra_folders: &[], vendor_folder: LIBRARY };
    loader::load(named, &search).map(|loaded| loaded.library).map_err(|error| {
        let reason = match error {
            LoadError::Named(error) => format!("RenderDoc could not be loaded: {error}"),
            LoadError::NotFound => "RenderDoc was not found".into(),
        };
        Unavailable::new(reason, HOW_TO_GET_IT)
    })
}

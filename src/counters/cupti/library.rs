//! Finds CUPTI and the CUDA driver, and says what to do when they won't work.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::Library;

use super::abi::{self, Api, Failure, call};
use crate::model::Unavailable;
use crate::os;
use crate::tools::loader::{self, LoadError, Loaded, Search};

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
/// CUDA's major versions, the newest first.
const MAJORS: [i32; 2] = [13, 12];
const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "install the CUDA toolkit, 12.8 or later, or run `pip install nvidia-cuda-cupti` and name its libcupti.so.13 in \
     VK_CAPTURE_CUPTI_LIB",
    "install the CUDA toolkit, 12.8 or later, or run `pip install nvidia-cuda-cupti` and name its cupti64_*.dll in \
     VK_CAPTURE_CUPTI_LIB",
);
const MATCH_THE_DRIVER: &str = "use a CUPTI that is no newer than the CUDA version that nvidia-smi shows, or update NVIDIA's driver";

static LOADED: OnceLock<Result<Cupti, Unavailable>> = OnceLock::new();
/// Whether the CUDA driver was absent until we loaded CUPTI, so that its presence says nothing of the program.
static CUDA_IS_OURS: AtomicBool = AtomicBool::new(false);

/// The loaded and initialised library, of which a process has one.
pub struct Cupti {
    pub api: Api,
    /// The UUIDs of CUDA's devices, in CUDA's order.
    uuids: Vec<[u8; 16]>,
}

pub fn program_has_cuda() -> bool {
    !CUDA_IS_OURS.load(Ordering::Relaxed) && os::open_if_loaded(DRIVER).is_some()
}

impl Cupti {
    /// Returns the library, which the first call loads. It is never shut down, since the program may be using it
    /// too.
    pub fn get(named: Option<&Path>) -> Result<&'static Self, Unavailable> {
        LOADED.get_or_init(|| Self::load(named)).as_ref().map_err(Clone::clone)
    }

    pub fn device_index(&self, uuid: [u8; 16]) -> Result<usize, Unavailable> {
        self.uuids.iter().position(|&known| known == uuid).ok_or_else(|| {
            Unavailable::new(
                "CUDA does not list this device",
                "check CUDA_VISIBLE_DEVICES, and that MIG is off",
            )
        })
    }

    fn load(named: Option<&Path>) -> Result<Self, Unavailable> {
        CUDA_IS_OURS.store(!program_has_cuda(), Ordering::Relaxed);
        let Loaded { library, path } = find(named)?;
        // SAFETY: the loader never unloads a library.
        let api = unsafe { Api::load(&library) }.map_err(|function| {
            Unavailable::new(format!("{} has no {function}", path.display()), HOW_TO_GET_IT)
        })?;
        // CUPTI asks for these by name, and would miss them, or get another release's.
        for part in ["host", "target"] {
            let _ = loader::open(
                &path.with_file_name(format!("{DLL_PREFIX}nvperf_{part}{DLL_SUFFIX}")),
            );
        }
        let uuids = Driver::open()?.uuids()?;
        // SAFETY: this function's parameters hold no pointers.
        unsafe { call!(api, Initialize {}) }?;
        Ok(Self { api, uuids })
    }
}

/// Loads the `named` CUPTI, or else the newest that the driver can serve. The search leaves CUDA's driver
/// alone unless it finds a CUPTI.
fn find(named: Option<&Path>) -> Result<Loaded, Unavailable> {
    let extra_folders = &toolkit_folders();
    let mut why = Unavailable::new("CUPTI was not found", HOW_TO_GET_IT);
    for major in MAJORS {
        let file_names = file_names(major, extra_folders);
        let file_names = &Vec::from_iter(file_names.iter().map(String::as_str));
        let search = Search { file_names, extra_folders, vendor_folder: "cuda" };
        match loader::load(named, &search) {
            Ok(found) if named.is_some() || Driver::open()?.major_version()? >= major => {
                return Ok(found);
            }
            Ok(_) => {
                let reason = format!("NVIDIA's driver is too old for CUPTI {major}");
                why = Unavailable::new(reason, MATCH_THE_DRIVER);
            }
            Err(LoadError::Named(error)) => {
                let reason = format!("CUPTI could not be loaded: {error}");
                return Err(Unavailable::new(reason, HOW_TO_GET_IT));
            }
            Err(LoadError::NotFound) => {}
        }
    }
    Err(why)
}

/// Returns CUPTI's names for a major version of CUDA. On Windows the name holds a date instead, as in
/// `cupti64_2025.3.0.dll`, so the folders are listed. CUDA 13 began with 2025.3.
fn file_names(major: i32, folders: &[PathBuf]) -> Vec<String> {
    if !cfg!(windows) {
        return vec![format!("libcupti.so.{major}")];
    }
    let files = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let is_wanted = |name: &String| {
        let date = name.strip_prefix("cupti64_").and_then(|rest| rest.strip_suffix(".dll"));
        date.is_some_and(|date| (date >= "2025.3") == (major >= 13))
    };
    files.filter_map(|file| file.file_name().into_string().ok()).filter(is_wanted).collect()
}

/// Returns the folders in which a CUDA toolkit on this machine may keep CUPTI.
fn toolkit_folders() -> Vec<PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(std::env::var_os);
    let toolkits = named.chain(["/usr/local/cuda", "/opt/cuda"].map(Into::into)).map(PathBuf::from);
    toolkits
        .filter(|toolkit| toolkit.is_absolute())
        .flat_map(|toolkit| ["lib64", "extras/CUPTI/lib64"].map(|folder| toolkit.join(folder)))
        .collect()
}

/// The CUDA driver, which is asked only for its version and its devices.
struct Driver(Library);

impl Driver {
    fn open() -> Result<Self, Unavailable> {
        loader::open(DRIVER.as_ref()).map(Self).map_err(|error| {
            Unavailable::new(
                format!("the CUDA driver could not be loaded: {error}"),
                "install the CUDA part of NVIDIA's driver",
            )
        })
    }

    fn major_version(&self) -> Result<i32, Unavailable> {
        let mut version = 0;
        // SAFETY: the closure's parameter has the type of `cuDriverGetVersion`.
        unsafe {
            self.call("cuDriverGetVersion", |get: unsafe extern "system" fn(&mut i32) -> i32| {
                get(&mut version)
            })?;
        }
        Ok(version / 1000)
    }

    fn uuids(&self) -> Result<Vec<[u8; 16]>, Unavailable> {
        type OfDevice<T> = unsafe extern "system" fn(&mut T, i32) -> i32;
        let (mut count, mut device) = (0, 0);
        // SAFETY: each closure's parameter has the type of the function that is named with it.
        unsafe {
            self.call("cuInit", |start: unsafe extern "system" fn(u32) -> i32| start(0))?;
            self.call("cuDeviceGetCount", |get: unsafe extern "system" fn(&mut i32) -> i32| {
                get(&mut count)
            })?;
            let mut uuids = vec![[0; 16]; count as usize];
            for (uuid, index) in uuids.iter_mut().zip(0..) {
                self.call("cuDeviceGet", |get: OfDevice<i32>| get(&mut device, index))?;
                self.call("cuDeviceGetUuid_v2", |get: OfDevice<[u8; 16]>| get(uuid, device))?;
            }
            Ok(uuids)
        }
    }

    /// # Safety
    /// `F` is the type of the function of that name.
    unsafe fn call<F: Copy>(
        &self,
        name: &str,
        call: impl FnOnce(F) -> i32,
    ) -> Result<(), Unavailable> {
        // SAFETY: `F` is the type of the function called `name`.
        match unsafe { self.0.get::<F>(name.as_bytes()) }.map(|function| call(*function)) {
            Ok(0) => Ok(()),
            Ok(code) => Err(Unavailable::new(
                format!("CUDA did not start ({name} gave {code})"),
                "check CUDA_VISIBLE_DEVICES, and that the nvidia-uvm module is loaded",
            )),
            Err(_) => Err(Unavailable::new(
                format!("the CUDA driver has no {name}"),
                "update NVIDIA's driver",
            )),
        }
    }
}

impl From<Failure> for Unavailable {
    fn from(Failure { function, code }: Failure) -> Self {
        let (reason, remedy) = match code {
            abi::INSUFFICIENT_PRIVILEGES | abi::VIRTUAL_INSUFFICIENT_PRIVILEGES => (
                "this user may not read the GPU's counters",
                match cfg!(windows) {
                    true => {
                        "allow it under Developer, Manage GPU Performance Counters, in NVIDIA's control panel"
                    }
                    false => {
                        "put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file in /etc/modprobe.d and reboot, or run as root"
                    }
                },
            ),
            abi::HARDWARE_BUSY | abi::OLD_PROFILER_API_INITIALIZED | abi::MULTIPLE_SUBSCRIBERS => (
                "another profiler has the GPU's counters",
                "close Nsight, DCGM, or the other program that vkshutter is in",
            ),
            abi::INVALID_OPERATION if function.ends_with("Enable") => (
                "the program, or another of its devices, is already sampling this GPU",
                "use another source for this device",
            ),
            abi::NOT_INITIALIZED => (
                "CUPTI did not start",
                "keep its two nvperf libraries beside it, and use a CUPTI that is no newer than the CUDA version that nvidia-smi shows",
            ),
            _ => (
                "CUPTI can't sample this GPU",
                "it needs Turing or later, without MIG or SLI, and CUPTI 12.8 or later, newer than the GPU and no newer than the driver",
            ),
        };
        Self::new(format!("{reason} ({function} gave {code})"), remedy)
    }
}

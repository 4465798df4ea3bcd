//! The sets of loader, driver and validation layer.

use std::env;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rig {
    /// The system's. On Debian 12 that is loader 1.3.239 and lavapipe 22.3.
    Old,
    /// Loader 1.4 and lavapipe 26, which `tests/run.sh` puts in a prefix.
    New,
    /// The system's loader, and RADV 25 on Mesa's stand-in for the kernel. Nothing executes.
    Radv,
}

pub const RIGS: [Rig; 2] = [Rig::Old, Rig::New];

impl Rig {
    pub(super) fn prefix(self) -> PathBuf {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache =
            || variable("XDG_CACHE_HOME").unwrap_or(env::home_dir().unwrap().join(".cache"));
        let rigs = || variable("VKSHUTTER_TEST_RIGS").unwrap_or(cache().join("vkshutter-rigs"));
        match self {
            Self::Old => "/usr".into(),
            Self::New => rigs().join("new"),
            Self::Radv => rigs().join("radv/usr"),
        }
    }

    /// A program that `tests/run.sh` installs from PyPI.
    pub fn python_tool(name: &str) -> PathBuf {
        Self::installed("python/bin").join(name)
    }

    /// A path in the folder that the test scripts install into.
    pub fn installed(path: &str) -> PathBuf {
        Self::New.prefix().with_file_name(path)
    }

    /// The variables that choose this rig's loader and driver.
    pub(super) fn environment(self) -> Vec<(&'static str, PathBuf)> {
        let driver = if self == Self::Radv { "radeon" } else { "lvp" };
        let mut variables = vec![("VK_ICD_FILENAMES", self.manifest(driver))];
        // It would be cold in every sandbox, and its thread can leave a forked child deadlocked.
        variables.push(("MESA_SHADER_CACHE_DISABLE", "true".into()));
        match self {
            Self::Old => {}
            Self::New => variables.push(("LD_LIBRARY_PATH", self.prefix().join("lib"))),
            Self::Radv => {
                let libraries = self.prefix().join(format!("lib/{}-linux-gnu", env::consts::ARCH));
                let shim = libraries.join("libamdgpu_noop_drm_shim.so");
                let preloads = env::join_paths([super::build::example("libown_home.so"), shim]);
                variables.extend([
                    ("LD_LIBRARY_PATH", libraries),
                    ("LD_PRELOAD", preloads.unwrap().into()),
                    ("AMDGPU_GPU_ID", "navi21".into()),
                    ("MESA_VK_WSI_DEBUG", "sw,linear".into()),
                ]);
            }
        }
        variables
    }

    /// That of one of Mesa's drivers, such as `lvp`.
    pub fn manifest(self, driver: &str) -> PathBuf {
        let drivers = self.prefix().join("share/vulkan/icd.d");
        [format!("{driver}_icd.{}.json", env::consts::ARCH), format!("{driver}_icd.json")]
            .map(|name| drivers.join(name))
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or_else(|| panic!("{drivers:?} lacks {driver}; tests/run.sh installs it"))
    }
}

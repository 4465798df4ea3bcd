//! The two sets of loader, driver and validation layer.

use std::env;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rig {
    /// The system's. On Debian 12 that is loader 1.3.239 and lavapipe 22.3.
    Old,
    /// Loader 1.4 and lavapipe 26, which `tests/run.sh` puts in a prefix.
    New,
}

pub const RIGS: [Rig; 2] = [Rig::Old, Rig::New];

impl Rig {
    pub(super) fn prefix(self) -> PathBuf {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache =
            || variable("XDG_CACHE_HOME").unwrap_or(env::home_dir().unwrap().join(".cache"));
        match self {
            Self::Old => "/usr".into(),
            Self::New => variable("VKSHUTTER_TEST_RIGS")
                .unwrap_or(cache().join("vkshutter-rigs"))
                .join("new"),
        }
    }

    /// A program that `tests/run.sh` installs from PyPI.
    pub fn python_tool(name: &str) -> PathBuf {
        Self::New.prefix().with_file_name("python/bin").join(name)
    }

    /// The variables that choose this rig's loader and driver.
    pub(super) fn environment(self) -> Vec<(&'static str, PathBuf)> {
        let drivers = self.prefix().join("share/vulkan/icd.d");
        let lavapipe = [format!("lvp_icd.{}.json", env::consts::ARCH), "lvp_icd.json".into()]
            .map(|name| drivers.join(name))
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or_else(|| panic!("{drivers:?} lacks lavapipe; tests/run.sh installs it"));
        let mut variables = vec![("VK_ICD_FILENAMES", lavapipe)];
        // It would be cold in every sandbox, and its thread can leave a forked child deadlocked.
        variables.push(("MESA_SHADER_CACHE_DISABLE", "true".into()));
        if self == Self::New {
            variables.push(("LD_LIBRARY_PATH", self.prefix().join("lib")));
        }
        variables
    }
}

//! The machine's GPUs, as the kernel knows them before any driver is loaded.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

pub const HAS_RADV: bool = true;

const AMD: u32 = 0x1002;
const DRM_MAJOR: u32 = 226;
/// These constants come from `<drm/amdgpu_drm.h>`.
const DRM_IOCTL_AMDGPU_INFO: libc::Ioctl = 0x4020_6445;
const AMDGPU_INFO_DEV_INFO: u32 = 0x16;
const FAMILY_WORD: usize = 4;

/// The kernel's `drm_amdgpu_info`.
#[repr(C)]
struct InfoRequest {
    return_pointer: u64,
    return_size: u32,
    query: u32,
    arguments: [u32; 4],
}

pub fn has_gpu_from(pci_vendor: u32) -> bool {
    render_nodes(pci_vendor).next().is_some()
}

/// Returns the `AMDGPU_FAMILY_*` of each GPU that `amdgpu` drives and this process may use.
pub fn amdgpu_families() -> Vec<u32> {
    let family = |node: PathBuf| {
        let node = File::options().read(true).write(true).open(node).ok()?;
        let mut answer = [0u32; 1024];
        let request = InfoRequest {
            return_pointer: answer.as_mut_ptr() as u64,
            return_size: size_of_val(&answer) as u32,
            query: AMDGPU_INFO_DEV_INFO,
            arguments: [0; 4],
        };
        // SAFETY: the request names a buffer of that size. `radeon`, the other kernel driver for
        // this vendor, has no call of this number.
        let result = unsafe { libc::ioctl(node.as_raw_fd(), DRM_IOCTL_AMDGPU_INFO, &request) };
        (result == 0).then_some(answer[FAMILY_WORD])
    };
    render_nodes(AMD).filter_map(family).collect()
}

/// A value other than `auto` in an AMD GPU's `power_dpm_force_performance_level`.
pub struct ForcedLevel {
    file: PathBuf,
    pub level: String,
}

impl ForcedLevel {
    pub fn all() -> Vec<Self> {
        let read = |node: PathBuf| {
            let file = device_folder(&node)?.join("power_dpm_force_performance_level");
            let level = fs::read_to_string(&file).ok()?.trim().to_owned();
            (level != "auto").then_some(Self { file, level })
        };
        render_nodes(AMD).filter_map(read).collect()
    }

    /// Sets the level again, if it has changed and this process may. Usually only root may.
    pub fn restore(&self) {
        if fs::read_to_string(&self.file).is_ok_and(|now| now.trim() != self.level) {
            let _ = fs::write(&self.file, &self.level);
        }
    }
}

/// Returns the render nodes of this vendor's GPUs.
fn render_nodes(pci_vendor: u32) -> impl Iterator<Item = PathBuf> {
    let vendor = |node: &Path| {
        let text = fs::read_to_string(device_folder(node)?.join("vendor"));
        u32::from_str_radix(text.ok()?.trim().strip_prefix("0x")?, 16).ok()
    };
    let nodes = fs::read_dir("/dev/dri").into_iter().flatten().map_while(Result::ok);
    nodes.map(|node| node.path()).filter(move |node| vendor(node) == Some(pci_vendor))
}

/// Returns a render node's folder in sysfs. A node is named after its minor number.
fn device_folder(node: &Path) -> Option<PathBuf> {
    let minor: u32 = node.file_name()?.to_str()?.strip_prefix("renderD")?.parse().ok()?;
    Some(format!("/sys/dev/char/{DRM_MAJOR}:{minor}/device").into())
}

//! The machine's GPUs, as the kernel knows them before any driver is loaded.

use std::os::unix::fs::MetadataExt;

pub fn has_gpu_from(pci_vendor: u32) -> bool {
    let vendor = |node: std::fs::DirEntry| {
        let device = std::fs::metadata(node.path()).ok()?.rdev();
        let path =
            format!("/sys/dev/char/{}:{}/device/vendor", libc::major(device), libc::minor(device));
        u32::from_str_radix(std::fs::read_to_string(path).ok()?.trim().strip_prefix("0x")?, 16).ok()
    };
    std::fs::read_dir("/dev/dri")
        .into_iter()
        .flatten()
        .flatten()
        .any(|node| vendor(node) == Some(pci_vendor))
}

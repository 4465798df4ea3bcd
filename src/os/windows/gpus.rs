//! The machine's GPUs, as Plug and Play knows them before any driver is loaded.

use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_GETIDLIST_FILTER_CLASS, CM_GETIDLIST_FILTER_PRESENT, CM_Get_Device_ID_List_SizeW,
    CM_Get_Device_ID_ListW,
};

/// `GUID_DEVCLASS_DISPLAY`, which also has the GPUs that drive no display.
const DISPLAY_CLASS: &str = "{4d36e968-e325-11ce-bfc1-08002be10318}";

pub fn has_gpu_from(pci_vendor: u32) -> bool {
    let (class, mut length) = (super::win32::wide(DISPLAY_CLASS), 0);
    let flags = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
    // SAFETY: the class is terminated, and the list has the length given. A failure leaves it empty.
    let names = unsafe {
        CM_Get_Device_ID_List_SizeW(&mut length, class.as_ptr(), flags);
        let mut names = vec![0; length as usize + 2];
        CM_Get_Device_ID_ListW(class.as_ptr(), names.as_mut_ptr(), length + 2, flags);
        names
    };
    String::from_utf16_lossy(&names).to_uppercase().contains(&format!(r"PCI\VEN_{pci_vendor:04X}"))
}

//! The hooks: the functions that the loader and the program call, on the program's threads.
//!
//! A hook passes the program's call on whatever happens to our work around it, which runs under
//! [`guard`](crate::guard::guard). The call goes down once, with three exceptions: `vkCmdExecuteCommands`
//! may be split, and a submission or a device's creation is tried again if our additions made it fail.

mod api;
mod api_table;
mod call;
mod command_buffers;
mod commands;
mod copies;
mod labels;
mod lookup;
mod objects;
mod physical_devices;
mod queues;
mod surfaces;
mod swapchains;
mod tables;
mod waits;

use crate::vk::{self, loader};

/// The library's entry point.
///
/// # Safety
/// `negotiation` is the loader's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut loader::Negotiation,
) -> vk::Result {
    // SAFETY: the loader passes a struct that it owns for the length of this call.
    let Some(negotiation) =
        unsafe { negotiation.as_mut() }.filter(|asked| asked.version >= loader::INTERFACE_VERSION)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    negotiation.version = loader::INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(lookup::get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(lookup::get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = Some(lookup::get_physical_device_proc_addr);
    vk::Result::SUCCESS
}

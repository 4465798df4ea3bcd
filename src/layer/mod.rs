//! The functions that the loader calls.
//!
//! A hook passes the program's call on exactly once, whatever happens to our work around it, which
//! runs under [`guard`](crate::guard::guard).

mod actions;
mod addresses;
mod allocators;
mod api;
mod api_table;
mod batch;
mod boundary;
mod buffers;
mod commands;
mod constants;
mod creation;
mod device;
mod device_calls;
mod forwarding;
mod hook;
mod injection;
mod instance;
mod layers_above;
mod links;
mod lower;
mod names;
mod objects;
mod physical;
mod programs;
mod queue;
mod recording;
mod setup;
mod shelf;
mod splice;
mod surfaces;
mod unhooked;
mod vendors;

use crate::vk::{self, loader};

/// The library's entry point.
///
/// # Safety
/// `negotiation` is the loader's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut loader::Negotiation,
) -> vk::Result {
    // SAFETY: passed on to the caller.
    let Some(negotiation) =
        unsafe { negotiation.as_mut() }.filter(|asked| asked.version >= loader::INTERFACE_VERSION)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    negotiation.version = loader::INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(instance::get_proc_addr);
    negotiation.get_device_proc_addr = Some(device::get_proc_addr);
    negotiation.get_physical_device_proc_addr = Some(instance::get_physical_device_proc_addr);
    vk::Result::SUCCESS
}

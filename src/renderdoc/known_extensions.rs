//! Asks RenderDoc which extensions it knows, without an instance.
//!
//! RenderDoc has one table for the extensions of instances and devices. It filters the loader's list of instance
//! extensions by that table, and does the same to any list that we hand it in the loader's place.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use super::library::FILE_NAME;
use crate::{os, vk};

const FILTER: &[u8] = b"VK_LAYER_RENDERDOC_CaptureEnumerateInstanceExtensionProperties";
const CHAIN_TYPE_ENUMERATE_INSTANCE_EXTENSION_PROPERTIES: u32 = 1;
const CHAIN_VERSION: u32 = vk::make_api_version(0, 0, 1, 0);

type Enumerate = unsafe extern "system" fn(
    *const c_void,
    *const c_char,
    *mut u32,
    *mut vk::ExtensionProperties,
) -> vk::Result;

/// `VkEnumerateInstanceExtensionPropertiesChain`, from `vk_layer.h`.
#[repr(C)]
struct Chain {
    kind: u32,
    version: u32,
    size: u32,
    next_layer: Enumerate,
    next_link: *const c_void,
}

/// Returns those of `names` that the RenderDoc in this process doesn't know, or `None` if it can't be asked.
pub fn unknown_among<'a>(names: &[&'a CStr]) -> Option<Vec<&'a CStr>> {
    let describe = |name: &&CStr| vk::ExtensionProperties::default().extension_name(name).ok();
    let listed: Vec<_> = names.iter().map(describe).collect::<Option<_>>()?;
    if listed.is_empty() {
        return Some(Vec::new());
    }
    let chain = Chain {
        kind: CHAIN_TYPE_ENUMERATE_INSTANCE_EXTENSION_PROPERTIES,
        version: CHAIN_VERSION,
        size: size_of::<Chain>() as u32,
        next_layer: list,
        next_link: (&raw const listed).cast(),
    };
    let library = os::open_if_loaded(FILE_NAME)?;
    // SAFETY: the type is that of `vk_layer.h`, and the chain and its list outlive the calls.
    let known = unsafe {
        let filter = *library.get::<Enumerate>(FILTER).ok()?;
        vk::enumerate(|count, out| filter((&raw const chain).cast(), null(), count, out)).ok()?
    };
    let is_known = |name| known.iter().any(|one| one.extension_name_as_c_str() == Ok(name));
    Some(names.iter().copied().filter(|&name| !is_known(name)).collect())
}

unsafe extern "system" fn list(
    listed: *const c_void,
    _: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: RenderDoc passes the chain's `next_link`, which is our list, and room for `count` results.
    unsafe {
        let listed = &*listed.cast::<Vec<vk::ExtensionProperties>>();
        vk::answer(listed, count, out, |one, place| *place = *one)
    }
}

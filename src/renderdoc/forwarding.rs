//! Sends an instance's functions past RenderDoc, with the driver's handle as their first argument.
//!
//! RenderDoc hands out the driver's own pointer for a function that it doesn't know, and the driver
//! then crashes on RenderDoc's handle. Debug callbacks go past it too: it would mute their messages,
//! and send them errors of its own, on which many programs abort. And the queries whose answers it
//! alters go past it for a physical device on which it won't capture.

use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

use super::library::LIBRARY;
use super::splice::Splice;
use crate::os;
use crate::vk::{self, DEBUG_CALLBACK_FUNCTIONS, Handle, Registry};

pub(super) static FORWARDED: Registry<Forwarded> = Registry::empty();

/// Vulkan has about 90 functions on a physical device, of which RenderDoc 1.24 knows over half.
const SLOTS: usize = 80;

/// The queries whose answers RenderDoc alters, apart from those that have hooks of ours. None takes another handle.
const ALTERED_QUERIES: [&CStr; 7] = [
    c"vkGetPhysicalDeviceFormatProperties",
    c"vkGetPhysicalDeviceFormatProperties2",
    c"vkGetPhysicalDeviceFormatProperties2KHR",
    c"vkGetPhysicalDeviceImageFormatProperties",
    c"vkGetPhysicalDeviceImageFormatProperties2",
    c"vkGetPhysicalDeviceImageFormatProperties2KHR",
    c"vkGetPhysicalDeviceQueueFamilyProperties",
];

/// Stands for any function with up to ten words of integer and pointer arguments, which is more than
/// any has. The caller removes the arguments on every system that we build for, so surplus ones are harmless.
type AnyFunction = unsafe extern "system" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> usize;

macro_rules! forwarders {
    ($($row:literal)*) => {
        [$(
            forward::<$row, 0>, forward::<$row, 1>, forward::<$row, 2>, forward::<$row, 3>,
            forward::<$row, 4>, forward::<$row, 5>, forward::<$row, 6>, forward::<$row, 7>,
        )*]
    };
}
static FORWARDERS: [AnyFunction; SLOTS] = forwarders!(0 1 2 3 4 5 6 7 8 9);

/// Where one forwarder leads.
struct Target {
    name: CString,
    driver: AnyFunction,
    /// This is there for an altered query, which RenderDoc still answers wherever it may capture.
    renderdoc: Option<AnyFunction>,
}

/// The functions that one instance forwards to, by the slot of their forwarder.
pub(super) struct Forwarded {
    splice: Arc<Splice>,
    slots: [OnceLock<Target>; SLOTS],
}

impl Forwarded {
    pub fn new(splice: Arc<Splice>) -> Self {
        Self { splice, slots: [const { OnceLock::new() }; SLOTS] }
    }

    /// Returns the forwarder for a name. The first `driver` for each name is kept, because an old loader later answers
    /// with our own forwarder.
    fn add(
        &self,
        name: &CStr,
        driver: vk::PFN_vkVoidFunction,
        renderdoc: vk::PFN_vkVoidFunction,
    ) -> vk::PFN_vkVoidFunction {
        // SAFETY: the pointers are only called with the arguments that the forwarder's own caller passed.
        let (driver, renderdoc) =
            unsafe { (vk::load(|_| driver, name)?, vk::load(|_| renderdoc, name)) };
        let target = || Target { name: name.into(), driver, renderdoc };
        let slot = self.slots.iter().position(|slot| *slot.get_or_init(target).name == *name)?;
        // SAFETY: the caller casts the pointer back by its name, to a type that `AnyFunction` stands for.
        Some(unsafe {
            std::mem::transmute::<AnyFunction, unsafe extern "system" fn()>(FORWARDERS[slot])
        })
    }
}

/// Returns what `vkGetInstanceProcAddr` leads to beneath our hooks.
pub fn instance_function(splice: &Splice, name: &CStr) -> vk::PFN_vkVoidFunction {
    let upper = splice.upper.lookup(name);
    let goes_past = DEBUG_CALLBACK_FUNCTIONS.contains(&name)
        || takes_physical_device(name) && !is_renderdocs(upper);
    if goes_past {
        forwarder(splice, name, splice.driver.lookup(name), None)
    } else if ALTERED_QUERIES.contains(&name) {
        forwarder(splice, name, splice.driver.lookup(name), upper).or(upper)
    } else {
        upper
    }
}

/// Returns what a physical device's function leads to beneath our hooks, if the loader doesn't know its name.
/// `driver` is the function of the layers beneath RenderDoc.
pub fn unknown_physical_device_function(
    splice: &Splice,
    name: &CStr,
    driver: vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    // RenderDoc's own version of this lookup gives null for some functions that it knows.
    let upper = driver.and_then(|_| splice.upper.lookup(name));
    if is_renderdocs(upper) { upper } else { forwarder(splice, name, driver, None) }
}

/// Returns whether RenderDoc has this function itself. For one that it lacks it hands out the driver's, which would
/// crash on RenderDoc's handles.
pub fn has_function(splice: &Splice, name: &CStr) -> bool {
    is_renderdocs(splice.upper.lookup(name))
}

fn forwarder(
    splice: &Splice,
    name: &CStr,
    driver: vk::PFN_vkVoidFunction,
    renderdoc: vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the instance is live for as long as its splice is in use.
    unsafe { FORWARDED.get(splice.upper.handle) }?.add(name, driver, renderdoc)
}

fn is_renderdocs(function: vk::PFN_vkVoidFunction) -> bool {
    function
        .and_then(|function| os::code_owner(function as usize))
        .is_some_and(|owner| owner.is(LIBRARY))
}

/// Returns whether a function's first argument is a physical device. It goes by the name, to cover functions that are
/// newer than this code.
fn takes_physical_device(name: &CStr) -> bool {
    const PREFIXES: [&str; 13] = [
        "vkGetPhysicalDevice",
        "vkEnumeratePhysicalDeviceQueue",
        "vkAcquireDrmDisplay",
        "vkAcquireWinrtDisplay",
        "vkAcquireXlibDisplay",
        "vkCreateDisplayMode",
        "vkGetDisplayMode",
        "vkGetDisplayPlane",
        "vkGetDrmDisplay",
        "vkGetRandROutputDisplay",
        "vkGetWinrtDisplay",
        "vkReleaseDisplay",
        "vkEnumerateDevice",
    ];
    PREFIXES.iter().any(|prefix| name.to_bytes().starts_with(prefix.as_bytes()))
}

unsafe extern "system" fn forward<const ROW: usize, const COLUMN: usize>(
    handle: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
) -> usize {
    // SAFETY: the first argument is a live instance or physical device, and the others go on unchanged.
    unsafe {
        match resolve(handle, 8 * ROW + COLUMN) {
            Some((handle, next)) => next(handle, a, b, c, d, e, f, g, h, i),
            None => vk::FAILED.as_raw() as usize,
        }
    }
}

/// Returns the function that this slot leads to for one of RenderDoc's handles, with the handle that it takes.
#[inline(never)]
unsafe fn resolve(handle: usize, slot: usize) -> Option<(usize, AnyFunction)> {
    let physical = vk::PhysicalDevice::from_raw(handle as u64);
    // SAFETY: the handle is live, and is a physical device of RenderDoc's unless it is the instance.
    unsafe {
        let Forwarded { splice, slots } = FORWARDED.get(physical)?;
        let Target { driver, renderdoc, .. } = *slots[slot].get()?;
        let unwrapped = match renderdoc {
            Some(renderdoc) => match splice.queried_past(physical) {
                Some(real) => real.as_raw(),
                None => return Some((handle, renderdoc)),
            },
            None if physical.as_raw() == splice.upper.handle.as_raw() => {
                splice.driver.handle.as_raw()
            }
            None => splice.unwrap_physical(physical)?.as_raw(),
        };
        Some((unwrapped as usize, driver))
    }
}

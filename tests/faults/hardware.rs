//! Presents lavapipe as hardware that can't run here. `$FAULTS_HARDWARE` holds any of these words:
//!
//! | Word | The device |
//! |---|---|
//! | `families` | Has two graphics queues, and compute, transfer and timestamp-less families. |
//! | `discrete` | Calls itself a discrete GPU. Validation beneath then allows timestamps only outside passes. |
//! | `late-results` | Has lavapipe's one queue, with all of its functions, and query results that come late. |
//! | `newer` | Has every `vkCmd…` function, and one that no Vulkan has yet. |
//! | `bits=N` | Has timestamps of N bits, which wrap soon after the first is read. |
//! | `uncalibrated` | Has no calibrated timestamps. |
//! | `protected` | Takes protected submissions. |
//! | `twins` | Is in a group of two. |

use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, OnceLock};
use std::{env, ptr};

use ash::vk::{self, QueueFlags as Flags};

use crate::{cast, chain, commands, late_results, queues, timestamps};

static WORDS: LazyLock<Option<String>> = LazyLock::new(|| env::var("FAULTS_HARDWARE").ok());
static INSTANCE: OnceLock<ash::Instance> = OnceLock::new();
static DEVICE: OnceLock<ash::Device> = OnceLock::new();

/// What follows `start` in its word.
pub fn word(start: &str) -> Option<&'static str> {
    WORDS.as_ref()?.split(' ').find_map(|word| word.strip_prefix(start))
}

pub fn is_on() -> bool {
    WORDS.is_some()
}

fn instance() -> &'static ash::Instance {
    INSTANCE.get().unwrap()
}

/// The device as the next layer has it.
pub fn device() -> &'static ash::Device {
    DEVICE.get().unwrap()
}

pub unsafe fn adopt_instance(next: vk::PFN_vkGetInstanceProcAddr, handle: vk::Instance) {
    // SAFETY: `next` is the next layer's, and the instance is live.
    INSTANCE.get_or_init(|| unsafe {
        ash::Instance::load_with(|name| cast(next(handle, name.as_ptr())), handle)
    });
}

pub fn families() -> Vec<vk::QueueFamilyProperties> {
    let family = |queue_flags, queue_count, timestamp_valid_bits| vk::QueueFamilyProperties {
        queue_flags: queue_flags | Flags::TRANSFER,
        queue_count,
        timestamp_valid_bits,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    };
    let bits = timestamps::valid_bits().unwrap_or(64);
    let protected = word("protected").map_or(Flags::empty(), |_| Flags::PROTECTED);
    let mut families = vec![family(Flags::GRAPHICS | Flags::COMPUTE | protected, 2, bits)];
    if word("families").is_some() {
        let rest = [(Flags::COMPUTE, bits), (Flags::empty(), bits), (Flags::empty(), 0)];
        families.extend(rest.map(|(flags, bits)| family(flags, 1, bits)));
    }
    families
}

/// Answers one of Vulkan's two-call enumerations.
unsafe fn list<T: Copy>(all: &[T], count: &mut u32, out: *mut T) -> vk::Result {
    let room = if out.is_null() { all.len() } else { all.len().min(*count as usize) };
    *count = room as u32;
    if !out.is_null() {
        // SAFETY: the caller has room for that many.
        unsafe { ptr::copy_nonoverlapping(all.as_ptr(), out, room) };
    }
    if room < all.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}

unsafe extern "system" fn get_families(
    _: vk::PhysicalDevice,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    // SAFETY: the caller keeps to Vulkan's rules.
    let _ = unsafe { list(&families(), count, out) };
}

unsafe extern "system" fn get_properties(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the caller keeps to Vulkan's rules.
    *out = unsafe { instance().get_physical_device_properties(physical) };
    out.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
}

unsafe extern "system" fn get_extensions(
    physical: vk::PhysicalDevice,
    _layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let hidden = [ash::ext::calibrated_timestamps::NAME, ash::khr::calibrated_timestamps::NAME];
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        let mut all = instance().enumerate_device_extension_properties(physical).unwrap();
        all.retain(|one| !hidden.contains(&one.extension_name_as_c_str().unwrap()));
        list(&all, count, out)
    }
}

unsafe extern "system" fn get_groups(
    handle: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties,
) -> vk::Result {
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        let result = (instance().fp_v1_1().enumerate_physical_device_groups)(handle, count, out);
        if let Some(group) = out.as_mut() {
            group.physical_device_count = 2;
            group.physical_devices[1] = group.physical_devices[0];
        }
        result
    }
}

/// Has `create` make the device that lavapipe can: one GPU, one queue and no protected memory.
pub unsafe fn create_device(
    info: &vk::DeviceCreateInfo,
    next: vk::PFN_vkGetDeviceProcAddr,
    create: impl FnOnce(&vk::DeviceCreateInfo) -> (vk::Result, vk::Device),
) -> vk::Result {
    let queue = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the scenarios keep these two structures in writable memory, and get them back intact.
    unsafe {
        let change = |at: *mut crate::LoaderInfo| {
            let (field, value) = match (*at).base.s_type {
                vk::StructureType::DEVICE_GROUP_DEVICE_CREATE_INFO => {
                    let group = at.cast::<vk::DeviceGroupDeviceCreateInfo>();
                    (&raw mut (*group).physical_device_count, 1)
                }
                vk::StructureType::PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES => {
                    let features = at.cast::<vk::PhysicalDeviceProtectedMemoryFeatures>();
                    (&raw mut (*features).protected_memory, vk::FALSE)
                }
                _ => return None,
            };
            Some((field, field.replace(value)))
        };
        let changed: Vec<_> = chain(info.p_next).filter_map(change).collect();
        let (result, handle) = create(&info.queue_create_infos(&queue));
        changed.into_iter().for_each(|(field, value)| field.write(value));
        if result == vk::Result::SUCCESS {
            let load = |name: &CStr| cast(next(handle, name.as_ptr()));
            DEVICE.get_or_init(|| ash::Device::load_with(load, handle));
            timestamps::CALIBRATE.get_or_init(|| next(handle, timestamps::CALIBRATE_BY.as_ptr()));
        }
        result
    }
}

pub fn instance_hook(name: &[u8]) -> Option<*const ()> {
    match name {
        b"vkGetPhysicalDeviceQueueFamilyProperties" if is_on() => Some(get_families as _),
        b"vkEnumerateDeviceExtensionProperties" => {
            word("uncalibrated").and(Some(get_extensions as _))
        }
        b"vkGetPhysicalDeviceProperties" => word("discrete").and(Some(get_properties as _)),
        b"vkEnumeratePhysicalDeviceGroups" => word("twins").and(Some(get_groups as _)),
        _ => None,
    }
}

pub fn device_hook(name: &[u8]) -> Option<*const ()> {
    WORDS.as_ref()?;
    let on_queue = word("late-results").map_or(queues::hook(name), |_| late_results::hook(name));
    on_queue.or(commands::hook(name)).or(timestamps::hook(name))
}

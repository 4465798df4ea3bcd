//! Devices: their creation, their end, and the functions that are fetched through them.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use super::boundary::Boundaries;
use super::buffers::Buffers;
use super::creation::{Creation, Made};
use super::hook::erase;
use super::instance::{INSTANCES, Instance, Level};
use super::names::Names;
use super::objects::Objects;
use super::queue::Queues;
use super::shelf::Shelf;
use super::splice::RenderDoc;
use super::surfaces::Swapchains;
use super::{actions, addresses, commands, device_calls, lower, setup};
use crate::capture::Attached;
use crate::config::{Delimiter, Detail, Tool};
use crate::gpu::{Gpu, Markers};
use crate::guard::guard;
use crate::model::{self, Unavailable};
use crate::probe::{Plan, Prepared};
use crate::session::{self, Context, ReadCounter, Session};
use crate::vk::{self, FAILED, Handle, Registry};

pub static DEVICES: Registry<Device> = Registry::empty();

pub struct Device {
    /// The next layer's functions, by the slots of the tables of hooks.
    pub next_commands: [vk::PFN_vkVoidFunction; commands::COUNT],
    pub next_actions: [vk::PFN_vkVoidFunction; actions::COUNT],
    pub next_calls: [vk::PFN_vkVoidFunction; device_calls::COUNT],
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub gpu: Arc<Gpu>,
    /// `None` if the layer is idle.
    pub session: Option<Arc<Session>>,
    /// What buffers are recorded with. A label trigger needs their notes even if no sample does.
    pub detail: Detail,
    pub buffers: Buffers,
    pub objects: Objects,
    pub names: Names,
    pub queues: Queues,
    pub swapchains: Swapchains,
    /// RenderDoc lies between our hooks and the driver.
    pub is_spliced: bool,
    /// The device was made beneath RenderDoc, whose physical device and surfaces the program has.
    pub bypass: Option<(Level, vk::PhysicalDevice)>,
    pub has_debug_marker: bool,
    pub boundaries: Boundaries,
    /// Only if a tool may want them.
    pub markers: Option<Arc<Markers>>,
}

impl Device {
    /// Passes down a call for which the program must have a queue to itself.
    #[inline]
    pub fn on_queue<T>(&self, call: impl FnOnce() -> T) -> T {
        let _held = self.markers.as_ref().map(|markers| markers.keep_off());
        call()
    }
}

pub unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a live device and a C string.
    let (device, wanted) = unsafe { (DEVICES.get(handle)?, CStr::from_ptr(name)) };
    match wanted.to_bytes() {
        b"vkGetDeviceProcAddr" => return erase!(get_proc_addr, vk::PFN_vkGetDeviceProcAddr),
        b"vkDestroyDevice" => return erase!(destroy, vk::PFN_vkDestroyDevice),
        _ => {}
    }
    let mut hooks = device_calls::HOOKS
        .iter()
        .zip(device.next_calls)
        .chain(commands::HOOKS.iter().zip(device.next_commands))
        .chain(actions::HOOKS.iter().zip(device.next_actions));
    match hooks.find(|(hook, _)| hook.name == wanted) {
        Some((hook, next)) => hook.choose(device, next),
        // SAFETY: as above.
        None => unsafe { (device.get_proc_addr)(handle, name) },
    }
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments.
    let made = guard(|| unsafe {
        let instance = INSTANCES.get(physical).ok_or(FAILED)?;
        let creation = Creation::new(instance, &*info, allocator)?;
        let made = instance.vendors.around(|| creation.run(physical, &*info, &mut *out))?;
        register(instance, physical, &*info, *out, made);
        Ok(())
    });
    made.unwrap_or(Err(FAILED)).err().unwrap_or(vk::Result::SUCCESS)
}

unsafe fn register(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    handle: vk::Device,
    made: Made,
) {
    let Made {
        gpu,
        sources,
        get_proc_addr,
        refusal,
        passes_boundaries,
        conceals_addresses,
        statistics,
    } = made;
    let bypass = refusal.is_some().then_some((instance.next, physical));
    let level = if bypass.is_some() { &instance.driver } else { &instance.next };
    // SAFETY: the caller passes on the loader's arguments, and the device made from them.
    unsafe {
        // Older layers and loaders hand out an instance extension's functions only by instance.
        let by_instance = |name: &CStr| {
            name.to_str()
                .is_ok_and(|name| name.contains("DebugUtils"))
                .then(|| level.lookup(name))?
        };
        let lookup =
            |name: &CStr| get_proc_addr(handle, name.as_ptr()).or_else(|| by_instance(name));
        let extensions = vk::names(info.pp_enabled_extension_names, info.enabled_extension_count);
        let queues =
            Queues::new(vk::items(info.p_queue_create_infos, info.queue_create_info_count));
        let read_counter = counter_reader(handle, lookup, &extensions);
        let gpu = Arc::new(gpu);
        let by_driver =
            || vk::load(|name| instance.driver.lookup(name), c"vkSetDebugUtilsObjectTagEXT");
        let set_tag = instance.vendors.use_markers().then(|| gpu.set_object_tag.or_else(by_driver));
        let markers = set_tag.flatten().map(|set_tag| Arc::new(Markers::new(gpu.clone(), set_tag)));
        let session = guard(|| {
            start_session(
                instance,
                (&gpu, markers.as_ref(), sources),
                &queues,
                &extensions,
                refusal,
                conceals_addresses,
                read_counter,
            )
        })
        .flatten();
        let keeps_shaders = session.as_ref().is_some_and(|it| it.context().settings.shaders);
        let device = Device {
            next_commands: commands::HOOKS.each_ref().map(|hook| lookup(hook.name)),
            next_actions: actions::HOOKS.each_ref().map(|hook| lookup(hook.name)),
            next_calls: device_calls::HOOKS.each_ref().map(|hook| lookup(hook.name)),
            get_proc_addr,
            gpu,
            markers,
            detail: session
                .as_ref()
                .map_or(Detail::Submit, |session| session.context().settings.recording_detail()),
            session,
            buffers: Buffers::default(),
            objects: Objects::default(),
            names: Names::new(keeps_shaders.then(|| Shelf::new(info, statistics))),
            queues,
            swapchains: Swapchains::default(),
            is_spliced: instance.renderdoc.is_spliced() && bypass.is_none(),
            bypass,
            has_debug_marker: extensions.contains(&vk::EXT_DEBUG_MARKER_NAME),
            boundaries: Boundaries::new(
                extensions.contains(&vk::EXT_FRAME_BOUNDARY_NAME),
                passes_boundaries,
            ),
        };
        DEVICES.insert(vk::dispatch_key(handle), device);
    }
}

unsafe fn counter_reader(
    device: vk::Device,
    lookup: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
    extensions: &[&CStr],
) -> ReadCounter {
    let name = if extensions.contains(&vk::KHR_TIMELINE_SEMAPHORE_NAME) {
        c"vkGetSemaphoreCounterValueKHR"
    } else {
        c"vkGetSemaphoreCounterValue"
    };
    // SAFETY: the name goes with the type.
    let get = unsafe { vk::load::<vk::PFN_vkGetSemaphoreCounterValue>(lookup, name) };
    Box::new(move |semaphore| {
        let (get, semaphore) = (get?, vk::Semaphore::from_raw(semaphore));
        // SAFETY: the session asks only about live timeline semaphores of this device.
        vk::make(|out| unsafe { get(device, semaphore, out) }).ok()
    })
}

fn start_session(
    instance: &Instance,
    (gpu, markers, sources): (&Arc<Gpu>, Option<&Arc<Markers>>, Option<Prepared>),
    queues: &Queues,
    extensions: &[&CStr],
    refusal: Option<Unavailable>,
    conceals_addresses: bool,
    read_counter: ReadCounter,
) -> Option<Arc<Session>> {
    let setup = instance.setup?;
    let is_loaded = !matches!(instance.renderdoc, RenderDoc::NotWanted | RenderDoc::Missing(_));
    let renderdoc = match (&instance.renderdoc, refusal) {
        (RenderDoc::NotWanted | RenderDoc::Unused, _) => None,
        (_, Some(why)) => Some(Err(why)),
        (RenderDoc::Missing(why) | RenderDoc::Refused(why), _) => Some(Err(why.clone())),
        // SAFETY: the instance is live.
        (RenderDoc::Spliced(library), _) => Some(Ok(
            library.capture_within_calls(unsafe { vk::dispatch_key(instance.next.handle) })
        )),
        (RenderDoc::Above(library), _) => Some(Ok(library.capture_from_presents())),
    };
    let vendors = instance.vendors.attach(&gpu.capabilities.facts, markers);
    let loaded = vendors.iter().filter(|(_, capture)| capture.is_ok()).map(|(tool, _)| *tool);
    let loaded_tools = is_loaded
        .then_some(Tool::RenderDoc)
        .into_iter()
        .chain(loaded)
        .map(|tool| tool.name().into())
        .collect();
    let mut attached: Vec<Attached> =
        renderdoc.map(|capture| (Tool::RenderDoc, capture)).into_iter().chain(vendors).collect();
    let order = setup.settings.wanted_tools();
    attached.sort_by_key(|(tool, _)| order.iter().position(|wanted| wanted == tool));
    let name = Some(&instance.application_name)
        .filter(|name| !name.is_empty())
        .unwrap_or(&setup.executable);
    let above = "the program was started under RenderDoc, whose own submissions are counted and timed as the program's";
    let has_swapchain = extensions.contains(&vk::KHR_SWAPCHAIN_NAME);
    let submissions_are_frames = match setup.settings.delimiter {
        Delimiter::Auto => !has_swapchain && !extensions.contains(&vk::EXT_FRAME_BOUNDARY_NAME),
        delimiter => delimiter == Delimiter::Submit,
    };
    let choice = setup.settings.wanted_counters();
    let counters =
        sources.map(|sources| Plan::new(sources, gpu, choice, false)).unwrap_or_default();
    let context = Context {
        counters,
        settings: &setup.settings,
        folder: setup.folder.clone(),
        application: model::Application {
            name: name.clone(),
            executable: setup.executable.clone(),
            pid: std::process::id(),
        },
        device: gpu.capabilities.description.clone(),
        queues: queues.describe(&gpu.capabilities),
        tools: Vec::new(),
        loaded_tools,
        warnings: [
            matches!(instance.renderdoc, RenderDoc::Above(_)).then_some(above),
            conceals_addresses.then_some(addresses::WARNING),
        ]
        .into_iter()
        .flatten()
        .collect(),
        submissions_are_frames,
        is_dxvk: instance.engine_name == "DXVK",
        frames_are_presents: has_swapchain && !submissions_are_frames,
    };
    let session = Session::start(context, attached, read_counter);
    setup::greet(session.context());
    Some(session)
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks,
) {
    if handle == vk::Device::null() {
        return;
    }
    // SAFETY: the program's work is complete, and nothing else uses the device now.
    unsafe {
        let key = vk::dispatch_key(handle);
        let Some(device) = DEVICES.get(handle) else { return };
        let next = vk::load::<vk::PFN_vkDestroyDevice>(
            |name| (device.get_proc_addr)(handle, name.as_ptr()),
            c"vkDestroyDevice",
        );
        guard(|| device.queues.destroy(&device.gpu));
        // This waits for the files, since the program may leave by `_exit` next.
        guard(|| device.session.as_ref().map(|session| session.finish(session::DEVICE_GONE, true)));
        guard(|| {
            device.buffers.forget_all();
            device.session.as_ref().inspect(|session| session.context().counters.destroy());
            device.markers.as_ref().inspect(|markers| markers.destroy());
            device.gpu.destroy();
        });
        next.inspect(|next| next(handle, allocator));
        lower::forget_device(key);
        guard(|| DEVICES.remove(key));
    }
}

//! Devices: their creation, their end, and the functions that are fetched through them.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::addresses::{self, Addresses};
use super::boundary::Boundaries;
use super::buffers::Buffers;
use super::creation::{Creation, Made};
use super::hook::erase;
use super::instance::{INSTANCES, Instance, Level};
use super::layers_above::LayersAbove;
use super::lower::Errand;
use super::names::Names;
use super::objects::Objects;
use super::queue::Queues;
use super::shelf::Shelf;
use super::splice::RenderDoc;
use super::surfaces::Swapchains;
use super::{actions, commands, device_calls, lower, setup};
use crate::capture::{Attached, Urgency};
use crate::config::{Delimiter, Detail, Tool};
use crate::gpu::{Gpu, Markers, QueueLock};
use crate::guard::{self, guard};
use crate::log::log;
use crate::model::{self, Unavailable};
use crate::os;
use crate::probe::{Plan, Prepared};
use crate::process::exit;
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
    pub layers_above: LayersAbove,
    instance: vk::Instance,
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
        let _shared = self
            .session
            .as_ref()
            .filter(|session| session.has_tools)
            .map(|session| session.context().queue_lock.share());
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
        None => unsafe { (device.get_proc_addr)(handle, name) }
            .inspect(|_| device.buffers.note_unhooked(wanted)),
    }
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments.
    let create = || unsafe {
        let instance = INSTANCES.get(physical).ok_or(FAILED)?;
        let creation = Creation::new(instance, &*info, allocator)?;
        let made = instance.vendors.around(|| creation.run(physical, &*info, &mut *out))?;
        register(instance, physical, &*info, *out, made);
        Ok(())
    };
    let made = os::with_default_float_environment(|| guard(create));
    made.unwrap_or(Err(FAILED)).err().unwrap_or(vk::Result::SUCCESS)
}

unsafe fn register(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    handle: vk::Device,
    made: Made,
) {
    let Made { gpu, sources, get_proc_addr, refusal, passes_boundaries, addresses, statistics } =
        made;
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
                addresses,
                read_counter,
            )
        })
        .flatten();
        let layers_above =
            session.as_ref().and_then(|_| guard(LayersAbove::find)).unwrap_or_default();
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
            names: Names::new(
                keeps_shaders.then(|| guard(|| Shelf::new(info, statistics))).flatten(),
            ),
            queues,
            swapchains: Swapchains::default(),
            layers_above,
            instance: instance.next.handle,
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
    addresses: Addresses,
    read_counter: ReadCounter,
) -> Option<Arc<Session>> {
    let setup = instance.setup.filter(|_| !guard::is_switched_off())?;
    guard::fault_point("session");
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
            (addresses == Addresses::Concealed).then_some(addresses::WARNING),
        ]
        .into_iter()
        .flatten()
        .collect(),
        layers_with_own_work: Mutex::default(),
        queue_lock: QueueLock::default(),
        submissions_are_frames,
        is_dxvk: instance.engine_name == "DXVK",
        frames_are_presents: has_swapchain && !submissions_are_frames,
    };
    let session = Session::start(context, attached, read_counter);
    setup::greet(session.context());
    warn_of_unavailable_tools(session.context());
    Some(session)
}

/// The user hears at once that a tool can't work, and not only after waiting for a capture.
fn warn_of_unavailable_tools(context: &Context) {
    // Some programs make the same device again and again.
    static SAID: Mutex<Vec<Unavailable>> = Mutex::new(Vec::new());
    let mut said = SAID.lock();
    for (tool, why) in context.tools.iter().filter(|(tool, _)| context.settings.expects_tool(tool))
    {
        if let Some(why) = why.as_ref().filter(|why| !said.contains(why)) {
            log!(Warn, "there will be no {tool} capture: {why}");
            said.push(why.clone());
        }
    }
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
        // An `exit` from a signal handler may have interrupted a holder of our locks. The process is ending,
        // so the device is left as it is.
        if exit::is_interrupting() {
            return;
        }
        release_own_objects(device);
        lower::with_errand(Errand::Destroy(allocator), || {
            next.inspect(|next| next(handle, allocator))
        });
        if let Some(instance) = INSTANCES.get(device.instance).filter(|_| device.is_spliced) {
            instance.renderdoc_has_device.store(false, Ordering::Release);
        }
        lower::forget_device(key);
        guard(|| DEVICES.remove(key));
    }
}

/// # Safety
/// The device is about to be destroyed, so the program's work is complete and no other thread uses it.
unsafe fn release_own_objects(device: &Device) {
    // SAFETY: nothing is recorded or submitted after this, and each object is destroyed once.
    unsafe {
        guard(|| device.queues.destroy(&device.gpu));
        if let Some(session) = &device.session {
            guard(|| session.stop_renderdoc(session::DEVICE_GONE, Urgency::Now));
            // This waits for the files, since the program may leave by `_exit` next.
            guard(|| session.finish(session::DEVICE_GONE, true));
            guard(|| session.join_worker());
        }
        guard(|| {
            device.buffers.forget_all();
            device.session.as_ref().inspect(|session| session.context().counters.destroy());
            device.markers.as_ref().inspect(|markers| markers.destroy());
            device.gpu.destroy();
        });
    }
}

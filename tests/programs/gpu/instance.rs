//! What a scenario asks of Vulkan, and the instance made from that.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::rc::Rc;
use std::sync::LazyLock;

use ash::{ext, khr, vk};
use winit::event_loop::EventLoop;
use winit::raw_window_handle::HasDisplayHandle;

use crate::args::Args;

// SAFETY: this is the Vulkan loader, and it is never unloaded.
static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load().unwrap() });

#[derive(Clone)]
pub struct Options {
    pub api_version: u32,
    pub engine: CString,
    pub instance_extensions: Vec<CString>,
    pub device_extensions: Vec<CString>,
    pub features: Option<vk::PhysicalDeviceFeatures>,
    pub vulkan12: Option<vk::PhysicalDeviceVulkan12Features<'static>>,
    pub vulkan13: Option<vk::PhysicalDeviceVulkan13Features<'static>>,
    /// Enables the extensions that a `Swapchain` needs, so that presents end frames.
    pub window: bool,
    pub submit2: bool,
}

impl From<&Args> for Options {
    /// Every scenario takes `api=1.N`, `engine=NAME`, `instance-extensions=A,B`,
    /// `device-extensions=A,B`, `window` and `submit2`.
    fn from(args: &Args) -> Self {
        let list = |key| -> Vec<_> {
            args.text(key).split_terminator(',').map(|name| CString::new(name).unwrap()).collect()
        };
        let minor = args.text("api").strip_prefix("1.").map_or(3, |minor| minor.parse().unwrap());
        let submit2 = args.flag("submit2");
        let mut instance_extensions = list("instance-extensions");
        instance_extensions.push(ext::debug_utils::NAME.into());
        Self {
            api_version: vk::make_api_version(0, 1, minor, 0),
            engine: CString::new(args.text("engine")).unwrap(),
            instance_extensions,
            device_extensions: list("device-extensions"),
            features: None,
            vulkan12: None,
            vulkan13: submit2
                .then(|| vk::PhysicalDeviceVulkan13Features::default().synchronization2(true)),
            window: args.flag("window"),
            submit2,
        }
    }
}

pub struct Instance {
    pub entry: &'static ash::Entry,
    pub raw: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub events: Option<RefCell<EventLoop<()>>>,
}

impl Instance {
    pub fn new(options: &Options) -> Rc<Self> {
        let events = options.window.then(|| RefCell::new(EventLoop::new().unwrap()));
        let mut extensions = pointers(&options.instance_extensions);
        if let Some(events) = &events {
            let display = events.borrow().display_handle().unwrap().as_raw();
            extensions.extend(ash_window::enumerate_required_extensions(display).unwrap());
        }
        let application = vk::ApplicationInfo::default()
            .application_name(c"Test scenario")
            .engine_name(&options.engine)
            .api_version(options.api_version);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        // SAFETY: everything that `info` points to outlives the call.
        unsafe {
            let raw = ENTRY.create_instance(&info, None).unwrap();
            let physical = raw.enumerate_physical_devices().unwrap()[0];
            Rc::new(Self { entry: &ENTRY, raw, physical, events })
        }
    }

    /// Adds the queue and the extensions to `info`, which brings the features.
    pub fn create_device(&self, options: &Options, info: vk::DeviceCreateInfo) -> ash::Device {
        let mut extensions = pointers(&options.device_extensions);
        if options.window {
            extensions.push(khr::swapchain::NAME.as_ptr());
        }
        if options.api_version < vk::API_VERSION_1_1 {
            // naga's SPIR-V needs it.
            extensions.push(khr::storage_buffer_storage_class::NAME.as_ptr());
        }
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = info.queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: everything that `info` points to outlives the call.
        unsafe { self.raw.create_device(self.physical, &info, None).unwrap() }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds a reference, so they are all gone.
        unsafe { self.raw.destroy_instance(None) };
    }
}

fn pointers(names: &[CString]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

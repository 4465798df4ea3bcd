//! Making a device: through RenderDoc if it will have it, and with what we need added beneath.

use std::ffi::CStr;
use std::sync::atomic::Ordering;

use super::addresses::{self, Addresses};
use super::instance::Instance;
use super::links::Links;
use super::lower::{self, Errand};
use super::shelf::Statistics;
use super::splice::{self, RenderDoc};
use super::{boundary, physical};
use crate::config::{CounterChoice, Detail};
use crate::gpu::{Capabilities, Gpu, Physical, Request};
use crate::guard::{self, guard};
use crate::log::log;
use crate::model::Unavailable;
use crate::probe::{Prepared, Wish};
use crate::vk::{self, FAILED, chain, loader};

const LOADER_INFO: vk::StructureType = vk::StructureType::LOADER_DEVICE_CREATE_INFO;

pub struct Made {
    pub gpu: Gpu,
    /// `None` if no counters are wanted.
    pub sources: Option<Prepared>,
    /// The next layer's, which is RenderDoc if it took the device.
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// Why the device had to be made beneath the instance's RenderDoc.
    pub refusal: Option<Unavailable>,
    /// The next layer has VK_EXT_frame_boundary switched on too.
    pub passes_boundaries: bool,
    pub addresses: Addresses,
    /// If pipelines are kept, and the driver tells what it makes of them.
    pub statistics: Option<Statistics>,
}

/// Whether a request for a device has the extensions and features that only we need.
#[derive(Clone, Copy, PartialEq)]
enum Additions {
    With,
    Without,
}

/// What is worked out from a request before it goes to the driver.
#[derive(Default)]
struct Planned {
    capabilities: Capabilities,
    sources: Option<Prepared>,
    has_statistics: bool,
}

/// One call of the program's `vkCreateDevice`.
///
/// Each step that the program could do without has a guard of its own, so a panic in it fails nothing.
pub struct Creation<'a> {
    instance: &'a Instance,
    links: Links<vk::PFN_vkGetDeviceProcAddr>,
    allocator: *const vk::AllocationCallbacks<'a>,
}

impl<'a> Creation<'a> {
    /// # Safety
    /// The arguments are the loader's.
    pub unsafe fn new(
        instance: &'a Instance,
        info: &vk::DeviceCreateInfo,
        allocator: *const vk::AllocationCallbacks<'a>,
    ) -> vk::Fallible<Self> {
        let lifts_renderdoc =
            matches!(instance.renderdoc, RenderDoc::Spliced(_) | RenderDoc::Refused(_));
        // SAFETY: passed on to the caller.
        let links =
            unsafe { Links::take(info.p_next, LOADER_INFO, lifts_renderdoc) }.ok_or(FAILED)?;
        Ok(Self { instance, links, allocator })
    }

    /// # Safety
    /// The arguments are the loader's.
    pub unsafe fn run(
        mut self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        out: &mut vk::Device,
    ) -> vk::Fallible<Made> {
        // SAFETY: passed on to the caller.
        unsafe {
            let RenderDoc::Spliced(library) = self.instance.renderdoc else {
                return self.beneath(physical, info, out);
            };
            let has_device = &self.instance.renderdoc_has_device;
            let through = match has_device.swap(true, Ordering::AcqRel) {
                true => Err(Unavailable::new(
                    "RenderDoc takes only one live device in an instance, and this is a second",
                    "for a .rdc, give the device an instance of its own",
                )),
                false => self
                    .through_renderdoc(physical, info, out)
                    .inspect_err(|_| has_device.store(false, Ordering::Release)),
            };
            Ok(match through {
                Ok(made) => Made { get_proc_addr: library.get_device_proc_addr, ..made },
                Err(why) => {
                    Made { refusal: Some(why), ..self.past_renderdoc(physical, info, out)? }
                }
            })
        }
    }

    unsafe fn through_renderdoc(
        &mut self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        out: &mut vk::Device,
    ) -> Result<Made, Unavailable> {
        let (mut lower, mut from_driver) = (lower::device_link(), None);
        let (instance, allocator, loaders) = (self.instance, self.allocator, *out);
        // SAFETY: the caller passes on the loader's arguments, and RenderDoc passes valid ones.
        unsafe {
            // This comes first, because changing the request copies the loader's links.
            self.links.lead_to(&mut lower);
            let mut request = Request::new(info);
            let checked = guard(|| {
                splice::check_version(instance, physical)?;
                boundary::leave_out(&mut request);
                Ok(addresses::conceal(instance, physical, &mut request))
            });
            let addresses = checked.unwrap_or_else(|| Err(splice::internal_fault()))?;
            let create: vk::PFN_vkCreateDevice =
                vk::load(|name| instance.next.lookup(name), c"vkCreateDevice")
                    .ok_or_else(splice::internal_fault)?;
            let mut beneath = |physical, info: &vk::DeviceCreateInfo, out: &mut vk::Device| {
                let mut request = Request::new(info);
                addresses::restore(addresses, &mut request);
                let made = from_driver
                    .insert(request.with_info(info, |info| self.beneath(physical, info, out)));
                made.as_ref().map(|made| (made.get_proc_addr, addresses)).map_err(|&result| result)
            };
            let result = lower::with_errand(Errand::CreateDevice(&mut beneath), || {
                request.with_info(info, |info| create(physical, info, allocator, out))
            });
            let why = match from_driver {
                Some(Ok(made)) if result == vk::Result::SUCCESS => {
                    return Ok(Made { addresses, ..made });
                }
                Some(Err(result)) => Unavailable::new(
                    format!(
                        "the driver refused the device with the features that RenderDoc adds to it ({result:?})"
                    ),
                    "for a .rdc, use a newer driver or RenderDoc",
                ),
                _ => guard(|| self.explain_refusal(physical, info, result))
                    .unwrap_or_else(splice::internal_fault),
            };
            // The loader finds its own device in `out`, so another try needs it back.
            *out = loaders;
            Err(why)
        }
    }

    unsafe fn past_renderdoc(
        &mut self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        out: &mut vk::Device,
    ) -> vk::Fallible<Made> {
        // SAFETY: the caller passes on the loader's arguments, whose physical devices are RenderDoc's.
        unsafe {
            let unwrap = |&physical: &vk::PhysicalDevice| {
                splice::unwrap_physical(self.instance, physical).ok_or(FAILED)
            };
            let mut chain = chain::Editor::new(info.p_next);
            let members: Vec<_>;
            if let Some(group) = chain.edit::<vk::DeviceGroupDeviceCreateInfo>() {
                members = vk::items(group.p_physical_devices, group.physical_device_count)
                    .iter()
                    .map(unwrap)
                    .collect::<Result<_, _>>()?;
                group.p_physical_devices = members.as_ptr();
            }
            let real = unwrap(&physical)?;
            self.beneath(real, &vk::DeviceCreateInfo { p_next: chain.head(), ..*info }, out)
        }
    }

    /// Says why RenderDoc turned the device down without asking the driver.
    unsafe fn explain_refusal(
        &self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        result: vk::Result,
    ) -> Unavailable {
        // SAFETY: the caller passes on the loader's arguments.
        let (known, mut unknown) = unsafe {
            let known = vk::enumerate(|count, out| {
                (self.instance.next.functions.enumerate_device_extensions)(
                    physical,
                    std::ptr::null(),
                    count,
                    out,
                )
            });
            (
                known.unwrap_or_default(),
                vk::names(info.pp_enabled_extension_names, info.enabled_extension_count),
            )
        };
        // RenderDoc hides these where the driver can't replay addresses, but it accepts them.
        let accepted = [vk::KHR_BUFFER_DEVICE_ADDRESS_NAME, vk::EXT_BUFFER_DEVICE_ADDRESS_NAME];
        unknown.retain(|&name| {
            !physical::is_offered(name)
                && !accepted.contains(&name)
                && !known.iter().any(|one| one.extension_name_as_c_str() == Ok(name))
        });
        let names = Vec::from_iter(unknown.iter().map(|name| name.to_string_lossy())).join(", ");
        match (result, unknown.len()) {
            (vk::Result::ERROR_EXTENSION_NOT_PRESENT, 1) => Unavailable::new(
                format!("RenderDoc does not support the device extension {names}"),
                "for a .rdc, use a RenderDoc that supports it, or have the program do without it",
            ),
            (vk::Result::ERROR_EXTENSION_NOT_PRESENT, 2..) => Unavailable::new(
                format!("RenderDoc does not support the device extensions {names}"),
                "for a .rdc, use a RenderDoc that supports them, or have the program do without them",
            ),
            _ => Unavailable::new(
                format!("RenderDoc refused this device ({result:?})"),
                "its log says why if you name a file in RENDERDOC_DEBUG_LOG_FILE",
            ),
        }
    }

    /// Makes the device in the layers beneath, with what we need added, or failing that, without.
    unsafe fn beneath(
        &mut self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        out: &mut vk::Device,
    ) -> vk::Fallible<Made> {
        let (instance, allocator, next, loaders) =
            (self.instance, self.allocator, self.links.next(), *out);
        // SAFETY: the caller passes valid arguments, with the driver's handles.
        instance.with_physical(physical, |described| unsafe {
            let create: vk::PFN_vkCreateDevice = vk::load(
                |name| (next.get_instance_proc_addr)(instance.driver.handle, name.as_ptr()),
                c"vkCreateDevice",
            )
            .ok_or(FAILED)?;
            let available = described.extensions();
            let is_missing = |name: &CStr| {
                physical::is_offered(name) && !available.iter().any(|one| **one == *name)
            };
            let mut attempt = |additions| {
                let mut request = Request::new(info);
                request.extensions.retain(|name| !is_missing(name));
                let passes_boundaries = request.extensions.contains(&vk::EXT_FRAME_BOUNDARY_NAME);
                if !passes_boundaries {
                    boundary::leave_out(&mut request);
                }
                // After a panic the layer is off, so nothing reads the plan, but the request may be half changed.
                let planned = guard(|| plan(instance, described, info, additions, &mut request));
                let planned = planned.or_else(|| (additions == Additions::Without).then(Planned::default)).ok_or(FAILED)?;
                *out = loaders;
                request.with_info(info, |info| {
                    self.links.lead_down(info.p_next);
                    create(physical, info, allocator, out).result_with_success((planned, passes_boundaries))
                })
            };
            let (Planned { capabilities, sources, has_statistics }, passes_boundaries) = match instance.setup {
                Some(_) if !guard::is_switched_off() => attempt(Additions::With).or_else(|result| {
                    log!(Debug, "making the device with our additions gave {result:?}; trying without");
                    attempt(Additions::Without)
                }),
                _ => attempt(Additions::Without),
            }?;
            let gpu = Gpu::new(*out, next.second, loader::set_device_loader_data(info.p_next), capabilities).ok_or(FAILED)?;
            Ok(Made {
                statistics: has_statistics.then(|| Statistics::new(&gpu)).flatten(),
                gpu,
                sources,
                get_proc_addr: next.second,
                refusal: None,
                passes_boundaries,
                addresses: Addresses::Replayable,
            })
        })
    }
}

/// Works out what the device will be able to do, and puts our additions into `request`.
///
/// # Safety
/// `info` is valid.
unsafe fn plan(
    instance: &Instance,
    physical: Physical,
    info: &vk::DeviceCreateInfo,
    additions: Additions,
    request: &mut Request,
) -> Planned {
    guard::fault_point("capabilities");
    let settings = instance.setup.map(|setup| &setup.settings);
    let adds = additions == Additions::With;
    // SAFETY: the caller vouches for `info`.
    let capabilities = unsafe { physical.capabilities(info, adds.then_some(&mut *request)) };
    let counted = settings.filter(|settings| {
        *settings.wanted_counters() != CounterChoice::None
            && settings.recording_detail() > Detail::Submit
    });
    let sources = counted.map(|settings| match additions {
        Additions::With => {
            guard::fault_point("counters");
            let may_stay_idle = settings.frames.is_empty() && settings.submits.is_empty();
            Prepared::new(&Wish { physical, info, settings, may_stay_idle }, request)
        }
        Additions::Without => Prepared::refused(),
    });
    let has_statistics = adds
        && settings.is_some_and(|settings| settings.shaders)
        && Statistics::request(request, &physical.extensions());
    Planned { capabilities, sources, has_statistics }
}

//! Making a device: through RenderDoc if it will have it, and with what we need added beneath.

use std::ffi::CStr;

use super::instance::Instance;
use super::links::Links;
use super::lower::{self, Errand};
use super::shelf::Statistics;
use super::splice::{self, RenderDoc};
use super::{addresses, boundary, physical};
use crate::config::{CounterChoice, Detail};
use crate::gpu::{Gpu, Request};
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
    /// RenderDoc does not know that buffer addresses are on.
    pub conceals_addresses: bool,
    /// If pipelines are kept, and the driver tells what it makes of them.
    pub statistics: Option<Statistics>,
}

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
            let through = splice::check_version(self.instance, physical).and_then(|()| {
                self.through_renderdoc(physical, info, out)
                    .map_err(|result| self.explain_refusal(physical, info, result))
            });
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
    ) -> vk::Fallible<Made> {
        let (mut lower, mut made) = (lower::device_link(), None);
        let (instance, allocator, loaders) = (self.instance, self.allocator, *out);
        // SAFETY: the caller passes on the loader's arguments, and RenderDoc passes valid ones.
        let result = unsafe {
            self.links.lead_to(&mut lower);
            let create: vk::PFN_vkCreateDevice =
                vk::load(|name| instance.next.lookup(name), c"vkCreateDevice").ok_or(FAILED)?;
            let mut request = Request::new(info);
            boundary::leave_out(&mut request);
            let conceals_addresses = addresses::conceal(instance, physical, &mut request);
            let mut beneath = |physical, info: &vk::DeviceCreateInfo, out: &mut vk::Device| {
                let mut request = Request::new(info);
                if conceals_addresses {
                    addresses::restore(&mut request);
                }
                let device = request.with_info(info, |info| self.beneath(physical, info, out))?;
                Ok((
                    made.insert(Made { conceals_addresses, ..device }).get_proc_addr,
                    conceals_addresses,
                ))
            };
            lower::with_errand(Errand::CreateDevice(&mut beneath), || {
                request.with_info(info, |info| create(physical, info, allocator, out))
            })
        };
        // The loader finds its own device in `out`, so another try needs it back.
        result.result().and(made.ok_or(FAILED)).inspect_err(|_| *out = loaders)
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
        unknown.retain(|&name| {
            !physical::is_offered(name)
                && !known.iter().any(|one| one.extension_name_as_c_str() == Ok(name))
        });
        match (result, unknown.first()) {
            (vk::Result::ERROR_EXTENSION_NOT_PRESENT, Some(name)) => Unavailable::new(
                format!(
                    "RenderDoc does not support the device extension {}",
                    name.to_string_lossy()
                ),
                "for a .rdc, use a RenderDoc that supports it, or have the program do without it",
            ),
            _ => Unavailable::new(
                format!(
                    "RenderDoc refused this device ({result:?}), as it does a second live device in one instance"
                ),
                "for a .rdc, give the device an instance of its own; VK_CAPTURE_TOOLS=none leaves RenderDoc out",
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
            let counted = instance.setup.map(|setup| &setup.settings).filter(|settings| {
                *settings.wanted_counters() != CounterChoice::None
                    && settings.recording_detail() > Detail::Submit
            });
            let (mut passes_boundaries, mut sources) = (false, None);
            let keeps_shaders = instance.setup.is_some_and(|setup| setup.settings.shaders);
            let mut has_statistics = false;
            let mut attempt = |with_additions: bool| {
                let mut request = Request::new(info);
                request.extensions.retain(|name| !is_missing(name));
                passes_boundaries = request.extensions.contains(&vk::EXT_FRAME_BOUNDARY_NAME);
                if !passes_boundaries {
                    boundary::leave_out(&mut request);
                }
                let capabilities =
                    described.capabilities(info, with_additions.then_some(&mut request));
                sources = counted.map(|settings| match with_additions {
                    true => Prepared::new(
                        &Wish {
                            physical: described,
                            info,
                            settings,
                            may_stay_idle: settings.frames.is_empty()
                                && settings.submits.is_empty(),
                        },
                        &mut request,
                    ),
                    false => Prepared::refused(),
                });
                has_statistics = with_additions
                    && keeps_shaders
                    && Statistics::request(&mut request, &available);
                *out = loaders;
                request.with_info(info, |info| {
                    self.links.lead_down(info.p_next);
                    create(physical, info, allocator, out).result_with_success(capabilities)
                })
            };
            let capabilities = match instance.setup {
                Some(_) => attempt(true).or_else(|result| {
                    log!(
                        Debug,
                        "making the device with our additions gave {result:?}; trying without"
                    );
                    attempt(false)
                }),
                None => attempt(false),
            }?;
            let gpu = Gpu::new(
                *out,
                next.second,
                loader::set_device_loader_data(info.p_next),
                capabilities,
            )
            .ok_or(FAILED)?;
            Ok(Made {
                statistics: has_statistics.then(|| Statistics::new(&gpu)).flatten(),
                gpu,
                sources,
                get_proc_addr: next.second,
                refusal: None,
                passes_boundaries,
                conceals_addresses: false,
            })
        })
    }
}

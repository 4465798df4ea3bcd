//! Creates and destroys a device in an instance that has RenderDoc spliced in.

use std::ffi::CStr;
use std::sync::atomic::Ordering;

use super::links::Links;
use super::pending_call::{Addresses, PendingCall, with_pending_call};
use super::splice::{Splice, internal_fault};
use super::{buffer_address, lower, refusals};
use crate::gpu::Request;
use crate::guard::{self, guard};
use crate::model::Unavailable;
use crate::vk::{self, FAILED, chain};

type DeviceLinks = Links<vk::PFN_vkGetDeviceProcAddr>;

/// The arguments of a `vkCreateDevice`, as the loader or RenderDoc passes them.
pub struct DeviceArguments<'a> {
    pub physical: vk::PhysicalDevice,
    pub info: &'a vk::DeviceCreateInfo<'a>,
    pub allocator: *const vk::AllocationCallbacks<'a>,
    pub out: &'a mut vk::Device,
}

/// Our side of a device's creation, which the splice calls back.
pub trait DeviceCreator {
    type Created;

    fn links(&mut self) -> &mut DeviceLinks;

    /// Takes out of a request what only we offer, which RenderDoc would refuse.
    fn leave_out_offered(request: &mut Request);

    /// Returns whether we offer this extension ourselves.
    fn offers(extension: &CStr) -> bool;

    /// Creates the device in the layers beneath RenderDoc.
    ///
    /// # Safety
    /// The arguments are valid, and hold the driver's handles.
    unsafe fn create_beneath(&mut self, arguments: DeviceArguments) -> vk::Fallible<Self::Created>;
}

/// Whether the program's calls on a device pass through RenderDoc.
pub enum Route {
    Through {
        get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
        addresses: Addresses,
    },
    /// RenderDoc can't take the device, for this reason, so the device's calls bypass it.
    Past(Unavailable),
}

impl Splice {
    /// Creates a device through RenderDoc, or past it if RenderDoc can't take the device.
    ///
    /// # Safety
    /// The arguments are the loader's, and so hold RenderDoc's physical devices.
    pub unsafe fn create_device<C: DeviceCreator>(
        &self,
        creator: &mut C,
        mut arguments: DeviceArguments,
    ) -> vk::Fallible<(C::Created, Route)> {
        // SAFETY: both ways take the loader's arguments, and the first leaves them as they were if it fails.
        unsafe {
            // This comes first, because it holds whatever other devices there are.
            let checked = guard(|| {
                guard::fault_point("device-check");
                self.check_physical(arguments.physical)
            });
            let through = match checked.unwrap_or_else(|| Err(internal_fault())) {
                Err(why) => Err(why),
                Ok(()) if self.has_device.swap(true, Ordering::AcqRel) => Err(Unavailable::new(
                    "RenderDoc takes only one live device in an instance, and this is a second",
                    "for a .rdc, give the device an instance of its own",
                )),
                Ok(()) => self
                    .create_through(creator, &mut arguments)
                    .inspect_err(|_| self.has_device.store(false, Ordering::Release)),
            };
            let physical = arguments.physical;
            match through {
                Ok(made) => {
                    self.views.lock().add_captured(physical);
                    Ok(made)
                }
                Err(why) => {
                    let created = self.create_past(creator, arguments)?;
                    self.views.lock().add_bypassed(physical);
                    Ok((created, Route::Past(why)))
                }
            }
        }
    }

    /// Lets RenderDoc take another device.
    ///
    /// # Safety
    /// `key` is the dispatch key of the device that went through RenderDoc, which has been destroyed.
    pub unsafe fn forget_device(&self, key: usize) {
        // SAFETY: RenderDoc makes no more calls on the device.
        unsafe { lower::LOWER_DEVICES.remove(key) };
        self.views.lock().remove_captured();
        self.has_device.store(false, Ordering::Release);
    }

    /// Notes that a device which went past RenderDoc has been destroyed.
    pub fn forget_bypassed_device(&self, physical: vk::PhysicalDevice) {
        self.views.lock().remove_bypassed(physical);
    }

    unsafe fn create_through<C: DeviceCreator>(
        &self,
        creator: &mut C,
        arguments: &mut DeviceArguments,
    ) -> Result<(C::Created, Route), Unavailable> {
        let DeviceArguments { physical, info, allocator, .. } = *arguments;
        let (mut lower, mut from_driver, loaders) = (lower::device_link(), None, *arguments.out);
        // This comes first, because changing the request copies the loader's links.
        let get_drivers_function = creator.links().next().second;
        creator.links().lead_to(&mut lower);
        // SAFETY: the program's create info is valid, and so is the one that RenderDoc makes from it.
        unsafe {
            let mut request = Request::new(info);
            let addresses = guard(|| {
                C::leave_out_offered(&mut request);
                buffer_address::conceal(self, physical, &mut request)
            });
            let addresses = addresses.ok_or_else(internal_fault)?;
            let create: vk::PFN_vkCreateDevice =
                vk::load(|name| self.upper.lookup(name), c"vkCreateDevice")
                    .ok_or_else(internal_fault)?;
            let mut beneath = |physical, info: &vk::DeviceCreateInfo, out: &mut vk::Device| {
                let mut request = Request::new(info);
                buffer_address::restore(addresses, &mut request);
                let created = request.with_info(info, |info| {
                    creator.create_beneath(DeviceArguments { physical, info, allocator, out })
                });
                from_driver
                    .insert(created)
                    .as_ref()
                    .map(|_| (get_drivers_function, addresses))
                    .map_err(|&result| result)
            };
            let result = with_pending_call(PendingCall::CreateDevice(&mut beneath), || {
                request.with_info(info, |info| create(physical, info, allocator, arguments.out))
            });
            let why = match from_driver {
                Some(Ok(created)) if result == vk::Result::SUCCESS => {
                    return Ok((
                        created,
                        Route::Through {
                            get_proc_addr: self.library.get_device_proc_addr,
                            addresses,
                        },
                    ));
                }
                Some(Err(result)) => Unavailable::new(
                    format!(
                        "the driver refused the device with the features that RenderDoc adds to it ({result:?})"
                    ),
                    "for a .rdc, use a newer driver or RenderDoc",
                ),
                _ => guard(|| self.explain_refusal::<C>(physical, info, result))
                    .unwrap_or_else(internal_fault),
            };
            // The loader finds its own device in `out`, so another try needs it back.
            *arguments.out = loaders;
            Err(why)
        }
    }

    unsafe fn create_past<C: DeviceCreator>(
        &self,
        creator: &mut C,
        arguments: DeviceArguments,
    ) -> vk::Fallible<C::Created> {
        // SAFETY: every physical device in the loader's arguments is RenderDoc's, and `members` outlives the call.
        unsafe {
            let unwrap =
                |&physical: &vk::PhysicalDevice| self.unwrap_physical(physical).ok_or(FAILED);
            let mut chain = chain::Editor::new(arguments.info.p_next);
            let members: Vec<_>;
            if let Some(group) = chain.edit::<vk::DeviceGroupDeviceCreateInfo>() {
                members = vk::items(group.p_physical_devices, group.physical_device_count)
                    .iter()
                    .map(unwrap)
                    .collect::<Result<_, _>>()?;
                group.p_physical_devices = members.as_ptr();
            }
            let info = &vk::DeviceCreateInfo { p_next: chain.head(), ..*arguments.info };
            creator.create_beneath(DeviceArguments {
                physical: unwrap(&arguments.physical)?,
                info,
                ..arguments
            })
        }
    }

    /// Says why RenderDoc turned the device down without asking the driver.
    unsafe fn explain_refusal<C: DeviceCreator>(
        &self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        result: vk::Result,
    ) -> Unavailable {
        // SAFETY: the physical device is RenderDoc's, and the create info is valid.
        let (known, mut unknown) = unsafe {
            let known = vk::enumerate(|count, out| {
                (self.upper.functions.enumerate_device_extensions)(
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
            !C::offers(name)
                && !buffer_address::EXTENSIONS.contains(&name)
                && !known.iter().any(|one| one.extension_name_as_c_str() == Ok(name))
        });
        let named = refusals::unsupported_extensions("device", &unknown);
        named.filter(|_| result == vk::Result::ERROR_EXTENSION_NOT_PRESENT).unwrap_or_else(|| {
            Unavailable::new(
                format!("RenderDoc refused this device ({result:?})"),
                "its log says why if you name a file in RENDERDOC_DEBUG_LOG_FILE",
            )
        })
    }
}

//! A device's queues.

use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};

use crate::gpu::{self, Capabilities, Gpu};
use crate::track::Ticks;
use crate::{model, vk};

/// `VK_DEVICE_QUEUE_CREATE_INTERNALLY_SYNCHRONIZED_BIT_KHR`, which is newer than ash.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags =
    vk::DeviceQueueCreateFlags::from_raw(0x4);

/// A queue that the device was created with.
struct Slot {
    family: u32,
    index: u32,
    flags: vk::DeviceQueueCreateFlags,
    /// These are the program's handle and our state for the queue, once the program has fetched it.
    fetched: OnceLock<(vk::Queue, gpu::Queue)>,
    /// Orders our work around submissions, on a queue that several threads may use at once.
    submitting: Mutex<()>,
}

/// All the queues that a device was created with. Their order is that of the sidecar's `queues`.
pub struct Queues(Vec<Slot>);

impl Queues {
    pub fn new(infos: &[vk::DeviceQueueCreateInfo]) -> Self {
        let slots = |info: &vk::DeviceQueueCreateInfo| {
            let (family, flags) = (info.queue_family_index, info.flags);
            (0..info.queue_count).map(move |index| Slot {
                family,
                index,
                flags,
                fetched: OnceLock::new(),
                submitting: Mutex::new(()),
            })
        };
        Self(infos.iter().flat_map(slots).collect())
    }

    pub fn describe(&self, capabilities: &Capabilities) -> Vec<(model::Queue, Option<Ticks>)> {
        let describe = |slot: &Slot| {
            let family = capabilities.families[slot.family as usize];
            (
                model::Queue { family: slot.family, index: slot.index, name: family.name().into() },
                family.timing.ok().map(|timing| timing.0),
            )
        };
        self.0.iter().map(describe).collect()
    }

    /// # Safety
    /// The device is being destroyed, so the program's work is complete.
    pub unsafe fn destroy(&self, gpu: &Gpu) {
        // SAFETY: the program's work is complete, so the GPU is done with whatever we added to it.
        self.0
            .iter()
            .filter_map(|slot| slot.fetched.get())
            .for_each(|(_, queue)| unsafe { queue.destroy(gpu) });
    }

    /// Locks a queue that is internally synchronised. Our fences and the worker's messages rely on the order of a
    /// queue's submissions, and on any other queue the program already makes them one at a time.
    #[inline]
    pub fn serialize(&self, index: usize) -> Option<MutexGuard<'_, ()>> {
        let slot = &self.0[index];
        slot.flags.contains(INTERNALLY_SYNCHRONIZED).then(|| slot.submitting.lock())
    }

    /// Remembers the program's and the driver's handles for a queue that the program has fetched.
    pub fn add(
        &self,
        info: &vk::DeviceQueueInfo2,
        handle: vk::Queue,
        drivers: vk::Queue,
        capabilities: &Capabilities,
    ) {
        let is_it = |slot: &&Slot| {
            (slot.family, slot.index, slot.flags)
                == (info.queue_family_index, info.queue_index, info.flags)
        };
        if let Some(slot) = self.0.iter().find(is_it).filter(|_| drivers != vk::Queue::null()) {
            slot.fetched.get_or_init(|| {
                (handle, gpu::Queue::new(drivers, capabilities.families[slot.family as usize]))
            });
        }
    }

    /// Returns the queue's place in the sidecar's list, and our state for it.
    #[inline]
    pub fn find(&self, handle: vk::Queue) -> Option<(usize, &gpu::Queue)> {
        self.0.iter().enumerate().find_map(|(index, slot)| {
            slot.fetched
                .get()
                .filter(|fetched| fetched.0 == handle)
                .map(|fetched| (index, &fetched.1))
        })
    }
}

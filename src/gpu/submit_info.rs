//! One interface to `VkSubmitInfo` and `VkSubmitInfo2`.

use super::plan::Entry;
use crate::vk;
use crate::vk::chain::{self, Chained};

/// One batch of a submission. All methods need `self` to be valid, with everything that it points to.
pub trait SubmitInfo: Chained {
    /// What a rewritten batch points to.
    type Storage: Default;

    unsafe fn buffers(&self) -> impl ExactSizeIterator<Item = vk::CommandBuffer>;
    unsafe fn is_protected(&self) -> bool;
    /// Returns each semaphore with its value. The values mean nothing for binary semaphores.
    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)>;
    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)>;
    /// Returns the same batch with other command buffers. It is valid while `storage` is unchanged.
    unsafe fn with_buffers(&self, entries: &[Entry], storage: &mut Self::Storage) -> Option<Self>;
}

/// The arrays and the chain that a rewritten `VkSubmitInfo` points to.
#[derive(Default)]
pub struct Storage {
    buffers: Vec<vk::CommandBuffer>,
    masks: Vec<u32>,
    chain: Option<chain::Editor>,
}

impl SubmitInfo for vk::SubmitInfo<'_> {
    type Storage = Storage;

    #[inline]
    unsafe fn buffers(&self) -> impl ExactSizeIterator<Item = vk::CommandBuffer> {
        // SAFETY: in a valid batch, the array has this many elements.
        unsafe { vk::items(self.p_command_buffers, self.command_buffer_count) }.iter().copied()
    }

    unsafe fn is_protected(&self) -> bool {
        // SAFETY: a valid batch has a valid chain.
        unsafe { chain::find::<vk::ProtectedSubmitInfo>(self.p_next) }
            .is_some_and(|info| info.protected_submit == vk::TRUE)
    }

    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: a valid batch has a valid chain, and each array has as many elements as its count
        // says.
        unsafe {
            let values = chain::find::<vk::TimelineSemaphoreSubmitInfo>(self.p_next).map(|info| {
                vk::items(info.p_wait_semaphore_values, info.wait_semaphore_value_count)
            });
            vk::items(self.p_wait_semaphores, self.wait_semaphore_count)
                .iter()
                .copied()
                .zip(values.unwrap_or_default().iter().copied().chain(std::iter::repeat(0)))
        }
    }

    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: a valid batch has a valid chain, and each array has as many elements as its count
        // says.
        unsafe {
            let values = chain::find::<vk::TimelineSemaphoreSubmitInfo>(self.p_next).map(|info| {
                vk::items(info.p_signal_semaphore_values, info.signal_semaphore_value_count)
            });
            vk::items(self.p_signal_semaphores, self.signal_semaphore_count)
                .iter()
                .copied()
                .zip(values.unwrap_or_default().iter().copied().chain(std::iter::repeat(0)))
        }
    }

    unsafe fn with_buffers(&self, entries: &[Entry], storage: &mut Storage) -> Option<Self> {
        // SAFETY: a valid batch has a valid chain, and each array has as many elements as its count
        // says.
        unsafe {
            storage.buffers = rewrite(
                entries,
                vk::items(self.p_command_buffers, self.command_buffer_count),
                |ours| ours,
            );
            let mut batch = Self {
                command_buffer_count: entries.len() as u32,
                p_command_buffers: storage.buffers.as_ptr(),
                ..*self
            };
            // This struct has a mask for each buffer. We time only groups of one GPU.
            if chain::find::<vk::DeviceGroupSubmitInfo>(self.p_next).is_some() {
                let chain = storage.chain.insert(chain::Editor::new(self.p_next));
                let group = chain.edit::<vk::DeviceGroupSubmitInfo>()?;
                storage.masks = rewrite(
                    entries,
                    vk::items(group.p_command_buffer_device_masks, group.command_buffer_count),
                    |_| 1,
                );
                (group.command_buffer_count, group.p_command_buffer_device_masks) =
                    (batch.command_buffer_count, storage.masks.as_ptr());
                batch.p_next = chain.head();
            }
            Some(batch)
        }
    }
}

impl<'a> SubmitInfo for vk::SubmitInfo2<'a> {
    type Storage = Vec<vk::CommandBufferSubmitInfo<'a>>;

    #[inline]
    unsafe fn buffers(&self) -> impl ExactSizeIterator<Item = vk::CommandBuffer> {
        // SAFETY: in a valid batch, the array has this many elements.
        unsafe { vk::items(self.p_command_buffer_infos, self.command_buffer_info_count) }
            .iter()
            .map(|info| info.command_buffer)
    }

    unsafe fn is_protected(&self) -> bool {
        self.flags.contains(vk::SubmitFlags::PROTECTED)
    }

    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: in a valid batch, the array has this many elements.
        unsafe { vk::items(self.p_wait_semaphore_infos, self.wait_semaphore_info_count) }
            .iter()
            .map(|info| (info.semaphore, info.value))
    }

    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: in a valid batch, the array has this many elements.
        unsafe { vk::items(self.p_signal_semaphore_infos, self.signal_semaphore_info_count) }
            .iter()
            .map(|info| (info.semaphore, info.value))
    }

    unsafe fn with_buffers(&self, entries: &[Entry], storage: &mut Self::Storage) -> Option<Self> {
        // SAFETY: in a valid batch, the array has this many elements.
        let programs =
            unsafe { vk::items(self.p_command_buffer_infos, self.command_buffer_info_count) };
        *storage = rewrite(entries, programs, |ours| {
            vk::CommandBufferSubmitInfo::default().command_buffer(ours)
        });
        Some(Self {
            command_buffer_info_count: entries.len() as u32,
            p_command_buffer_infos: storage.as_ptr(),
            ..*self
        })
    }
}

fn rewrite<T: Copy>(
    entries: &[Entry],
    programs: &[T],
    ours: impl Fn(vk::CommandBuffer) -> T,
) -> Vec<T> {
    let item = |entry: &Entry| match *entry {
        Entry::Program(index) => programs[index],
        Entry::Ours(buffer) => ours(buffer),
    };
    entries.iter().map(item).collect()
}

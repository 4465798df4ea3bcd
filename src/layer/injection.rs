//! Rewrites one of the program's submissions with what we add to it.

use std::borrow::Cow;
use std::sync::Arc;

use super::batch::SubmitInfo;
use super::buffers::{self, recording};
use super::device::Device;
use crate::config::Detail;
use crate::gpu::{self, Gpu, Readback};
use crate::guard::guard;
use crate::track::{Execution, Problem};
use crate::vk;

/// What we add to one submission of the program's.
pub struct Injection<'a> {
    gpu: &'a Arc<Gpu>,
    queue: &'a gpu::Queue,
    batches: Vec<gpu::Batch>,
    /// The driver's handle for the first command buffer.
    first_buffer: Option<vk::CommandBuffer>,
    readback: Option<&'a Arc<Readback>>,
    pub is_done: bool,
}

impl Injection<'_> {
    /// Whether a submission that comes out of RenderDoc is the program's, and not one of its own.
    ///
    /// # Safety
    /// `batches` are valid.
    pub unsafe fn is_for<S: SubmitInfo>(&self, queue: vk::Queue, batches: &[S]) -> bool {
        // SAFETY: passed on to the caller.
        unsafe {
            !self.is_done
                && queue == self.queue.handle
                && batches
                    .iter()
                    .map(|batch| batch.buffers().len())
                    .eq(self.batches.iter().map(Vec::len))
                && batches.iter().flat_map(|batch| batch.buffers()).next() == self.first_buffer
        }
    }

    /// # Safety
    /// `batches` and `fence` are the program's, by the driver's handles, and `call` submits to it.
    pub unsafe fn submit<S: SubmitInfo>(
        &mut self,
        batches: &[S],
        fence: vk::Fence,
        call: impl Fn(&[S], vk::Fence) -> vk::Result,
    ) -> vk::Result {
        self.is_done = true;
        let mut readback = self.readback;
        loop {
            let mut storage: Vec<S::Storage> = Vec::new();
            // SAFETY: passed on to the caller.
            let planned = guard(|| unsafe {
                let prepared = self.queue.prepare(self.gpu, &self.batches, readback);
                let rewritten: Option<Cow<[S]>> =
                    prepared.batches.as_ref().map_or(Some(batches.into()), |planned| {
                        storage.resize_with(batches.len(), Default::default);
                        let each = batches.iter().zip(planned).zip(&mut storage);
                        each.map(|((batch, entries), storage)| batch.with_buffers(entries, storage))
                            .collect()
                    });
                (prepared, rewritten)
            });
            let Some((prepared, rewritten)) = planned else { return call(batches, fence) };
            let (was_timed, fence_used) = (prepared.is_timed(), prepared.fence(fence));
            let result =
                rewritten.as_ref().map_or(vk::Result::ERROR_OUT_OF_HOST_MEMORY, |rewritten| {
                    call(rewritten, fence_used)
                });
            // SAFETY: as above.
            guard(|| unsafe { self.queue.commit(self.gpu, prepared, fence_used, result) });
            // A submission that runs out of memory has no effect, and may have failed for our sake.
            match result {
                vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
                    if was_timed =>
                {
                    readback
                        .take()
                        .inspect(|readback| readback.add_problem(Problem::OutOfResources));
                }
                _ if rewritten.is_none() => return call(batches, fence),
                _ => return result,
            }
        }
    }
}

/// # Safety
/// The caller is inside the submit call, which has not gone down yet. So too for the one below.
pub unsafe fn executions<S: SubmitInfo>(batches: &[S]) -> Vec<Execution> {
    // SAFETY: passed on to the caller.
    unsafe {
        let each = batches.iter().flat_map(|batch| batch.buffers().enumerate());
        each.map(|(position, handle)| Execution {
            notes: recording(handle).map(|recording| recording.notes.clone()),
            starts_batch: position == 0,
        })
        .collect()
    }
}

#[inline]
pub unsafe fn injection<'a, S: SubmitInfo>(
    device: &'a Device,
    queue: &'a gpu::Queue,
    batches: &[S],
    mut readback: Option<&'a Arc<Readback>>,
) -> Option<Injection<'a>> {
    // SAFETY: passed on to the caller.
    unsafe {
        let recording = |handle| recording(handle);
        let handles = || batches.iter().flat_map(|batch| batch.buffers());
        if readback.is_none()
            && !queue.has_flights()
            && !handles().filter_map(recording).any(|recording| recording.has_queries())
        {
            return None;
        }
        if let Some(timed) = readback {
            if batches.iter().any(|batch| batch.is_protected()) {
                timed.add_problem(Problem::Protected);
                readback = None;
            } else if queue.is_timed()
                && device
                    .session
                    .as_ref()
                    .is_some_and(|session| session.context().settings.detail > Detail::Submit)
                && handles().any(|handle| recording(handle).is_none())
            {
                timed.add_problem(Problem::NotInstrumented);
            }
        }
        Some(Injection {
            gpu: &device.gpu,
            queue,
            batches: batches
                .iter()
                .map(|batch| batch.buffers().map(|handle| recording(handle).cloned()).collect())
                .collect(),
            first_buffer: handles()
                .next()
                .and_then(|handle| buffers::recorded(handle))
                .map(|buffer| buffer.recorder.target().buffer),
            readback,
            is_done: false,
        })
    }
}

//! Queues: submissions, presents and labels.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::batch::SubmitInfo;
use super::buffers;
use super::device::Device;
use super::lower::{self, Errand};
use crate::capture;
use crate::config::Detail;
use crate::gpu::{self, Capabilities, Gpu, Readback, Recording};
use crate::guard::guard;
use crate::model;
use crate::session::{self, Session};
use crate::track::{Execution, Operation, Problem, Ticks};
use crate::trigger::control;
use crate::vk::{self, Handle};

struct Slot {
    family: u32,
    index: u32,
    flags: vk::DeviceQueueCreateFlags,
    /// The program's handle, once it has asked for it.
    fetched: OnceLock<(vk::Queue, gpu::Queue)>,
}

/// All that the device was made with. Their order is that of the sidecar's `queues`.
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
    /// As [`gpu::Queue::destroy`].
    pub unsafe fn destroy(&self, gpu: &Gpu) {
        // SAFETY: passed on to the caller.
        self.0
            .iter()
            .filter_map(|slot| slot.fetched.get())
            .for_each(|(_, queue)| unsafe { queue.destroy(gpu) });
    }

    #[inline]
    fn find(&self, handle: vk::Queue) -> Option<(usize, &gpu::Queue)> {
        self.0.iter().enumerate().find_map(|(index, slot)| {
            slot.fetched
                .get()
                .filter(|fetched| fetched.0 == handle)
                .map(|fetched| (index, &fetched.1))
        })
    }
}

/// `call` is the program's `vkGetDeviceQueue`, and gives its handle.
pub fn get(device: &Device, info: vk::DeviceQueueInfo2, call: impl FnOnce() -> vk::Queue) {
    let mut real = vk::Queue::null();
    let handle = lower::with_errand(Errand::Queue(&mut real), call);
    let real = if device.is_spliced { real } else { handle };
    guard(|| {
        let slot = device.queues.0.iter().find(|slot| {
            (slot.family, slot.index, slot.flags)
                == (info.queue_family_index, info.queue_index, info.flags)
        })?;
        let family = device.gpu.capabilities.families[slot.family as usize];
        (real != vk::Queue::null()).then(|| {
            slot.fetched.get_or_init(|| (handle, gpu::Queue::new(real, slot.family, family)))
        })
    });
}

/// What we add to one submission of the program's.
pub struct Injection<'a> {
    gpu: &'a Arc<Gpu>,
    queue: &'a gpu::Queue,
    batches: Vec<gpu::Batch>,
    /// The driver's handle for the first command buffer.
    first_buffer: Option<vk::CommandBuffer>,
    readback: Option<&'a Arc<Readback>>,
    is_done: bool,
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
/// The arguments are those of the program's submit call, and `next` is where it goes.
#[inline]
pub unsafe fn submit<S: SubmitInfo>(
    device: &Device,
    next: unsafe extern "system" fn(vk::Queue, u32, *const S, vk::Fence) -> vk::Result,
    handle: vk::Queue,
    count: u32,
    first: *const S,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: passed on to the caller.
    unsafe {
        let (Some(session), Some((index, queue))) = (&device.session, device.queues.find(handle))
        else {
            return next(handle, count, first, fence);
        };
        let mut recordings = vk::items(first, count)
            .iter()
            .flat_map(|batch| batch.buffers())
            .filter_map(|handle| recording(handle));
        let is_plain = !device.boundaries.is_enabled
            && !session.follows_waits
            && !queue.has_flights()
            && !recordings.any(|recording| recording.has_queries());
        if is_plain && session.lets_pass() {
            let result = next(handle, count, first, fence);
            guard(|| check_for_loss(device, session, result));
            return result;
        }
        submit_attended(device, session, (handle, index, queue), next, (count, first), fence)
    }
}

/// Out of line, so that a submission that is only counted touches little code.
#[inline(never)]
unsafe fn submit_attended<S: SubmitInfo>(
    device: &Device,
    session: &Session,
    (handle, index, queue): (vk::Queue, usize, &gpu::Queue),
    next: unsafe extern "system" fn(vk::Queue, u32, *const S, vk::Fence) -> vk::Result,
    (count, first): (u32, *const S),
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: as for `submit`.
    unsafe {
        let marked = device.boundaries.read(vk::items(first, count));
        let batches = marked.infos();
        let first = if batches.is_empty() { first } else { batches.as_ptr() };
        device.markers.as_ref().inspect(|markers| markers.follow(queue));
        // The resets that an injection makes are owed even if this fails.
        let submit = guard(|| session.submit_begins(index, || executions(batches))).flatten();
        let readback = submit.as_ref().and_then(|submit| submit.readback.as_ref());
        guard(|| note_semaphores(session, handle, batches));
        let mut injection = guard(|| injection(device, queue, batches, readback)).flatten();
        let result = device.on_queue(|| match &mut injection {
            None => next(handle, count, first, fence),
            Some(injection) if device.is_spliced => {
                lower::with_errand(Errand::Submit(injection), || next(handle, count, first, fence))
            }
            Some(injection) => injection.submit(batches, fence, |batches, fence| {
                next(handle, count, batches.as_ptr(), fence)
            }),
        });
        guard(|| {
            readback.inspect(|readback| readback.submitted(result));
            note_result(session, handle, result);
            check_for_loss(device, session, result);
            if let Some(submit) = &submit {
                let ends_frame = marked.ends_frame == Some(true);
                lend(device, handle, || session.submit_ends(submit, ends_frame));
            }
        });
        result
    }
}

/// # Safety
/// The caller is inside the submit call, which has not gone down yet. So too for the two below.
#[inline]
unsafe fn recording<'a>(handle: vk::CommandBuffer) -> Option<&'a Arc<Recording>> {
    // SAFETY: passed on to the caller.
    unsafe { buffers::recorded(handle) }?.recording.as_ref()
}

unsafe fn executions<S: SubmitInfo>(batches: &[S]) -> Vec<Execution> {
    // SAFETY: see `recording`.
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
unsafe fn injection<'a, S: SubmitInfo>(
    device: &'a Device,
    queue: &'a gpu::Queue,
    batches: &[S],
    mut readback: Option<&'a Arc<Readback>>,
) -> Option<Injection<'a>> {
    // SAFETY: see `recording`.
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

/// `call` passes on the program's `vkQueuePresentKHR`.
///
/// # Safety
/// `info` is valid.
pub unsafe fn present(
    device: &Device,
    handle: vk::Queue,
    info: &vk::PresentInfoKHR,
    call: impl FnOnce(&vk::PresentInfoKHR) -> vk::Result,
) -> vk::Result {
    let Some(session) = &device.session else { return call(info) };
    control::start_if_never_started(&session::HUB);
    // SAFETY: passed on to the caller.
    let swapchains = unsafe { vk::items(info.p_swapchains, info.swapchain_count) };
    guard(|| device.swapchains.presenting(swapchains));
    // SAFETY: passed on to the caller.
    let marked = unsafe { device.boundaries.read(std::slice::from_ref(info)) };
    let follows_boundary = device.boundaries.last_frame_ended_before_present();
    let ends_frame = marked.ends_frame != Some(false)
        && guard(|| session.present_begins(follows_boundary)) == Some(true);
    let result = call(&marked.infos()[0]);
    guard(|| {
        check_for_loss(device, session, result);
        if ends_frame {
            lend(device, handle, || session.frame_ends());
        }
    });
    result
}

/// Not with RenderDoc in the chain, as a tool may then know the queue by either of two handles.
#[inline]
fn lend(device: &Device, handle: vk::Queue, work: impl FnOnce()) {
    capture::holding_queue(if device.is_spliced { vk::Queue::null() } else { handle }, work);
}

/// A label opens, or with `None` closes.
pub fn label(device: &Device, handle: vk::Queue, name: Option<&[u8]>) {
    if let (Some(session), Some((index, queue))) = (&device.session, device.queues.find(handle)) {
        device.markers.as_ref().inspect(|markers| markers.follow(queue));
        guard(|| session.queue_label(index, name));
    }
}

/// Programs tend to abort next, so what was gathered is written now.
#[inline]
fn check_for_loss(device: &Device, session: &Session, result: vk::Result) {
    if result == vk::Result::ERROR_DEVICE_LOST {
        device.gpu.mark_lost();
        session.finish(session::DEVICE_LOST, true);
    }
}

/// `call` passes on the program's `vkQueueBindSparse`, which waits and signals as a submission does.
///
/// # Safety
/// `binds` are valid.
pub unsafe fn bind_sparse(
    device: &Device,
    handle: vk::Queue,
    binds: &[vk::BindSparseInfo],
    call: impl FnOnce(&[vk::BindSparseInfo]) -> vk::Result,
) -> vk::Result {
    let Some(session) = &device.session else { return call(binds) };
    let as_batch = |bind: &vk::BindSparseInfo| vk::SubmitInfo {
        p_next: bind.p_next,
        wait_semaphore_count: bind.wait_semaphore_count,
        p_wait_semaphores: bind.p_wait_semaphores,
        signal_semaphore_count: bind.signal_semaphore_count,
        p_signal_semaphores: bind.p_signal_semaphores,
        ..Default::default()
    };
    let batches: Vec<_> = binds.iter().map(as_batch).collect();
    // SAFETY: passed on to the caller.
    unsafe {
        let marked = device.boundaries.read(binds);
        guard(|| note_semaphores(session, handle, &batches));
        let result = call(marked.infos());
        guard(|| {
            note_result(session, handle, result);
            if marked.ends_frame == Some(true) {
                session.frame_ends();
            }
        });
        result
    }
}

#[inline]
unsafe fn note_semaphores<S: SubmitInfo>(session: &Session, queue: vk::Queue, batches: &[S]) {
    if session.follows_waits {
        // SAFETY: the callers have valid batches.
        let operations = batches.iter().flat_map(|batch| unsafe {
            let waits = batch.waits().map(|(one, value)| Operation::Wait(one.as_raw(), value));
            waits.chain(batch.signals().map(|(one, value)| Operation::Signal(one.as_raw(), value)))
        });
        session.with_waits(|waits| waits.submitting(queue.as_raw(), operations));
    }
}

#[inline]
fn note_result(session: &Session, queue: vk::Queue, result: vk::Result) {
    if session.follows_waits {
        session.with_waits(|waits| waits.submitted(queue.as_raw(), result == vk::Result::SUCCESS));
        session.signalled();
    }
}

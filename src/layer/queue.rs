//! Queues: submissions, presents and labels.

use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};

use super::batch::SubmitInfo;
use super::buffers::recording;
use super::device::Device;
use super::injection::{executions, injection};
use super::lower::{self, Errand};
use crate::capture;
use crate::cpu::{self, Call};
use crate::gpu::{self, Capabilities, Gpu};
use crate::guard::guard;
use crate::model;
use crate::session::{self, Session};
use crate::track::{Operation, Problem, Ticks};
use crate::trigger::control;
use crate::vk::{self, Handle};

type Next<S> = unsafe extern "system" fn(vk::Queue, u32, *const S, vk::Fence) -> vk::Result;

/// `VK_DEVICE_QUEUE_CREATE_INTERNALLY_SYNCHRONIZED_BIT_KHR`, which is newer than ash.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags =
    vk::DeviceQueueCreateFlags::from_raw(0x4);

struct Slot {
    family: u32,
    index: u32,
    flags: vk::DeviceQueueCreateFlags,
    /// The program's handle, once it has asked for it.
    fetched: OnceLock<(vk::Queue, gpu::Queue)>,
    /// Orders our work around submissions, on a queue that several threads may use at once.
    submitting: Mutex<()>,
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
    /// As [`gpu::Queue::destroy`].
    pub unsafe fn destroy(&self, gpu: &Gpu) {
        // SAFETY: passed on to the caller.
        self.0
            .iter()
            .filter_map(|slot| slot.fetched.get())
            .for_each(|(_, queue)| unsafe { queue.destroy(gpu) });
    }

    /// Our fences and the worker's notes rely on the order of a queue's submissions. The program sees to
    /// that, unless the queue is internally synchronised.
    #[inline]
    fn serialize(&self, index: usize) -> Option<MutexGuard<'_, ()>> {
        let slot = &self.0[index];
        slot.flags.contains(INTERNALLY_SYNCHRONIZED).then(|| slot.submitting.lock())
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
        (real != vk::Queue::null())
            .then(|| slot.fetched.get_or_init(|| (handle, gpu::Queue::new(real, family))))
    });
}

/// # Safety
/// The arguments are those of the program's submit call, and `next` is where it goes.
#[inline]
pub unsafe fn submit<S: SubmitInfo>(
    device: &Device,
    (call, next): (&'static Call, Next<S>),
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
        session.progress.count_submission();
        let mut recordings = vk::items(first, count)
            .iter()
            .flat_map(|batch| batch.buffers())
            .filter_map(|handle| recording(handle));
        let is_plain = !device.boundaries.is_enabled
            && !session.follows_waits
            && !queue.has_flights()
            && !recordings.any(|recording| recording.has_queries());
        if is_plain && session.lets_pass() {
            let result = device.on_queue(|| next(handle, count, first, fence));
            guard(|| check_for_loss(device, session, result));
            return result;
        }
        submit_attended(
            device,
            session,
            (handle, index, queue),
            (call, next),
            (count, first),
            fence,
        )
    }
}

/// Out of line, so that a submission that is only counted touches little code.
#[inline(never)]
unsafe fn submit_attended<S: SubmitInfo>(
    device: &Device,
    session: &Session,
    (handle, index, queue): (vk::Queue, usize, &gpu::Queue),
    (call, next): (&'static Call, Next<S>),
    (count, first): (u32, *const S),
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: as for `submit`.
    unsafe {
        let _in_order = device.queues.serialize(index);
        let marked = device.boundaries.read(vk::items(first, count));
        let batches = marked.infos();
        let first = if batches.is_empty() { first } else { batches.as_ptr() };
        device.markers.as_ref().inspect(|markers| markers.follow(queue));
        // The resets that an injection makes are owed even if this fails.
        let submit = guard(|| session.submit_begins(call, index, || executions(batches))).flatten();
        let readback = submit.as_ref().and_then(|submit| submit.readback.as_ref());
        guard(|| note_semaphores(session, handle, batches));
        let mut injection = guard(|| injection(device, queue, batches, readback)).flatten();
        let mut pass_down = || {
            device.on_queue(|| match &mut injection {
                None => next(handle, count, first, fence),
                Some(injection) if device.is_spliced => {
                    lower::with_errand(Errand::Submit(injection), || {
                        next(handle, count, first, fence)
                    })
                }
                Some(injection) => injection.submit(batches, fence, |batches, fence| {
                    next(handle, count, batches.as_ptr(), fence)
                }),
            })
        };
        // The worker makes the event of a submission that it is told of.
        let result = if readback.is_some() { pass_down() } else { cpu::time(call, pass_down) };
        guard(|| {
            // RenderDoc has passed the submission on in a form that the lower half did not recognise.
            if let Some(readback) = readback.filter(|_| injection.is_some_and(|it| !it.is_done)) {
                readback.add_problem(Problem::NotInstrumented);
            }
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
    guard(|| device.swapchains.presenting(handle, swapchains));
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
    let _in_order =
        device.queues.find(handle).and_then(|(index, _)| device.queues.serialize(index));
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

//! The handlers of the waits and polls by which a program learns that its submitted work is done.

use std::cell::Cell;

use super::call::{Arguments, Call, Event, Handle};
use crate::cpu::{self, Polled};
use crate::device::Device;
use crate::guard::guard;
use crate::session::Session;
use crate::track::Completion;
use crate::vk::{self, Handle as _, items};

/// Returns the session and its latest submission's serial number, if a wait that succeeds could end the frame.
#[inline(always)]
fn awaited(device: &Device) -> Option<(&Session, u64)> {
    let session = device.session.as_deref()?;
    Some((session, session.latest_pending()?))
}

/// Makes a wait, or with a timeout of 0 a poll of `handle`. If it succeeds, `report` tells the session what is done.
#[inline(always)]
fn wait<A: Arguments>(
    call: &Call<A, vk::Result>,
    event: Event,
    (handle, timeout): (u64, u64),
    report: impl FnOnce(&Session),
) -> vk::Result {
    let result = if timeout > 0 { call.timed(event) } else { call.pass_down() };
    let is_ready = result == vk::Result::SUCCESS;
    if timeout == 0 {
        cpu::poll(event, handle, if is_ready { Polled::Ready } else { Polled::NotReady });
    }
    if is_ready && let Some((session, _)) = awaited(call.device) {
        guard(|| report(session));
    }
    result
}

#[inline]
pub fn fence_status(call: Call<(vk::Device, Handle), vk::Result>, event: Event) -> vk::Result {
    let (_, fence) = call.arguments;
    wait(&call, event, (fence, 0), |session| {
        session.work_completed([Completion::Fence(fence)].into_iter())
    })
}

#[inline]
pub unsafe fn for_fences(
    call: Call<(vk::Device, u32, *const vk::Fence, vk::Bool32, u64), vk::Result>,
    event: Event,
) -> vk::Result {
    let (device, count, first, wait_all, timeout) = call.arguments;
    // SAFETY: the program passes `count` fences.
    let fences = unsafe { items(first, count) };
    let handle = fences.first().map_or(0, |fence| fence.as_raw());
    wait(&call, event, (handle, timeout), |session| {
        // A wait for any fence doesn't say which were signalled.
        let is_signalled = |&&fence: &&vk::Fence| {
            // SAFETY: the function is the next layer's, and the program's call keeps the fence alive.
            let status = || call.device.fence_status.map(|get| unsafe { get(device, fence) });
            wait_all != vk::FALSE || count == 1 || status() == Some(vk::Result::SUCCESS)
        };
        let signalled = fences.iter().filter(is_signalled);
        session.work_completed(signalled.map(|fence| Completion::Fence(fence.as_raw())));
    })
}

#[inline]
pub unsafe fn for_semaphores(
    call: Call<(vk::Device, *const vk::SemaphoreWaitInfo, u64), vk::Result>,
    event: Event,
) -> vk::Result {
    let (_, info, timeout) = call.arguments;
    // SAFETY: the program passes a valid struct, whose two arrays have this many elements.
    let (flags, semaphores, values) = unsafe {
        let count = (*info).semaphore_count;
        ((*info).flags, items((*info).p_semaphores, count), items((*info).p_values, count))
    };
    let handle = semaphores.first().map_or(0, |semaphore| semaphore.as_raw());
    wait(&call, event, (handle, timeout), |session| {
        let is_any = flags.contains(vk::SemaphoreWaitFlags::ANY) && semaphores.len() > 1;
        let waits = semaphores.iter().map(|one| one.as_raw()).zip(values.iter().copied());
        let met = waits.filter(|&(one, value)| !is_any || session.read_counter(one) >= Some(value));
        let met = Vec::from_iter(met.map(|(one, value)| Completion::Semaphore(one, value)));
        session.work_completed(met.into_iter());
    })
}

#[inline]
pub unsafe fn semaphore_counter(
    call: Call<(vk::Device, Handle, *mut u64), vk::Result>,
    event: Event,
) -> vk::Result {
    thread_local! {
        /// This is the thread's latest report: the semaphore, its value, and the latest submission's serial number.
        static REPORTED: Cell<[u64; 3]> = const { Cell::new([0; 3]) };
    }
    let (_, semaphore, out) = call.arguments;
    let result = call.pass_down();
    if result == vk::Result::SUCCESS {
        // SAFETY: the call has written the value.
        let value = unsafe { *out };
        cpu::poll(event, semaphore, Polled::Counter(value));
        // A spin that finds nothing new must not keep the session's lock from the threads that submit.
        if let Some((session, serial)) = awaited(call.device) {
            let report = [semaphore, value, serial];
            if REPORTED.replace(report) != report {
                guard(|| {
                    session.work_completed([Completion::Semaphore(semaphore, value)].into_iter())
                });
            }
        }
    }
    result
}

pub fn for_queue(call: Call<(vk::Queue,), vk::Result>, event: Event) -> vk::Result {
    match call.device.queues.find(call.arguments.0) {
        Some((queue, _)) => for_idle(&call, event, Some(queue)),
        None => call.device.on_queue(|| call.timed(event)),
    }
}

pub fn for_device(call: Call<(vk::Device,), vk::Result>, event: Event) -> vk::Result {
    for_idle(&call, event, None)
}

fn for_idle<A: Arguments>(
    call: &Call<A, vk::Result>,
    event: Event,
    queue: Option<usize>,
) -> vk::Result {
    // Another thread may submit to an internally synchronised queue during the wait, and that work is not covered.
    let covered = awaited(call.device).map(|(session, serial)| (session, serial + 1));
    let result = call.device.on_queue(|| call.timed(event));
    if let Some((session, before)) = covered.filter(|_| result == vk::Result::SUCCESS) {
        guard(|| session.work_completed([Completion::Idle { queue, before }].into_iter()));
    }
    result
}

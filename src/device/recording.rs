//! Takes the program's `vkCmd…` calls to its buffer's recorder.

use std::sync::atomic::Ordering;

use super::command_buffers::{self, CommandBuffer};
use super::state::{DEVICES, Device};
use crate::config::Detail;
use crate::gpu::{BeginGuard, BeginInfo, Command, CounterPass, Recorder};
use crate::guard::{self, guard};
use crate::track::{Problem, Signature};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

/// Makes a call on a command buffer. `describe` runs only if the buffer is instrumented.
///
/// # Safety
/// The caller is the hook of a call that records into `handle`, and `call` passes it on.
#[inline(always)]
pub unsafe fn record<'a>(
    handle: vk::CommandBuffer,
    describe: impl FnOnce(&mut CommandBuffer) -> Command<'a>,
    call: impl FnOnce(&Device) + Copy,
) {
    // SAFETY: passed on to the caller.
    unsafe { route(handle, call, move |buffer| record_instrumented(buffer, describe, call)) }
}

/// The same for a draw, dispatch or copy.
///
/// # Safety
/// As [`record`].
#[inline(always)]
pub unsafe fn record_action<const COUNT: usize>(
    handle: vk::CommandBuffer,
    signature: &'static Signature,
    arguments: impl FnOnce() -> [i64; COUNT],
    call: impl FnOnce(&Device) + Copy,
) {
    /// One copy of these serves all the hooks, of which there are over a hundred.
    #[inline(never)]
    unsafe fn before(buffer: &mut CommandBuffer, signature: &'static Signature, arguments: &[i64]) {
        // SAFETY: as for `record`.
        guard(|| unsafe {
            buffer.recorder.before(&buffer.device.gpu, &mut Command::Action(signature, arguments))
        });
    }
    #[inline(never)]
    unsafe fn after(buffer: &mut CommandBuffer, signature: &'static Signature) {
        // SAFETY: as for `record`.
        guard(|| unsafe {
            buffer.recorder.after(&buffer.device.gpu, &Command::Action(signature, &[]))
        });
    }
    // SAFETY: passed on to the caller.
    unsafe {
        route(handle, call, move |buffer| {
            before(buffer, signature, &guard(arguments).unwrap_or([0; COUNT]));
            call(buffer.device);
            after(buffer, signature);
        });
    }
}

#[inline(always)]
unsafe fn route(
    handle: vk::CommandBuffer,
    call: impl FnOnce(&Device),
    instrumented: impl FnOnce(&mut CommandBuffer),
) {
    /// Out of line, so that the path of a buffer that is only passed on stays short.
    #[inline(never)]
    unsafe fn route_slow(
        handle: vk::CommandBuffer,
        buffer: Option<&mut CommandBuffer>,
        call: impl FnOnce(&Device),
        instrumented: impl FnOnce(&mut CommandBuffer),
    ) {
        match buffer {
            Some(buffer) => instrumented(buffer),
            // SAFETY: as for `record`.
            None => unsafe { DEVICES.get(handle) }.map_or((), call),
        }
    }
    // SAFETY: as for `record`.
    unsafe {
        match command_buffers::recording_into(handle) {
            Some(buffer) if !buffer.recorder.is_instrumented() => call(buffer.device),
            buffer => route_slow(handle, buffer, call, instrumented),
        }
    }
}

#[inline(always)]
unsafe fn record_instrumented<'a>(
    buffer: &mut CommandBuffer,
    describe: impl FnOnce(&mut CommandBuffer) -> Command<'a>,
    call: impl FnOnce(&Device),
) {
    let device = buffer.device;
    // SAFETY: as for `record`.
    unsafe {
        let command = guard(|| {
            let mut command = describe(buffer);
            buffer.recorder.before(&device.gpu, &mut command);
            command
        });
        call(device);
        if let Some(Command::Bind(bound)) = &command
            && !buffer.push_constants.is_empty()
            && bound.iter().any(Option::is_some)
        {
            buffer.replay_push_constants();
        }
        guard(|| command.map(|command| buffer.recorder.after(&device.gpu, &command)));
    }
}

/// A buffer's counters, with what their source must hold while the buffer is begun.
pub struct ChosenCounters(Result<(&'static dyn CounterPass, Option<BeginGuard>), Problem>);

/// # Safety
/// Comes before a `vkBeginCommandBuffer` goes down, with its arguments.
#[inline]
pub unsafe fn choose_counters(handle: vk::CommandBuffer, usage: Usage) -> Option<ChosenCounters> {
    // SAFETY: passed on to the caller.
    let buffer = unsafe { command_buffers::recording_into(handle) }?;
    let device = buffer.device;
    let mut counter_pass = device.session.as_ref()?.counter_pass(usage);
    if device.gpu.capabilities.quirks.flushes_at_queries
        && device.has_unknown_commands.load(Ordering::Relaxed)
    {
        counter_pass = counter_pass.and(Err(Problem::UnknownCommands));
    }
    Some(ChosenCounters(counter_pass.and_then(|counter_pass| {
        Ok((counter_pass, counter_pass.begin_guard(buffer.recorder.target(), usage)?))
    })))
}

/// Follows a `vkBeginCommandBuffer` that succeeded.
///
/// # Safety
/// The arguments are that call's.
pub unsafe fn begin(
    handle: vk::CommandBuffer,
    info: &vk::CommandBufferBeginInfo,
    choice: Option<ChosenCounters>,
) {
    // SAFETY: passed on to the caller. Only a secondary's inheritance may be read.
    unsafe {
        let Some(buffer) = command_buffers::recording_into(handle) else { return };
        let device = buffer.device;
        let (Some(session), Some(ChosenCounters(chosen))) = (&device.session, &choice) else {
            return;
        };
        let runs_once = info.flags.contains(Usage::ONE_TIME_SUBMIT);
        let is_near = session.is_instrumenting();
        // A buffer that can be resubmitted may be in a capture at any later time.
        let is_wanted = is_near || !runs_once;
        let inherited = match buffer.recorder.target().is_secondary {
            true => info.p_inheritance_info.as_ref(),
            false => None,
        };
        let subpass = inherited
            .filter(|_| info.flags.contains(Usage::RENDER_PASS_CONTINUE))
            .map(|inherited| device.objects.inherited_subpass(inherited));
        let detail =
            if is_wanted && !guard::is_switched_off() { device.detail } else { Detail::Submit };
        let how = BeginInfo {
            usage: info.flags,
            subpass,
            inherits_statistics: inherited
                .is_some_and(|inherited| !inherited.pipeline_statistics.is_empty()),
            detail,
            is_near,
            counter_pass: chosen.as_ref().map(|chosen| chosen.0).map_err(|&problem| problem),
            frame: session.frame_if_near().filter(|_| runs_once),
        };
        buffer.push_constants.clear();
        buffer.recorder.begin(&device.gpu, how, buffer.recording.take());
    }
}

/// # Safety
/// Comes before the program's `vkEndCommandBuffer` goes down.
pub unsafe fn end(handle: vk::CommandBuffer) {
    // SAFETY: passed on to the caller.
    unsafe {
        if let Some(buffer) = command_buffers::recording_into(handle) {
            buffer.recording = buffer.recorder.end(&buffer.device.gpu, |name_sources| {
                (
                    buffer.device.objects.sample_names(name_sources),
                    buffer.device.objects.stored_pipelines(name_sources),
                )
            });
        }
    }
}

/// `call` executes some of `secondaries`. It is called once, unless one of them must run alone.
///
/// # Safety
/// The arguments are those of the program's `vkCmdExecuteCommands`.
pub unsafe fn execute(
    handle: vk::CommandBuffer,
    secondaries: &[vk::CommandBuffer],
    call: impl Fn(&[vk::CommandBuffer]),
) {
    // SAFETY: passed on to the caller.
    unsafe {
        let Some(CommandBuffer { device, recorder, push_constants, .. }) =
            command_buffers::recording_into(handle).filter(|_| !secondaries.is_empty())
        else {
            return call(secondaries);
        };
        push_constants.clear();
        let recording = |&handle: &vk::CommandBuffer| command_buffers::recording(handle);
        let runs_alone = |handle: &vk::CommandBuffer| Recorder::runs_alone(recording(handle));
        for group in secondaries.chunk_by(|one, other| !runs_alone(one) && !runs_alone(other)) {
            guard(|| {
                group
                    .iter()
                    .for_each(|handle| recorder.before_execute(&device.gpu, recording(handle)))
            });
            call(group);
            if let Some(alone) = recording(&group[0]).filter(|_| runs_alone(&group[0])) {
                guard(|| recorder.after_execute(&device.gpu, alone));
            }
        }
        guard(|| recorder.after_executing_all(&device.gpu));
    }
}

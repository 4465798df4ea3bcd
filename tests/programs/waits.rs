//! A program that submits a wait before it signals it.

use std::{process, thread};

use ash::vk;

use crate::args::Args;
use crate::gpu::{Gpu, Options, Swapchain, Usage, present};

/// Each round submits `held N`, which waits for a timeline's next value and signals the one after,
/// and with `chained` also `behind N`, which goes on from there. Only then does the host signal, from
/// this thread or another `thread`. `exit-in=N` calls `exit(3)` in place of that signal.
pub fn late_signal(args: &Args) {
    let vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    let options = Options { vulkan12, ..Options::from(args) };
    let gpu = Gpu::new(&options);
    let swapchain = options.window.then(|| Swapchain::new(&gpu));
    let timeline = Timeline::new(&gpu);
    let names = if args.flag("chained") { &["held", "behind"][..] } else { &["held"] };
    let mut value = 0;
    for round in 0..args.frames() {
        value += 1;
        let release = vk::SemaphoreSignalInfo::default().semaphore(timeline.raw).value(value);
        for name in names {
            let label = format!("{name} {round}");
            let buffer = gpu.record(Usage::OneTime, |c| c.label(&label, |c| c.dispatch(1)));
            timeline.submit(buffer, value, value + 1, None);
            value += 1;
        }
        if args.get("exit-in") == Some(round) {
            process::exit(3);
        }
        let device = &gpu.device;
        // SAFETY: the value lies between the present one and those that are pending.
        let signal = || unsafe { device.signal_semaphore(&release).unwrap() };
        thread::scope(|scope| {
            if args.flag("thread") {
                scope.spawn(signal);
            } else {
                signal();
            }
            timeline.wait(value);
        });
        swapchain.iter().for_each(|swapchain| present(&[swapchain], &[]));
    }
}

pub struct Timeline<'a> {
    gpu: &'a Gpu,
    pub raw: vk::Semaphore,
    /// Its submissions go to this queue.
    pub queue: vk::Queue,
}

impl<'a> Timeline<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: scenarios enable the feature.
        let raw = unsafe { gpu.device.create_semaphore(&info, None).unwrap() };
        Self { gpu, raw, queue: gpu.queue }
    }

    /// One submission. With `vkQueueSubmit`, the values come after `mark` in its chain.
    pub fn submit(
        &self,
        buffer: vk::CommandBuffer,
        wait: u64,
        signal: u64,
        mut mark: Option<vk::FrameBoundaryEXT>,
    ) {
        let (device, queue) = (&self.gpu.device, &self.queue);
        if self.gpu.submit2 {
            let at = |value| {
                let info = vk::SemaphoreSubmitInfo::default().semaphore(self.raw).value(value);
                [info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
            };
            let (waits, signals) = (at(wait), at(signal));
            let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(buffer)];
            let batch = vk::SubmitInfo2::default()
                .wait_semaphore_infos(&waits)
                .command_buffer_infos(&buffers)
                .signal_semaphore_infos(&signals);
            let batch = mark.iter_mut().fold(batch, |batch, mark| batch.push_next(mark));
            // SAFETY: scenarios pass an executable buffer, and use the queue from one thread.
            return unsafe { device.queue_submit2(*queue, &[batch], vk::Fence::null()).unwrap() };
        }
        let (semaphores, buffers, waits, signals) = ([self.raw], [buffer], [wait], [signal]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waits)
            .signal_semaphore_values(&signals);
        let mut unprotected = vk::ProtectedSubmitInfo::default();
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&buffers)
            .signal_semaphores(&semaphores)
            .push_next(&mut values);
        let batch = mark.iter_mut().fold(batch, |batch, mark| batch.push_next(mark));
        let batch = batch.push_next(&mut unprotected);
        // SAFETY: as above.
        unsafe { device.queue_submit(*queue, &[batch], vk::Fence::null()).unwrap() };
    }

    pub fn wait(&self, value: u64) {
        let (semaphores, values) = ([self.raw], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is live.
        unsafe { self.gpu.device.wait_semaphores(&info, u64::MAX).unwrap() };
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // SAFETY: the device is idle, and nothing uses the semaphore again.
        unsafe {
            self.gpu.device.device_wait_idle().unwrap();
            self.gpu.device.destroy_semaphore(self.raw, None);
        }
    }
}

//! Programs that give the layer ever more to keep.

use std::ffi::CString;
use std::time::Duration;
use std::{fs, thread};

use ash::vk;

use crate::args::{Args, pause};
use crate::frames::usual_frame;
use crate::gpu::{Extras, Gpu, Options, Recorder, Swapchain, Usage, present};

/// Each number has a name of its own, of 1,000 bytes.
fn long_name(number: u64) -> String {
    format!("{number:01000}")
}

fn resident_megabytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

/// Waits until the layer's worker sleeps, so that a busy machine adds no backlog to what is measured.
fn let_worker_catch_up() {
    let is_running = |task: fs::DirEntry| {
        fs::read_to_string(task.path().join("stat"))
            .is_ok_and(|stat| stat.contains("(vkshutter) R"))
    };
    while fs::read_dir("/proc/self/task").unwrap().flatten().any(is_running) {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Presents `frames` frames, and then makes `submissions` without presenting. Each has `labels` with new
/// names, in its buffer or `on-queue`. Then it says how much its memory grew, and presents once more.
/// `rounds=N` does so N times, and `pause` pauses before the first frame.
pub fn stop_presenting(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let swapchain = Swapchain::new(&gpu);
    let buffer = gpu.allocate(gpu.pool, Usage::OneTime);
    let frame = |number| {
        gpu.record_into(buffer, Usage::OneTime, |c| usual_frame(c, number));
        present(&[&swapchain], &[buffer]);
    };
    if args.flag("pause") {
        pause();
    }
    (0..args.frames()).for_each(frame);
    for round in 0..args.get("rounds").unwrap_or(1) {
        submit_labels(&gpu, args);
        frame(args.frames() + round);
    }
}

fn submit_labels(gpu: &Gpu, args: &Args) {
    let labels: u64 = args.get("labels").unwrap_or(0);
    let mut before = 0;
    for number in 0..args.get("submissions").unwrap() {
        let names = (number * labels..(number + 1) * labels).map(long_name);
        gpu.run(|c| {
            c.dispatch_groups(1);
            for name in names {
                match args.flag("on-queue") {
                    true => insert_queue_label(gpu, &name),
                    false => c.label(&name, |_| {}),
                }
            }
        });
        let_worker_catch_up();
        if number == 0 {
            // The driver has compiled its shader by now.
            before = resident_megabytes();
            println!("no longer presenting");
        }
    }
    println!("grew by {} MB", resident_megabytes().saturating_sub(before));
}

fn insert_queue_label(gpu: &Gpu, name: &str) {
    let name = CString::new(name).unwrap();
    let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
    // SAFETY: the queue is used from one thread.
    unsafe { (gpu.labels.queue_insert_debug_utils_label_ext)(gpu.queue, &label) };
}

/// Submission 0 waits for the host. Behind it come `submissions` that each open a megabyte of labels and
/// close none, and one with the label `late`. Only then does the host signal.
pub fn stuck(args: &Args) {
    let vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    let gpu = Gpu::new(&Options { vulkan12, ..Options::from(args) });
    let (device, extras) = (&gpu.device, Extras::new(&gpu));
    let gate = [extras.timeline()];
    let first = [gpu.record(Usage::OneTime, |c| c.dispatch_groups(1))];
    let c = Recorder { gpu: &gpu, buffer: gpu.allocate(gpu.pool, Usage::Reusable) };
    let usage = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
    let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
    let held = vk::SubmitInfo::default()
        .wait_semaphores(&gate)
        .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
        .command_buffers(&first)
        .push_next(&mut values);
    // SAFETY: the buffer may be pending many times, and the semaphore is signalled before any wait.
    unsafe {
        device
            .begin_command_buffer(c.buffer, &vk::CommandBufferBeginInfo::default().flags(usage))
            .unwrap();
        (0..1024).for_each(|number| c.begin_label(Some(&CString::new(long_name(number)).unwrap())));
        device.end_command_buffer(c.buffer).unwrap();
        device.queue_submit(gpu.queue, &[held], vk::Fence::null()).unwrap();
        (0..args.get("submissions").unwrap()).for_each(|_| gpu.try_submit(&[c.buffer]).unwrap());
        let late = gpu.record(Usage::OneTime, |c| c.label("late", |c| c.dispatch_groups(1)));
        gpu.try_submit(&[late]).unwrap();
        device
            .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate[0]).value(1))
            .unwrap();
    }
}

/// Before each frame, 500 new threads in turn wait for a fence that is signalled.
pub fn new_threads(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let (device, extras) = (&gpu.device, Extras::new(&gpu));
    let info = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
    // SAFETY: the device is live.
    let fence = unsafe { device.create_fence(&info, None).unwrap() };
    extras.keep(fence, ash::Device::destroy_fence);
    // SAFETY: the fence outlives the threads.
    let wait = || unsafe { device.wait_for_fences(&[fence], true, 1).unwrap() };
    for _ in 0..args.frames() {
        (0..500).for_each(|_| thread::scope(|scope| scope.spawn(wait).join().unwrap()));
        gpu.run(|c| c.dispatch_groups(1));
        let_worker_catch_up();
    }
}

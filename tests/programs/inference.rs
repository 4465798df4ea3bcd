//! A compute program whose steps are several submissions each, as a language model's tokens are.

use std::thread;
use std::time::Duration;

use ash::vk;

use crate::args::{Args, pause};
use crate::gpu::{Extras, Gpu, Options, Swapchain, Usage, present};

const STALL: Duration = Duration::from_millis(500);

/// The objects by which the program learns that a step is done.
struct Sync<'a> {
    gpu: &'a Gpu,
    /// The first is signalled by a step's first submission, the second by its last, and the third never.
    fences: [vk::Fence; 3],
    timeline: vk::Semaphore,
}

impl Sync<'_> {
    fn submit(&self, buffers: &[vk::CommandBuffer], value: u64, fence: vk::Fence) {
        let (semaphores, values) = ([self.timeline], [value]);
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let batch = vk::SubmitInfo::default()
            .command_buffers(buffers)
            .signal_semaphores(&semaphores)
            .push_next(&mut values);
        // SAFETY: the buffers are executable, the values rise, and one thread submits.
        unsafe { self.gpu.device.queue_submit(self.gpu.queue, &[batch], fence).unwrap() };
    }

    fn wait_for_value(&self, value: u64) {
        let (semaphores, values) = ([self.timeline], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is live.
        unsafe { self.gpu.device.wait_semaphores(&info, u64::MAX).unwrap() };
    }

    /// Waits for a part of the step, lets a wait time out, learns `how` that the rest is done, and waits once more.
    fn finish(&self, how: &str, value: u64) {
        let (device, queue, [part, all, never]) = (&self.gpu.device, self.gpu.queue, self.fences);
        let (semaphores, values) = ([self.timeline; 2], [u64::MAX >> 40, value]);
        let any = vk::SemaphoreWaitInfo::default().flags(vk::SemaphoreWaitFlags::ANY);
        // SAFETY: the objects are live, no other thread uses the queue, and the fences are reset once they are done.
        unsafe {
            device.wait_for_fences(&[part], true, u64::MAX).unwrap();
            assert_eq!(device.wait_for_fences(&[all, never], true, 1), Err(vk::Result::TIMEOUT));
            match how {
                "fence" => device.wait_for_fences(&[part, all], true, u64::MAX).unwrap(),
                "any-fence" => device.wait_for_fences(&[never, all], false, u64::MAX).unwrap(),
                "status" => while !device.get_fence_status(all).unwrap() {},
                "no-timeout" => while device.wait_for_fences(&[all], true, 0).is_err() {},
                "semaphore" => self.wait_for_value(value),
                "any-semaphore" => device
                    .wait_semaphores(&any.semaphores(&semaphores).values(&values), u64::MAX)
                    .unwrap(),
                "counter" => {
                    while device.get_semaphore_counter_value(self.timeline).unwrap() < value {}
                }
                "queue" => device.queue_wait_idle(queue).unwrap(),
                "device" => device.device_wait_idle().unwrap(),
                "thread" => thread::scope(|scope| {
                    scope.spawn(|| device.wait_for_fences(&[all], true, u64::MAX).unwrap());
                }),
                other => panic!("no wait is named {other}"),
            }
            // This marks in the CPU events where the program knew.
            let memory = vk::MemoryAllocateInfo::default().allocation_size(16);
            device.free_memory(device.allocate_memory(&memory, None).unwrap(), None);
            device.wait_for_fences(&[all], true, u64::MAX).unwrap();
            device.reset_fences(&[part, all]).unwrap();
        }
    }
}

/// Makes `uploads` copies, and then `frames` steps. A step opens the queue label `Graph` and never closes it, submits
/// `Step N` and `rest`, and then only a fence. The steps take the `waits=A,B` in turn, or with `pipelined` wait only for
/// the step before. `stall=N` sleeps in a step, `think=MS` in each, and `pause-at=N` pauses.
///
/// With `window` the swapchain extension is on, and `presents=N` creates a swapchain after the steps and uses it.
pub fn inference(args: &Args) {
    let vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    let gpu = Gpu::new(&Options { vulkan12, ..Options::from(args) });
    let extras = Extras::new(&gpu);
    let fence = |()| {
        extras.keep(
            // SAFETY: the device is live.
            unsafe { gpu.device.create_fence(&Default::default(), None).unwrap() },
            ash::Device::destroy_fence,
        )
    };
    let sync = Sync { gpu: &gpu, fences: [(); 3].map(fence), timeline: extras.timeline() };
    let uploads = args.get("uploads").unwrap_or(0);
    for number in 0..uploads {
        if number + 1 == uploads {
            thread::sleep(Duration::from_millis(50));
        }
        gpu.run(|c| c.read_back());
    }
    let waits = Vec::from_iter(args.text("waits").split_terminator(','));
    let label = vk::DebugUtilsLabelEXT::default().label_name(c"Graph");
    for step in 0..args.frames() {
        if args.get("pause-at") == Some(step) {
            pause();
        }
        thread::sleep(Duration::from_millis(args.get("think").unwrap_or(0)));
        if args.get("stall") == Some(step) {
            thread::sleep(STALL);
        }
        // SAFETY: one thread uses the queue.
        unsafe { (gpu.labels.queue_begin_debug_utils_label_ext)(gpu.queue, &label) };
        let value = u64::from(step) * 3;
        let is_pipelined = args.flag("pipelined");
        let [part, all, _] = if is_pipelined { Default::default() } else { sync.fences };
        let first =
            gpu.record(Usage::Secondary, |c| c.label(&format!("Step {step}"), |c| c.dispatch(1)));
        sync.submit(&[gpu.record(Usage::OneTime, |c| c.execute(&[first]))], value + 1, part);
        let work = args.get("work").unwrap_or(1);
        sync.submit(
            &[gpu.record(Usage::OneTime, |c| c.label("rest", |c| c.dispatch(work)))],
            value + 2,
            vk::Fence::null(),
        );
        sync.submit(&[], value + 3, all);
        match is_pipelined {
            true => sync.wait_for_value(value),
            false => sync.finish(
                waits.get(step as usize % waits.len().max(1)).unwrap_or(&"fence"),
                value + 3,
            ),
        }
    }
    if let Some(presents) = args.get("presents") {
        let swapchain = Swapchain::new(&gpu);
        for number in 0..presents {
            if args.get("present-stall") == Some(number) {
                thread::sleep(STALL);
            }
            let name = format!("shown {number}");
            present(
                &[&swapchain],
                &[gpu.record(Usage::OneTime, |c| c.label(&name, |c| c.dispatch(1)))],
            );
        }
    }
    // SAFETY: one thread uses the device.
    unsafe { gpu.device.device_wait_idle().unwrap() };
    if let Some(status) = args.get("exit") {
        std::process::exit(status);
    }
}

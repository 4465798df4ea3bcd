//! Programs with no window that run until they are told to stop.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{io, thread};

use ash::vk;

use crate::args::{Args, pause};
use crate::frames::{run_frames, usual_frame};
use crate::gpu::{Gpu, Options, Usage};

static SIGNALS: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_signal(_: i32) {
    SIGNALS.fetch_add(1, Ordering::Relaxed);
}

/// Pauses after one usual frame, and goes on working until the pause is over. With `counts-signals`
/// it survives TERM, and with `waits` each submission waits for a value that is signalled after it.
pub fn busy(args: &Args) {
    if args.flag("counts-signals") {
        // SAFETY: the handler only touches an atomic.
        unsafe { libc::signal(libc::SIGTERM, count_signal as *const () as usize) };
    }
    let gpu = with_timelines(args);
    let timeline = args.flag("waits").then(|| Timeline::new(&gpu));
    run_frames(&gpu, 0..1);
    let paused = thread::spawn(pause);
    for number in (1..).take_while(|_| !paused.is_finished()) {
        match &timeline {
            Some(timeline) => timeline.signal_after(number, || {}),
            None => run_frames(&gpu, number..number + 1),
        }
        if number % 10 == 0 && args.flag("counts-signals") {
            println!("signals: {}", SIGNALS.load(Ordering::Relaxed));
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// One usual frame before each of its `jobs=N` pauses, and nothing in between. With `fork`, a child
/// keeps every descriptor until standard input ends, and another exits at once.
pub fn quiet(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    for number in 0..args.get("jobs").unwrap_or(1) {
        run_frames(&gpu, number..number + 1);
        if number == 1 && args.flag("fork") {
            fork_children();
        }
        pause();
    }
}

/// Pauses while a submission waits for a value that it has yet to signal.
pub fn blocked(args: &Args) {
    let gpu = with_timelines(args);
    run_frames(&gpu, 0..1);
    Timeline::new(&gpu).signal_after(1, pause);
}

fn fork_children() {
    use std::os::fd::AsRawFd;
    let mut hang_up = libc::pollfd { fd: io::stdin().as_raw_fd(), events: 0, revents: 0 };
    // SAFETY: the children make only system calls, and run the exit handlers.
    unsafe {
        if libc::fork() == 0 {
            libc::close(libc::STDOUT_FILENO);
            libc::close(libc::STDERR_FILENO);
            libc::poll(&mut hang_up, 1, -1);
            libc::_exit(0);
        }
        match libc::fork() {
            0 => libc::exit(0),
            child => libc::waitpid(child, &mut 0, 0),
        };
    }
}

fn with_timelines(args: &Args) -> Gpu {
    let vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    Gpu::new(&Options { vulkan12, ..Options::from(args) })
}

struct Timeline<'a>(&'a Gpu, vk::Semaphore);

impl<'a> Timeline<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has the feature.
        Self(gpu, unsafe { gpu.device.create_semaphore(&info, None).unwrap() })
    }

    /// Submits a usual frame that waits for `number`, and signals that only after `meanwhile`.
    fn signal_after(&self, number: u32, meanwhile: impl FnOnce()) {
        let Self(gpu, semaphore) = *self;
        let buffers = [gpu.record(Usage::OneTime, |c| usual_frame(c, number))];
        let (semaphores, values) = ([semaphore], [u64::from(number)]);
        let mut waits = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&buffers)
            .push_next(&mut waits);
        let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(values[0]);
        // SAFETY: the values rise, and the buffer is freed once the queue is idle.
        unsafe {
            gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
            meanwhile();
            gpu.device.signal_semaphore(&signal).unwrap();
            gpu.device.queue_wait_idle(gpu.queue).unwrap();
            gpu.device.free_command_buffers(gpu.pool, &buffers);
        }
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // SAFETY: the queue is idle.
        unsafe { self.0.device.destroy_semaphore(self.1, None) };
    }
}

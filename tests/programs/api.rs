//! Programs that call the application API.

use std::time::Duration;

use ash::vk;
use vkshutter_api::{self as api, Error, Status};

use crate::args::Args;
use crate::frames::{run_frames, usual_frame};
use crate::gpu::{Gpu, Options, Swapchain, Usage, present};

const DONE: Result<Status, Error> = Ok(Status::Done);

fn connected(options: &Options) -> Gpu {
    let gpu = Gpu::new(options);
    assert_eq!(api::connect(), Status::Done);
    gpu
}

fn print_sidecar() {
    assert_eq!(api::wait(Duration::from_secs(60)), DONE);
    assert!(!api::is_capturing());
    let sidecar = api::last_capture().unwrap();
    assert!(sidecar.exists());
    println!("captured {}", sidecar.display());
}

/// The usual frames, with a call before each of the frames `begin=N`, `end=N` and `trigger=N`.
/// Each call is made by a thread of its own.
pub fn frames(args: &Args) {
    let options = Options::from(args);
    let gpu = connected(&options);
    let swapchain = options.window.then(|| Swapchain::new(&gpu));
    let calls: [(_, fn() -> _); 3] =
        [("begin", api::begin), ("end", api::end), ("trigger", || api::trigger(12))];
    for number in 0..args.frames() {
        for (_, call) in calls.into_iter().filter(|(name, _)| args.get(name) == Some(number)) {
            assert_eq!(std::thread::spawn(call).join().unwrap(), DONE);
        }
        let buffer = gpu.record(Usage::OneTime, |c| usual_frame(c, number));
        match &swapchain {
            Some(swapchain) => present(&[swapchain], &[buffer]),
            None => gpu.submit_and_wait(&[buffer]),
        }
    }
    print_sidecar();
}

/// Captures frame 1, which waits for a timeline value that is signalled only after the end.
pub fn late_signal(args: &Args) {
    let vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    let gpu = connected(&Options { vulkan12, ..Options::from(args) });
    let device = &gpu.device;
    run_frames(&gpu, 0..1);
    // SAFETY: the feature is on, each struct outlives its call, and the queue is idle at the end.
    unsafe {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let gate = [device.create_semaphore(&info, None).unwrap()];

        assert_eq!(api::begin(), DONE);
        let buffers = [gpu.record(Usage::OneTime, |c| usual_frame(c, 1))];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&gate)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&buffers)
            .push_next(&mut values);
        device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
        assert_eq!(api::end(), DONE);
        assert_eq!(api::wait(Duration::from_millis(50)), Err(Error::Timeout));

        let signal = vk::SemaphoreSignalInfo::default().semaphore(gate[0]).value(1);
        device.signal_semaphore(&signal).unwrap();
        print_sidecar();
        run_frames(&gpu, 2..3);
        device.destroy_semaphore(gate[0], None);
    }
}

/// Makes every mistake, and ends its capture of frame 0 only when the device is gone.
pub fn mistakes(args: &Args) {
    let gpu = connected(&Options::from(args));
    assert_eq!(api::last_capture(), None);
    assert_eq!(api::end(), Err(Error::NotBegun));
    assert_eq!((api::begin(), api::begin()), (DONE, Err(Error::AlreadyBegun)));
    run_frames(&gpu, 0..1);
    drop(gpu);
    assert_eq!(api::end(), DONE);
    print_sidecar();
    assert_eq!((api::begin(), api::end()), (DONE, Err(Error::NoWork)));
    assert_eq!((0..1000).find_map(|_| api::trigger(1).err()), Some(Error::QueueFull));
}

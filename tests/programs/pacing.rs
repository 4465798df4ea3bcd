//! A program whose frames are light on the GPU, and long for some other reason.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use ash::vk;

use crate::args::Args;
use crate::gpu::{Gpu, Options, Swapchain, Usage, present};

const FRAME: Duration = Duration::from_millis(100);

fn spin() {
    let start = Instant::now();
    while start.elapsed() < FRAME {}
}

fn wait(gpu: &Gpu) {
    // SAFETY: the fence is never submitted.
    unsafe {
        let fence = gpu.device.create_fence(&Default::default(), None).unwrap();
        let waited = gpu.device.wait_for_fences(&[fence], true, FRAME.as_nanos() as u64);
        assert_eq!(waited, Err(vk::Result::TIMEOUT));
        gpu.device.destroy_fence(fence, None);
    }
}

/// `by=` is `sleep`, `spin`, `wait`, or `game` for a thread that spins and never calls Vulkan. `immediate=N` turns vsync
/// off from that frame on.
pub fn paced(args: &Args) {
    let options = Options::from(args);
    let gpu = Gpu::new(&options);
    let mut swapchain = options.window.then(|| Swapchain::new(&gpu));
    let buffer = gpu.allocate(gpu.pool, Usage::OneTime);
    let (finished, game_frames) = mpsc::sync_channel(0);
    if args.text("by") == "game" {
        let game = move || {
            while finished.send(()).is_ok() {
                spin();
            }
        };
        thread::Builder::new().name("game".into()).spawn(game).unwrap();
    }
    for number in 0..args.frames() {
        match args.text("by") {
            "sleep" => thread::sleep(FRAME),
            "spin" => spin(),
            "wait" => wait(&gpu),
            "game" => game_frames.recv().unwrap(),
            _ => {}
        }
        if let Some(swapchain) =
            swapchain.as_mut().filter(|_| args.get("immediate") == Some(number))
        {
            swapchain.mode = vk::PresentModeKHR::IMMEDIATE;
            swapchain.recreate();
        }
        gpu.record_into(buffer, Usage::OneTime, |c| c.label("work", |c| c.dispatch(1)));
        match &swapchain {
            Some(swapchain) => present(&[swapchain], &[buffer]),
            None => gpu.submit_and_wait(&[buffer]),
        }
    }
}

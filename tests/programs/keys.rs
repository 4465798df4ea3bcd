//! A program that reads the keyboard.

use std::time::Duration;

use winit::event::{Event, WindowEvent};
use winit::platform::pump_events::EventLoopExtPumpEvents;

use crate::args::{Args, pause};
use crate::frames::usual_frame;
use crate::gpu::{Gpu, Options, Swapchain, Usage, present};

/// Pauses with `windows` surfaces that it has not presented to, presents and prints each key until
/// it is resumed again, and pauses once more when the surfaces are gone. `then-display=NAME`
/// changes `DISPLAY` once the program has connected.
pub fn keys(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let count = args.get("windows").unwrap_or(1);
    let swapchains = Vec::from_iter((0..count).map(|_| Swapchain::new(&gpu)));
    let buffer = gpu.record(Usage::Reusable, |c| usual_frame(c, 0));
    if args.flag("then-display") {
        // SAFETY: the driver's threads are idle.
        unsafe { std::env::set_var("DISPLAY", args.text("then-display")) };
    }
    pause();
    let pump = || {
        let mut events = gpu.instance.events.as_ref().unwrap().borrow_mut();
        #[expect(deprecated, reason = "scenarios keep their own loop")]
        events.pump_events(Some(Duration::from_millis(10)), |event, _| {
            if let Event::WindowEvent { event: WindowEvent::KeyboardInput { event, .. }, .. } =
                event
                && event.state.is_pressed()
            {
                println!("{:?}{}", event.physical_key, if event.repeat { " again" } else { "" });
            }
        });
    };
    let resumed = std::thread::spawn(pause);
    while !resumed.is_finished() {
        pump();
        present(&Vec::from_iter(&swapchains), &[buffer]);
    }
    drop(swapchains);
    pump();
    pause();
}

//! A small renderer to capture: rippling columns under a low sun, and a fountain of sparks.
//! `passes.rs` is the frame; this file is the window and the loop.
//!
//!     vkshutter run --frame 100 -- target/debug/examples/renderer

#[path = "../common/mod.rs"]
mod common;
mod passes;
mod swapchain;

use ash::vk;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::HasDisplayHandle;
use winit::window::{Window, WindowId};

use common::{Commands, Gpu, Result, Scope};
use passes::{Passes, Targets};
use swapchain::{Surface, Swapchain};

const FRAMES_IN_FLIGHT: usize = 2;

fn main() -> std::process::ExitCode {
    let frames =
        clap::arg!(--frames <N> "Exit after N frames").value_parser(clap::value_parser!(u32));
    let repeats = clap::arg!(--"shadow-repeats" <N> "Draw the shadows N times, for `diff` to find")
        .value_parser(clap::value_parser!(u32));
    let arguments = clap::Command::new("renderer").args([frames, repeats]).get_matches();
    let number = |name| arguments.get_one(name).copied();
    common::report(run(number("frames"), number("shadow-repeats").unwrap_or(1)))
}

fn run(frame_limit: Option<u32>, shadow_repeats: u32) -> Result {
    let mut app = App { frame_limit, shadow_repeats, renderer: None, outcome: Ok(()) };
    EventLoop::new()?.run_app(&mut app)?;
    app.outcome
}

struct App {
    frame_limit: Option<u32>,
    shadow_repeats: u32,
    renderer: Option<Renderer>,
    outcome: Result,
}

impl App {
    fn stop(&mut self, events: &ActiveEventLoop, outcome: Result) {
        self.renderer = None;
        self.outcome = outcome;
        events.exit();
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match Renderer::new(events, self.shadow_repeats) {
            Ok(renderer) => self.renderer = Some(renderer),
            Err(error) => self.stop(events, Err(error)),
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(renderer) = &mut self.renderer else { return };
        let finished = self.frame_limit == Some(renderer.frame);
        match event {
            WindowEvent::CloseRequested => self.stop(events, Ok(())),
            WindowEvent::Resized(_) => renderer.sized = None,
            WindowEvent::RedrawRequested if finished => self.stop(events, Ok(())),
            WindowEvent::RedrawRequested => match renderer.draw() {
                Ok(()) => renderer.window.request_redraw(),
                Err(error) => self.stop(events, Err(error)),
            },
            _ => {}
        }
    }
}

/// Fields drop in order: the swapchain before its surface, and that before the window.
struct Renderer {
    frame: u32,
    passes: Passes,
    in_flight: Vec<(Commands, vk::Semaphore)>,
    /// What depends on the window's size; `None` when it has to be made again.
    sized: Option<(Swapchain, Targets)>,
    surface: Surface,
    scope: Scope,
    window: Window,
}

impl Renderer {
    fn new(events: &ActiveEventLoop, shadow_repeats: u32) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("vkshutter example")
            .with_inner_size(LogicalSize::new(640, 360));
        let window = events.create_window(attributes)?;
        let display = window.display_handle()?.as_raw();
        let gpu = Gpu::new(c"renderer", ash_window::enumerate_required_extensions(display)?)?;

        let mut scope = Scope::new(&gpu);
        let surface = Surface::new(&mut scope, &window)?;
        let passes = Passes::new(&mut scope, surface.format.format, shadow_repeats)?;
        let in_flight = (0..FRAMES_IN_FLIGHT)
            .map(|_| Ok((scope.commands()?, swapchain::semaphore(&mut scope)?)))
            .collect::<Result<_>>()?;
        window.request_redraw();
        Ok(Self { frame: 0, passes, in_flight, sized: None, surface, scope, window })
    }

    fn draw(&mut self) -> Result {
        let (swapchain, targets) = match &self.sized {
            Some(sized) => sized,
            None => {
                let Some(swapchain) = Swapchain::new(&self.scope.gpu, &self.surface, &self.window)?
                else {
                    return Ok(());
                };
                let targets = Targets::new(&self.scope.gpu, swapchain.extent)?;
                &*self.sized.insert((swapchain, targets))
            }
        };

        let (cmd, acquired) = &self.in_flight[self.frame as usize % FRAMES_IN_FLIGHT];
        cmd.wait()?;
        let Some(backbuffer) = swapchain.acquire(*acquired)? else {
            self.sized = None;
            return Ok(());
        };
        let at = |semaphore, stage| {
            [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(stage)]
        };
        cmd.submit(
            &at(*acquired, vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT),
            &at(backbuffer.rendered, vk::PipelineStageFlags2::ALL_COMMANDS),
            || self.passes.record(cmd, self.frame, targets, &backbuffer.image),
        )?;
        self.frame += 1;
        if !swapchain.present(backbuffer)? {
            self.sized = None;
        }
        Ok(())
    }
}

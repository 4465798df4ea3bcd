//! A Direct3D 12 game, as vkd3d-proton passes it on to Vulkan. No registry has the real one.

use std::ffi::{CStr, CString};

use ash::vk;

use crate::args::Args;
use crate::gpu::{Extras, Gpu, Options, Recorder, Swapchain, Usage, present};

/// The game's events, each with the work of its one render pass.
const EVENTS: [(&CStr, u32); 3] = [(c"shadows", 1), (c"scene", 8), (c"post", 1)];

/// Reads `VKD3D_CONFIG` as vkd3d-proton does. `cookie=N` starts the numbers in its names, and `changes=N` is how often
/// each pass changes its pipeline.
pub fn translated(args: &Args) {
    let config = std::env::var("VKD3D_CONFIG").unwrap_or_default();
    let is_set = |word| config.split(',').any(|one| one == word);
    let has_regions = is_set("debug_utils") && !is_set("app_debug_marker_only");
    let gpu = Gpu::new(&Options { window: true, engine: c"vkd3d".into(), ..Options::from(args) });
    let (swapchain, extras) = (Swapchain::new(&gpu), Extras::new(&gpu));
    let own_name = |kind| CString::new(format!("{kind} (cookie {})", args.text("cookie"))).unwrap();
    extras.name(gpu.scene.image, &own_name("Committed texture"));
    extras.name(gpu.scene.image, c"Scene colour");
    extras.name(gpu.scene.view, &own_name("ImageView"));

    let barrier = gpu.allocate(gpu.pool, Usage::Reusable);
    let info =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    // SAFETY: the buffer is new.
    unsafe {
        gpu.device.begin_command_buffer(barrier, &info).unwrap();
        Recorder { gpu: &gpu, buffer: barrier }.barrier(&[]);
        gpu.device.end_command_buffer(barrier).unwrap();
    }
    let list = |c: &Recorder| {
        let open_region = |name| _ = has_regions.then(|| c.begin_label(Some(name)));
        let close_region = || _ = has_regions.then(|| c.end_label());
        open_region(c"CommandList");
        c.begin_label(Some(EVENTS[0].0));
        for (index, (_, work)) in EVENTS.into_iter().enumerate() {
            open_region(c"RenderPass");
            // A pass lasts until the next one needs its end, and so outlives its event.
            c.pass(|c| {
                for _ in 0..args.get("changes").unwrap_or(1) {
                    c.insert_label(c"PSO: 00c0ffee", [0.8, 0.8, 0.3, 1.0]);
                    c.draw(0);
                }
                c.draw(work);
                c.end_label();
                EVENTS.get(index + 1).inspect(|(next, _)| c.begin_label(Some(next)));
            });
            close_region();
        }
        c.insert_label(c"the game's marker", [1.0; 4]);
        close_region();
    };
    for _ in 0..args.frames() {
        present(&[&swapchain], &[gpu.record(Usage::Reusable, list), barrier]);
    }
}

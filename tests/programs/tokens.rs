//! A compute program with the habits of llama.cpp.

use ash::vk;

use crate::args::Args;
use crate::gpu::{Gpu, Options};

/// Each token opens the queue label `graph` and never closes it. It has one submission with three large dispatches and
/// two small ones, all parted by barriers, and one with only a barrier. One submission comes before the first token.
///
/// - `together` leaves out the barrier between the small dispatches.
/// - `numbered` puts the large ones in a label with a counter, and the small ones in `norm`.
pub fn tokens(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let graph = vk::DebugUtilsLabelEXT::default().label_name(c"graph");
    gpu.run(|c| c.pass(|c| c.draw(1)));
    for token in 0..args.frames() {
        // SAFETY: the queue is used from one thread.
        unsafe { (gpu.labels.queue_begin_debug_utils_label_ext)(gpu.queue, &graph) };
        gpu.run(|c| {
            let part = |name: &str, calls, groups, has_barriers| {
                let dispatches = |c: &crate::gpu::Recorder| {
                    for _ in 0..calls {
                        c.dispatch_groups(groups);
                        if has_barriers {
                            c.barrier(&[]);
                        }
                    }
                };
                if args.flag("numbered") { c.label(name, dispatches) } else { dispatches(c) }
            };
            part(
                &format!("multiply {}", 6000 + u64::from(token)),
                3,
                args.get("groups").unwrap_or(32),
                true,
            );
            part("norm", 2, 1, !args.flag("together"));
        });
        gpu.run(|c| c.barrier(&[]));
    }
}

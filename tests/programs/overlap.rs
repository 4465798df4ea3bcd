//! Many small pieces of labelled work, which the GPU may overlap unless barriers part them.

use crate::args::{Args, pause};
use crate::gpu::{Gpu, Options, Recorder, Usage};

/// Each frame is one submission of `count` dispatches, each in a label `piece N`, and all in the label `all`.
///
/// - `barriers` puts one after each label.
/// - `usage=unflagged` records each frame without `ONE_TIME_SUBMIT`, and `usage=fresh` does so in a new buffer.
///   `usage=once` records only the first frame, and `usage=settles` only the first 20.
/// - `long=N` makes that piece long in every frame, and `spike=F` makes piece 50 very long in that frame.
/// - `rare=F` renames piece 100 to `rare` in that frame, and `pause-at=F` pauses before that frame.
pub fn overlap(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let usage = if args.flag("usage") { Usage::Reusable } else { Usage::OneTime };
    let mut buffer = gpu.allocate(gpu.pool, usage);
    for frame in 0..args.frames() {
        if args.get("pause-at") == Some(frame) {
            pause();
        }
        if args.text("usage") == "fresh" {
            // SAFETY: the buffer is not pending.
            unsafe { gpu.device.free_command_buffers(gpu.pool, &[buffer]) };
            buffer = gpu.allocate(gpu.pool, usage);
        }
        if !matches!((args.text("usage"), frame), ("once", 1..) | ("settles", 20..)) {
            gpu.record_into(buffer, usage, |c| c.label("all", |c| pieces(c, args, frame)));
        }
        gpu.submit_and_wait(&[buffer]);
    }
}

fn pieces(c: &Recorder, args: &Args, frame: u32) {
    for piece in 0..args.get("count").unwrap_or(200u32) {
        let is_rare = piece == 100 && args.get("rare") == Some(frame);
        let groups = match piece {
            50 if args.get("spike") == Some(frame) => 60_000,
            _ if args.get("long") == Some(piece) => 1_000,
            _ => 0,
        };
        c.label(&if is_rare { "rare".into() } else { format!("piece {piece}") }, |c| {
            c.dispatch_groups(groups)
        });
        if args.flag("barriers") {
            c.barrier(&[]);
        }
    }
}

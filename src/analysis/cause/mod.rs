//! Finds the kind of work whose time grew in a hitch, and the call, scope or pass to blame.

mod baseline;
mod families;
mod gpu;
mod outline;
mod pass_growth;
mod threads;

use baseline::Baseline;
pub use baseline::COMPARED_FRAMES;
use gpu::{GpuGrowth, Slower};
pub use outline::Outline;
use threads::Threads;

use crate::engines::Engine;
use crate::model::{Cause, CpuKind, Hitch};

/// Finds the cause of the hitch in `frames[place]` by comparing it with the frames before it. The later frames are
/// needed because they hold the calls that outlasted it.
pub fn explain(
    frames: &[&Outline],
    place: usize,
    excess_ns: u64,
    engine: Option<&'static Engine>,
) -> Hitch {
    let baseline = Baseline::new(frames, place, excess_ns);
    let (threads, gpu) = (Threads::new(&baseline), GpuGrowth::of(&baseline));
    let on_path = |kind| threads.calls(&|event| event.kind == kind && threads.may_delay(event));
    let on_frame_thread = |kinds: [CpuKind; 2]| {
        threads.calls(&|event| kinds.contains(&event.kind) && threads.is_frame_thread(event.thread))
    };
    let (compile, allocation) = (on_path(CpuKind::Compile), on_path(CpuKind::Allocation));
    let mut wait = on_frame_thread([CpuKind::Wait, CpuKind::Submit]);
    let mut present = on_frame_thread([CpuKind::Present, CpuKind::Acquire]);

    // Time spent waiting for the GPU or for another thread is attributed to the work that was awaited.
    let elsewhere = [&compile, &allocation]
        .into_iter()
        .filter(|work| work.blame.thread != baseline.hitch().thread);
    let mut awaited_ns = elsewhere.map(|work| work.ns).fold(gpu.ns, u64::saturating_add);
    for blocked in [&mut wait, &mut present] {
        let attributed_ns = blocked.ns.min(awaited_ns);
        (blocked.ns, awaited_ns) = (blocked.ns - attributed_ns, awaited_ns - attributed_ns);
        blocked.blame.ns = blocked.blame.ns.min(blocked.ns);
    }
    let explained = [gpu.ns, compile.ns, allocation.ns, wait.ns, present.ns];
    let unexplained_ns = explained.into_iter().fold(baseline.to_explain_ns, u64::saturating_sub);
    let own_ns = unexplained_ns.min(threads.outside_calls_ns());

    // Of causes that grew alike, the last wins.
    let candidates = [
        (Cause::PipelineCompile, compile.ns),
        (Cause::Allocation, allocation.ns),
        (Cause::Gpu, gpu.ns),
        (Cause::Wait, wait.ns),
        (Cause::Present, present.ns),
        (Cause::Cpu, own_ns),
    ];
    let cause = candidates.into_iter().max_by_key(|it| it.1).map_or(Cause::Cpu, |it| it.0);
    let (blame, all_slower) = match cause {
        Cause::PipelineCompile => (compile.blame, false),
        Cause::Allocation => (allocation.blame, false),
        Cause::Wait => (wait.blame, false),
        Cause::Present => (present.blame, false),
        Cause::Cpu => (threads.own_code(own_ns, engine), false),
        Cause::Gpu => match gpu.blame(engine) {
            Slower::Some(blame) => (blame, false),
            Slower::All(blame) => (blame, true),
        },
    };
    Hitch {
        cause,
        name: blame.name,
        all_slower,
        excess_ns: excess_ns.min(baseline.hitch().took_ns()),
        cause_ns: Some(blame.ns),
        compared_frames: Some(baseline.places.len() as u32),
        thread: blame.thread,
        concurrent: threads.concurrent(),
    }
}

#[cfg(test)]
mod tests;

//! A label that comes only now and then.

use ash::{ext, vk};

use crate::args::Args;
use crate::gpu::{Gpu, Options, Recorder, Swapchain, Usage, present};

/// Each frame submits `before N`, `middle N` and `after N`, and with `window` presents. In the frames
/// listed by `in=A,B`, the label `rare`, made as `kind` says, takes the place of `middle N`.
pub fn rare_label(args: &Args) {
    let mut options = Options::from(args);
    if args.text("kind") == "marker" {
        options.instance_extensions.push(ext::debug_report::NAME.into());
        options.device_extensions.push(ext::debug_marker::NAME.into());
    }
    let gpu = Gpu::new(&options);
    let swapchain = options.window.then(|| Swapchain::new(&gpu));
    let early = [Usage::Reusable, Usage::Secondary]
        .map(|usage| gpu.record(usage, |c| c.label("rare", work)));
    for frame in 0..args.frames() {
        let usual = |name| gpu.run(|c| c.label(&format!("{name} {frame}"), work));
        usual("before");
        if args.text("in").split(',').any(|listed| listed.parse() == Ok(frame)) {
            submit_rare(&gpu, args.text("kind"), early);
        } else {
            usual("middle");
        }
        usual("after");
        swapchain.iter().for_each(|swapchain| present(&[swapchain], &[]));
    }
}

fn work(c: &Recorder) {
    c.dispatch(1);
}

#[expect(deprecated, reason = "old engines use markers")]
fn submit_rare(gpu: &Gpu, kind: &str, [reusable, secondary]: [vk::CommandBuffer; 2]) {
    let label = vk::DebugUtilsLabelEXT::default().label_name(c"rare");
    let begin = |c: &Recorder| {
        c.begin_label(Some(c"rare"));
        work(c);
    };
    // SAFETY: the extensions are enabled, the buffers are recording, and one thread uses the queue.
    unsafe {
        match kind {
            "" => gpu.run(|c| c.label("rare", work)),
            "resubmitted" => gpu.submit_and_wait(&[reusable]),
            "secondary" => gpu.run(|c| c.execute(&[secondary])),
            "endless" => gpu.run(begin),
            "spanning" => {
                gpu.run(begin);
                gpu.run(|c| c.label("inner", work));
                gpu.run(|c| {
                    work(c);
                    c.end_label();
                });
            }
            "inserted" => gpu.run(|c| {
                (gpu.labels.cmd_insert_debug_utils_label_ext)(c.buffer, &label);
                work(c);
            }),
            "queue" => {
                (gpu.labels.queue_begin_debug_utils_label_ext)(gpu.queue, &label);
                gpu.run(work);
                gpu.run(work);
                (gpu.labels.queue_end_debug_utils_label_ext)(gpu.queue);
            }
            "queue-inserted" => {
                (gpu.labels.queue_insert_debug_utils_label_ext)(gpu.queue, &label);
                gpu.run(work);
            }
            "marker" => gpu.run(|c| {
                let markers = ext::debug_marker::Device::new(&gpu.instance.raw, &gpu.device);
                let marker = vk::DebugMarkerMarkerInfoEXT::default().marker_name(c"rare");
                markers.cmd_debug_marker_begin(c.buffer, &marker);
                work(c);
                markers.cmd_debug_marker_end(c.buffer);
            }),
            other => panic!("no kind is {other}"),
        }
    }
}

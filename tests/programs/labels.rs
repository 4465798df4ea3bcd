//! Every kind of label, sound and unsound.

use std::ffi::CString;

use ash::{ext, vk};

use crate::args::Args;
use crate::gpu::{Gpu, Instance, Options, Recorder, Swapchain, Usage, present};

/// An older engine, which uses `VK_EXT_debug_marker` only if the device lists it.
#[expect(deprecated, reason = "old engines are the point")]
pub fn markers(args: &Args) {
    let mut options = Options::from(args);
    options.instance_extensions = vec![ext::debug_report::NAME.into()];
    options.device_extensions.push(ext::debug_marker::NAME.into());
    let instance = Instance::new(&options);
    assert!(crate::creation::lists(&instance, ext::debug_marker::NAME));
    let gpu = Gpu::on(&instance, &options);
    let markers = ext::debug_marker::Device::new(&instance.raw, &gpu.device);
    let named = |name| vk::DebugMarkerMarkerInfoEXT::default().marker_name(name);
    let pool = vk::DebugMarkerObjectNameInfoEXT::default()
        .object_type(vk::DebugReportObjectTypeEXT::COMMAND_POOL)
        .object(vk::Handle::as_raw(gpu.pool))
        .object_name(c"the pool");
    // SAFETY: the extension is enabled, and the pool is live.
    unsafe { markers.debug_marker_set_object_name(&pool).unwrap() };
    for _ in 0..args.frames() {
        // SAFETY: the extension is enabled, and the buffer is recording.
        gpu.run(|c| unsafe {
            markers.cmd_debug_marker_begin(c.buffer, &named(c"outer"));
            markers.cmd_debug_marker_insert(c.buffer, &named(c"note"));
            markers.cmd_debug_marker_begin(c.buffer, &named(c"inner"));
            c.dispatch(1);
            markers.cmd_debug_marker_end(c.buffer);
            markers.cmd_debug_marker_end(c.buffer);
        });
    }
}

/// Each frame has the queue label `physics` around three submissions, the second one empty, and
/// then a fourth that presents.
pub fn queue_labels(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let swapchain = Swapchain::new(&gpu);
    let physics = vk::DebugUtilsLabelEXT::default().label_name(c"physics");
    for _ in 0..args.frames() {
        // SAFETY: the queue is used from one thread.
        unsafe {
            (gpu.labels.queue_begin_debug_utils_label_ext)(gpu.queue, &physics);
            gpu.run(|c| c.label("collide", |c| c.dispatch(1)));
            gpu.submit_and_wait(&[]);
            gpu.run(|c| c.label("solve", |c| c.dispatch(1)));
            (gpu.labels.queue_end_debug_utils_label_ext)(gpu.queue);
        }
        present(&[&swapchain], &[]);
    }
}

/// A label whose `name` is null, empty, huge, not UTF-8 or full of punctuation, then a plain one.
pub fn odd_names(args: &Args) {
    let name: Option<CString> = match args.text("name") {
        "null" => None,
        "empty" => Some(c"".into()),
        // Three bytes each, so that a cut at a round length falls inside a character.
        "huge" => Some(CString::new("影".repeat(400_000)).unwrap()),
        "latin1" => Some(c"caf\xe9 noir".into()),
        "punctuation" => Some(c"\"a\\b\"\n\x1b[2J".into()),
        other => panic!("no name is {other}"),
    };
    let gpu = Gpu::new(&Options::from(args));
    for _ in 0..args.frames() {
        gpu.run(|c| {
            c.begin_label(name.as_deref());
            c.dispatch(1);
            c.end_label();
            c.label("plain", |c| c.dispatch(1));
        });
    }
}

/// Each frame ends a label that it never began (`stray-end`), or else begins one that never ends.
pub fn unbalanced(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let buffer = gpu.record(Usage::Reusable, |c| {
        if args.flag("stray-end") {
            c.end_label();
        } else {
            c.begin_label(Some(c"endless"));
        }
        c.label("plain", |c| c.dispatch(1));
    });
    for _ in 0..args.frames() {
        gpu.submit_and_wait(&[buffer]);
    }
}

/// Resubmits a buffer whose one pass inserts `count` labels, with a draw after each.
pub fn notes(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let note = |c: &Recorder, number: u32| {
        c.insert_label(&CString::new(format!("note {number}")).unwrap(), [1.0; 4]);
        c.draw(0);
    };
    let notes = |c: &Recorder| (0..args.get("count").unwrap()).for_each(|number| note(c, number));
    let buffer = gpu.record(Usage::Reusable, |c| c.pass(notes));
    (0..args.frames()).for_each(|_| gpu.submit_and_wait(&[buffer]));
}

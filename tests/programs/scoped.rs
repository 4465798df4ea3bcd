//! The Rust crate's scopes, as `examples/scopes` has the header's.

use ash::vk::Handle;
use vkshutter_api::{gpu_scope, scope};

use crate::args::Args;
use crate::gpu::{Gpu, Options};

/// `stall=N` sleeps in a scope of frame N.
pub fn scoped(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let instance = &gpu.instance;
    vkshutter_api::connect();
    // SAFETY: the instance has the extension, and outlives the scopes.
    unsafe {
        vkshutter_api::use_labels(|name| {
            instance.entry.get_instance_proc_addr(instance.raw.handle(), name.as_ptr())
        })
    };
    for call in 1..=u64::from(args.frames()) {
        let stalls = args.get("stall") == Some(call - 1);
        std::thread::spawn(move || {
            scope!("ClearBuffer", 0x3399ff, call);
            scope!(&"é".repeat(200));
        })
        .join()
        .unwrap();
        {
            scope!("physics");
            std::thread::sleep(std::time::Duration::from_millis(if stalls { 400 } else { 0 }));
        }
        gpu.run(|c| {
            // SAFETY: the buffer is recording.
            unsafe {
                gpu_scope!(c.buffer.as_raw(), c"Clear", 0xff8000, call);
                c.dispatch(1);
            }
            c.label("ungrouped", |c| c.dispatch(1));
        });
    }
}

mod binding;
mod clock;
mod display;
mod diversion;
mod endpoint;
mod gpus;
mod library;
mod memory;
mod notify;
mod peer;
mod process;
mod signal;
mod socket;
mod stderr;
mod stop;
mod thread;

pub use binding::bind_to_own;
pub use clock::{TIME_DOMAIN, now_ns};
pub use display::{xcb_display_name, xlib_display_name};
pub use diversion::RadvDiversion;
pub use endpoint::{Endpoint, Folders, stop_listening};
pub use gpus::{amdgpu_families, has_gpu_from};
pub use library::{
    CodeOwner, callers, code_owner, library_folders, open_if_loaded, open_library, path_from_bytes,
};
pub use memory::{bounded_bytes, read_up_to};
pub use notify::notify;
pub use peer::Peer;
pub use process::{
    at_exit, executable_name, has_wayland_compositor, keeping_environment, quit_now,
    start_directory, with_variables,
};
pub use signal::{
    as_if_signalled, hold_fatal_signals, holds_signal, ignores_signal, release_held_signal,
    wait_for_held_signal,
};
pub use socket::{Listener, Stream};
pub use stderr::write_stderr;
pub use stop::{StopOnDrop, Stopped, stop_signal};
pub use thread::{spawn, this_thread};

//! The Windows implementation of the platform calls.

mod absent;
mod clock;
mod console;
mod cpu_time;
mod endpoint;
mod executable;
mod exit;
mod file_lock;
mod gpus;
mod home;
mod keys;
mod library;
pub mod loader;
mod memory;
mod peer;
mod pipe;
mod signal_forwarder;
mod thread;
mod token;
mod win32;

pub use absent::*;
pub use clock::{TIME_DOMAIN, calibrated_ns, now_ns};
pub use console::{
    as_if_signalled, hold_fatal_signals, holds_signal, release_held_signal, stderr_room,
    wait_for_held_signal, write_stderr,
};
pub use cpu_time::{ProcessThread, process_cpu_ns, thread_cpu_ns};
pub use endpoint::{Endpoint, Folders};
pub use executable::{executable, invoked_as};
pub use exit::{at_exit, is_last_thread, quit_now};
pub use file_lock::try_lock;
pub use gpus::has_gpu_from;
pub use home::{
    HOME_VARIABLES, cache_home, data_home, home_of, is_registered, manifest_path, register,
    shared_memory_folders, start_directory, unregister, why_loader_ignores_user,
};
pub use keys::Keys;
pub use library::{
    CodeOwner, PathUnit, callers, callers_until, code_owner, library_folders, linux_or_windows,
    open_if_loaded, open_library, path_from_bytes, path_from_units, stay_loaded,
};
pub use memory::read_up_to;
pub use peer::Peer;
pub use pipe::{Listener, Stream};
pub use signal_forwarder::{SignalForwarder, end_as};
pub use thread::{spawn, this_thread};

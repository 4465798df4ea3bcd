mod clock;
mod library;
mod memory;
mod process;
mod stderr;
mod thread;

pub use clock::{TIME_DOMAIN, now_ns};
pub use library::{
    CodeOwner, callers, code_owner, library_folders, open_if_loaded, open_library, path_from_bytes,
};
pub use memory::{bounded_bytes, read_up_to};
pub use process::{at_exit, executable_name, keeping_environment, quit_now, start_directory};
pub use stderr::write_stderr;
pub use thread::spawn;

//! The hotkey: listening for it in the program's windows, and telling the player what came of it.

mod binding;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod desktop;
mod thread;
mod window;

pub use binding::Binding;
pub use desktop::HotkeyWindow;
pub use window::Window;

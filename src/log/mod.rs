//! The layer's lines on standard error, and under Steam in a file too.
//!
//! Nothing here is thread-local, because lines are also written while the process exits.

mod stderr;

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

pub use stderr::flush;

use crate::config::LogLevel;
use crate::os;

static LEVEL: AtomicU8 = AtomicU8::new(LogLevel::Info as u8);

pub fn set_level(level: LogLevel) {
    LEVEL.store(level as u8, Ordering::Relaxed);
}

pub fn enabled(level: LogLevel) -> bool {
    level as u8 <= LEVEL.load(Ordering::Relaxed)
}

pub fn write(level: LogLevel, message: fmt::Arguments<'_>) {
    let prefix = match level {
        LogLevel::Error => "error: ",
        LogLevel::Warn => "warning: ",
        _ => "",
    };
    // Names come from the program, and must neither steer the terminal nor break the line.
    let text = message.to_string().replace(char::is_control, "\u{fffd}");
    stderr::write(format!("vkshutter: {prefix}{text}\n"));
    os::log_file::add(&format!("{prefix}{text}"));
}

/// Logs a line if its level is enabled, as in `log!(Warn, "…", …)`.
macro_rules! log {
    ($level:ident, $($message:tt)*) => {
        if $crate::log::enabled($crate::config::LogLevel::$level) {
            $crate::log::write($crate::config::LogLevel::$level, format_args!($($message)*));
        }
    };
}
pub(crate) use log;

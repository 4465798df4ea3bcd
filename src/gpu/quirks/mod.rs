//! What we do differently for drivers that don't behave as Vulkan says.

mod known_commands;
mod placeholders;
mod push_constants;
mod table;

pub use known_commands::{is_unknown_command, may_do_work};
pub(super) use placeholders::Placeholders;
pub use push_constants::PushConstants;
pub use table::Quirks;

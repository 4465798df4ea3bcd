//! Gets the Vulkan loader to load the layer, and finds out why it did not.

mod config_files;
mod obstacles;
mod run_layer;
mod search_path;
mod switch;

pub use obstacles::find_obstacle;
pub use run_layer::{Lifetime, RunLayer};
pub use search_path::{entries, is_bare_name};
pub use switch::Switch;

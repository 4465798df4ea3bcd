//! What we keep for each of the program's instances. This runs on the program's threads.

mod creation;
pub mod extensions;
mod state;
pub mod surfaces;
mod vendors;

pub use creation::{create, destroy};
pub use state::{INSTANCES, Instance};

//! The vkshutter layer, and the types that its command shares with it.

pub mod config;
pub mod model;

//! The `vkshutter` command, run as a user runs it, in a home folder of its own.

mod counters;
mod doctor;
mod home;
mod install;
mod listing;
mod loader;
mod manual;
mod not_loaded;
mod read;
mod run;
mod shaders;
mod signals;
mod steam;
mod trigger;

//! State that exists once in the program's process.

pub mod exit;

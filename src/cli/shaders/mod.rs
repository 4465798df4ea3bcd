//! `vkshutter shaders`.

pub const SUBCOMMANDS: &[crate::Subcommand] = &[];

//! The commands that read sidecars.

pub const SUBCOMMANDS: &[crate::Subcommand] = &[];

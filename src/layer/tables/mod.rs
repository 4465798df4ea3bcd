//! The tables of hooked device functions. An entry holds when the function is hooked, its signature, and its handler.

mod actions;
mod commands;
mod device_calls;
mod hook;

use std::ffi::CStr;

use crate::device::NextFunctions;
use crate::vk;
use hook::{ACTIONS, COMMANDS, DEVICE_CALLS, Hook};

static TABLES: [(usize, &[Hook]); 3] = [
    (DEVICE_CALLS, &device_calls::HOOKS),
    (COMMANDS, &commands::HOOKS),
    (ACTIONS, &actions::HOOKS),
];

/// Returns each hook with its table and its slot.
fn all() -> impl Iterator<Item = (&'static Hook, (usize, usize))> {
    TABLES.iter().flat_map(|&(table, hooks)| {
        hooks.iter().enumerate().map(move |(slot, hook)| (hook, (table, slot)))
    })
}

pub fn find(name: &CStr) -> Option<(&'static Hook, (usize, usize))> {
    all().find(|(hook, _)| hook.name == name)
}

/// Looks up the next layer's function for every hook.
pub fn load_next(lookup: &dyn Fn(&CStr) -> vk::PFN_vkVoidFunction) -> NextFunctions {
    let mut next: NextFunctions = [[None; _]; _];
    all().for_each(|(hook, (table, slot))| next[table][slot] = lookup(hook.name));
    next
}

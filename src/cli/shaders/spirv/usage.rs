//! Finds the variables that an entry point statically uses, and which parts of them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rspirv::spirv::Op;

use super::module::{EntryPoint, Module};

/// The indices of one access chain, with `None` for an index that is not constant.
/// The access may reach anything beneath its last index, so an empty path stands for the whole variable.
pub type Path = Vec<Option<u32>>;

/// Returns the accesses to each variable, by the variable's id, in all the functions that the entry point can call.
pub fn accesses(module: &Module, entry: &EntryPoint) -> BTreeMap<u32, BTreeSet<Path>> {
    let mut accesses = BTreeMap::<u32, BTreeSet<Path>>::new();
    let (mut pending, mut called) = (vec![entry.function], HashSet::from([entry.function]));
    let is_variable = |id: &u32| module.variable(*id).is_some();
    while let Some(function) = pending.pop() {
        for it in module.body(function) {
            if it.op() == Op::FunctionCall && called.insert(it.operand(2)) {
                pending.push(it.operand(2));
            }
            // Most instructions name no variable, and the grammar is slow to search.
            if !it.operands.iter().any(is_variable) {
                continue;
            }
            let mut path = Path::new();
            if matches!(it.op(), Op::AccessChain | Op::InBoundsAccessChain) {
                let index = |&id: &u32| module.constants.integer(id)?.try_into().ok();
                path.extend(it.operands_from(3).iter().map(index));
            }
            for id in it.pointer_operands().into_iter().filter(is_variable) {
                accesses.entry(id).or_default().insert(path.clone());
            }
        }
    }
    // With variable pointers, a private variable can start out as a pointer to a buffer.
    let used = accesses.keys().filter_map(|&id| module.variable(id));
    let initializers: Vec<_> =
        used.flat_map(|it| it.pointer_operands()).filter(is_variable).collect();
    for id in initializers {
        accesses.entry(id).or_default().insert(Path::new());
    }
    accesses
}

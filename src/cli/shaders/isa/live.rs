//! Counts the registers that hold a value which is still needed.

use serde::Serialize;

use super::dataflow::{RegisterSet, propagate, reversed};
use super::flow::ControlFlow;
use super::lanes::{Node, StateGraph};
use super::operands::{ANY_LANE, Access, Effect, PARTS, effects};
use super::parse::{Line, VCC};

/// The number of registers that hold a needed value, just before an instruction or just after it, whichever is larger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Live {
    pub live_vgprs: u32,
    pub live_sgprs: u32,
}

/// The hardware fills in no more VGPRs than this. The limit keeps out `v128`, which is how RADV prints an undefined operand.
const MAX_VECTOR_INPUTS: u32 = 32;

/// The registers that are live before each instruction, and those that are live after it.
type LiveSets = Vec<[RegisterSet; 2]>;

/// Returns the live registers at each instruction. VGPRs are followed for one lane, and SGPRs for the whole wave.
pub fn count(lines: &[Line], flow: &ControlFlow, generation: u32) -> Vec<Live> {
    let effects = effects(lines, generation);
    let mut vector = vec![[RegisterSet::default(); 2]; lines.len()];
    let mut scalar = vector.clone();

    let lane = StateGraph::of(lines, &effects, flow);
    let vector_inputs =
        inputs(effects.iter().map(all_parts)) & RegisterSet::of(0..MAX_VECTOR_INPUTS);
    for part in 0..PARTS {
        let access = |node: Node| match node.is_active || part == ANY_LANE {
            true => effects[node.at].vector[part],
            false => Access::default(),
        };
        add_live(&lane, vector_inputs, access, &mut vector);
    }

    let nodes = (0..lines.len()).map(|at| Node { at, is_active: true }).collect();
    let wave = StateGraph { nodes, graph: flow.graph() };
    let scalar_inputs = inputs(effects.iter().map(|effect| effect.scalar));
    add_live(&wave, scalar_inputs, |node| effects[node.at].scalar, &mut scalar);

    let numbered = RegisterSet::of(0..VCC);
    let live = |(vector, scalar): (&[RegisterSet; 2], &[RegisterSet; 2])| Live {
        live_vgprs: vector[0].count().max(vector[1].count()),
        live_sgprs: (scalar[0] & numbered).count().max((scalar[1] & numbered).count()),
    };
    vector.iter().zip(&scalar).map(live).collect()
}

fn all_parts(effect: &Effect) -> Access {
    effect.vector.iter().fold(Access::default(), |all, part| Access {
        reads: all.reads | part.reads,
        writes: all.writes | part.writes,
        ..all
    })
}

/// Returns the registers that the hardware must have filled in, because the listing reads them before it writes them.
fn inputs(accesses: impl DoubleEndedIterator<Item = Access>) -> RegisterSet {
    accesses
        .rev()
        .fold(RegisterSet::default(), |later, access| (later - access.writes) | access.reads)
}

/// Adds the live registers to `live`. A register is live where some path has written it and some path will read it.
fn add_live(
    states: &StateGraph,
    inputs: RegisterSet,
    access: impl Fn(Node) -> Access,
    live: &mut LiveSets,
) {
    let access = |node: usize| access(states.nodes[node]);
    let all = 0..states.nodes.len();
    let filled =
        propagate(&states.graph, all.clone(), |node, before| before | inputs | access(node).writes);
    let needed_before = |node, after| (after - access(node).replaces) | access(node).reads;
    let needed = propagate(&reversed(&states.graph), all.clone().rev(), needed_before);
    for node in all {
        let filled = filled[node] | inputs;
        let [before, after] = &mut live[states.nodes[node].at];
        *before |= needed_before(node, needed[node]) & filled;
        // A result needs its register even if nothing reads it.
        *after |= (needed[node] & filled) | access(node).writes;
    }
}

//! Counts the registers that hold a value which is still needed.

use super::Live;
use super::bits::{Set, propagate, reversed};
use super::flow::Flow;
use super::lanes::{Node, Paths};
use super::operands::{ANY_LANE, Access, Effect, PARTS, effects};
use super::parse::{Line, VCC};

/// The hardware fills in no more. RADV writes an operand that has no value as `v128`.
const MOST_VECTOR_INPUTS: u32 = 32;

/// For each instruction, what is live before it and after it.
type Edges = Vec<[Set; 2]>;

pub fn count(lines: &[Line], flow: &Flow, generation: u32) -> Vec<Live> {
    let effects = effects(lines, generation);
    let mut vector = vec![[Set::default(); 2]; lines.len()];
    let mut scalar = vector.clone();

    let lane = Paths::of(lines, &effects, flow);
    let vector_inputs = inputs(effects.iter().map(all_parts)) & Set::of(0..MOST_VECTOR_INPUTS);
    for part in 0..PARTS {
        let access = |node: Node| match node.is_active || part == ANY_LANE {
            true => effects[node.at].vector[part],
            false => Access::default(),
        };
        add_live(&lane, vector_inputs, access, &mut vector);
    }

    let nodes = (0..lines.len()).map(|at| Node { at, is_active: true }).collect();
    let wave = Paths { nodes, graph: flow.graph() };
    let scalar_inputs = inputs(effects.iter().map(|effect| effect.scalar));
    add_live(&wave, scalar_inputs, |node| effects[node.at].scalar, &mut scalar);

    let numbered = Set::of(0..VCC);
    let live = |(vector, scalar): (&[Set; 2], &[Set; 2])| Live {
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

/// What the hardware must have filled in: the listing reads it before it first writes it.
fn inputs(accesses: impl DoubleEndedIterator<Item = Access>) -> Set {
    accesses.rev().fold(Set::default(), |later, access| (later - access.writes) | access.reads)
}

/// A register is live where some path has given it a value and some path will read that.
fn add_live(paths: &Paths, inputs: Set, access: impl Fn(Node) -> Access, live: &mut Edges) {
    let access = |node: usize| access(paths.nodes[node]);
    let all = 0..paths.nodes.len();
    let filled =
        propagate(&paths.graph, all.clone(), |node, before| before | inputs | access(node).writes);
    let needed_before = |node, after| (after - access(node).replaces) | access(node).reads;
    let needed = propagate(&reversed(&paths.graph), all.clone().rev(), needed_before);
    for node in all {
        let filled = filled[node] | inputs;
        let [before, after] = &mut live[paths.nodes[node].at];
        *before |= needed_before(node, needed[node]) & filled;
        // A result needs its register even if nothing reads it.
        *after |= (needed[node] & filled) | access(node).writes;
    }
}

//! Sets of registers, and data flow over them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

/// Register numbers below 256.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Set(u128, u128);

impl Set {
    pub fn of(registers: Range<u32>) -> Self {
        registers.take_while(|&r| r < 256).fold(Self::default(), |set, r| {
            set | if r < 128 { Self(1 << r, 0) } else { Self(0, 1 << (r - 128)) }
        })
    }

    pub fn one(register: u32) -> Self {
        Self::of(register..register + 1)
    }

    pub fn has(self, register: u32) -> bool {
        self.meets(Self::one(register))
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::default()
    }

    pub fn count(self) -> u32 {
        self.0.count_ones() + self.1.count_ones()
    }
}

impl BitOr for Set {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0, self.1 | other.1)
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for Set {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0, self.1 & other.1)
    }
}

impl Sub for Set {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0, self.1 & !other.1)
    }
}

/// For each node, the nodes that it leads to.
pub type Graph = Vec<Vec<usize>>;

pub fn reversed(graph: &Graph) -> Graph {
    let mut reversed = vec![Vec::new(); graph.len()];
    for (from, targets) in graph.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// Pushes sets along the edges, through `transfer` at each node, until nothing changes. Returns
/// what arrives at each node. Nodes are first visited in the given order.
pub fn propagate(
    graph: &Graph,
    order: impl DoubleEndedIterator<Item = usize>,
    transfer: impl Fn(usize, Set) -> Set,
) -> Vec<Set> {
    let mut arriving = vec![Set::default(); graph.len()];
    let mut is_pending = vec![true; graph.len()];
    let mut pending: Vec<_> = order.rev().collect();
    while let Some(node) = pending.pop() {
        is_pending[node] = false;
        let leaving = transfer(node, arriving[node]);
        for &next in &graph[node] {
            if arriving[next] | leaving != arriving[next] {
                arriving[next] |= leaving;
                if !std::mem::replace(&mut is_pending[next], true) {
                    pending.push(next);
                }
            }
        }
    }
    arriving
}

//! Sets of registers, and a data flow solver that works on them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

/// A set of register numbers below 256, which covers both the vector and the scalar file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RegisterSet(u128, u128);

impl RegisterSet {
    pub fn of(registers: Range<u32>) -> Self {
        registers.take_while(|&r| r < 256).fold(Self::default(), |set, r| {
            set | if r < 128 { Self(1 << r, 0) } else { Self(0, 1 << (r - 128)) }
        })
    }

    pub fn one(register: u32) -> Self {
        Self::of(register..register + 1)
    }

    pub fn has(self, register: u32) -> bool {
        self.intersects(Self::one(register))
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::default()
    }

    pub fn count(self) -> u32 {
        self.0.count_ones() + self.1.count_ones()
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0, self.1 | other.1)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0, self.1 & other.1)
    }
}

impl Sub for RegisterSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0, self.1 & !other.1)
    }
}

/// A directed graph, stored as the successors of each node.
pub type Graph = Vec<Vec<usize>>;

pub fn reversed(graph: &Graph) -> Graph {
    let mut reversed = vec![Vec::new(); graph.len()];
    for (from, targets) in graph.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// Pushes sets along the edges, through `transfer` at each node, until nothing changes. Returns the set that arrives
/// at each node. The nodes are first visited in `order`, which affects only how soon the sets settle.
pub fn propagate(
    graph: &Graph,
    order: impl DoubleEndedIterator<Item = usize>,
    transfer: impl Fn(usize, RegisterSet) -> RegisterSet,
) -> Vec<RegisterSet> {
    let mut arriving = vec![RegisterSet::default(); graph.len()];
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

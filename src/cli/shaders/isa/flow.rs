//! Finds where a wave can go after each instruction, and divides a listing into basic blocks.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::dataflow::Graph;
use super::parse::Line;

/// A basic block, which holds the instructions `begin..end`.
#[derive(Debug, Serialize)]
pub struct Block {
    /// A block has at least one label, and it has several if jumps name it in several ways.
    pub labels: Vec<String>,
    pub begin: usize,
    pub end: usize,
}

/// An edge of the control flow graph. `from` and `to` are indices of blocks.
#[derive(Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// This is true for a branch, and false for falling through to the next block.
    pub taken: bool,
    /// This is true for an edge that closes a loop.
    pub back: bool,
}

/// The successors of each instruction, as the whole wave sees them.
pub struct ControlFlow {
    /// Each entry is the index of the instruction that this one may jump to.
    pub targets: Vec<Option<usize>>,
    /// An entry is true if that instruction may go on to the next one.
    pub falls_through: Vec<bool>,
    /// This is true if the target of every jump is known. Live registers can be counted only then.
    pub is_complete: bool,
}

impl ControlFlow {
    pub fn of(lines: &[Line]) -> Self {
        let labelled = lines.iter().enumerate();
        let labels: HashMap<_, _> = labelled
            .flat_map(|(index, line)| line.labels.iter().map(move |label| (label.as_str(), index)))
            .collect();
        let addresses = Addresses::of(lines);
        let mut flow = Self { targets: Vec::new(), falls_through: Vec::new(), is_complete: true };
        for (index, line) in lines.iter().enumerate() {
            let name = line.mnemonic.as_str();
            let is_branch = name == "s_branch" || name.starts_with("s_cbranch");
            let target = if is_branch {
                let label = last_word(line);
                labels.get(label).copied().or_else(|| addresses.branch(index, label))
            } else if name.starts_with("s_setpc") {
                addresses.long_jump(&lines[..index])
            } else {
                None
            };
            let jumps = is_branch || name.starts_with("s_setpc") || name.starts_with("s_swappc");
            flow.is_complete &= jumps == target.is_some();
            let stops = ["s_branch", "s_endpgm", "s_setpc"].iter().any(|it| name.starts_with(it));
            flow.targets.push(target);
            flow.falls_through.push(!stops && index + 1 < lines.len());
        }
        flow
    }

    pub fn graph(&self) -> Graph {
        let next = |at: usize| {
            self.falls_through[at].then_some(at + 1).into_iter().chain(self.targets[at])
        };
        (0..self.falls_through.len()).map(|at| next(at).collect()).collect()
    }

    pub fn blocks(&self, lines: &[Line]) -> (Vec<Block>, Vec<Edge>) {
        let mut blocks = Vec::<Block>::new();
        let mut block_of = Vec::new();
        let targets: HashSet<_> = self.targets.iter().flatten().collect();
        let (mut last_label, mut unlabelled) = ("entry", 0);
        for (at, line) in lines.iter().enumerate() {
            if let Some(label) = line.labels.last() {
                (last_label, unlabelled) = (label, 0);
            }
            let follows_jump =
                at == 0 || !self.falls_through[at - 1] || self.targets[at - 1].is_some();
            if follows_jump || targets.contains(&at) || !line.labels.is_empty() {
                let labels = match unlabelled {
                    0 if line.labels.is_empty() => vec![last_label.to_owned()],
                    0 => line.labels.clone(),
                    count => vec![format!("{last_label}.{count}")],
                };
                unlabelled += 1;
                blocks.push(Block { labels, begin: at, end: at });
            }
            block_of.push(blocks.len() - 1);
            blocks[block_of[at]].end += 1;
        }
        let mut edges = Vec::new();
        for (from, block) in blocks.iter().enumerate() {
            let fall = Edge { from, to: from + 1, taken: false, back: false };
            let branch = |at: usize| Edge { from, to: block_of[at], taken: true, back: false };
            edges.extend(self.falls_through[block.end - 1].then_some(fall));
            edges.extend(self.targets[block.end - 1].map(branch));
        }
        mark_back_edges(blocks.len(), &mut edges);
        (blocks, edges)
    }
}

fn last_word(line: &Line) -> &str {
    line.text.rsplit(' ').next().unwrap_or_default()
}

/// The byte offset of each instruction. A jump of over 128 KiB has no label, so its target is found by its distance.
struct Addresses(Vec<usize>);

impl Addresses {
    /// The result is empty unless every instruction's size is known, since one gap would shift all later offsets.
    fn of(lines: &[Line]) -> Self {
        let begin = |next: &mut usize, line: &Line| {
            Some((line.bytes > 0).then(|| std::mem::replace(next, *next + line.bytes)))
        };
        Self(lines.iter().scan(0, begin).collect::<Option<_>>().unwrap_or_default())
    }

    /// Returns the instruction that starts `bytes` past the end of the one-word instruction at `index`.
    fn after(&self, index: usize, bytes: isize) -> Option<usize> {
        self.0.binary_search(&(self.0.get(index)? + 4).checked_add_signed(bytes)?).ok()
    }

    /// Returns a branch's target. The operand is a signed 16-bit count of words, which some listings print as unsigned.
    fn branch(&self, index: usize, operand: &str) -> Option<usize> {
        self.after(index, 4 * isize::from(operand.parse::<i32>().ok()? as i16))
    }

    /// Returns the target of the `s_setpc` that follows `lines`. The compiler builds it from `s_getpc` and the addition of
    /// a distance, and may then add a few instructions that restore `scc`.
    fn long_jump(&self, lines: &[Line]) -> Option<usize> {
        let mut last = (0..lines.len()).rev().take(6);
        let index = last.find(|&index| lines[index].mnemonic.starts_with("s_getpc"))?;
        let addition = lines[index..].iter().find(|line| line.mnemonic.starts_with("s_add"))?;
        let distance = u32::from_str_radix(last_word(addition).strip_prefix("0x")?, 16).ok()?;
        self.after(index, distance as i32 as isize)
    }
}

/// Marks each edge that leads to a block on the depth-first path from the entry. Addresses alone can't tell, because a
/// jump to a lower address need not close a loop.
fn mark_back_edges(blocks: usize, edges: &mut [Edge]) {
    let first_edge: Vec<_> = (0..blocks).map(|b| edges.partition_point(|e| e.from < b)).collect();
    let (mut is_seen, mut is_on_path) = (vec![false; blocks], vec![false; blocks]);
    (is_seen[0], is_on_path[0]) = (true, true);
    let mut path = vec![(0, 0)];
    while let Some((block, index)) = path.pop() {
        let Some(edge) = edges.get_mut(index).filter(|edge| edge.from == block) else {
            is_on_path[block] = false;
            continue;
        };
        path.push((block, index + 1));
        edge.back = is_on_path[edge.to];
        if !is_seen[edge.to] {
            (is_seen[edge.to], is_on_path[edge.to]) = (true, true);
            path.push((edge.to, first_edge[edge.to]));
        }
    }
}

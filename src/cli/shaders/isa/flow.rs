//! Where a wave can go after each instruction.

use std::collections::{HashMap, HashSet};

use super::bits::Graph;
use super::parse::Line;
use super::{Block, Edge};

pub struct Flow {
    /// For each instruction, where it may jump to.
    pub targets: Vec<Option<usize>>,
    /// And whether it may go on to the next.
    pub falls: Vec<bool>,
    /// Whether every jump's target is known.
    pub is_complete: bool,
}

impl Flow {
    pub fn of(lines: &[Line]) -> Self {
        let labelled = lines.iter().enumerate();
        let labels: HashMap<_, _> = labelled
            .flat_map(|(index, line)| line.labels.iter().map(move |label| (label.as_str(), index)))
            .collect();
        let addresses = Addresses::of(lines);
        let mut flow = Self { targets: Vec::new(), falls: Vec::new(), is_complete: true };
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
            flow.falls.push(!stops && index + 1 < lines.len());
        }
        flow
    }

    pub fn graph(&self) -> Graph {
        let next = |at: usize| self.falls[at].then_some(at + 1).into_iter().chain(self.targets[at]);
        (0..self.falls.len()).map(|at| next(at).collect()).collect()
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
            let follows_jump = at == 0 || !self.falls[at - 1] || self.targets[at - 1].is_some();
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
            let edge = |to, taken| Edge { from, to, taken, back: false };
            edges.extend(self.falls[block.end - 1].then(|| edge(from + 1, false)));
            edges.extend(self.targets[block.end - 1].map(|at| edge(block_of[at], true)));
        }
        mark_back_edges(blocks.len(), &mut edges);
        (blocks, edges)
    }
}

fn last_word(line: &Line) -> &str {
    line.text.rsplit(' ').next().unwrap_or_default()
}

/// Where each instruction begins. A jump of over 128 KiB is made of ones that have no labels.
struct Addresses(Vec<usize>);

impl Addresses {
    /// None are known unless every instruction's size is.
    fn of(lines: &[Line]) -> Self {
        let begin = |next: &mut usize, line: &Line| {
            Some((line.bytes > 0).then(|| std::mem::replace(next, *next + line.bytes)))
        };
        Self(lines.iter().scan(0, begin).collect::<Option<_>>().unwrap_or_default())
    }

    /// The instruction that lies so many bytes from the end of one that is a word long.
    fn after(&self, index: usize, bytes: isize) -> Option<usize> {
        self.0.binary_search(&(self.0.get(index)? + 4).checked_add_signed(bytes)?).ok()
    }

    /// The operand counts words, in 16 bits that are printed with or without their sign.
    fn branch(&self, index: usize, operand: &str) -> Option<usize> {
        self.after(index, 4 * isize::from(operand.parse::<i32>().ok()? as i16))
    }

    /// The lines end in `s_getpc`, the addition of a distance, and a few that restore `scc`.
    fn long_jump(&self, lines: &[Line]) -> Option<usize> {
        let mut last = (0..lines.len()).rev().take(6);
        let index = last.find(|&index| lines[index].mnemonic.starts_with("s_getpc"))?;
        let addition = lines[index..].iter().find(|line| line.mnemonic.starts_with("s_add"))?;
        let distance = u32::from_str_radix(last_word(addition).strip_prefix("0x")?, 16).ok()?;
        self.after(index, distance as i32 as isize)
    }
}

/// Those that lead to a block on the path from the entry. A jump to a lower address need not be one.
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

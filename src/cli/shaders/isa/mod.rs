//! What a listing of AMD's ISA says: its instructions, control flow and live registers.

mod bits;
mod flow;
mod lanes;
mod live;
mod operands;
mod parse;
#[cfg(test)]
mod tests;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Listing {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize)]
pub struct Instruction {
    pub text: String,
    #[serde(flatten)]
    pub live: Option<Live>,
}

/// How many registers hold a value that is still needed, just before an instruction or just after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Live {
    pub live_vgprs: u32,
    pub live_sgprs: u32,
}

/// The instructions `begin..end`.
#[derive(Debug, Serialize)]
pub struct Block {
    /// Never empty. Jumps may name one block in several ways.
    pub labels: Vec<String>,
    pub begin: usize,
    pub end: usize,
}

/// Its ends index the blocks.
#[derive(Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// A branch, rather than a fall into the next block.
    pub taken: bool,
    /// It closes a loop.
    pub back: bool,
}

impl Listing {
    /// `generation` is 9 for gfx900 and 10 for gfx1030. Whatever falls short is added to `notes`.
    pub fn analyse(text: &str, generation: u32, notes: &mut Vec<String>) -> Option<Self> {
        let lines = parse::lines(text);
        if lines.is_empty() {
            notes.push("the compiler's listing holds no instructions".into());
            return None;
        }
        let flow = flow::Flow::of(&lines);
        let (blocks, edges) = flow.blocks(&lines);
        let undecoded = lines.iter().filter(|line| line.mnemonic.is_empty()).count();
        if undecoded > 0 {
            notes.push(format!(
                "the disassembler failed on {undecoded} of {} instructions, so the live counts \
                 leave their operands out",
                lines.len()
            ));
        }
        if !flow.is_complete {
            notes.push("there are no live counts, as a jump's target is unknown".into());
        }
        let live = flow.is_complete.then(|| live::count(&lines, &flow, generation));
        let instructions = lines.into_iter().enumerate().map(|(index, line)| Instruction {
            text: line.text,
            live: live.as_ref().map(|live| live[index]),
        });
        Some(Self { instructions: instructions.collect(), blocks, edges })
    }

    pub fn peak(&self) -> Option<Live> {
        self.instructions.iter().filter_map(|it| it.live).reduce(|a, b| Live {
            live_vgprs: a.live_vgprs.max(b.live_vgprs),
            live_sgprs: a.live_sgprs.max(b.live_sgprs),
        })
    }
}

//! Analyses a listing of AMD's ISA, to find its instructions, its control flow and its live registers.

mod dataflow;
mod flow;
mod lanes;
mod live;
mod operands;
mod parse;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use flow::{Block, Edge};
pub use live::Live;

/// The ISA of one executable, with its control flow graph.
#[derive(Debug, Serialize)]
pub struct Listing {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

/// One instruction of a listing. It has no live counts if the listing has a jump whose target is unknown.
#[derive(Debug, Serialize)]
pub struct Instruction {
    pub text: String,
    #[serde(flatten)]
    pub live: Option<Live>,
}

impl Listing {
    /// Analyses a compiler's listing, and adds a line to `notes` for each thing that it can't work out.
    /// `generation` is the major version of the architecture, such as 10 for gfx1030.
    pub fn analyse(text: &str, generation: u32, notes: &mut Vec<String>) -> Option<Self> {
        let lines = parse::lines(text);
        if lines.is_empty() {
            notes.push("the compiler's listing holds no instructions".into());
            return None;
        }
        let flow = flow::ControlFlow::of(&lines);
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

    /// Returns the highest counts of live registers. The two may come from different instructions.
    pub fn peak(&self) -> Option<Live> {
        self.instructions.iter().filter_map(|it| it.live).reduce(|a, b| Live {
            live_vgprs: a.live_vgprs.max(b.live_vgprs),
            live_sgprs: a.live_sgprs.max(b.live_sgprs),
        })
    }
}

//! A program's calls as data, which the generator writes and the player and the model read.

use serde::{Deserialize, Serialize};

/// Frame N begins once frame N minus this has finished.
pub const FRAMES_IN_FLIGHT: usize = 3;
/// The debug names of the compute pipelines. Every graphics pipeline is called [`PAINT`].
pub const KERNELS: [&str; 2] = ["cull", "blur"];
pub const PAINT: &str = "paint";

#[derive(Default, Serialize, Deserialize)]
pub struct Stream {
    pub buffers: Vec<Buffer>,
    /// Each ends with a submission, which carries the frame boundary.
    pub frames: Vec<Vec<Step>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    /// A primary buffer, after those of its secondaries that are new.
    Record(usize),
    Label(Label),
    Submit {
        by_submit2: bool,
        batches: Vec<Vec<usize>>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Label {
    Open(String),
    Close,
    Insert(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub reuse: Reuse,
    pub level: Level,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reuse {
    Never,
    InTurn,
    Simultaneous,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Level {
    Primary,
    Secondary,
    InPass { subpass: Subpass, resumes: bool, suspends: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subpass {
    /// Which of a classic pass's two it is, or `None` in dynamic rendering.
    pub index: Option<u32>,
    pub multiview: bool,
}

impl Subpass {
    /// Each kind of pass has a size of its own, and so a name of its own.
    pub fn size(self) -> u32 {
        8 + 8 * u32::from(self.multiview) + 16 * u32::from(self.index.is_some())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Label(Label),
    Dispatch {
        kernel: usize,
        groups: u32,
    },
    Draw {
        instances: u32,
    },
    Fill {
        bytes: u32,
    },
    Barrier,
    /// The program's own. Outside a pass its query is reset first.
    Timestamp,
    BeginPass {
        subpass: Subpass,
        secondaries: bool,
        resumes: bool,
        suspends: bool,
    },
    NextSubpass {
        secondaries: bool,
    },
    EndPass,
    Execute(Vec<usize>),
}

impl Buffer {
    pub fn secondaries(&self) -> impl Iterator<Item = usize> {
        self.commands.iter().flat_map(|command| match command {
            Command::Execute(secondaries) => secondaries.clone(),
            _ => Vec::new(),
        })
    }
}

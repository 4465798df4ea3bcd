//! The frames that are measured. Each is a row of independent pieces of work, every one in a label of its own.

pub const PIECES: u32 = 200;
pub const MAX_GROUPS: u32 = 1056;
pub const MAX_SIDE: u32 = 16;
/// A shader that loops this often takes about 20 µs on an H100.
const LONG: u32 = 2000;
const SHORT: u32 = LONG / 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Piece {
    /// A dispatch of this many groups of 64, which may overlap its neighbours.
    Dispatch(u32),
    DispatchAndBarrier(u32),
    /// A render pass on a square with this side, in an image of its own.
    RenderPass(u32),
    /// A draw in the frame's only render pass.
    Draw,
}

/// How the program uses its command buffers.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    OneTime,
    /// They are recorded anew for every frame, but without `ONE_TIME_SUBMIT`.
    Rerecorded,
    Resubmitted,
}

#[derive(Clone, Copy)]
pub struct Workload {
    name: &'static str,
    pub piece: Piece,
    pub pieces: u32,
    loops: u32,
    pub reuse: Reuse,
}

const OVERLAPPING: Workload = Workload::new("Overlapping dispatches", Piece::Dispatch(4), LONG);
const OVERLAPPING_SHORT: Workload =
    Workload::new("Overlapping short dispatches", Piece::Dispatch(4), SHORT);
const SMALL_KERNELS: Workload =
    Workload::new("Small kernels between barriers", Piece::DispatchAndBarrier(4), SHORT);

pub const WORKLOADS: [Workload; 15] = [
    OVERLAPPING,
    OVERLAPPING_SHORT,
    // An H100 has 132 multiprocessors.
    Workload::new("Overlapping, 132 groups", Piece::Dispatch(132), LONG),
    Workload::new("Overlapping, 1,056 groups", Piece::Dispatch(MAX_GROUPS), LONG),
    Workload::new("Long kernels between barriers", Piece::DispatchAndBarrier(4), LONG),
    SMALL_KERNELS,
    Workload::new("Render passes, 16x16", Piece::RenderPass(MAX_SIDE), LONG),
    Workload::new("Render passes, 4x4", Piece::RenderPass(4), LONG),
    Workload::new("Draws in one pass", Piece::Draw, LONG),
    Workload { reuse: Reuse::Rerecorded, ..OVERLAPPING },
    Workload { reuse: Reuse::Rerecorded, ..OVERLAPPING_SHORT },
    Workload { reuse: Reuse::Rerecorded, ..SMALL_KERNELS },
    Workload { reuse: Reuse::Resubmitted, ..OVERLAPPING },
    Workload { reuse: Reuse::Resubmitted, ..OVERLAPPING_SHORT },
    Workload { reuse: Reuse::Resubmitted, ..SMALL_KERNELS },
];

/// Returns the indices of the workloads whose titles contain `text`, in any case.
pub fn matching(text: &str) -> impl Iterator<Item = usize> {
    let text = text.to_lowercase();
    (0..WORKLOADS.len())
        .filter(move |&index| WORKLOADS[index].title().to_lowercase().contains(&text))
}

impl Workload {
    const fn new(name: &'static str, piece: Piece, loops: u32) -> Self {
        Self { name, piece, pieces: PIECES, loops, reuse: Reuse::OneTime }
    }

    pub fn title(&self) -> String {
        match self.reuse {
            Reuse::OneTime => self.name.into(),
            Reuse::Rerecorded => format!("{}, re-recorded", self.name),
            Reuse::Resubmitted => format!("{}, resubmitted", self.name),
        }
    }

    /// Every tenth piece has four times the work, so that the budget has long ones to prefer.
    pub fn loops(&self, piece: u32) -> u32 {
        if piece % 10 == 5 { 4 * self.loops } else { self.loops }
    }

    /// Returns a version that a software driver runs in milliseconds.
    pub fn scaled_down(self) -> Self {
        let piece = match self.piece {
            Piece::Dispatch(groups) => Piece::Dispatch(groups.isqrt()),
            other => other,
        };
        Self { piece, pieces: self.pieces / 5, loops: self.loops / 20, ..self }
    }
}

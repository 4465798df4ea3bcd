//! What our own timestamps and queries cost the GPU.

/// A kind of timestamp or query. Each kind has its own cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instrument {
    /// It follows a dispatch or a copy, and so waits for that to finish.
    DrainingTimestamp,
    /// It follows a render pass or some of its draws, which it doesn't hold up.
    GraphicsTimestamp,
    /// It follows one draw, as with `DETAIL=draw`.
    DrawTimestamp,
    Query,
    QueryInRenderPass,
}

const KINDS: usize = 5;

/// How many of each [`Instrument`] a command buffer holds, leaving out a timestamp before its first work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Instruments([u32; KINDS]);

impl Instruments {
    #[inline]
    pub fn add(&mut self, instrument: Option<Instrument>) {
        if let Some(instrument) = instrument {
            self.0[instrument as usize] = self.0[instrument as usize].wrapping_add(1);
        }
    }

    pub fn add_all(&mut self, others: Self) {
        self.0
            .iter_mut()
            .zip(others.0)
            .for_each(|(count, more)| *count = count.saturating_add(more));
    }
}

/// What measuring costs on one kind of device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// The GPU time that each [`Instrument`] adds.
    each_ns: [u32; KINDS],
    /// A dispatch of this many workgroups uses half of the device.
    half_occupancy_groups: u32,
}

impl Costs {
    /// These were measured on an NVIDIA H100, as `docs/performance.md` describes, and stand for every GPU.
    pub const GPU: Self =
        Self { each_ns: [1_400, 200, 500, 10_000, 22_000], half_occupancy_groups: 500 };
    /// Each flush wakes lavapipe's threads. It runs one dispatch at a time, so there is no overlap to lose.
    pub const LAVAPIPE: Self = Self { each_ns: [30_000; KINDS], half_occupancy_groups: 0 };

    #[inline]
    pub const fn of(&self, instrument: Instrument) -> u32 {
        self.each_ns[instrument as usize]
    }

    pub fn total_ns(&self, instruments: Instruments) -> u64 {
        self.each_ns
            .iter()
            .zip(instruments.0)
            .map(|(&ns, count)| u64::from(ns) * u64::from(count))
            .sum()
    }
}

/// The time that isolation has cost a frame, by keeping apart work that the program let overlap.
#[derive(Clone, Copy, Default)]
pub struct LostOverlap {
    /// This assumes that each piece would have shared the device in proportion to its workgroups.
    pub estimate_ns: u64,
    /// This assumes that the pieces would have taken no longer than the longest of them.
    pub max_ns: u64,
}

/// Works out the [`LostOverlap`] from the pieces of work between timestamps.
#[derive(Clone, Default)]
pub(super) struct SplitWork {
    /// The pieces that were split from a neighbour, and the latest one, which may yet be.
    pieces: Vec<Piece>,
    next: Piece,
    has_split: bool,
}

#[derive(Clone, Copy, Default)]
struct Piece {
    ns: u64,
    /// This is 0 for work whose size is not known, such as a copy.
    groups: u64,
    /// It would have overlapped the piece before it.
    is_split_off: bool,
}

impl SplitWork {
    pub fn split(&mut self) {
        (self.next.is_split_off, self.has_split) = (true, true);
    }

    pub fn add_groups(&mut self, groups: u32) {
        self.next.groups += u64::from(groups);
    }

    /// Ends the piece of work that is under way.
    pub fn end_piece(&mut self, ns: u64) {
        let piece = Piece { ns, ..std::mem::take(&mut self.next) };
        self.pieces.pop_if(|alone| !alone.is_split_off && !piece.is_split_off);
        self.pieces.push(piece);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.pieces[..])
    }

    /// Returns `None` if nothing was split. The timestamps' own cost is left out of the estimate.
    pub fn lost(&self, costs: &Costs) -> Option<LostOverlap> {
        let own_ns =
            |piece: &Piece| piece.ns.saturating_sub(costs.of(Instrument::DrainingTimestamp).into());
        let half = f64::from(costs.half_occupancy_groups);
        let shared_ns = |piece: &Piece| {
            let groups = if piece.groups == 0 { half.max(1.0) } else { piece.groups as f64 };
            (own_ns(piece) as f64 * (groups / (groups + half))) as u64
        };
        let mut lost = LostOverlap::default();
        for together in self.pieces.chunk_by(|_, next| next.is_split_off) {
            let sum = |ns: &dyn Fn(&Piece) -> u64| together.iter().map(ns).sum::<u64>();
            let longest = |ns: &dyn Fn(&Piece) -> u64| together.iter().map(ns).max().unwrap_or(0);
            lost.estimate_ns += sum(&own_ns).saturating_sub(sum(&shared_ns).max(longest(&own_ns)));
            lost.max_ns += sum(&|piece| piece.ns) - longest(&|piece| piece.ns);
        }
        self.has_split.then_some(lost)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the estimate and the bound for equal pieces that were all split, after one that was not.
    fn lost(costs: Costs, count: usize, ns: u64, groups: u32) -> (u64, u64) {
        let mut work = SplitWork::default();
        work.end_piece(9_000_000);
        for index in 0..count {
            (index > 0).then(|| work.split());
            work.add_groups(groups);
            work.end_piece(ns);
        }
        work.lost(&costs).map(|lost| (lost.estimate_ns, lost.max_ns)).unwrap()
    }

    #[test]
    fn small_dispatches_lose_nearly_all_their_time_and_large_ones_little() {
        assert_eq!(lost(Costs::GPU, 10, 21_400, 4), (180_000, 192_600));
        assert_eq!(lost(Costs::GPU, 10, 21_400, 500), (100_000, 192_600));
        assert_eq!(lost(Costs::GPU, 10, 21_400, 1_500), (50_000, 192_600));
        assert_eq!(lost(Costs::LAVAPIPE, 10, 100_000, 4), (0, 900_000));
    }
}

//! Makes a legal [`Stream`] from a seed.

use fastrand::Rng;

use super::stream::*;

/// What can be left out, for a driver or a tool that fails on it by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    LabelsAcrossBuffers,

    Suspension,

    SecondariesInSuspendingPass,
    PendingTwice,
}

/// Buffers that can run again as they are. No pass is suspended before or after them.
#[derive(Clone)]
struct Rerun {
    buffers: Vec<usize>,
    level: Level,
    /// They close this many labels that were open before them, and then leave this many open.
    closes: usize,
    opens: usize,
    is_simultaneous: bool,
    last_frame: usize,
}

/// The buffer that is being made.
struct Draft {
    buffer: Buffer,
    /// It may close no label below this depth.
    floor: usize,
}

struct Generator<'a> {
    rng: Rng,
    without: &'a [Feature],
    stream: Stream,
    reruns: Vec<Rerun>,
    label_count: u32,
    depth: usize,
    least_depth: usize,
    queue_depth: usize,
    suspended: Option<Subpass>,
}

pub fn generate(seed: u64, frames: usize, without: &[Feature]) -> Stream {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        without,
        stream: Stream::default(),
        reruns: Vec::new(),
        label_count: 0,
        depth: 0,
        least_depth: 0,
        queue_depth: 0,
        suspended: None,
    };
    (0..frames).for_each(|_| generator.frame());
    generator.stream
}

impl Generator<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn has(&self, feature: Feature) -> bool {
        !self.without.contains(&feature)
    }

    fn now(&self) -> usize {
        self.stream.frames.len() - 1
    }

    fn step(&mut self, step: Step) {
        self.stream.frames.last_mut().unwrap().push(step);
    }

    fn frame(&mut self) {
        self.stream.frames.push(Vec::new());
        for _ in 0..self.rng.u32(1..=3) {
            while self.one_in(3) {
                let label = self.label(self.queue_depth);
                self.queue_depth = label.depth_after(self.queue_depth);
                self.step(Step::Label(label));
            }
            let batches = (0..self.rng.u32(1..=2)).map(|_| self.batch()).collect();
            let by_submit2 = self.rng.bool();
            self.step(Step::Submit { by_submit2, batches });
        }
    }

    fn label(&mut self, closable: usize) -> Label {
        self.label_count += 1;
        let name = format!("L{}", self.label_count);
        match self.rng.usize(..8) {
            0 => Label::Insert(name),
            roll if closable > 0 && roll <= 3 + closable.min(3) => Label::Close,
            _ => Label::Open(name),
        }
    }

    fn batch(&mut self) -> Vec<usize> {
        let mut batch = Vec::new();
        for _ in 0..self.rng.u32(0..=3) {
            let again = self.one_in(3).then(|| self.rerun(Level::Primary)).flatten();
            batch.extend(again.unwrap_or_else(|| self.primaries()));
        }
        batch
    }

    /// One of the latest few, so that it is often still pending.
    fn rerun(&mut self, level: Level) -> Option<Vec<usize>> {
        let (now, depth) = (self.now(), self.depth);
        let fits = |rerun: &&mut Rerun| {
            let is_free = rerun.is_simultaneous || rerun.last_frame + FRAMES_IN_FLIGHT <= now;
            rerun.level == level && is_free && rerun.closes <= depth && depth + rerun.opens < 12
        };
        let reach = *self.rng.choice(&[1, 3, 12]).unwrap();
        let rerun = self.reruns.iter_mut().rev().filter(fits).nth(self.rng.usize(..reach))?;
        rerun.last_frame = now;
        self.depth = depth - rerun.closes + rerun.opens;
        Some(rerun.buffers.clone())
    }

    /// As many as it takes to leave no pass suspended.
    fn primaries(&mut self) -> Vec<usize> {
        const REUSES: [Reuse; 4] = [Reuse::Never, Reuse::Never, Reuse::InTurn, Reuse::Simultaneous];
        let depth = self.depth;
        self.least_depth = depth;
        let (mut buffers, mut reuses) = (Vec::new(), vec![self.rng.choice(REUSES).unwrap()]);
        while buffers.is_empty() || self.suspended.is_some() {
            if !buffers.is_empty() && self.rng.bool() {
                reuses.push(self.rng.choice(REUSES).unwrap());
            }
            let buffer = self.buffer(*reuses.last().unwrap(), Level::Primary);
            let frame = self.now().saturating_sub(self.rng.usize(..8).saturating_sub(4));
            let steps = &mut self.stream.frames[frame];
            steps.insert(self.rng.usize(..steps.len().max(1)), Step::Record(buffer));
            buffers.push(buffer);
        }
        if !reuses.contains(&Reuse::Never) {
            self.reruns.push(Rerun {
                buffers: buffers.clone(),
                level: Level::Primary,
                closes: depth - self.least_depth,
                opens: self.depth - self.least_depth,
                is_simultaneous: !reuses.contains(&Reuse::InTurn)
                    && self.has(Feature::PendingTwice),
                last_frame: self.now(),
            });
        }
        buffers
    }

    fn secondary(&mut self, callers: Reuse, level: Level) -> usize {
        let (depth, was_suspended) = (self.depth, self.suspended.is_some());
        if !was_suspended
            && self.one_in(3)
            && let Some(again) = self.rerun(level)
        {
            return again[0];
        }
        // A secondary may not be less reusable than its caller.
        let reuses = [Reuse::Never, Reuse::InTurn, Reuse::Simultaneous];
        let reuse = reuses[self.rng.usize(callers as usize..reuses.len())];
        let buffer = self.buffer(reuse, level);
        if reuse == Reuse::Simultaneous
            && self.has(Feature::PendingTwice)
            && !was_suspended
            && self.suspended.is_none()
        {
            self.reruns.push(Rerun {
                buffers: vec![buffer],
                level,
                closes: 0,
                opens: self.depth - depth,
                is_simultaneous: true,
                last_frame: self.now(),
            });
        }
        buffer
    }

    fn buffer(&mut self, reuse: Reuse, level: Level) -> usize {
        let spans = self.has(Feature::LabelsAcrossBuffers);
        let floor = if spans && level == Level::Primary { 0 } else { self.depth };
        let mut draft = Draft { buffer: Buffer { reuse, level, commands: Vec::new() }, floor };
        match level {
            Level::InPass { .. } => self.inline_contents(&mut draft),
            _ => (0..self.rng.u32(0..7)).for_each(|_| self.outside_pass(&mut draft)),
        }
        let leaves_open = level == Level::Primary || self.one_in(6);
        while !(spans && leaves_open) && self.depth > floor {
            self.depth -= 1;
            draft.buffer.commands.push(Command::Label(Label::Close));
        }
        self.stream.buffers.push(draft.buffer);
        self.stream.buffers.len() - 1
    }

    fn buffer_label(&mut self, draft: &Draft) -> Command {
        let label = self.label(self.depth - draft.floor);
        self.depth = label.depth_after(self.depth);
        self.least_depth = self.least_depth.min(self.depth);
        Command::Label(label)
    }

    fn execute(&mut self, draft: &Draft, level: Level) -> Command {
        let count = self.rng.u32(1..=3);
        Command::Execute((0..count).map(|_| self.secondary(draft.buffer.reuse, level)).collect())
    }

    fn outside_pass(&mut self, draft: &mut Draft) {
        let may_execute = draft.buffer.level == Level::Primary;
        let command = match self.rng.u32(..18) {
            0..=6 => self.buffer_label(draft),
            7 | 8 if may_execute => self.execute(draft, Level::Secondary),
            _ if self.suspended.is_some() => return self.pass(draft),
            9..=11 => return self.pass(draft),
            12 => Command::Fill { bytes: 4 * self.rng.u32(1..100) },
            13 => Command::Barrier,
            14 => Command::Timestamp,
            _ => Command::Dispatch { kernel: self.rng.usize(..3) / 2, groups: self.rng.u32(1..9) },
        };
        draft.buffer.commands.push(command);
    }

    fn pass(&mut self, draft: &mut Draft) {
        let is_primary = draft.buffer.level == Level::Primary;
        let resumes = self.suspended.is_some();
        let subpass = self.suspended.take().unwrap_or_else(|| Subpass {
            index: (is_primary && self.one_in(3)).then_some(0),
            multiview: self.one_in(3),
        });
        let suspends = subpass.index.is_none() && self.has(Feature::Suspension) && self.one_in(3);
        let may_execute =
            is_primary && (!suspends || self.has(Feature::SecondariesInSuspendingPass));
        let secondaries = may_execute && self.one_in(3);
        draft.buffer.commands.push(Command::BeginPass { subpass, secondaries, resumes, suspends });
        let level = |subpass| Level::InPass { subpass, resumes, suspends };
        self.contents(draft, level(subpass), secondaries);
        if subpass.index.is_some() {
            let secondaries = self.one_in(3);
            draft.buffer.commands.push(Command::NextSubpass { secondaries });
            self.contents(draft, level(Subpass { index: Some(1), ..subpass }), secondaries);
        }
        draft.buffer.commands.push(Command::EndPass);
        self.suspended = suspends.then_some(subpass);
    }

    fn contents(&mut self, draft: &mut Draft, level: Level, secondaries: bool) {
        if !secondaries {
            return self.inline_contents(draft);
        }
        // In a classic subpass not even a label may go between the secondaries.
        let is_dynamic = matches!(level, Level::InPass { subpass, .. } if subpass.index.is_none());
        for _ in 0..self.rng.u32(0..4) {
            let command = match is_dynamic && self.rng.bool() {
                true => self.buffer_label(draft),
                false => self.execute(draft, level),
            };
            draft.buffer.commands.push(command);
        }
    }

    fn inline_contents(&mut self, draft: &mut Draft) {
        for _ in 0..self.rng.u32(0..4) {
            let command = match self.rng.u32(..9) {
                0..=3 => self.buffer_label(draft),
                // Its query can't be reset here, so it can be written only once.
                4 if draft.buffer.reuse == Reuse::Never => Command::Timestamp,
                _ => Command::Draw { instances: self.rng.u32(1..9) },
            };
            draft.buffer.commands.push(command);
        }
    }
}

impl Label {
    fn depth_after(&self, depth: usize) -> usize {
        match self {
            Self::Open(_) => depth + 1,
            Self::Close => depth - 1,
            Self::Insert(_) => depth,
        }
    }
}

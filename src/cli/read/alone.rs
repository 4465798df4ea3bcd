//! Takes the own times and counters of a group's members from the frames in which our timestamps kept them apart.

use std::collections::BTreeMap;

use serde::Serialize;
use vkshutter::analysis::median;

use super::capture::Overlap;
use super::members::Member;
use super::names::Name;
use super::passes::Profile;

/// The figures of a group's member where it ran alone. They are per frame.
pub struct Alone {
    pub name: Name,
    pub calls: usize,
    pub time_ns: Option<f64>,
    pub counters: Vec<(Name, f64)>,
}

/// The frames that members' own times come from.
#[derive(Serialize)]
pub struct AloneFrames {
    /// These are the frames' numbers.
    pub frames: Vec<u64>,
    /// Their median GPU busy time, as a multiple of that of the timed frames.
    pub slowdown: Option<f64>,
}

impl Profile {
    /// Returns the members of an overlapped pass, in their order. Any other pass has none.
    pub fn alone(&self, pass: u32) -> Vec<Alone> {
        let members = self.members(pass);
        let is_overlapped =
            || self.by_frame(pass).flatten().any(|&it| self.sample(it).overlap != Overlap::None);
        let figures = |member: &Member| {
            let frames = self.samples_apart(member);
            let frames = || frames.iter().map(Vec::as_slice);
            Alone {
                name: member.name,
                calls: member.origins.iter().map(|origin| origin.calls.len()).sum(),
                time_ns: self.time_apart(frames()),
                counters: self.counters_of(frames()),
            }
        };
        if members.is_empty() || !is_overlapped() {
            Vec::new()
        } else {
            members.iter().map(figures).collect()
        }
    }

    /// Returns the time of all the calls of a pass that ran in groups, where they ran alone.
    pub fn time_alone(&self, pass: u32) -> Option<f64> {
        match self.members(pass) {
            [member] if self.overlap(pass) != Overlap::None => {
                self.time_apart(self.samples_apart(member).iter().map(Vec::as_slice))
            }
            _ => self.is_folded_away(pass).then(|| self.time_apart(self.by_frame(pass)))?,
        }
    }

    /// Returns the counters of the calls that a pass's time covers. A counted frame has no groups, so there those
    /// calls may lie under another path, or beside others of the same name.
    pub fn counters_as_timed(&self, pass: u32) -> Vec<(Name, f64)> {
        let matched = match self.members(pass) {
            [member] => self.counters_of(self.samples_apart(member).iter().map(Vec::as_slice)),
            _ => Vec::new(),
        };
        if matched.is_empty() { self.counters(pass) } else { matched }
    }

    /// Returns the frames that own times come from, if any pass has such a time.
    pub fn alone_frames(&self) -> Option<AloneFrames> {
        let has_time = |pass| self.alone(pass).iter().any(|member| member.time_ns.is_some());
        (0..self.passes.len() as u32).find(|&pass| has_time(pass))?;
        let frames = self.capture.frames.iter();
        let frames = frames.filter(|frame| self.frame_stats.is_timed_alone(&self.capture, frame));
        let busy = frames.clone().filter_map(|frame| frame.gpu_busy_ns).map(|ns| ns as f64);
        let both = median(&mut Vec::from_iter(busy)).zip(self.frame_stats.gpu_busy);
        Some(AloneFrames {
            frames: frames.map(|frame| frame.index).collect(),
            slowdown: both.map(|(alone, timed)| alone / timed.median).filter(|it| it.is_finite()),
        })
    }

    /// Returns a member's samples in each frame that has them all, each with a time of its own.
    fn samples_apart(&self, member: &Member) -> Vec<Vec<u32>> {
        let mut frames = BTreeMap::<u32, (usize, Vec<u32>)>::new();
        for origin in &member.origins {
            let is_apart = |samples: &&[u32]| {
                !self.frame_stats.is_timed(self.frame(samples))
                    && self.capture.is_split(self.frame(samples))
                    && samples.iter().all(|&it| self.sample(it).overlap == Overlap::None)
            };
            for picked in
                self.by_frame(origin.pass).filter(is_apart).filter_map(|it| origin.pick(it))
            {
                let (origins, samples) = frames.entry(self.sample(picked[0]).frame).or_default();
                *origins += 1;
                samples.extend(picked);
            }
        }
        frames.into_values().filter(|it| it.0 == member.origins.len()).map(|it| it.1).collect()
    }

    fn time_apart<'a>(&self, frames: impl Iterator<Item = &'a [u32]>) -> Option<f64> {
        let chosen =
            frames.filter(|it| self.frame_stats.is_timed_alone(&self.capture, self.frame(it)));
        let total =
            |samples: &[u32]| samples.iter().map(|&it| self.sample(it).gpu_ns() as f64).sum();
        median(&mut Vec::from_iter(chosen.map(total)))
    }
}

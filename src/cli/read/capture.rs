//! A sidecar in memory, lean enough for millions of samples.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Number;
use vkshutter::model::{Counter, CpuKind, Head, Hitch, Pipeline, SampleKind};

use super::names::{Name, Names};

pub struct Capture {
    pub head: Head,
    pub names: Names,
    pub frames: Vec<Frame>,
    /// Frame by frame, as are `events`.
    pub samples: Vec<Sample>,
    pub events: Vec<Event>,
    /// Its keys index `head.counters`.
    pub counters: Values,
    pub arguments: Values,
    /// Each sample, in order, with each of the `head.pipelines` that it lists.
    pub uses: Vec<(u32, u32)>,
}

pub struct Frame {
    pub index: u64,
    pub begin_ns: u64,
    pub end_ns: u64,
    /// What disturbed it, as one text. `None` in a clean frame.
    pub disturbed_by: Option<Name>,
    /// From the begin of its first GPU work to the end of its last.
    pub gpu_span: Option<(u64, u64)>,
    pub gpu_busy_ns: Option<u64>,
    pub gpu_idle_ns: Option<u64>,
    pub submit_latency_ns: Option<u64>,
    pub hitch: Option<Box<Hitch>>,
    pub samples: Range<usize>,
    pub events: Range<usize>,
}

pub struct Sample {
    pub begin_ns: u64,
    pub end_ns: u64,
    pub cpu_ns: Option<u64>,
    pub id: u32,
    /// An index into the capture's frames, as `parent` is into its samples.
    pub frame: u32,
    pub parent: Option<u32>,
    pub name: Name,
    pub pipeline: Option<Name>,
    pub queue: u32,
    pub kind: SampleKind,
    pub open: bool,
}

pub struct Event {
    pub begin_ns: u64,
    pub end_ns: u64,
    pub thread: u64,
    pub name: Name,
    pub colour: Option<u32>,
    pub kind: CpuKind,
}

/// Named numbers, a few for each sample.
#[derive(Default)]
pub struct Values {
    pub names: Names,
    /// Where each sample's part of `keys` and `numbers` ends.
    pub ends: Vec<u32>,
    pub keys: Vec<Name>,
    pub numbers: Vec<f64>,
    /// The integers that `numbers` has had to round, by their place in it.
    pub exact: HashMap<usize, Number>,
}

impl Values {
    pub fn places(&self, sample: usize) -> Range<usize> {
        sample.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
            ..self.ends[sample] as usize
    }

    pub fn of(&self, sample: usize) -> impl Iterator<Item = (Name, f64)> {
        self.places(sample).map(|place| (self.keys[place], self.numbers[place]))
    }

    pub fn text(&self, place: usize) -> String {
        self.exact.get(&place).map_or_else(|| self.numbers[place].to_string(), Number::to_string)
    }
}

impl Frame {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.begin_ns
    }
}

impl Sample {
    pub fn gpu_ns(&self) -> u64 {
        self.end_ns - self.begin_ns
    }
}

impl Capture {
    pub fn counter(&self, key: Name) -> &Counter {
        &self.head.counters[key as usize]
    }

    /// By the time of the samples that list them, each of which is shared evenly among its pipelines.
    pub fn slowest_pipelines(&self) -> Vec<&Pipeline> {
        let mut times: Vec<_> = self.head.pipelines.iter().map(|pipeline| (0, pipeline)).collect();
        for uses in self.uses.chunk_by(|one, other| one.0 == other.0) {
            let share = self.samples[uses[0].0 as usize].gpu_ns() / uses.len() as u64;
            uses.iter().for_each(|&(_, it)| times[it as usize].0 += u128::from(share));
        }
        times.sort_by_key(|&(time, _)| std::cmp::Reverse(time));
        times.into_iter().map(|(_, pipeline)| pipeline).collect()
    }

    pub fn events_of(&self, frame: &Frame) -> &[Event] {
        &self.events[frame.events.clone()]
    }

    /// The frame's last event of a kind.
    pub fn last_event(&self, frame: &Frame, kind: CpuKind) -> Option<&Event> {
        self.events_of(frame).iter().rfind(|event| event.kind == kind)
    }

    pub fn thread_name(&self, id: u64) -> String {
        let thread = self.head.threads.iter().find(|thread| thread.id == id);
        thread.map_or_else(|| id.to_string(), |thread| thread.name.clone())
    }
}

/// The word that a sidecar has for a kind or a cause.
pub fn word(kind: impl serde::Serialize) -> String {
    match serde_json::to_value(kind) {
        Ok(serde_json::Value::String(word)) => word,
        _ => unreachable!("kinds are plain enums"),
    }
}

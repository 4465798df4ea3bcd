//! Computes a capture's frame time statistics, and whether the CPU or the GPU limits the frame rate.

use serde::Serialize;
use vkshutter::analysis::{Busy, median};
use vkshutter::model::{CpuKind, FrameDelimiter};

use super::capture::{Capture, Disturbance, Frame};
use super::measuring::Measuring;
use super::statistics::{Distribution, low_fps};

/// A processor that is busy for this share of a frame counts as saturated.
const SATURATED: f64 = 0.85;

/// The statistics of a capture's frames as a whole.
#[derive(Serialize)]
pub struct FrameTimeStats {
    pub delimiter: FrameDelimiter,
    pub frames: usize,
    pub clean_frames: usize,
    /// Timings come from the frames with the least disturbance, which is this.
    #[serde(skip)]
    pub disturbance: Disturbance,
    /// This is the least disturbance of the other frames in which our timestamps split work.
    #[serde(skip)]
    alone_disturbance: Option<Disturbance>,
    pub frame_time: Option<Distribution>,
    pub low_1_percent_fps: Option<f64>,
    /// This is present only with 1,000 timed frames or more.
    pub low_01_percent_fps: Option<f64>,
    pub gpu_busy: Option<Distribution>,
    #[serde(skip)]
    pub total_busy_ns: f64,
    /// The median time for which the thread that ends a frame waits, acquires and presents.
    pub cpu_blocked_ns: Option<f64>,
    pub limit: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measuring: Option<Measuring>,
}

/// What limits the frame rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Gpu,
    Cpu,
    /// Both have time to spare, as under vertical sync.
    Neither,
}

impl FrameTimeStats {
    pub fn of(capture: &Capture) -> Self {
        let frames = &capture.frames;
        let clean_frames = frames.iter().filter(|frame| frame.disturbed_by.is_none()).count();
        let disturbance = frames.iter().map(|it| it.disturbance).min().unwrap_or(Disturbance::None);
        let (timed, others): (Vec<_>, Vec<_>) =
            frames.iter().partition(|it| is_timed(it, disturbance));
        let split = others.into_iter().filter(|frame| capture.is_split(frame));
        let each = |figure: &dyn Fn(&Frame) -> Option<u64>| -> Vec<f64> {
            timed.iter().filter_map(|frame| figure(frame)).map(|ns| ns as f64).collect()
        };
        let mut times = each(&|frame| Some(frame.duration_ns()));
        let frame_time = Distribution::of(&mut times);
        let mut busy = each(&|frame| frame.gpu_busy_ns);
        let gpu_busy = Distribution::of(&mut busy);
        let cpu_blocked_ns = median(&mut each(&|frame| blocked_ns(capture, frame)));
        let both = frame_time.zip(gpu_busy);
        Self {
            delimiter: capture.delimiter(),
            frames: frames.len(),
            clean_frames,
            disturbance,
            alone_disturbance: split.map(|frame| frame.disturbance).min(),
            frame_time,
            low_1_percent_fps: low_fps(&times, 100),
            low_01_percent_fps: low_fps(&times, 1000).filter(|_| times.len() >= 1000),
            gpu_busy,
            total_busy_ns: busy.iter().sum(),
            cpu_blocked_ns,
            limit: both.map(|(frame, gpu)| limit(frame.median, gpu.median, cpu_blocked_ns)),
            measuring: Measuring::of(capture, &timed),
        }
    }

    pub fn is_timed(&self, frame: &Frame) -> bool {
        is_timed(frame, self.disturbance)
    }

    /// Returns whether the own times of a group's members come from a frame.
    pub fn is_timed_alone(&self, capture: &Capture, frame: &Frame) -> bool {
        Some(frame.disturbance) == self.alone_disturbance && capture.is_split(frame)
    }

    /// Returns a time as a fraction of the GPU's busy time in the timed frames. Work that runs on several queues at
    /// once can take longer than that.
    pub fn share_of_busy(&self, ns: f64) -> Option<f64> {
        (self.total_busy_ns > 0.0).then(|| (ns / self.total_busy_ns).min(1.0))
    }

    pub fn timed_frames(&self) -> usize {
        self.frame_time.map_or(0, |time| time.frames)
    }
}

/// Counters and tools can each slow a frame many times over, so neither is preferred to the other.
fn is_timed(frame: &Frame, least: Disturbance) -> bool {
    frame.disturbance == least || least >= Disturbance::Counters
}

fn blocked_ns(capture: &Capture, frame: &Frame) -> Option<u64> {
    let last = |kind| capture.last_event(frame, kind);
    let thread = last(CpuKind::Present).or_else(|| last(CpuKind::Submit))?.thread;
    let blocks = capture.events_of(frame).iter().filter(|event| {
        event.thread == thread
            && matches!(event.kind, CpuKind::Wait | CpuKind::Acquire | CpuKind::Present)
    });
    let blocked = blocks.map(|it| it.begin_ns..it.end_ns);
    Some(Busy::from_iter(blocked).within(&(frame.begin_ns..frame.end_ns)))
}

fn limit(frame: f64, gpu: f64, blocked: Option<f64>) -> Limit {
    let cpu = frame - blocked.unwrap_or(0.0);
    if gpu >= SATURATED * frame {
        Limit::Gpu
    } else if cpu + gpu < SATURATED * frame {
        Limit::Neither
    } else if gpu > cpu {
        // The CPU and the GPU take turns, and the GPU's turn is the longer.
        Limit::Gpu
    } else {
        Limit::Cpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_whichever_has_no_time_to_spare() {
        assert_eq!(limit(16.0, 15.5, None), Limit::Gpu);
        assert_eq!(limit(16.0, 4.0, None), Limit::Cpu);
        assert_eq!(limit(16.0, 4.0, Some(0.5)), Limit::Cpu);
        assert_eq!(limit(16.0, 11.0, Some(11.0)), Limit::Gpu);
        assert_eq!(limit(16.0, 4.0, Some(13.0)), Limit::Neither);
    }
}

//! Decides what limits a program's speed.

use serde::Serialize;

use super::load::{Load, Renderer};
use crate::model::FrameDelimiter;

/// Whatever is busy for this share of some time fills it.
const SATURATED: f64 = 0.85;

/// The processor that limits a program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Gpu,
    Cpu,
    /// Both have time to spare.
    Neither,
}

/// What a load says about the limit. "The thread" is the one that ends the frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    GpuBusy,
    ThreadRunning,
    /// The thread sleeps while another works, as when it presents for a game's main thread.
    OtherThreadRunning,
    /// The program waits in Vulkan, with a present mode that has vsync.
    Vsync,
    /// The thread waits in Vulkan, and neither the GPU's work nor vsync explains it.
    WaitingInVulkan,
    /// The thread sleeps in the program's own code, and nothing else works meanwhile.
    Asleep,
    /// The thread sleeps in the program's own code, and may be waiting for other threads.
    AsleepOrWaiting,
    /// The capture lacks the thread's processor time, or the GPU's.
    Unknown,
}

impl Verdict {
    pub fn of(load: &Load, delimiter: FrameDelimiter) -> Self {
        let fills = |part: f64, whole: f64| part >= SATURATED * whole;
        let (span, Some(gpu)) = (load.span, load.gpu) else { return Self::Unknown };
        let has_vsync = delimiter == FrameDelimiter::Present
            && load.present_mode.is_some_and(|mode| mode.has_vsync());
        let waiting = if has_vsync { Self::Vsync } else { Self::WaitingInVulkan };
        if fills(gpu, span) {
            return Self::GpuBusy;
        }
        let (Some(work), Some(asleep)) = (load.work.map(|work| work.total()), load.asleep()) else {
            let most_work = span - load.blocked.unwrap_or(0.0);
            return match () {
                _ if !fills(most_work + gpu, span) => waiting,
                _ if gpu > most_work - load.submitting.min(gpu) => Self::GpuBusy,
                _ => Self::Unknown,
            };
        };
        if fills(work, span) {
            return Self::ThreadRunning;
        }

        let spare = (1.0 - SATURATED) * span;
        let blocked = load.blocked.unwrap_or(0.0);
        // A software driver's present also waits for the frame to be drawn.
        let display = match load.renderer {
            Renderer::Hardware => load.display,
            Renderer::Software => load.display - gpu,
        };
        if has_vsync && display.min(blocked) >= spare.max(asleep) {
            return Self::Vsync;
        }
        if asleep < spare.max(blocked - gpu) {
            return match () {
                _ if !fills(work + gpu, span) && blocked + load.submitting - gpu > asleep => {
                    waiting
                }
                // The thread and the GPU take turns.
                _ if gpu > work => Self::GpuBusy,
                _ => Self::ThreadRunning,
            };
        }

        let Some(others) = &load.others else { return Self::AsleepOrWaiting };
        let busiest = others.busiest.as_ref().map_or(0.0, |it| it.1.total());
        if fills(busiest, asleep) && busiest > gpu.max(span / 2.0) {
            Self::OtherThreadRunning
        } else if has_vsync && fills(display, asleep) {
            Self::Vsync
        } else if fills(others.total + load.others_wait.min(gpu), asleep) {
            Self::AsleepOrWaiting
        } else {
            Self::Asleep
        }
    }

    /// Returns `None` where the capture can't tell.
    pub fn limit(self) -> Option<Limit> {
        match self {
            Self::GpuBusy => Some(Limit::Gpu),
            Self::ThreadRunning | Self::OtherThreadRunning => Some(Limit::Cpu),
            Self::Vsync | Self::WaitingInVulkan | Self::Asleep => Some(Limit::Neither),
            Self::AsleepOrWaiting | Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::load::{OtherThreads, Work};
    use super::Verdict::*;
    use super::*;
    use crate::model::{PresentMode, Thread};

    /// Makes a span of 100, in which no other thread works.
    fn load(gpu: f64, running: f64, blocked: f64) -> Load {
        Load {
            span: 100.0,
            gpu: Some(gpu),
            renderer: Renderer::Hardware,
            present_mode: Some(PresentMode::Fifo),
            thread: Some(1),
            blocked: Some(blocked),
            submitting: 0.0,
            display: 0.0,
            others_wait: 0.0,
            work: Some(Work { running, preempted: 0.0 }),
            others: Some(OtherThreads { total: 0.0, busiest: None }),
        }
    }

    fn verdict(load: Load) -> Verdict {
        Verdict::of(&load, FrameDelimiter::Present)
    }

    fn with_others(load: Load, running: f64, total: f64) -> Load {
        let busiest =
            Some((Thread { id: 2, name: "game".into() }, Work { running, preempted: 0.0 }));
        Load { others: Some(OtherThreads { total, busiest }), ..load }
    }

    #[test]
    fn the_limit_is_whichever_has_no_time_to_spare_or_the_longer_turn() {
        assert_eq!(verdict(load(97.0, 20.0, 80.0)), GpuBusy);
        assert_eq!(verdict(load(25.0, 96.0, 3.0)), ThreadRunning);
        assert_eq!(verdict(load(69.0, 31.0, 69.0)), GpuBusy);
        assert_eq!(verdict(load(31.0, 69.0, 31.0)), ThreadRunning);
        let work = Some(Work { running: 30.0, preempted: 65.0 });
        assert_eq!(verdict(Load { work, ..load(10.0, 0.0, 3.0) }), ThreadRunning);
    }

    #[test]
    fn a_sleep_is_a_limiter_only_if_nothing_else_could_be_what_it_waits_for() {
        let asleep = || load(33.0, 5.0, 1.0);
        assert_eq!(verdict(asleep()), Asleep);
        assert_eq!(verdict(load(50.0, 50.0, 0.0)), Asleep);
        assert_eq!(verdict(with_others(asleep(), 30.0, 40.0)), Asleep);
        assert_eq!(verdict(with_others(asleep(), 98.0, 140.0)), OtherThreadRunning);
        assert_eq!(verdict(with_others(asleep(), 45.0, 90.0)), AsleepOrWaiting);
        assert_eq!(verdict(Load { others: None, ..asleep() }), AsleepOrWaiting);
        assert_eq!(verdict(Load { others_wait: 82.0, ..load(82.0, 5.0, 1.0) }), AsleepOrWaiting);
    }

    #[test]
    fn vsync_needs_a_present_mode_that_has_it_and_frames_that_are_presents() {
        let waits = || Load { display: 80.0, ..load(25.0, 20.0, 80.0) };
        assert_eq!(verdict(waits()), Vsync);
        assert_eq!(verdict(with_others(waits(), 100.0, 100.0)), Vsync);
        assert_eq!(verdict(Load { display: 50.0, ..load(50.0, 50.0, 50.0) }), Vsync);
        assert_eq!(verdict(Load { display: 90.0, ..load(25.0, 5.0, 1.0) }), Vsync);
        for present_mode in [None, Some(PresentMode::Immediate), Some(PresentMode::Mailbox)] {
            assert_eq!(verdict(Load { present_mode, ..waits() }), WaitingInVulkan);
        }
        for delimiter in [FrameDelimiter::Submit, FrameDelimiter::Wait, FrameDelimiter::Label] {
            assert_eq!(Verdict::of(&waits(), delimiter), WaitingInVulkan);
        }
        let draws = Load { display: 62.0, renderer: Renderer::Software, ..load(60.0, 38.0, 62.0) };
        assert_eq!(verdict(draws), GpuBusy);
    }

    #[test]
    fn without_processor_time_the_limit_is_never_the_cpu() {
        let old = |gpu, blocked| {
            verdict(Load {
                work: None,
                others: None,
                present_mode: None,
                ..load(gpu, 0.0, blocked)
            })
        };
        assert_eq!([old(97.0, 0.0), old(69.0, 69.0)], [GpuBusy; 2]);
        assert_eq!([old(25.0, 3.0), old(25.0, 80.0)], [Unknown, WaitingInVulkan]);
    }
}

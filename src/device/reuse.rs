//! Notices a program that records its command buffers anew for each submission, but doesn't say `ONE_TIME_SUBMIT`.
//!
//! A wrong guess is harmless to the program. It costs that one recording its labels, or leaves counters in it.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use crate::engines::Engine;
use crate::gpu::Recording;
use crate::track::{Event, Reuse};
use crate::vk::CommandBufferUsageFlags as Usage;

/// A command buffer is trusted after this many of its own recordings in a row have each run once.
const BUFFER_STREAK: u8 = 3;
/// Every primary is trusted after this many recordings on the device have each run once, with no resubmission since.
const DEVICE_STREAK: u8 = 8;

/// How the program has used a device's recordings that lack the flag.
pub struct DeviceHabit {
    streak: AtomicU8,
    has_guessed_wrong: AtomicBool,
    /// The engine is known to run its primaries once, so they need no streak.
    is_known: bool,
    /// Such an engine has begun to run its frames. What it recorded before that may be kept for good.
    has_run_frames: AtomicBool,
}

impl DeviceHabit {
    pub fn of(engine: &Engine) -> Self {
        Self {
            streak: AtomicU8::new(0),
            has_guessed_wrong: AtomicBool::new(false),
            is_known: engine.runs_buffers_once,
            has_run_frames: AtomicBool::new(false),
        }
    }
}

/// How the program has used one command buffer's recordings that lack the flag.
#[derive(Default)]
pub struct BufferHabit {
    /// What was expected of the current recording, or `None` if it has the flag.
    guess: Option<Reuse>,
    /// How often the current recording has run, up to 2.
    executions: AtomicU8,
    streak: u8,
}

/// The level of a command buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Primary,
    Secondary,
}

impl BufferHabit {
    /// Returns how often the recording that is about to begin will run. `earlier` is the one that it replaces.
    #[inline]
    pub fn begin(
        &mut self,
        device: &DeviceHabit,
        usage: Usage,
        level: Level,
        earlier: Option<&Recording>,
    ) -> Reuse {
        self.discard(device, earlier);
        if usage.contains(Usage::ONE_TIME_SUBMIT) {
            return Reuse::Once;
        }
        let by_buffer = self.streak >= BUFFER_STREAK;
        let by_engine = device.has_run_frames.load(Ordering::Relaxed)
            && !usage.contains(Usage::SIMULTANEOUS_USE);
        let by_device = (by_engine || device.streak.load(Ordering::Relaxed) >= DEVICE_STREAK)
            && !device.has_guessed_wrong.load(Ordering::Relaxed);
        let runs_once = match level {
            Level::Primary => by_buffer || by_device,
            // A secondary that is executed once still runs as often as its primary does.
            Level::Secondary => by_buffer && by_device,
        };
        *self.guess.insert(if runs_once { Reuse::Once } else { Reuse::Resubmitted })
    }

    /// Counts a submission of a primary, or a `vkCmdExecuteCommands` of a secondary.
    #[inline]
    pub fn execute(&self, device: &DeviceHabit, recording: Option<&Recording>) {
        let Some(guess) = self.guess else { return };
        let earlier = self.executions.load(Ordering::Relaxed);
        if earlier < 2 {
            self.executions.store(earlier + 1, Ordering::Relaxed);
        }
        if device.is_known
            && !device.has_run_frames.load(Ordering::Relaxed)
            && is_telling(guess, recording)
        {
            device.has_run_frames.store(true, Ordering::Relaxed);
        }
        if earlier > 0 && device.streak.load(Ordering::Relaxed) > 0 && is_telling(guess, recording)
        {
            device.streak.store(0, Ordering::Relaxed);
        }
        if earlier == 1 && guess == Reuse::Once {
            device.has_guessed_wrong.store(true, Ordering::Relaxed);
        }
    }

    /// Learns from a recording that can't run again.
    #[inline]
    pub fn discard(&mut self, device: &DeviceHabit, recording: Option<&Recording>) {
        let Some(guess) = self.guess.take() else { return };
        match std::mem::take(self.executions.get_mut()) {
            1 if is_telling(guess, recording) => {
                self.streak = self.streak.saturating_add(1);
                let more = |streak: u8| (streak < DEVICE_STREAK).then_some(streak + 1);
                let _ = device.streak.fetch_update(Ordering::Relaxed, Ordering::Relaxed, more);
            }
            2 => self.streak = 0,
            _ => {}
        }
    }
}

/// Returns whether a recording says anything about the program's frames. Uploads at start-up run once in any program,
/// and a buffer that holds only a barrier is often kept for good.
fn is_telling(guess: Reuse, recording: Option<&Recording>) -> bool {
    let is_of_frames = |event: &Event| {
        matches!(
            event,
            Event::OpenPass(_) | Event::OpenRun(_) | Event::OpenLabel { .. } | Event::Execute(_)
        )
    };
    guess == Reuse::Once || recording.is_some_and(|one| one.log.events.iter().any(is_of_frames))
}

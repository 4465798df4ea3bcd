//! How much a capture holds, and why it ended.

/// Identifies a capture among those of its device.
pub type CaptureId = u64;

/// What a capture holds. A `last` of [`u64::MAX`] stands for the program's end.
///
/// Every extent but [`Self::Frames`] is written as one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The capture holds whole frames up to `last`, and then any follow-up frames for tools, counters and clean
    /// timings.
    Frames { last: u64 },
    /// The capture holds the submissions with these numbers.
    Submissions { first: u64, last: u64 },
    /// The capture lasts from a matching label to the end of the frame.
    RestOfFrame,
    /// The capture lasts until the matching label closes. This is used where each submission is a frame.
    UntilLabelCloses,
    /// The capture lasts until the program calls `vkshutter_end`.
    UntilEnded,
}

impl Extent {
    pub fn is_frames(self) -> bool {
        matches!(self, Self::Frames { .. })
    }

    /// Returns whether the capture was meant to go on until the program's end.
    pub fn is_endless(self) -> bool {
        matches!(self, Self::Frames { last: u64::MAX } | Self::Submissions { last: u64::MAX, .. })
    }
}

/// Whether a capture ended as planned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Complete,
    Early(EndReason),
}

/// Why a capture holds less than was planned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EndReason {
    DeviceDestroyed,
    DeviceLost,
    ProgramEnded,
    /// A signal or `run` is about to end the program.
    ToldToStop,
    /// The program stopped submitting work.
    WentQuiet,
    /// The frames were inferred, and the program has now made its first present.
    BeganToPresent,
    /// The messages that wait for the worker have reached their memory limit.
    WorkerFellBehind,
    TooManySamples,
    FrameTooLarge,
    WriteFailed,
}

impl EndReason {
    /// Returns whether the device will do no more work for us.
    pub fn retires_device(self) -> bool {
        matches!(self, Self::DeviceDestroyed | Self::DeviceLost | Self::ProgramEnded)
    }

    /// Returns whether the program stopped in an ordinary way, which is where an endless capture is meant to end.
    pub fn is_ordinary_stop(self) -> bool {
        matches!(self, Self::DeviceDestroyed | Self::ProgramEnded | Self::ToldToStop)
    }

    /// Returns the warning for the sidecar.
    pub fn warning(self) -> &'static str {
        match self {
            Self::DeviceDestroyed => {
                "the capture ended early, because the program destroyed the device"
            }
            Self::DeviceLost => "the capture ended early, because the device was lost",
            Self::ProgramEnded => "the capture ended early, because the program did",
            Self::ToldToStop => "the capture ended early, because the program was told to stop",
            Self::WentQuiet => {
                "the capture has fewer frames than planned, because the program stopped submitting work"
            }
            Self::BeganToPresent => {
                "the capture holds work from before the program's first present, and ended there"
            }
            Self::WorkerFellBehind => {
                "the capture ended early, because 256 MB of results were waiting for the GPU or the disk"
            }
            Self::TooManySamples => {
                "the capture ended early, because a frame had more than 1,000,000 samples"
            }
            Self::FrameTooLarge => "the capture ended early, because a frame took more than 512 MB",
            Self::WriteFailed => "the capture ended early, because it could not be written",
        }
    }
}

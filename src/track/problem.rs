//! The reasons why a sample is absent or a name is changed, which become the sidecar's warnings.

macro_rules! problems {
    ($($problem:ident: $warning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Problem { $($problem,)* }

        const WARNINGS: &[&str] = &[$($warning,)*];
    };
}

problems! {
    NotInstrumented: "a command buffer was recorded for one submission before the capture was near, so it \
        counts in its submission's time but its labels and passes are absent",
    OverBudget: "short labels and passes are absent, and one sample stands for each series of them, because timing \
        them all the time would cost over 1% of the GPU's time; VK_CAPTURE_FRAME or VK_CAPTURE_ISOLATE=1 times every one",
    NoTimestamps: "work on a queue that has no timestamps is absent",
    NoHostReset: "work on a transfer or video queue is absent, because the device can't reset queries from the host",
    Protected: "protected submissions are absent, because they may hold no queries",
    DeviceGroup: "GPU times are absent, because the device is a group of several GPUs",
    SecondaryContents: "a label in a subpass whose contents are secondary command buffers is absent, because \
        no timestamp may be written there",
    Suspended: "a label that begins or ends while rendering is suspended is absent, because no timestamp may \
        be written there",
    SimultaneousUse: "samples in a simultaneous-use command buffer are absent, because it may run twice \
        where queries can't be reset: in a render pass, in suspended rendering, or on a transfer queue",
    TwoQueuesAtOnce: "samples in a command buffer that was pending on two queues at once are absent, because \
        both executions write the same queries",
    OutOfResources: "some samples are absent, because the driver had no room for more queries or command buffers",
    NeverArrived: "some samples are absent, because their timestamps never came back from the GPU",
    Wrapped: "some samples are absent, because the GPU's timestamps have too few bits to tell how often they wrapped",
    Uncalibrated: "the device has no calibrated timestamps: GPU durations are exact, but where GPU work lies \
        against CPU time, and against other queues, is estimated from when it was submitted",
    UnmatchedEnd: "a label was closed that was not opened in the capture, so it is absent",
    NoBuffers: "a queue label is absent, because its queue ran no command buffer in that frame",
    LeftOpen: "a label was still open at the end of its frame, and was cut there",
    TooDeep: "labels nested more than 256 deep are absent",
    FrameTooLarge: "the later samples of a frame are absent, because it held more than could be kept",
    BufferTooLarge: "a command buffer held more than could be kept, \
        so it counts in its submission's time but its labels and passes are absent",
    Overloaded: "some submissions and the labels around them are absent, because 256 MB of results were \
        waiting for the GPU or the disk",
    CountsNeverArrived: "some samples have no counters, because those never came back from the GPU",
    NotForecast: "some samples have no counters, because their command buffer was recorded before the frame \
        could be foreseen; ask for a range of frames, and name the counters",
    Resubmittable: "samples in a command buffer that can be resubmitted have no counters, because they would \
        stay in it for ever; name the counters, as in VK_CAPTURE_COUNTERS=*Invocations, to have them there",
    NoCountersOnQueue: "samples on a queue that can't measure these counters have none",
    NoCountersInBuffer: "samples with a secondary or simultaneous-use command buffer in them have none of \
        the vendor's counters; pipeline statistics work there",
    ProgramsQuery: "samples that overlap a pipeline statistics query of the program's have no counters, \
        because only one may be active",
    MeshDraw: "samples with a mesh draw in them have no pipeline statistics, because Vulkan forbids those of \
        the vertex stages there",
    CountedOutsidePasses: "samples with a render pass in them lack the counters that the driver measures \
        only outside one",
    GpaRefused: "some samples have no counters, because GPUPerfAPI refused to measure them; \
        VK_CAPTURE_LOG=debug shows its error",
    GpaRanBefore: "samples in a command buffer that has run before have none of GPUPerfAPI's counters, \
        because it measures only the first execution; pipeline statistics work there",
    NoProfilingLock: "some samples have no counters, because the driver would not give its profiling lock; \
        close any other profiler, or name pipeline statistics, as in VK_CAPTURE_COUNTERS=*Invocations",
    ForcedClocks: "samples have no counters, because the driver's would set the GPU's \
        power_dpm_force_performance_level back to auto; name them to have them regardless",
    NoClockMode: "samples have none of GPUPerfAPI's counters, because the driver refused the profiling clock mode, \
        without which some would read 0; on Linux it needs the right to write the GPU's \
        power_dpm_force_performance_level, and Windows allows about 50 uses until it restarts",
    TooManyQueries: "later samples of a command buffer have no counters, because its pool ran out of performance \
        queries; it has 1024 or more to share with the buffers recorded beside it, or 8192 when each draw is timed",
    PushConstants: "later samples of a command buffer have no counters, \
        because a query could make lavapipe lose constants that were pushed with a pNext chain",
    UnknownCommands: "samples have no counters, because the program has commands that are newer than vkshutter, \
        and a query could make lavapipe lose the state that they set",
    UnknownWork: "a label that may hold only commands which are newer than vkshutter is absent, or has no counters",
    NoName: "a label has a null or empty name, and is called (unnamed)",
    LongName: "a label's name was cut to 1024 bytes",
    NotUtf8: "a label's name is not UTF-8, and its bad bytes were replaced",
}

/// A set of [`Problem`]s, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Problems(u64);

impl Problems {
    pub fn add(&mut self, problem: Problem) {
        self.0 |= 1 << problem as u32;
    }

    pub fn add_all(&mut self, others: Self) {
        self.0 |= others.0;
    }

    #[cfg(test)]
    pub fn contains(self, problem: Problem) -> bool {
        self.0 & 1 << problem as u32 != 0
    }

    pub fn warnings(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(WARNINGS).filter(move |(bit, _)| self.0 & 1 << bit != 0).map(|(_, &text)| text)
    }
}

//! Nsight Graphics, for a program that was started under it. We never load it.

mod job;
mod sdk;

use std::path::Path;
use std::sync::OnceLock;
use std::task::Poll;

use crate::config::Settings;
use crate::model::Unavailable;
use crate::tools::call_thread::CallThread;
use crate::tools::frame_capture::{FrameCapture, PendingFile};
use crate::tools::vendor::{Attach, Vendor};
use crate::vk::{self, DeviceFacts};
use job::{Bounds, CALL_TIMEOUT, Job, THREAD_NAME, VENDOR};
use sdk::{Activity, Sdk};

const HOW_TO_START: &str = "on an NVIDIA GPU, start it with `ngfx-capture --exe PROGRAM`, or with `ngfx --activity \
    \"GPU Trace Profiler\" --start-with-ngfx-sdk --stop-with-ngfx-sdk --exe PROGRAM`";
const OTHER_VERSION: &str = "use a version of Nsight Graphics that comes with SDK 0.9";

static SDK: OnceLock<Sdk> = OnceLock::new();
/// This stays empty for as long as Nsight has not answered.
static INITIALIZED: OnceLock<Result<(), String>> = OnceLock::new();

/// Finds the Nsight library that the program was started under, and initialises it the first time.
pub fn prepare(_: &Settings) -> Box<dyn Vendor> {
    let Some(found) = Sdk::find() else {
        return Box::new(match Activity::ALL.into_iter().find(|activity| activity.is_injected()) {
            Some(activity) => Unavailable::new(
                format!(
                    "Nsight had not loaded {} when the instance was created",
                    activity.library()
                ),
                "capture with Nsight's own hotkey or frame number",
            ),
            None => {
                Unavailable::new("the program is not running under Nsight Graphics", HOW_TO_START)
            }
        });
    };
    if let Some(name) = found.missing_export() {
        let reason = format!("{} has no {name}", found.activity.library());
        return Box::new(Unavailable::new(reason, OTHER_VERSION));
    }
    let mut is_first = false;
    let sdk = SDK.get_or_init(|| {
        is_first = true;
        found
    });
    if is_first {
        initialize(sdk);
    }
    Box::new(Nsight(sdk))
}

pub fn is_under_gpu_trace() -> bool {
    Activity::GpuTrace.is_injected()
}

/// Initialises the SDK, which Nsight wants done before there is an instance.
fn initialize(sdk: &'static Sdk) {
    let initialize = move |_: &_| _ = INITIALIZED.get_or_init(|| sdk.initialize());
    match CallThread::<()>::spawn(THREAD_NAME, VENDOR, initialize) {
        Ok(thread) => thread.wait_for_end(CALL_TIMEOUT),
        Err(reason) => _ = INITIALIZED.set(Err(reason)),
    }
}

/// The vendor of a program that runs under Nsight.
struct Nsight(&'static Sdk);

impl Vendor for Nsight {
    fn check(&self, _: &DeviceFacts) -> Result<String, Unavailable> {
        let Self(sdk) = self;
        match INITIALIZED.get() {
            Some(Ok(())) => {}
            Some(Err(reason)) => return Err(Unavailable::new(reason, OTHER_VERSION)),
            None => {
                let reason = "Nsight did not initialise within 3 seconds";
                return Err(Unavailable::new(reason, "see Nsight's own output"));
            }
        }
        let limit = if sdk.names_files() { "" } else { ", which does not say where its files are" };
        Ok(format!("Nsight {} through {}{limit}", sdk.activity.name(), sdk.activity.library()))
    }

    fn attach(&self, attach: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable> {
        self.check(attach.device)?;
        Ok(Box::new(Capture { sdk: self.0, announced: None, job: None }))
    }
}

/// Takes one device's captures with Nsight, each as a [`Job`].
struct Capture {
    sdk: &'static Sdk,
    /// The job that was started for the frame after the coming present.
    announced: Option<Result<Job, String>>,
    job: Option<Job>,
}

impl FrameCapture for Capture {
    fn extension(&self) -> &'static str {
        self.sdk.activity.extension()
    }

    /// Where presents bound the frame, Graphics Capture is best left to find them itself.
    fn announce(&mut self) {
        if self.sdk.activity == Activity::GraphicsCapture && self.job.is_none() {
            self.announced = Some(Job::start(self.sdk, Bounds::Presents));
        }
    }

    fn begin(&mut self) -> Result<(), String> {
        let job = self.announced.take().unwrap_or_else(|| Job::start(self.sdk, Bounds::Calls));
        self.job = Some(job?);
        Ok(())
    }

    fn end(&mut self, scratch: &Path, held_queue: vk::Queue) -> PendingFile {
        match self.job.take() {
            Some(job) => job.end(held_queue, scratch),
            None => Box::new(|| Poll::Ready(Err("Nsight had not been started".into()))),
        }
    }
}

//! RGP traces from Mesa's RADV.
//!
//! In each present, the driver removes the trigger file if it is there, and traces from the end of
//! that present. The next present writes the trace before it returns, on its own thread. So the file
//! that our thread wrote within the frame's last present is that frame's, and no other is.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::task::Poll;

use tempfile::TempPath;

use super::{file, radv_support};
use crate::model::Unavailable;
use crate::os::RadvFopenHook;
use crate::process::environment::users_variable as variable;
use crate::tools::frame_capture::{FrameCapture, PendingFile};
use crate::tools::vendor::{Attach, Vendor};
use crate::vk::{self, DeviceFacts};

const MODES: &str = "MESA_VK_TRACE";
const TRIGGER: &str = "MESA_VK_TRACE_TRIGGER";
const PER_SUBMIT: &str = "MESA_VK_TRACE_PER_SUBMIT";
/// RADV reads this as devices are listed too, when our variables are not set, so only the user can set it.
const OLD_TRIGGER: &str = "RADV_THREAD_TRACE_TRIGGER";
const FIRST_WITH_MODES: u32 = vk::make_api_version(0, 23, 2, 0);

const NOT_ANNOUNCED: &str = "RADV starts a trace in the present before the frame, and this frame follows none; ask \
    for frame 1 or a later one, of a program whose frames end in presents";
const NOT_TAKEN: &str = "RADV did not take its trigger in the present before the frame; if the program has raised \
    privileges, run it without them, and otherwise ask again";
const NOT_WRITTEN: &str = "RADV wrote no trace of this frame, and its own message on standard error says why; if it \
    cancelled, write profile_peak to the GPU's power_dpm_force_performance_level, \
    or keep tracing out of a launcher with VK_CAPTURE_PROCESS, since the first device owns the power state; if its \
    buffer was too small, it \
    leaves a later frame's trace in /tmp, so ask again or raise RADV_THREAD_TRACE_BUFFER_SIZE; a frame that does \
    not end in a successful present has no trace";
const NOT_WHOLE: &str =
    "RADV's trace is cut short or not an RGP file; make room in the temporary folder";

/// The vendor for devices on RADV, which knows the trigger file that each version of the driver watches.
struct Radv {
    /// The trigger file that a driver from [`FIRST_WITH_MODES`] on will watch.
    trigger: Result<PathBuf, Unavailable>,
    /// The trigger file of an older driver, if the user has set [`OLD_TRIGGER`].
    old_trigger: Option<PathBuf>,
}

pub fn prepare() -> Box<dyn Vendor> {
    Box::new(Radv { trigger: choose_trigger(), old_trigger: variable(OLD_TRIGGER).map(Into::into) })
}

/// Returns the trigger file to use. The user's own variables are read as Mesa reads them, and none is overruled.
fn choose_trigger() -> Result<PathBuf, Unavailable> {
    let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
    let is_true =
        |value: String| matches!(&*value.to_lowercase(), "1" | "y" | "yes" | "t" | "true");
    if text(PER_SUBMIT).is_some_and(is_true) {
        return Err(Unavailable::new(
            format!("{PER_SUBMIT} is set, so RADV traces every submission into /tmp by itself"),
            "unset it to have frames traced",
        ));
    }
    match text(MODES) {
        Some(modes) if modes.split([',', ' ']).any(|mode| matches!(mode, "rgp" | "all")) => {}
        Some(_) => {
            return Err(Unavailable::new(
                format!("{MODES} is set, and does not list rgp"),
                "add rgp to it, or unset it",
            ));
        }
        None if radv_support::traces_every_gpu() => {}
        None => {
            return Err(Unavailable::new(
                "this RADV may end the program when told to trace one of this machine's GPUs",
                format!(
                    "RDNA 3.5 needs Mesa 25.0 and RDNA 4 Mesa 26.1; if yours can trace it, set {MODES}=rgp"
                ),
            ));
        }
    }
    if let Some(own) = variable(TRIGGER) {
        return Ok(own.into());
    }
    OUR_TRIGGER.clone()
}

/// The name is one that nobody can guess, and the file exists only while a present is under way.
/// All instances share it, since two that are created at once see the same variable.
static OUR_TRIGGER: LazyLock<Result<PathBuf, Unavailable>> = LazyLock::new(|| {
    let name = tempfile::Builder::new()
        .prefix("vkshutter-rgp-")
        .rand_bytes(16)
        .make(|path| Ok(path.to_owned()));
    name.map(|name| name.into_file()).map_err(|error| {
        Unavailable::new(format!("no trigger file can be named: {error}"), "check TMPDIR")
    })
});

impl Radv {
    fn trigger_for(&self, device: &DeviceFacts) -> Result<PathBuf, Unavailable> {
        if device.driver_version >= FIRST_WITH_MODES {
            return self.trigger.clone();
        }
        self.old_trigger.clone().ok_or_else(|| {
            Unavailable::new(
                format!("{} traces only if the program starts with a variable set", name(device)),
                format!("set {OLD_TRIGGER} to an unused file name, or use Mesa 23.2 or later"),
            )
        })
    }
}

fn name(device: &DeviceFacts) -> String {
    let version = device.driver_version;
    format!("RADV {}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

impl Vendor for Radv {
    /// The driver keeps the pointer to the trigger's name. glibc never frees what `setenv` stored.
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        let Ok(trigger) = &self.trigger else { return Vec::new() };
        let ours = [(MODES, "rgp".into()), (TRIGGER, trigger.into())];
        ours.into_iter().filter(|(name, _)| variable(name).is_none()).collect()
    }

    fn check(&self, device: &DeviceFacts) -> Result<String, Unavailable> {
        self.trigger_for(device).map(|_| format!("the thread trace of {}", name(device)))
    }

    fn attach(&self, attach: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable> {
        let trigger = self.trigger_for(attach.device)?;
        if !RadvFopenHook::install() {
            return Err(Unavailable::new(
                "this build of RADV does not let its traces be told from another program's",
                "use a 64-bit libvulkan_radeon.so",
            ));
        }
        Ok(Box::new(Tracer { trigger, announced: None, fopen_hook: None }))
    }
}

/// Takes one device's traces, by creating the trigger file and intercepting the file that RADV writes.
struct Tracer {
    trigger: PathBuf,
    /// The trigger file for the coming frame. Dropping this removes it.
    announced: Option<io::Result<TempPath>>,
    fopen_hook: Option<RadvFopenHook>,
}

impl FrameCapture for Tracer {
    fn extension(&self) -> &'static str {
        "rgp"
    }

    fn needs_presents(&self) -> bool {
        true
    }

    fn announce(&mut self) {
        // An earlier trigger must be dropped first, or dropping it would remove the new file.
        self.announced = None;
        let made = match File::create_new(&self.trigger) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => TempPath::try_from_path(&self.trigger),
        };
        self.announced = Some(made);
    }

    fn begin(&mut self) -> Result<(), String> {
        let trigger = self.announced.take().ok_or(NOT_ANNOUNCED)?.map_err(|error| {
            format!("RADV's trigger file {} could not be made: {error}", self.trigger.display())
        })?;
        // The driver accepts the trigger by removing the file.
        if !trigger.close().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Err(NOT_TAKEN.into());
        }
        self.fopen_hook = Some(RadvFopenHook::start());
        Ok(())
    }

    /// The driver has written all that it will by now, so there is nothing to wait for.
    fn end(&mut self, scratch: &Path, _: vk::Queue) -> PendingFile {
        let mut trace = self.fopen_hook.take().and_then(RadvFopenHook::finish);
        let scratch = scratch.with_extension("rgp");
        Box::new(move || {
            let kept =
                trace.take().ok_or(NOT_WRITTEN.into()).and_then(|trace| keep(trace, &scratch));
            Poll::Ready(kept.map(|()| scratch.clone()).inspect_err(|_| {
                let _ = fs::remove_file(&scratch);
            }))
        })
    }
}

/// Copies the trace into the capture folder, and checks that it is whole.
fn keep(trace: io::Result<File>, scratch: &Path) -> Result<(), String> {
    let mut trace = trace
        .map_err(|error| format!("RADV's trace found no place in the temporary folder: {error}"))?;
    trace
        .rewind()
        .and_then(|()| io::copy(&mut trace, &mut File::create_new(scratch)?))
        .map_err(|error| format!("RADV's trace could not be put in the capture folder: {error}"))?;
    file::is_whole(scratch).unwrap_or(false).then_some(()).ok_or(NOT_WHOLE.into())
}

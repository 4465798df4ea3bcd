//! Loads AMD's library once, and makes every call into it on one thread of ours.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;

use super::trace::{Trace, TraceRequest};
use super::{Bounds, Interface, devdriver, rdp};
use crate::guard::guard;
use crate::model::Unavailable;
use crate::os;
use crate::process::exit::{self, Step};

const FILE_NAMES: [&str; 2] = os::linux_or_windows(
    ["libDevDriverAPI.so", "libRdpCaptureApi.so"],
    ["DevDriverAPI-x64.dll", "RdpCaptureApi.dll"],
);
pub const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "name libDevDriverAPI.so or libRdpCaptureApi.so, from AMD's Radeon developer tools, in VK_CAPTURE_DEVDRIVER_LIB",
    "name DevDriverAPI-x64.dll or RdpCaptureApi.dll, from AMD's Radeon developer tools, in VK_CAPTURE_DEVDRIVER_LIB",
);
const START_TIMEOUT: Duration = Duration::from_secs(2);
const TRIGGER_TIMEOUT: Duration = Duration::from_millis(500);
/// The library passes a request on from a thread of its own, and never says when it has arrived.
const TIME_TO_REACH_DRIVER: Duration = Duration::from_millis(100);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
static IS_LEAVING: AtomicBool = AtomicBool::new(false);

pub struct Library {
    pub description: String,
    takes_presents: AtomicBool,
    takes_markers: bool,
    /// A forked child has no such thread.
    pid: u32,
    thread: Mutex<Option<Channels>>,
}

/// The way to the thread, and the way back, which closes as it ends.
type Channels = (SyncSender<Arc<Trace>>, Receiver<Started>);

/// The description, and whether it takes presents and markers.
type Started = Result<(String, [bool; 2]), Unavailable>;

impl Library {
    pub fn get(named: Option<&Path>) -> Result<&'static Self, Unavailable> {
        LIBRARY.get_or_init(|| Self::start(named.map(Into::into))).as_ref().map_err(Clone::clone)
    }

    pub fn takes(&self, bounds: Bounds) -> bool {
        match bounds {
            Bounds::Presents => self.takes_presents.load(Ordering::Relaxed),
            Bounds::Markers => self.takes_markers,
        }
    }

    /// Returns once the driver should have the request, since it counts frames from then on.
    pub fn request(&self, scratch: &Path, bounds: Bounds) -> Result<TraceRequest, String> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        if self.pid != std::process::id() {
            return Err("AMD's library belongs to the process that forked this one".into());
        }
        if bounds == Bounds::Markers {
            // DevDriverAPI keeps the last tags that it was given, even when it is next given none.
            self.takes_presents.store(false, Ordering::Relaxed);
        }
        let path = scratch.with_extension(format!("{}.rgp", COUNT.fetch_add(1, Ordering::Relaxed)));
        let request = TraceRequest::new(path, bounds);
        (self.thread.lock().as_ref())
            .and_then(|(requests, _)| requests.try_send(request.0.clone()).ok())
            .ok_or("AMD's library has stalled, or is busy with an earlier trace")?;
        request.wait_for_trigger(TRIGGER_TIMEOUT)?;
        std::thread::sleep(TIME_TO_REACH_DRIVER);
        Ok(request)
    }

    fn start(named: Option<PathBuf>) -> Result<Self, Unavailable> {
        let ((requests, traces), (report, started)) = (mpsc::sync_channel(1), mpsc::channel());
        let run = move || match connect(named.as_deref()) {
            Ok((interface, path)) => {
                let takes = [Bounds::Presents, Bounds::Markers].map(|one| interface.takes(one));
                let _ =
                    report.send(Ok((format!("{}, {}", interface.name(), path.display()), takes)));
                serve(interface, traces);
            }
            Err(why) => drop(report.send(Err(why))),
        };
        let failed = |reason: String| {
            Unavailable::new(reason, "close any other Radeon tool, and start the program again")
        };
        os::spawn("vkshutter-rgp", || _ = guard(run)).map_err(|error| {
            failed(format!("no thread could be started for AMD's library: {error}"))
        })?;
        let (description, [takes_presents, takes_markers]) =
            started.recv_timeout(START_TIMEOUT).map_err(|_| {
                failed(format!("AMD's library did not start within {START_TIMEOUT:?}"))
            })??;
        exit::register(Step::StopAmdLibrary, shut_down);
        Ok(Self {
            description,
            takes_presents: takes_presents.into(),
            takes_markers,
            pid: std::process::id(),
            thread: Mutex::new(Some((requests, started))),
        })
    }
}

/// Ends the library's context, which AMD asks for before the process ends.
fn shut_down() {
    if let Some(Ok(library)) = LIBRARY.get()
        && library.pid == std::process::id()
        && let Some((requests, ended)) =
            library.thread.try_lock_for(EXIT_TIMEOUT).and_then(|mut thread| thread.take())
    {
        IS_LEAVING.store(true, Ordering::Relaxed);
        drop(requests);
        let _ = ended.recv_timeout(EXIT_TIMEOUT);
    }
}

fn connect(named: Option<&Path>) -> Result<(Box<dyn Interface>, PathBuf), Unavailable> {
    // SAFETY: loading AMD's library is what was asked for.
    let open = |path: PathBuf| unsafe { os::open_library(&path) }.map(|file| (file, path));
    let (file, path) = match named {
        Some(path) => {
            open(path.into()).map_err(|error| format!("AMD's library could not be loaded: {error}"))
        }
        None => std::iter::once(PathBuf::new())
            .chain(os::library_folders("rdp"))
            .flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)))
            .find_map(|path| open(path).ok())
            .ok_or("AMD's capture library was not found".into()),
    }
    .map_err(|reason| Unavailable::new(reason, HOW_TO_GET_IT))?;
    let interface =
        devdriver::connect(&file).or_else(|| rdp::connect(&file)).ok_or_else(|| {
            let reason =
                format!("{} is neither DevDriverAPI nor the RDP capture API", path.display());
            Unavailable::new(reason, HOW_TO_GET_IT)
        })??;
    Ok((interface, path))
}

/// The reason for a library that answers, and won't start.
pub fn refused_to_start(code: i32) -> Unavailable {
    Unavailable::new(
        format!("AMD's library could not be initialised (status {code})"),
        "close Radeon Developer Panel, its service, and any other program that is being traced",
    )
}

pub fn refused_to_trace(code: i32) -> String {
    format!(
        "AMD's library refused to trace (status {code}); check that the program runs on AMD's own driver, and that no earlier trace is under way"
    )
}

fn serve(mut interface: Box<dyn Interface>, traces: Receiver<Arc<Trace>>) {
    // The library may yet write a file that was given up on, so these are removed again and again.
    let mut unwanted: Vec<PathBuf> = Vec::new();
    let sweep = |paths: &[PathBuf]| paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
    for trace in traces.iter().filter(|trace| !trace.is_abandoned()) {
        if !trace.finish(take(&mut *interface, &trace)) {
            unwanted.push(trace.path.clone());
        }
        sweep(&unwanted);
    }
    sweep(&unwanted);
    drop(interface);
    sweep(&unwanted);
}

fn take(interface: &mut dyn Interface, trace: &Trace) -> Result<(), String> {
    (trace.path.parent().map_or(Ok(()), std::fs::create_dir_all))
        .map_err(|error| format!("the capture folder could not be made: {error}"))?;
    interface.trigger(&trace.path, trace.bounds)?;
    trace.triggered();
    while !trace.is_abandoned() && !IS_LEAVING.load(Ordering::Relaxed) {
        if let Poll::Ready(outcome) = interface.poll(&trace.path) {
            return outcome;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    interface.abort();
    Err("the program ended before AMD's library had its trace".into())
}

//! Loads AMD's library once, and makes every call into it on one thread of ours.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;

use super::interface::{Bounds, HOW_TO_GET_IT, Interface};
use super::trace::{Trace, TraceRequest};
use super::{devdriver, rdp};
use crate::model::Unavailable;
use crate::os;
use crate::process::exit::{self, Step};
use crate::tools::call_thread::{CallThread, Exchange};
use crate::tools::loader::{self, LoadError, Loaded, Search};

const FILE_NAMES: [&str; 2] = os::linux_or_windows(
    ["libDevDriverAPI.so", "libRdpCaptureApi.so"],
    ["DevDriverAPI-x64.dll", "RdpCaptureApi.dll"],
);
/// On Windows, the library first has the kernel driver start its router.
const START_TIMEOUT: Duration = Duration::from_secs(os::linux_or_windows(2, 10));
const TRIGGER_TIMEOUT: Duration = Duration::from_millis(500);
/// The library passes a request on from a thread of its own, and never says when it has arrived.
const TIME_TO_REACH_DRIVER: Duration = Duration::from_millis(100);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// The process's one connection to AMD's library, which passes trace requests to the thread that calls it.
pub struct Library {
    pub description: String,
    takes_presents: AtomicBool,
    takes_markers: bool,
    thread: CallThread<Started>,
    /// Dropping the sender tells the thread to close the library and end.
    requests: Mutex<Option<SyncSender<Arc<Trace>>>>,
}

/// What the thread reports once it has initialised the library.
struct Connected {
    description: String,
    takes_presents: bool,
    takes_markers: bool,
}

/// This is `None` until the library has started, or has failed to.
type Started = Option<Result<Connected, Unavailable>>;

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
        if !self.thread.is_in_this_process() {
            return Err("AMD's library belongs to the process that forked this one".into());
        }
        if bounds == Bounds::Markers {
            // DevDriverAPI keeps the last tags that it was given, even when it is next given none.
            self.takes_presents.store(false, Ordering::Relaxed);
        }
        let path = scratch.with_extension(format!("{}.rgp", COUNT.fetch_add(1, Ordering::Relaxed)));
        let request = TraceRequest::new(path, bounds);
        (self.requests.lock().as_ref())
            .and_then(|requests| requests.try_send(request.0.clone()).ok())
            .ok_or("AMD's library has stalled, or is busy with an earlier trace")?;
        request.wait_for_trigger(TRIGGER_TIMEOUT)?;
        std::thread::sleep(TIME_TO_REACH_DRIVER);
        Ok(request)
    }

    fn start(named: Option<PathBuf>) -> Result<Self, Unavailable> {
        let (requests, traces) = mpsc::sync_channel(1);
        let run = move |exchange: &Exchange<Started>| match connect(named.as_deref()) {
            Ok((interface, path)) => {
                let connected = Connected {
                    description: format!("{}, {}", interface.name(), path.display()),
                    takes_presents: interface.takes(Bounds::Presents),
                    takes_markers: interface.takes(Bounds::Markers),
                };
                exchange.post(|started| *started = Some(Ok(connected)));
                serve(interface, traces);
            }
            Err(why) => exchange.post(|started| *started = Some(Err(why))),
        };
        let failed = |reason: String| {
            Unavailable::new(reason, "close any other Radeon tool, and start the program again")
        };
        let thread = CallThread::spawn("vkshutter-rgp", "AMD's library", run).map_err(failed)?;
        let started = thread.exchange.wait(START_TIMEOUT, Option::is_some).take();
        let Connected { description, takes_presents, takes_markers } =
            started.ok_or_else(|| {
                failed(format!("AMD's library did not start within {START_TIMEOUT:?}"))
            })??;
        exit::register(Step::StopAmdLibrary, shut_down);
        Ok(Self {
            description,
            takes_presents: takes_presents.into(),
            takes_markers,
            thread,
            requests: Mutex::new(Some(requests)),
        })
    }
}

/// Ends the library's context, which AMD asks for before the process ends.
fn shut_down() {
    if let Some(Ok(library)) = LIBRARY.get()
        && library.thread.is_in_this_process()
        && let Some(requests) =
            library.requests.try_lock_for(EXIT_TIMEOUT).and_then(|mut sender| sender.take())
    {
        IS_EXITING.store(true, Ordering::Relaxed);
        drop(requests);
        library.thread.wait_for_end(EXIT_TIMEOUT);
    }
}

fn connect(named: Option<&Path>) -> Result<(Box<dyn Interface>, PathBuf), Unavailable> {
    let search = Search { file_names: &FILE_NAMES, extra_folders: &[], vendor_folder: "rdp" };
    let Loaded { library: file, path } = loader::load(named, &search).map_err(|error| {
        let reason = match error {
            LoadError::Named(error) => format!("AMD's library could not be loaded: {error}"),
            LoadError::NotFound => "AMD's capture library was not found".into(),
        };
        Unavailable::new(reason, HOW_TO_GET_IT)
    })?;
    let interface =
        devdriver::connect(&file).or_else(|| rdp::connect(&file)).ok_or_else(|| {
            let reason =
                format!("{} is neither DevDriverAPI nor the RDP capture API", path.display());
            Unavailable::new(reason, HOW_TO_GET_IT)
        })??;
    Ok((interface, path))
}

/// Takes the requested traces one by one until the channel closes, and then closes the library.
fn serve(mut interface: Box<dyn Interface>, traces: Receiver<Arc<Trace>>) {
    // The library may yet write a file that was given up on, so these are removed again and again.
    let mut unwanted: Vec<PathBuf> = Vec::new();
    let sweep = |paths: &[PathBuf]| paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
    for trace in traces.iter().filter(|trace| !trace.is_abandoned()) {
        if !trace.finish(run_trace(&mut *interface, &trace)) {
            unwanted.push(trace.path.clone());
        }
        sweep(&unwanted);
    }
    sweep(&unwanted);
    drop(interface);
    sweep(&unwanted);
}

/// Triggers one trace, and polls until it is finished or no longer wanted.
fn run_trace(interface: &mut dyn Interface, trace: &Trace) -> Result<(), String> {
    (trace.path.parent().map_or(Ok(()), std::fs::create_dir_all))
        .map_err(|error| format!("the capture folder could not be made: {error}"))?;
    interface.trigger(&trace.path, trace.bounds)?;
    trace.triggered();
    while !trace.is_abandoned() && !IS_EXITING.load(Ordering::Relaxed) {
        if let Poll::Ready(outcome) = interface.poll(&trace.path) {
            return outcome;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    interface.abort();
    Err("the program ended before AMD's library had its trace".into())
}

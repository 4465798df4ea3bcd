//! Makes one capture's calls into Nsight on a thread of their own, since any of them may stall.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::Poll;
use std::time::{Duration, Instant};

use tempfile::TempPath;

use super::sdk::{Sdk, Status};
use crate::tools::call_thread::{CallThread, Exchange};
use crate::tools::frame_capture::PendingFile;
use crate::vk;

pub const THREAD_NAME: &str = "vkshutter-ngfx";
pub const VENDOR: &str = "Nsight";

/// A start or stop applies to the work that follows it, so the program has to wait for those.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const WRITE_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

const BUSY: &str =
    "Nsight had not finished an earlier capture; ask for work that lies further from it";
const STALLED: &str = "Nsight did not start within 3 seconds, and the program went on without it";
const UNFINISHED: &str = "Nsight had not written its file after 2 minutes";
const INACTIVE: &str = "GPU Trace was not yet active; it needs Nsight to be connected, and one earlier submission, so ask for later work";
const ERRORED: &str = "GPU Trace reported an error; see Nsight's own output";
const UNNAMED: &str = "Nsight accepted the capture, but this version does not say whether or where it wrote a file; \
    look in Nsight's output folder, or use Nsight Graphics 2026.3 or later";
const AMBIGUOUS: &str = "Nsight finished several files at once, and which is this capture's is unknown; look in Nsight's output folder";

/// Nsight tells files apart only by their order. So a capture that was given up keeps this set, or
/// its file could be taken for the next one's.
static IN_USE: AtomicBool = AtomicBool::new(false);

/// What tells Nsight where a capture starts and ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    /// Nsight starts at the next present, and stops at the one after.
    Presents,
    /// Nsight starts now, and stops at [`Job::end`].
    Calls,
}

/// The message that tells the job's thread to stop the capture and fetch its file.
struct End {
    queue: vk::Queue,
    scratch: PathBuf,
    /// The [`PendingFile`] holds the only other reference, so the count shows whether the file is still wanted.
    wanted: Arc<()>,
}

/// How far the job's thread has got.
#[derive(Default)]
struct Progress {
    has_started: bool,
    has_stopped: bool,
    /// Our copy of Nsight's file, or the reason why there is none.
    file: Option<Result<TempPath, String>>,
}

/// A capture that Nsight has accepted.
pub struct Job {
    bounds: Bounds,
    end: Sender<End>,
    thread: CallThread<Progress>,
}

impl Job {
    /// Starts a capture, and waits up to [`CALL_TIMEOUT`] for Nsight to accept it.
    pub fn start(sdk: &'static Sdk, bounds: Bounds) -> Result<Self, String> {
        if IN_USE.swap(true, Ordering::Acquire) {
            return Err(BUSY.into());
        }
        let (end, ended) = mpsc::channel();
        let thread = CallThread::spawn(THREAD_NAME, VENDOR, move |exchange| {
            if let Some(outcome) = capture(sdk, bounds, exchange, &ended).transpose() {
                IN_USE.store(false, Ordering::Release);
                exchange.post(|progress| progress.file = Some(outcome));
            }
        })
        .inspect_err(|_| IN_USE.store(false, Ordering::Release))?;
        let mut progress = thread.exchange.wait(CALL_TIMEOUT, |progress| progress.has_started);
        if !progress.has_started {
            return Err(progress.file.take().and_then(Result::err).unwrap_or(STALLED.into()));
        }
        drop(progress);
        Ok(Self { bounds, end, thread })
    }

    /// Stops the capture. `queue` is null, or a queue that nothing else uses until this returns.
    pub fn end(self, queue: vk::Queue, scratch: &Path) -> PendingFile {
        let wanted = Arc::new(());
        let _ = self.end.send(End { queue, scratch: scratch.into(), wanted: wanted.clone() });
        if self.bounds == Bounds::Calls {
            // A stop that takes longer may be writing the file, and has the same deadline as that.
            drop(self.thread.exchange.wait(CALL_TIMEOUT, |progress| progress.has_stopped));
        }
        let (thread, since) = (self.thread, Instant::now());
        Box::new(move || {
            let _held = &wanted;
            // This is read first, because the thread posts the file just before it ends.
            let may_come = !thread.has_ended() && since.elapsed() < WRITE_TIMEOUT;
            let file = thread.exchange.lock().file.take();
            Poll::Ready(match file {
                Some(file) => file.and_then(|file| file.keep().map_err(|error| error.to_string())),
                None if may_come => return Poll::Pending,
                None => Err(UNFINISHED.into()),
            })
        })
    }
}

/// Makes the capture's calls, on the job's thread. Returns `None` if the capture was given up while Nsight may still
/// deliver it.
fn capture(
    sdk: &Sdk,
    bounds: Bounds,
    exchange: &Exchange<Progress>,
    ended: &Receiver<End>,
) -> Result<Option<TempPath>, String> {
    match sdk.status()? {
        Status::Active => {}
        Status::Inactive => return Err(INACTIVE.into()),
        Status::Busy => return Err(BUSY.into()),
        Status::Errored => return Err(ERRORED.into()),
    }
    let index = sdk.names_files().then(|| sdk.file_count()).transpose()?;
    match bounds {
        Bounds::Presents => sdk.request()?,
        Bounds::Calls => sdk.start()?,
    }
    exchange.post(|progress| progress.has_started = true);

    // A start that came too late is stopped too, or Nsight would record for ever.
    let end = ended.recv().ok();
    if bounds == Bounds::Calls {
        sdk.stop(end.as_ref().map_or(vk::Queue::null(), |end| end.queue))?;
        exchange.post(|progress| progress.has_stopped = true);
    }
    let (index, Some(end)) = (index.ok_or(UNNAMED)?, end) else { return Ok(None) };

    while Arc::strong_count(&end.wanted) > 1 {
        match sdk.file_count()?.saturating_sub(index) {
            0 if sdk.status()? == Status::Errored => return Err(ERRORED.into()),
            0 => std::thread::sleep(POLL_INTERVAL),
            1 => return fetch(&sdk.file_path(index)?, &end.scratch).map(Some),
            _ => return Err(AMBIGUOUS.into()),
        }
    }
    Ok(None)
}

/// Copies Nsight's file into the capture folder. The original stays, since Nsight goes on to open or export it.
fn fetch(original: &Path, scratch: &Path) -> Result<TempPath, String> {
    let fetched = TempPath::try_from_path(scratch).and_then(|copy| {
        scratch.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(original, &copy).map(|_| copy)
    });
    fetched.map_err(|error| format!("Nsight's file {original:?} could not be copied: {error}"))
}

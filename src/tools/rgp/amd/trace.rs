//! The state of one trace, which the thread that calls AMD's library shares with those who want the file.

use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::interface::Bounds;
use crate::tools::call_thread::Exchange;
use crate::tools::frame_capture::PendingFile;
use crate::tools::rgp::file;

/// The time allowed from the end of the traced work until the file is whole.
pub const DEADLINE: Duration = Duration::from_secs(30);
const EARLY: &str = "AMD's driver finished its trace before the work that was asked for, so it does not use the 4 \
    preparation frames that vkshutter counts on";
const NOT_WHOLE: &str =
    "AMD's library left no whole .rgp file; check that the disk has room, and try again";

#[derive(Default)]
struct Progress {
    is_triggered: bool,
    /// The program has reached the work that the driver is to trace.
    is_due: bool,
    is_abandoned: bool,
    is_handed_over: bool,
    outcome: Option<Result<(), String>>,
}

/// One trace that has been asked of AMD's library.
pub struct Trace {
    pub path: PathBuf,
    pub bounds: Bounds,
    progress: Exchange<Progress>,
}

impl Trace {
    pub fn is_abandoned(&self) -> bool {
        self.progress.lock().is_abandoned
    }

    pub fn triggered(&self) {
        self.progress.post(|progress| progress.is_triggered = true);
    }

    /// Records the outcome, and believes a reported success only if the file is whole. Returns whether somebody is
    /// to get the file.
    pub fn finish(&self, reported: Result<(), String>) -> bool {
        let was_due = self.progress.lock().is_due;
        let outcome = reported.and_then(|()| match file::is_whole(&self.path) {
            _ if !was_due => Err(EARLY.into()),
            Ok(true) => Ok(()),
            _ => Err(NOT_WHOLE.into()),
        });
        self.progress.post(|progress| {
            let is_wanted = outcome.is_ok() && !progress.is_abandoned;
            progress.outcome = Some(outcome);
            is_wanted
        })
    }
}

/// The requester's handle to a trace. Dropping it cancels the trace.
pub struct TraceRequest(pub Arc<Trace>);

impl TraceRequest {
    pub fn new(path: PathBuf, bounds: Bounds) -> Self {
        Self(Arc::new(Trace { path, bounds, progress: Exchange::default() }))
    }

    pub fn wait_for_trigger(&self, timeout: Duration) -> Result<(), String> {
        let progress =
            self.0.progress.wait(timeout, |now| now.is_triggered || now.outcome.is_some());
        match &progress.outcome {
            Some(outcome) => outcome.clone(),
            None if progress.is_triggered => Ok(()),
            None => Err(format!(
                "AMD's library did not answer within {timeout:?}; it has stalled, or is busy with an earlier trace"
            )),
        }
    }

    pub fn mark_due(&self) {
        self.0.progress.lock().is_due = true;
    }

    pub fn is_over(&self) -> bool {
        self.0.progress.lock().outcome.is_some()
    }

    pub fn into_file(self, timeout: Duration) -> PendingFile {
        let (deadline, file) = (Instant::now() + timeout, FileGuard(self));
        Box::new(move || {
            let FileGuard(TraceRequest(trace)) = &file;
            let mut progress = trace.progress.lock();
            match progress.outcome.clone() {
                Some(outcome) => {
                    progress.is_handed_over = outcome.is_ok();
                    Poll::Ready(outcome.map(|()| trace.path.clone()))
                }
                None if Instant::now() < deadline => Poll::Pending,
                None => Poll::Ready(Err(format!(
                    "AMD's library had no trace after {timeout:?}; check that the program runs on AMD's own driver, \
                     and that no other Radeon tool is open"
                ))),
            }
        })
    }
}

impl Drop for TraceRequest {
    fn drop(&mut self) {
        self.0.progress.lock().is_abandoned = true;
    }
}

/// Removes the file unless it was handed over, even if the library's thread is stuck.
struct FileGuard(TraceRequest);

impl Drop for FileGuard {
    fn drop(&mut self) {
        let Self(TraceRequest(trace)) = self;
        let mut progress = trace.progress.lock();
        progress.is_abandoned = true;
        if !progress.is_handed_over {
            drop(progress);
            let _ = std::fs::remove_file(&trace.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_deadline_a_trace_fails_is_called_off_and_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let request = TraceRequest::new(folder.path().join("begun.rgp"), Bounds::Presents);
        let trace = request.0.clone();
        std::fs::write(&trace.path, "B00P").unwrap();
        let outcome = request.into_file(Duration::ZERO)();
        assert!(matches!(outcome, Poll::Ready(Err(reason)) if reason.contains("no trace after")));
        assert!(trace.is_abandoned() && !trace.path.exists());
    }
}

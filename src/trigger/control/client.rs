//! Serves one client, from its connection to the answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::guard::guard;
use crate::log::log;
use crate::model::TriggerKind;
use crate::os::{self, Stream};
use crate::protocol::{Broken, MAX_BYTES, Receiver, Request, Response, VERSION, send};
use crate::trigger::{Activity, Outcome, Target};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const REPORT_INTERVAL: Duration = Duration::from_millis(250);
const LIVE_INTERVAL: Duration = Duration::from_millis(500);

static CLIENTS: ClientLimit = ClientLimit::new(32);
/// Clients that stay connected have a lower limit, so that they can't keep `run` from having the captures
/// finished.
static WAITERS: ClientLimit = ClientLimit::new(24);

/// Limits how many clients are served at once.
struct ClientLimit {
    free: AtomicUsize,
}

/// Counts one client against a limit until it is dropped.
struct ClientSlot(&'static ClientLimit);

impl ClientLimit {
    const fn new(count: usize) -> Self {
        Self { free: AtomicUsize::new(count) }
    }

    fn take(&'static self) -> Option<ClientSlot> {
        let taken =
            self.free.try_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(1));
        taken.ok().map(|_| ClientSlot(self))
    }
}

impl Drop for ClientSlot {
    fn drop(&mut self) {
        self.0.free.fetch_add(1, Ordering::Relaxed);
    }
}

/// Serves the client on a new thread, or tells it that the layer is busy.
pub fn admit(stream: Stream, target: &'static dyn Target) {
    let stream = Arc::new(stream);
    let thread = CLIENTS.take().and_then(|slot| {
        let stream = stream.clone();
        let work = move || {
            guard(|| serve(&stream, target));
            stream.hang_up();
            drop(slot);
        };
        os::spawn("vkshutter-peer", work).ok()
    });
    if thread.is_none() {
        send(&stream, &Response::Busy);
        stream.hang_up();
    }
}

fn serve(stream: &Arc<Stream>, target: &'static dyn Target) {
    let mut receiver = Receiver::new(stream.clone());
    let failed = |reason| Some(Response::Failed { reason });
    let final_response = match receiver.receive(REQUEST_TIMEOUT) {
        Ok(Some(Request::Capture { frames })) => capture(stream, receiver, frames, target),
        Ok(Some(Request::Watch)) => send_live_figures(stream, receiver, target),
        Ok(Some(Request::Finish)) => {
            super::stop::finish(target);
            Some(Response::Finished)
        }
        // A command that was only held up by a loaded machine will ask again.
        Ok(None) => Some(Response::Busy),
        Err(Broken::Closed) => None,
        Err(Broken::TooLong) => failed(format!("a request may have at most {MAX_BYTES} bytes")),
        Err(Broken::Garbled) => failed("the layer does not know this request".into()),
        Err(Broken::OtherVersion(theirs)) => {
            failed(format!("the layer speaks version {VERSION} of the protocol, not {theirs}"))
        }
    };
    final_response.map(|response| send(stream, &response));
}

fn send_live_figures(
    stream: &Stream,
    mut receiver: Receiver,
    target: &dyn Target,
) -> Option<Response> {
    let Some(_slot) = WAITERS.take() else { return Some(Response::Busy) };
    let live = target.subscribe();
    log!(Debug, "process {} asked for live figures", stream.peer_pid());
    while receiver.receive::<Request>(LIVE_INTERVAL) == Ok(None) {
        let figures = live.lock().take();
        if !send(stream, &Response::Live(figures)) {
            break;
        }
    }
    target.unsubscribe(live);
    None
}

/// Queues a capture, and reports activity until the connection ends. Returns a response only if the request
/// could not be queued.
fn capture(
    stream: &Arc<Stream>,
    mut receiver: Receiver,
    frames: u64,
    target: &dyn Target,
) -> Option<Response> {
    let Some(_slot) = WAITERS.take() else { return Some(Response::Busy) };
    // The thread that has the outcome sends it, since an exiting program won't wait for this thread.
    let client = Arc::downgrade(stream);
    let reply = move |outcome: Outcome| {
        let response = match outcome {
            Ok(sidecar) => Response::Captured { sidecar: sidecar.into() },
            Err(reason) => Response::Failed { reason },
        };
        if let Some(stream) = client.upgrade() {
            send(&stream, &response);
            stream.hang_up();
        }
    };
    let ticket = match target.request(TriggerKind::Command, frames, Box::new(reply)) {
        Ok(ticket) => ticket,
        Err(reason) => return Some(Response::Failed { reason }),
    };
    log!(Debug, "process {} asked for a capture", stream.peer_pid());
    loop {
        let Activity { work, is_writing } = target.activity();
        let is_sent = send(stream, &Response::Waiting { work, is_writing });
        if !is_sent || receiver.receive::<Request>(REPORT_INTERVAL) != Ok(None) {
            break;
        }
    }
    if target.withdraw(ticket) {
        log!(Info, "dropped a queued capture, because the command that asked for it has gone");
    }
    None
}

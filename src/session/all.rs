//! All of the process's sessions, as the triggers and the exit steps see them.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::events::Session;
use super::tools::ReadCounter;
use super::{startup, unreached};
use crate::analysis::LiveBuilder;
use crate::capture::{DeviceContext, EndReason};
use crate::model::TriggerKind;
use crate::process::exit::{self, Step};
use crate::process::requests::{NothingToEnd, REQUESTS, Reply, SamplingGuards, Ticket};
use crate::renderdoc;
use crate::tools::Attached;
use crate::trigger::{Activity, Target};

const LIST_TIMEOUT: Duration = Duration::from_secs(1);
const PROGRAM_CAPTURES: &str =
    "the .rdc ends early, where the program began a RenderDoc capture of its own";

static SESSIONS: Mutex<Vec<Weak<Session>>> = Mutex::new(Vec::new());

/// Starts the session of a new device.
pub fn start(
    context: DeviceContext,
    attached: Vec<Attached>,
    read_counter: ReadCounter,
) -> Arc<Session> {
    let session = Session::new(context, attached, read_counter);
    exit::register(Step::FinishCaptures, || {
        sessions().iter().for_each(|session| session.finish(EndReason::ProgramEnded));
        REQUESTS.refuse_all();
    });
    exit::register(Step::WarnOfUnreachedTriggers, unreached::warn);
    renderdoc::on_program_capture(|urgency| {
        sessions().iter().for_each(|session| session.stop_renderdoc(PROGRAM_CAPTURES, urgency));
    });
    let mut sessions = SESSIONS.lock();
    sessions.retain(|session| session.strong_count() > 0);
    sessions.push(Arc::downgrade(&session));
    drop(sessions);
    startup::log_start_up_line(session.context());
    startup::warn_of_unavailable_tools(session.context());
    startup::warn_of_hidden_extensions(session.context());
    session
}

/// Returns the sessions of this process, and not those of a parent that forked it.
fn sessions() -> Vec<Arc<Session>> {
    let sessions = SESSIONS
        .try_lock_for(exit::timeout(LIST_TIMEOUT))
        .map(|sessions| sessions.clone())
        .unwrap_or_default();
    sessions
        .iter()
        .filter_map(Weak::upgrade)
        .filter(|session| session.owner.is_this_process())
        .collect()
}

/// Starts every device's counter sampler. This comes before a request is queued, because the very next submission may
/// be the one to capture.
fn start_sampling() -> SamplingGuards {
    let sessions = sessions();
    let samplers =
        sessions.iter().filter_map(|session| session.context().counters.sampler.as_ref());
    samplers.map(|sampler| (sampler.hold(), sampler.await_start()).0).collect()
}

/// The target of the triggers and the API, which acts on all of the process's devices.
pub struct AllSessions;

impl AllSessions {
    /// Has each device capture its work from now until [`Self::end`]. Returns false if such a capture was begun
    /// already.
    pub fn begin() -> bool {
        REQUESTS.begin(start_sampling)
    }

    /// Ends the captures that [`Self::begin`] started. It doesn't wait for the files, since the GPU may be waiting for
    /// the caller.
    pub fn end() -> Result<(), NothingToEnd> {
        REQUESTS.end(|| sessions().iter().for_each(|session| session.end_api_capture()))
    }
}

impl Target for AllSessions {
    fn request(&self, kind: TriggerKind, frames: u64, reply: Reply) -> Result<Ticket, String> {
        REQUESTS.add(kind, frames, reply, start_sampling())
    }

    fn withdraw(&self, ticket: Ticket) -> bool {
        REQUESTS.withdraw(ticket)
    }

    fn activity(&self) -> Activity {
        sessions().iter().map(|session| session.activity()).fold(Activity::default(), |sum, one| {
            Activity {
                work: sum.work.wrapping_add(one.work),
                is_writing: sum.is_writing || one.is_writing,
            }
        })
    }

    fn subscribe(&self) -> Arc<Mutex<LiveBuilder>> {
        REQUESTS.subscribe()
    }

    fn unsubscribe(&self, live: Arc<Mutex<LiveBuilder>>) {
        REQUESTS.unsubscribe(&live);
    }

    fn finish_open_captures(&self) {
        sessions().iter().for_each(|session| session.finish(EndReason::ToldToStop));
    }
}

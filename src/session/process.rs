//! What concerns all of a process's devices: its exit.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::{HUB, PROGRAM_ENDED, Session};
use crate::config::{Settings, quoted};
use crate::guard::{self, guard};
use crate::log::log;
use crate::model::TriggerKind;
use crate::os;

static SESSIONS: Mutex<Vec<Weak<Session>>> = Mutex::new(Vec::new());
static SETTINGS: std::sync::OnceLock<&'static Settings> = std::sync::OnceLock::new();
/// The process that made the newest device. A forked child inherits sessions, but not their workers.
static OWNER: AtomicU32 = AtomicU32::new(0);
static MOST_FRAMES: AtomicU64 = AtomicU64::new(0);
static MOST_SUBMISSIONS: AtomicU64 = AtomicU64::new(0);
static LABEL_WAS_FOUND: AtomicBool = AtomicBool::new(false);

pub fn register(session: &Arc<Session>) {
    if SETTINGS.set(session.context.settings).is_ok() {
        os::at_exit(exiting);
    }
    OWNER.store(std::process::id(), Ordering::Relaxed);
    let mut sessions = SESSIONS.lock();
    sessions.retain(|session| session.strong_count() > 0);
    sessions.push(Arc::downgrade(session));
}

/// Drivers and tools register their own clean-up as they are first used. Registering again once
/// there is something to save puts ours before theirs.
pub fn capture_opens(kind: TriggerKind) {
    LABEL_WAS_FOUND.fetch_or(kind == TriggerKind::Label, Ordering::Relaxed);
    static AGAIN: Once = Once::new();
    AGAIN.call_once(|| os::at_exit(exiting));
}

pub fn note_progress(frames_begun: u64, submissions: u64) {
    MOST_SUBMISSIONS.fetch_max(submissions, Ordering::Relaxed);
    MOST_FRAMES.fetch_max(frames_begun, Ordering::Relaxed);
}

/// For `QUIT`. From a thread of its own, since the worker can't wait for itself.
pub fn quit() {
    let quitting = os::spawn("vkshutter-quit", || {
        guard(finish_all);
        guard(crate::capture::shut_down);
        os::quit_now()
    });
    if quitting.is_err() {
        os::quit_now();
    }
}

/// Those of this process, and not of a parent that forked it.
pub fn sessions() -> Vec<Arc<Session>> {
    let sessions = SESSIONS
        .try_lock_for(Duration::from_secs(1))
        .map(|sessions| sessions.clone())
        .unwrap_or_default();
    sessions
        .iter()
        .filter_map(Weak::upgrade)
        .filter(|session| session.context.application.pid == std::process::id())
        .collect()
}

fn finish_all() {
    sessions().iter().for_each(|session| session.finish(PROGRAM_ENDED, true));
    HUB.refuse_all();
}

extern "C" fn exiting() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if OWNER.load(Ordering::Relaxed) == std::process::id() && !DONE.swap(true, Ordering::Relaxed) {
        guard(|| {
            finish_all();
            warn_of_what_never_came();
        });
    }
}

/// Only now is it known that no later device will get further.
fn warn_of_what_never_came() {
    let Some(settings) = SETTINGS.get().filter(|_| !guard::is_switched_off()) else { return };
    for (unit, spans, count) in [
        ("frame", &settings.frames, &MOST_FRAMES),
        ("submission", &settings.submits, &MOST_SUBMISSIONS),
    ] {
        let count = count.load(Ordering::Relaxed);
        if let Some(span) = spans.iter().find(|span| span.first >= count) {
            log!(
                Warn,
                "{unit} {} was never reached: the program ended after {count} {unit}s; ask for an earlier one",
                span.first
            );
        }
    }
    if let Some(label) =
        settings.label.as_ref().filter(|_| !LABEL_WAS_FOUND.load(Ordering::Relaxed))
    {
        log!(
            Warn,
            "no label matched {}; a capture by frame or submission shows the program's labels",
            quoted(label.to_string())
        );
    }
}

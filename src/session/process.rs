//! What concerns all of a process's devices: its exit.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::{HUB, PROGRAM_ENDED, Session};
use crate::capture::renderdoc;
use crate::config::{Settings, quoted};
use crate::guard::{self, guard};
use crate::log::log;
use crate::model::TriggerKind;
use crate::os;
use crate::process::exit::{self, Step};

const PROGRAM_CAPTURES: &str =
    "the .rdc ends early, where the program began a RenderDoc capture of its own";

static SESSIONS: Mutex<Vec<Weak<Session>>> = Mutex::new(Vec::new());
static SETTINGS: std::sync::OnceLock<&'static Settings> = std::sync::OnceLock::new();
static MOST_FRAMES: AtomicU64 = AtomicU64::new(0);
static MOST_SUBMISSIONS: AtomicU64 = AtomicU64::new(0);
static LABEL_WAS_FOUND: AtomicBool = AtomicBool::new(false);

pub fn register(session: &Arc<Session>) {
    SETTINGS.get_or_init(|| session.context.settings);
    exit::register(Step::FinishCaptures, || {
        finish_all();
        warn_of_what_never_came();
    });
    renderdoc::on_program_capture(|urgency| {
        sessions().iter().for_each(|session| session.stop_renderdoc(PROGRAM_CAPTURES, urgency));
    });
    let mut sessions = SESSIONS.lock();
    sessions.retain(|session| session.strong_count() > 0);
    sessions.push(Arc::downgrade(session));
}

/// Drivers and tools register their own clean-up as they are first used. Registering again once
/// there is something to save puts ours before theirs.
pub fn capture_opens(kind: TriggerKind) {
    LABEL_WAS_FOUND.fetch_or(kind == TriggerKind::Label, Ordering::Relaxed);
    static AGAIN: Once = Once::new();
    AGAIN.call_once(exit::precede_destructors);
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
        guard(crate::log::flush);
        os::quit_now()
    });
    if quitting.is_err() {
        os::quit_now();
    }
}

/// Those of this process, and not of a parent that forked it.
pub fn sessions() -> Vec<Arc<Session>> {
    let sessions = SESSIONS
        .try_lock_for(exit::timeout(Duration::from_secs(1)))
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

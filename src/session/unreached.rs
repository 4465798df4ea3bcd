//! Warns, as the program ends, of a trigger that no device ever reached.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::config::{Delimiter, quoted};
use crate::log::log;
use crate::model::TriggerKind;
use crate::process::setup;

static HIGHEST_FRAME_COUNT: AtomicU64 = AtomicU64::new(0);
static HAS_A_FRAME_ENDED: AtomicBool = AtomicBool::new(false);
static HIGHEST_SUBMISSION_COUNT: AtomicU64 = AtomicU64::new(0);
static LABEL_WAS_FOUND: AtomicBool = AtomicBool::new(false);

pub fn note_capture(kind: TriggerKind) {
    LABEL_WAS_FOUND.fetch_or(kind == TriggerKind::Label, Ordering::Relaxed);
}

/// Takes a device's counts, once it will do no more work.
pub fn note_progress(frames_ended: u64, frames_begun: u64, submissions: u64) {
    HAS_A_FRAME_ENDED.fetch_or(frames_ended > 0, Ordering::Relaxed);
    HIGHEST_SUBMISSION_COUNT.fetch_max(submissions, Ordering::Relaxed);
    HIGHEST_FRAME_COUNT.fetch_max(frames_begun, Ordering::Relaxed);
}

/// Warns of each trigger that was not reached. This runs at exit, because only then is it known that no later device
/// will get further.
pub fn warn() {
    let Some(settings) = setup::get().map(|setup| &setup.settings) else { return };
    let [frames, submissions] = [&HIGHEST_FRAME_COUNT, &HIGHEST_SUBMISSION_COUNT]
        .map(|count| count.load(Ordering::Relaxed));
    let has_endless_frame = submissions > 0 && !HAS_A_FRAME_ENDED.load(Ordering::Relaxed);
    for (unit, spans, count, cause) in [
        (
            "frame",
            &settings.frames,
            frames,
            has_endless_frame.then(|| settings.delimiter.why_no_frame_ended()),
        ),
        ("submission", &settings.submits, submissions, None),
    ] {
        if let Some(span) = spans.iter().find(|span| span.first >= count) {
            let why = match cause {
                // A program that only probes the GPU has nothing for `profile` to miss.
                None if count == 0 && settings.delimiter == Delimiter::Infer => continue,
                Some(cause) => format!("the program made {submissions} submissions, but {cause}"),
                None => format!("the program ended after {count} {unit}s; ask for an earlier one"),
            };
            log!(Warn, "{unit} {} was never reached: {why}", span.first);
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

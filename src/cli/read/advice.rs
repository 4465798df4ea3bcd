//! Says what a capture's totals lack, and how to capture so that they don't.

use vkshutter::analysis::is_unnamed_pipeline;
use vkshutter::engines::Engine;
use vkshutter::model::{FrameDelimiter, SampleKind};

use super::passes::Profile;
use super::totals::{GroupBy, Totals};
use super::units::percent;

/// Less of the GPU's time than this is not worth a line.
const MIN_SHARE: f64 = 0.05;
/// Programs that have names still leave some work unnamed.
const MIN_UNNAMED_SHARE: f64 = 0.5;

pub fn lines(profile: &Profile, totals: &Totals, by: GroupBy) -> Vec<String> {
    let capture = &profile.capture;
    let has = |kind| capture.samples.iter().any(|sample| sample.kind == kind);
    let mut lines = Vec::new();
    if totals.rows.is_empty() {
        return lines;
    }
    let has_calls = has(SampleKind::Dispatch) || has(SampleKind::Draw) || has(SampleKind::Copy);
    let outside = 1.0 - totals.share();
    if outside >= MIN_SHARE {
        let what = if has_calls { "barriers" } else { "copies and barriers" };
        lines.push(format!(
            "{} of the GPU's time lies outside every label and pass, as {what} may.",
            percent(outside)
        ));
    }
    // An older sidecar's runs say neither their pipeline nor their number of dispatches.
    let has_uncounted_runs = capture.head.delimiter.is_none()
        && (profile.frame_stats.delimiter != FrameDelimiter::Present
            || totals.rows.iter().any(|row| is_unnamed_pipeline(&row.name)))
        && has(SampleKind::Pass);
    if !has_calls && by == GroupBy::Shape {
        lines.push("The capture has no shapes. To get them, use `vkshutter profile`, or --detail dispatch or draw.".into());
    } else if !has_calls && has_uncounted_runs {
        lines.push(
            "In this older capture, consecutive dispatches of one pipeline count as one call."
                .into(),
        );
    }
    let unnamed: f64 = totals.rows.iter().filter(|row| row.is_unnamed()).map(|row| row.share).sum();
    if unnamed >= MIN_UNNAMED_SHARE * totals.share() {
        lines.push(match Engine::of(&capture.head.application) {
            Some(engine) => format!("To get names from {}, {}.", engine.name, engine.how_to_get_names),
            None => "To get names, have the program label its work or name its pipelines with VK_EXT_debug_utils.".into(),
        });
    }
    lines
}

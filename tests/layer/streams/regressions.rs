//! Small streams, written out, for faults that few seeds find.

use super::stream::Command::{EndPass, Execute};
use super::stream::*;
use super::{Case, FIRST_CAPTURED, one_capture};
use crate::harness::{FrameExt, Rig};

const SUBPASS: Subpass = Subpass { index: None, multiview: false };
const FILL: Command = Command::Fill { bytes: 4 };
const DRAW: Command = Command::Draw { instances: 1 };
const CLOSE: Command = Command::Label(Label::Close);

fn open(name: &str) -> Command {
    Command::Label(Label::Open(name.into()))
}

fn begin(secondaries: bool, resumes: bool, suspends: bool) -> Command {
    Command::BeginPass { subpass: SUBPASS, secondaries, resumes, suspends }
}

fn once(level: Level, commands: Vec<Command>) -> Buffer {
    Buffer { reuse: Reuse::Never, level, commands }
}

/// Submits the primaries as one frame, which must match the model.
fn tree(buffers: Vec<Buffer>) -> String {
    let batch =
        Vec::from_iter((0..buffers.len()).filter(|&id| buffers[id].level == Level::Primary));
    let submit = |batch| Step::Submit { by_submit2: false, batches: vec![batch] };
    let mut frames = Vec::from_iter((0..FIRST_CAPTURED).map(|_| vec![submit(Vec::new())]));
    frames.push(batch.iter().map(|&id| Step::Record(id)).chain([submit(batch.clone())]).collect());
    let case = Case {
        rig: Rig::New,
        seed: 0,
        is_validated: true,
        isolates: false,
        stream: Stream { buffers, frames },
    };
    case.check("pass", case.run().timings(&one_capture()))[0].frames[0].tree()
}

#[test]
fn a_label_in_a_buffer_of_its_own_is_timed() {
    let commands = [FILL, open("alone"), FILL, CLOSE, FILL];
    let buffers = commands.map(|command| once(Level::Primary, vec![command]));
    assert_eq!(tree(buffers.into()), "submit 2 [alone]");
}

#[test]
fn a_label_in_a_secondary_of_its_own_is_timed() {
    let buffers = vec![
        once(Level::Secondary, vec![FILL]),
        once(Level::Secondary, vec![open("alone"), CLOSE]),
        once(Level::Primary, vec![Execute(vec![0, 1]), FILL]),
    ];
    assert_eq!(tree(buffers), "submit 2 [alone]");
}

#[test]
fn no_timestamp_goes_before_a_secondary_that_resumes_a_pass() {
    let buffers = vec![
        once(Level::Secondary, vec![begin(false, true, false), DRAW, EndPass]),
        once(Level::Secondary, vec![FILL]),
        once(Level::Primary, vec![begin(false, false, true), DRAW, EndPass]),
        once(Level::Primary, vec![open("late"), Execute(vec![0, 1]), CLOSE]),
    ];
    assert_eq!(tree(buffers), "submit 2 [pass, late]");
}

#[test]
fn a_label_whose_draws_cannot_be_timed_is_absent_and_not_of_length_0() {
    let level = Level::InPass { subpass: SUBPASS, resumes: false, suspends: false };
    let buffers = vec![
        Buffer { reuse: Reuse::Simultaneous, level, commands: vec![open("shared"), DRAW, CLOSE] },
        once(level, vec![DRAW]),
        once(Level::Primary, vec![begin(true, false, false), Execute(vec![0, 1]), EndPass]),
    ];
    assert_eq!(tree(buffers), "submit 2 [pass]");
}

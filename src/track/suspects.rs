//! Reads the breadcrumbs of a queue's unfinished submissions, and tells what has finished, what may be running and what
//! has not begun.
//!
//! A breadcrumb shows only that the GPU has reached it. Work counts as finished once the GPU has also passed a barrier
//! that waits for it, in any later command buffer or submission too.

use std::sync::Arc;

use super::{Breadcrumb, CommandLog, Event, Execution, own_regions};
use crate::engines::Engine;
use crate::model::{Step, StepState, StuckQueue};

const MAX_IN_FLIGHT: usize = 256;
const MAX_STEPS_AROUND: usize = 50;
/// This many labels may stay open from one submission to the next. More than that were never meant to be closed.
pub const MAX_OPEN_LABELS: usize = 32;

/// A submission that is not known to have finished.
pub struct Unfinished {
    pub number: u64,
    pub frame: u64,
    pub queue_labels: Vec<Arc<str>>,
    pub executions: Vec<Execution>,
}

/// The labels that earlier command buffers have left open on a queue, outermost first.
#[derive(Default)]
pub struct OpenLabels(Vec<Arc<str>>);

impl OpenLabels {
    /// Goes past a submission that has finished.
    pub fn follow(&mut self, executions: &[Execution]) {
        let mut opened = Vec::new();
        executions.iter().flat_map(|it| &it.log).for_each(|log| self.follow_log(log, &mut opened));
        for name in opened.into_iter().map(String::from_utf8_lossy) {
            if self.0.len() == MAX_OPEN_LABELS {
                self.0.clear();
            }
            self.0.push(name.into());
        }
    }

    fn follow_log<'a>(&mut self, log: &'a CommandLog, opened: &mut Vec<&'a [u8]>) {
        for event in &log.events {
            match *event {
                Event::OpenLabel { start, length } => opened.push(log.label_name(start, length)),
                Event::CloseLabel if opened.pop().is_none() => _ = self.0.pop(),
                _ => {}
            }
        }
    }
}

/// Counts the breadcrumbs that the GPU has written.
pub fn written_breadcrumbs(submission: &Unfinished) -> usize {
    fn count(log: &CommandLog) -> usize {
        let own = log.breadcrumbs.iter().filter(|it| it.is_written()).count();
        own + log.secondaries.iter().map(|one| count(&one.log)).sum::<usize>()
    }
    submission.executions.iter().flat_map(|it| &it.log).map(|log| count(log)).sum()
}

/// How far a queue has got.
pub struct Suspects {
    pub report: StuckQueue,
    /// The GPU has written all the breadcrumbs before some batch of the first submission, and none of that batch's. It
    /// may be waiting for the batch's semaphores.
    pub is_between_batches: bool,
}

/// Returns `None` if there are no submissions.
pub fn suspects<'a>(
    engine: &'a Engine,
    queue: usize,
    labels: &OpenLabels,
    submissions: impl Iterator<Item = &'a Unfinished> + Clone,
) -> Option<Suspects> {
    let mut open = Vec::from_iter(labels.0.iter().map(|name| (Level::Label, name.clone())));
    // A label that is opened again and again, and never closed, is shown once.
    open.dedup();
    let mut walk = Walk {
        engine,
        open,
        marks: Vec::new(),
        pieces: Vec::new(),
        run: None,
        starts_batch: false,
    };
    for (place, submission) in submissions.clone().enumerate() {
        for execution in &submission.executions {
            walk.starts_batch |= execution.starts_batch && place == 0;
            match &execution.log {
                Some(log) => walk.log(submission, log),
                None => walk.unknown_work(submission),
            }
        }
    }
    let Walk { marks, pieces, .. } = walk;
    let reached = marks.iter().rposition(|mark| mark.is_written).map_or(0, |last| last + 1);
    let shows_begin = |mark: &Mark| mark.crumb.word.is_some() && !mark.crumb.is_late;
    let begun =
        reached + marks[reached..].iter().position(shows_begin).unwrap_or(marks.len() - reached);
    // For each breadcrumb, these are the stages that the GPU has waited for since.
    let mut awaited = vec![0; marks.len() + 1];
    for (index, mark) in marks[..reached].iter().enumerate().rev() {
        let has_waited = mark.is_written || !mark.crumb.is_late;
        awaited[index] =
            awaited[index + 1] | if has_waited { mark.crumb.awaited_stages } else { 0 };
    }
    let mut steps = Vec::from_iter(pieces.into_iter().map(|(mark, step)| {
        let state = match marks[mark].crumb.stages & awaited[mark + 1] {
            _ if mark >= begun => StepState::NotBegun,
            0 => StepState::InFlight,
            _ => StepState::Finished,
        };
        Step { state, ..step }
    }));
    steps.dedup();
    let first_unfinished = steps.iter().find(|step| step.state != StepState::Finished);
    let number = first_unfinished.map(|step| step.submission);
    let submission =
        submissions.clone().find(|it| number.is_none_or(|number| it.number == number))?;
    Some(Suspects {
        report: StuckQueue {
            queue: queue as u32,
            submission: submission.number,
            frame: submission.frame,
            in_flight: innermost_in_flight(&steps),
            waiting_for: None,
            steps: around_in_flight(steps),
        },
        is_between_batches: begun == marks.len() && reached == 0
            || marks[reached..].iter().take(begun + 1 - reached).any(|mark| mark.starts_batch),
    })
}

/// Leaves out a path that another one continues.
fn innermost_in_flight(steps: &[Step]) -> Vec<Vec<Arc<str>>> {
    let mut paths: Vec<Vec<_>> = Vec::new();
    for Step { path, .. } in steps.iter().filter(|step| step.state == StepState::InFlight) {
        if paths.len() < MAX_IN_FLIGHT && !paths.iter().any(|known| known.starts_with(path)) {
            paths.retain(|known| !path.starts_with(known));
            paths.push(path.clone());
        }
    }
    paths
}

fn around_in_flight(mut steps: Vec<Step>) -> Vec<Step> {
    let finished = steps.iter().filter(|step| step.state == StepState::Finished).count();
    let mut seen = [0; 3];
    steps.retain(|step| {
        seen[step.state as usize] += 1;
        match (step.state, seen[step.state as usize]) {
            (StepState::Finished, count) => count + MAX_STEPS_AROUND > finished,
            (StepState::InFlight, count) => count <= MAX_IN_FLIGHT,
            (StepState::NotBegun, count) => count <= MAX_STEPS_AROUND,
        }
    });
    steps
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Label,
    Pass,
}

/// A breadcrumb at its place in the queue's order. Its word is read once, since the GPU may go on meanwhile.
struct Mark {
    crumb: Breadcrumb,
    is_written: bool,
    starts_batch: bool,
}

/// Goes through the logs in the queue's order.
struct Walk<'a> {
    engine: &'a Engine,
    open: Vec<(Level, Arc<str>)>,
    /// The pipeline of the run of dispatches that is open.
    run: Option<Arc<str>>,
    starts_batch: bool,
    marks: Vec<Mark>,
    /// Each piece of work comes with the index of the breadcrumb before it.
    pieces: Vec<(usize, Step)>,
}

impl Walk<'_> {
    fn log(&mut self, submission: &Unfinished, log: &CommandLog) {
        let hidden = self.engine.own_labels.as_ref().map(|habit| own_regions::edges(habit, log));
        let name =
            |index: u32| log.names.get(index as usize).cloned().unwrap_or_else(|| "pass".into());
        let mut crumbs = log.breadcrumbs.iter().peekable();
        for index in 0..=log.events.len() {
            let event = log.events.get(index);
            while let Some(&crumb) = crumbs.next_if(|crumb| crumb.event as usize <= index) {
                self.mark(crumb);
                if crumb.stages != 0
                    && !self.is_in_pass()
                    && !matches!(event, Some(Event::Action(_)))
                {
                    self.work(submission, self.run.clone(), None);
                }
            }
            let is_hidden = hidden.as_ref().is_some_and(|all| all.binary_search(&index).is_ok());
            match event.filter(|_| !is_hidden) {
                Some(&Event::OpenLabel { start, length }) => {
                    let name = String::from_utf8_lossy(log.label_name(start, length));
                    self.open.push((Level::Label, name.into()));
                }
                Some(Event::CloseLabel) => self.close(Level::Label),
                Some(&Event::OpenPass(index)) => self.open.push((Level::Pass, name(index))),
                Some(Event::ClosePass) => self.close(Level::Pass),
                Some(&Event::OpenRun(index)) => self.run = Some(name(index)),
                Some(Event::CloseRun { .. }) => self.run = None,
                // All the work outside a render pass has breadcrumbs of its own.
                Some(Event::Work) if self.is_in_pass() => self.work(submission, None, None),
                Some(&Event::Action(index)) => {
                    let action = &log.actions[index as usize];
                    let values = &log.arguments[action.first_argument as usize..];
                    let arguments = action.signature.arguments.iter().zip(values);
                    let call = arguments
                        .fold(action.signature.name.to_owned(), |call, (name, value)| {
                            format!("{call} {name}={value}")
                        });
                    self.work(submission, action.pipeline(log), Some(call));
                }
                Some(&Event::Execute(index)) => {
                    self.log(submission, &log.secondaries[index as usize].log)
                }
                Some(Event::Lost(_)) => self.unknown_work(submission),
                _ => {}
            }
        }
    }

    fn is_in_pass(&self) -> bool {
        self.open.iter().any(|open| open.0 == Level::Pass)
    }

    fn close(&mut self, level: Level) {
        self.open.iter().rposition(|open| open.0 == level).map(|at| self.open.remove(at));
    }

    fn mark(&mut self, crumb: Breadcrumb) {
        let starts_batch = std::mem::take(&mut self.starts_batch);
        self.marks.push(Mark { crumb, is_written: crumb.is_written(), starts_batch });
    }

    fn unknown_work(&mut self, submission: &Unfinished) {
        self.mark(Breadcrumb {
            word: None,
            event: 0,
            awaited_stages: 0,
            stages: !0,
            is_late: false,
        });
        self.work(submission, None, None);
    }

    fn work(&mut self, submission: &Unfinished, pipeline: Option<Arc<str>>, call: Option<String>) {
        if self.marks.is_empty() {
            return self.unknown_work(submission);
        }
        let open = self.open.iter().map(|open| &open.1);
        let mut path = Vec::from_iter(submission.queue_labels.iter().chain(open).cloned());
        if path.is_empty() {
            path.push(
                pipeline.clone().unwrap_or_else(|| format!("submit {}", submission.number).into()),
            );
        }
        let step = Step {
            state: StepState::InFlight,
            submission: submission.number,
            path,
            pipeline,
            call,
        };
        // In a render pass, a breadcrumb that starts no work only tells of a wait.
        let mark = self.marks.iter().rposition(|mark| mark.crumb.stages != 0).unwrap_or(0);
        self.pieces.push((mark, step));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use super::*;

    const COMPUTE: u64 = 1;
    const COPY: u64 = 2;

    /// Each word is a label around one dispatch, or `|` for a barrier on dispatches, `~` for one on copies, or `;` for the
    /// next submission. The GPU has reached the labels in capitals.
    fn in_flight(script: &str) -> String {
        let mut awaited_stages = 0;
        let mut submission = |(number, part): (u64, &str)| {
            let mut log = CommandLog::default();
            for word in part.split_whitespace() {
                if let Some(stages) = [("|", COMPUTE), ("~", COPY)].iter().find(|it| it.0 == word) {
                    awaited_stages |= stages.1;
                    continue;
                }
                log.open_label(word.as_bytes());
                let value = word.starts_with(char::is_uppercase).into();
                log.breadcrumbs.push(Breadcrumb {
                    word: Some(Box::leak(Box::new(AtomicU32::new(value)))),
                    event: log.events.len() as u32,
                    awaited_stages: std::mem::take(&mut awaited_stages),
                    stages: COMPUTE,
                    is_late: false,
                });
                log.events.extend([Event::Work, Event::CloseLabel]);
            }
            let executions = vec![Execution { log: Some(Arc::new(log)), starts_batch: true }];
            Unfinished { number, frame: 0, queue_labels: Vec::new(), executions }
        };
        let all = Vec::from_iter((0..).zip(script.split(';')).map(&mut submission));
        let found = suspects(&Engine::PLAIN, 0, &OpenLabels::default(), all.iter()).unwrap();
        found.report.in_flight.concat().join(" ")
    }

    #[test]
    fn work_is_in_flight_until_the_gpu_passes_a_barrier_that_waits_for_it() {
        assert_eq!(in_flight("A | B | C | d | e"), "C");
        assert_eq!(in_flight("A | B C | d"), "B C");
        assert_eq!(in_flight("A | B ~ C | d"), "B C");
        assert_eq!(in_flight("a | b"), "");
    }

    #[test]
    fn the_suspects_reach_across_submissions() {
        assert_eq!(in_flight("A | B ; C | d"), "B C");
        assert_eq!(in_flight("A | B ; | C | d"), "C");
    }
}

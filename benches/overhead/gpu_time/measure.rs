//! Runs the workloads in every case, in turns.

use std::collections::BTreeSet;

use super::estimate::{Estimate, Sidecar};
use super::program::{PRESENT, SERVE};
use super::setups::{Case, Output, Role};
use super::stand_in::StandIn;
use crate::rounds::interleave;
use crate::subject::{Setup, Subject};

/// A run of consecutive frames, which lasts until it has reached both of these.
#[derive(Clone, Copy)]
struct Stretch {
    frames: u64,
    milliseconds: u64,
}

struct Schedule {
    /// This comes once for each workload. The budget needs about 100 ms to learn one.
    learn: Stretch,
    /// This opens each turn. The pause before a turn makes the GPU seem idle, and so loosens the budget for a moment.
    settle: Stretch,
    measure: Stretch,
}

impl Schedule {
    fn of(role: Role) -> Self {
        let time = |milliseconds| Stretch { frames: 2, milliseconds };
        let frames = |frames| Stretch { frames, milliseconds: 0 };
        match role {
            Role::Baseline | Role::AlwaysOn => Self {
                learn: Stretch { frames: 10, milliseconds: 100 },
                settle: time(40),
                measure: time(60),
            },
            Role::Capture => Self { learn: frames(10), settle: frames(5), measure: frames(15) },
        }
    }
}

/// One workload's result in one case.
pub struct Cell {
    pub gpu_ns: f64,
    pub estimate: Option<Estimate>,
}

/// One case's results.
pub struct Column {
    /// There is one for each workload.
    pub cells: Vec<Cell>,
    /// With default settings, what the layer said as it started, which tells what it loaded.
    pub start_up: Option<String>,
}

struct Runner {
    subject: Subject,
    schedule: Schedule,
    frames_run: u64,
    /// For each workload so far, its GPU time and the numbers of the frames that were measured.
    results: Vec<(f64, BTreeSet<u64>)>,
}

impl Runner {
    fn start(case: &Case, stand_in: Option<&StandIn>) -> Self {
        let subject = match stand_in.filter(|_| case.output == Output::Swapchain) {
            Some(stand_in) => Subject::start(&case.setup, &[SERVE, PRESENT], &stand_in.variables()),
            None => Subject::start(&case.setup, &[SERVE], &[]),
        };
        Self { subject, schedule: Schedule::of(case.role), frames_run: 0, results: Vec::new() }
    }

    fn run(&mut self, workload: usize, Stretch { frames, milliseconds }: Stretch) -> Option<f64> {
        let answer = self.subject.ask_text(&format!("{workload} {frames} {milliseconds}"))?;
        let (frames, mean_ns) = answer.split_once(' ')?;
        self.frames_run += frames.parse::<u64>().ok()?;
        mean_ns.parse().ok()
    }

    fn take_turn(&mut self, workload: usize, measured: &mut BTreeSet<u64>) -> Option<f64> {
        self.run(workload, self.schedule.settle)?;
        let first = self.frames_run;
        let mean_ns = self.run(workload, self.schedule.measure)?;
        measured.extend(first..self.frames_run);
        Some(mean_ns)
    }

    fn finish(mut self, case: &Case) -> Column {
        let start_up = matches!(case.setup, Setup::Defaults(_)).then(|| self.subject.log());
        self.subject.finish();
        let sidecar = self.subject.sidecar().map(|path| Sidecar::read(&path)).unwrap_or_default();
        let cell = |(gpu_ns, frames): &(f64, _)| Cell {
            gpu_ns: *gpu_ns,
            estimate: sidecar.estimate(frames),
        };
        Column { cells: self.results.iter().map(cell).collect(), start_up }
    }
}

/// Runs these workloads one after the other, in one new process for each case.
pub fn measure(
    cases: &[&Case],
    workloads: &[usize],
    rounds: usize,
    stand_in: Option<&StandIn>,
) -> Vec<Column> {
    let mut runners: Vec<_> = cases.iter().map(|case| Runner::start(case, stand_in)).collect();
    // They all start at once, and none may still be starting in another's turn.
    runners.iter_mut().for_each(|runner| _ = runner.subject.ask_text("device"));
    for &workload in workloads {
        runners.iter_mut().for_each(|runner| _ = runner.run(workload, runner.schedule.learn));
        let mut measured = vec![BTreeSet::new(); runners.len()];
        let times = interleave(rounds, runners.len(), |turn| {
            runners[turn].take_turn(workload, &mut measured[turn])
        });
        for (runner, result) in runners.iter_mut().zip(times.into_iter().zip(measured)) {
            runner.results.push(result);
        }
    }
    std::thread::scope(|scope| {
        let finish = |(runner, case): (Runner, _)| scope.spawn(move || runner.finish(case));
        let threads: Vec<_> = runners.into_iter().zip(cases.iter().copied()).map(finish).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

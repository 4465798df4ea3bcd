//! `vkshutter trigger`, the socket behind it, and stopping `vkshutter run`.

mod socket;
mod stopping;
mod trigger;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::harness::{Outcome, Rig, Run, Running, command};

/// The folders that one test's programs and commands share, and no others do.
struct Desktop {
    runtime: PathBuf,
    temporary: TempDir,
}

impl Desktop {
    fn new() -> Self {
        let temporary = TempDir::new().unwrap();
        // Too long for a socket's address.
        let runtime = temporary.path().join("runtime ".repeat(15));
        fs::create_dir(&runtime).unwrap();
        Self { runtime, temporary }
    }

    fn join(&self, run: Run) -> Run {
        run.env("XDG_RUNTIME_DIR", &self.runtime).env("TMPDIR", self.temporary.path())
    }

    fn scenario(&self, arguments: &str) -> Run {
        self.join(Run::scenario(Rig::Old, arguments)).set("TOOLS", "none").set("LOG", "debug")
    }

    /// Starts a scenario, and waits until it listens.
    fn service(&self, arguments: &str) -> Running {
        self.start(self.scenario(arguments))
    }

    fn start(&self, run: Run) -> Running {
        let before = self.sockets();
        let mut running = run.spawn();
        running.wait_for_pause();
        running.wait_until("a socket", |_| self.sockets().iter().any(|new| !before.contains(new)));
        running
    }

    fn trigger(&self, arguments: &str) -> Run {
        self.join(Run::program(Rig::Old, command(), &format!("trigger {arguments}")))
    }

    /// Starts a trigger, and waits until the program has queued it.
    fn queued_trigger(&self, program: &mut Running, arguments: &str) -> Running {
        let trigger = self.trigger(arguments).spawn();
        program.wait_for_text(&format!("process {} asked for a capture", trigger.pid()));
        trigger
    }

    fn temporary_folder(&self) -> PathBuf {
        // SAFETY: it has no preconditions.
        self.temporary.path().join(format!("vkshutter-{}", unsafe { libc::geteuid() }))
    }

    /// By their short paths. Each is a link, if the program has a runtime folder.
    fn sockets(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.temporary_folder()).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    #[track_caller]
    fn assert_no_sockets(&self) {
        assert_eq!(self.sockets(), [""; 0].map(PathBuf::from));
        assert_eq!(fs::read_dir(self.runtime.join("vkshutter")).unwrap().count(), 0);
    }
}

fn end(mut service: Running) -> Outcome {
    service.resume();
    service.succeed()
}

fn signal(pid: u32, signal: i32) {
    // SAFETY: tests pass the ids of processes that they started, and that are still there.
    assert_eq!(unsafe { libc::kill(pid.cast_signed(), signal) }, 0);
}

#[track_caller]
fn assert_fails(trigger: &Outcome, reason: &str) {
    assert_eq!((trigger.status.code(), &*trigger.stdout), (Some(1), ""));
    trigger.assert_complaint(&[reason]);
}

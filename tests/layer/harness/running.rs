//! A program that is running, under a deadline.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;

use super::run::Sandbox;
use super::{Outcome, Rig};

/// Long enough for a loaded machine, so that only a hang meets it.
pub const DEADLINE: Duration = Duration::from_secs(90);

/// Starts a process that is ended when the calling thread is.
pub fn spawn_tied(command: &mut Command) -> Child {
    // SAFETY: `prctl` may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            // A suite that runs in the background, or under `nohup`, has these ignored.
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    };
    respell_preloads(command);
    let program = command.get_program().to_owned();
    command.spawn().unwrap_or_else(|error| panic!("{program:?}: {error}; tests/run.sh installs it"))
}

/// `LD_PRELOAD` is split at spaces, which a checkout's path may have. So such a library is named
/// through a descriptor of its folder, which stays open for as long as the tests run.
fn respell_preloads(command: &mut Command) {
    static FOLDERS: Mutex<BTreeMap<PathBuf, fs::File>> = Mutex::new(BTreeMap::new());
    let respell = |library: PathBuf| match library.parent() {
        Some(folder) if folder.to_string_lossy().contains(' ') => {
            let mut folders = FOLDERS.lock();
            let open =
                folders.entry(folder.into()).or_insert_with(|| fs::File::open(folder).unwrap());
            let folder = format!("/proc/{}/fd/{}", std::process::id(), open.as_raw_fd());
            PathBuf::from(folder).join(library.file_name().unwrap())
        }
        _ => library,
    };
    if let Some((_, Some(list))) = command.get_envs().find(|(name, _)| *name == "LD_PRELOAD") {
        let list = std::env::join_paths(std::env::split_paths(list).map(respell)).unwrap();
        command.env("LD_PRELOAD", list);
    }
}

pub struct Running {
    process: Process,
    rig: Rig,
    folder: PathBuf,
    sandbox: Sandbox,
    pauses: usize,
}

impl Running {
    pub(super) fn start(mut command: Command, rig: Rig, folder: PathBuf, sandbox: Sandbox) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = spawn_tied(command.process_group(0));
        let stdout = Stream::follow(child.stdout.take().unwrap());
        let stderr = Stream::follow(child.stderr.take().unwrap());
        Self { process: Process { child, stdout, stderr }, rig, folder, sandbox, pauses: 0 }
    }

    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    /// Waits, while the program runs, until `condition` holds.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        poll(what, || {
            let ended = self.process.has_ended();
            let holds = condition(self);
            assert!(holds || !ended, "the program ended before {what}");
            holds
        });
    }

    /// Waits for the scenario's next `pause()`.
    #[track_caller]
    pub fn wait_for_pause(&mut self) {
        self.pauses += 1;
        self.wait_until("a pause", |run| {
            run.process.stdout.text().lines().filter(|&line| line == "paused").count() >= run.pauses
        });
    }

    pub fn stdout(&self) -> String {
        self.process.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.process.stderr.text()
    }

    pub fn resume(&mut self) {
        self.type_text("\n");
    }

    pub fn type_text(&mut self, text: &str) {
        self.process.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// On either stream, in a line that is complete.
    pub fn has_printed(&self, text: &str) -> bool {
        self.process.stdout.text().contains(text) || self.process.stderr.text().contains(text)
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, text: &str) {
        self.wait_until(text, |run| run.has_printed(text));
    }

    /// The sidecars that are on disk so far.
    pub fn sidecars(&self) -> Vec<PathBuf> {
        super::capture::sidecars_in(&self.folder)
    }

    /// From now on the driver fails every call of `function`. Needs `Run::faulty`.
    pub fn fail(&self, function: &str, error: vk::Result) {
        self.sandbox.fail(function, error);
    }

    /// From now on SIGTERM arrives inside every call of `function`. Needs `Run::faulty`.
    pub fn interrupt(&self, function: &str) {
        fs::write(self.sandbox.folder("faults").join(function), "SIGTERM").unwrap();
    }

    pub fn has_loaded(&self, library: &str) -> bool {
        fs::read_to_string(format!("/proc/{}/maps", self.pid())).unwrap().contains(library)
    }

    pub fn thread_count(&self) -> usize {
        fs::read_dir(format!("/proc/{}/task", self.pid())).unwrap().count()
    }

    /// Waits for the end, however that goes.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let pid = self.pid();
        let process = &mut self.process;
        poll("the program's end", || process.has_ended());
        Outcome {
            status: process.child.wait().unwrap(),
            stdout: process.stdout.text(),
            stderr: process.stderr.text(),
            pid,
            folder: self.folder,
            rig: self.rig,
            _sandbox: self.sandbox,
        }
    }

    /// Waits for the end, which must be status 0 with no word from validation.
    #[track_caller]
    pub fn succeed(self) -> Outcome {
        let outcome = self.finish();
        assert!(outcome.status.success(), "{}", outcome.status);
        assert_eq!(outcome.broken_rules(), [""; 0].into());
        outcome
    }
}

/// The TCP addresses on which a process listens, as `/proc` spells them.
pub fn listening_ports(pid: u32) -> Vec<String> {
    const LISTEN: &str = "0A";
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let open: Vec<_> = descriptors.filter_map(|fd| fs::read_link(fd.ok()?.path()).ok()).collect();
    let table = |name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default();
    (table("tcp") + &table("tcp6"))
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row[3] == LISTEN && open.contains(&format!("socket:[{}]", row[9]).into()))
        .map(|row| row[1].to_owned())
        .collect()
}

#[track_caller]
fn poll(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

struct Process {
    child: Child,
    stdout: Stream,
    stderr: Stream,
}

impl Process {
    fn has_ended(&mut self) -> bool {
        let is_drained = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
        is_drained && self.child.try_wait().unwrap().is_some()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended() {
            // SAFETY: the child is not yet reaped, so the group that it leads is still ours.
            unsafe { libc::killpg(self.child.id() as i32, libc::SIGKILL) };
            let _ = self.child.wait();
        }
        println!("stdout:\n{}stderr:\n{}", self.stdout.text(), self.stderr.text());
    }
}

/// Gathers what a pipe brings, line by line.
struct Stream {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Stream {
    fn follow(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let shared = text.clone();
        let reader = thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                shared.lock().extend([&*String::from_utf8_lossy(&line), "\n"]);
            }
        });
        Self { text, reader }
    }

    fn text(&self) -> String {
        self.text.lock().clone()
    }
}

//! Standing in for the program: passing signals to it, and ending as it ended.

use std::io;
use std::mem;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};

/// The signals to pass on, and the one that reports the program's end.
const AWAITED: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD];

/// A running program. Our signals stay blocked from before its start, so none is lost.
pub struct Relay {
    child: Child,
}

impl Relay {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mut inherited_mask = set_of(&[]);
        // SAFETY: both sets are initialised, and no handler is installed.
        let inherited_action = unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, &set_of(&AWAITED), &mut inherited_mask);
            // If it were ignored, the kernel would discard the program's status.
            libc::signal(SIGCHLD, libc::SIG_DFL)
        };
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                // The one signal that can't be caught is passed on by the kernel.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::signal(SIGCHLD, inherited_action);
                libc::sigprocmask(libc::SIG_SETMASK, &inherited_mask, null_mut());
                Ok(())
            });
        }
        command.spawn().map(|child| Self { child })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: `siginfo_t` is plain data, and both pointers are valid for the call.
            let (signal, origin) = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                (libc::sigwaitinfo(&set_of(&AWAITED), &mut info), info.si_code)
            };
            match signal {
                -1 | SIGCHLD => {}
                // The terminal sent this key's signal to the program too.
                SIGINT | SIGQUIT if origin == libc::SI_KERNEL => {}
                _ => self.pass_on(signal),
            }
        }
    }

    fn pass_on(&self, signal: c_int) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.pid().cast_signed(), signal) };
    }
}

/// Dies of the signal that killed the program, since a shell loop goes on after a mere status.
pub fn end_as(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: these calls take plain values and an initialised set.
    unsafe {
        // A core dump of ours could replace the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
        libc::raise(signal);
    }
    // A container's first process can't kill itself.
    ExitCode::from(128 + signal as u8)
}

fn set_of(signals: &[c_int]) -> sigset_t {
    // SAFETY: `sigset_t` is plain data, which `sigemptyset` initialises.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

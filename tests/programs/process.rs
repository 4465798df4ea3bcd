//! What programs do to the process that the layer shares with them.

use std::collections::BTreeSet;
use std::os::fd::AsRawFd;
use std::{env, io, process, thread};

use crate::args::Args;
use crate::frames::{frames, run_frames};
use crate::gpu::{Gpu, Options};

/// Calls `exit(3)` with everything alive: after its frames, or `from-thread` while more are running.
pub fn exit(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    run_frames(&gpu, 0..args.frames());
    if args.flag("from-thread") {
        thread::spawn(|| process::exit(3));
        run_frames(&gpu, args.frames()..u32::MAX);
    }
    process::exit(3);
}

/// Forks halfway through its frames. The child calls `exit(7)`, which runs the exit handlers.
pub fn fork(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let half = args.frames() / 2;
    run_frames(&gpu, 0..half);
    let mut status = 0;
    // SAFETY: the child only exits, as a game's does when its `exec` fails.
    unsafe {
        match libc::fork() {
            0 => libc::exit(7),
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    println!("child exited: {:?}", libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)));
    run_frames(&gpu, half..args.frames());
}

/// The usual frames, with standard error closed, or a `broken-pipe`.
pub fn no_stderr(args: &Args) {
    let (_, unread) = io::pipe().unwrap();
    // SAFETY: nothing in this program owns descriptor 2.
    unsafe {
        match args.flag("broken-pipe") {
            true => libc::dup2(unread.as_raw_fd(), libc::STDERR_FILENO),
            false => libc::close(libc::STDERR_FILENO),
        }
    };
    frames(args);
}

/// Prints each variable that differs from how it began, with the device alive and afterwards.
pub fn environment(args: &Args) {
    let before: BTreeSet<_> = env::vars_os().collect();
    let report = || {
        for variable in before.symmetric_difference(&env::vars_os().collect()) {
            println!("changed: {variable:?}");
        }
    };
    let gpu = Gpu::new(&Options::from(args));
    run_frames(&gpu, 0..args.frames());
    report();
    drop(gpu);
    report();
}

/// Moves to another folder once Vulkan is up.
pub fn wander(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    env::set_current_dir(env::temp_dir()).unwrap();
    run_frames(&gpu, 0..args.frames());
}

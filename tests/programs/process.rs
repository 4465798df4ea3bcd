//! What programs do to the process that the layer shares with them.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, io, process, thread};

use crate::args::{Args, pause};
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

/// The usual frames, with standard error closed, a `broken-pipe`, a `full-pipe` or an `unread-pipe`.
/// Into the last of these it finally writes a page of its own, for which there must still be room.
pub fn no_stderr(args: &Args) {
    const PAGE: [u8; 4096] = [b'.'; _];
    let (reader, mut writer) = io::pipe().unwrap();
    let is_kept = args.flag("full-pipe") || args.flag("unread-pipe");
    // SAFETY: nothing in this program owns descriptor 2.
    unsafe {
        libc::fcntl(writer.as_raw_fd(), libc::F_SETPIPE_SZ, 4 * PAGE.len());
        match is_kept || args.flag("broken-pipe") {
            true => libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO),
            false => libc::close(libc::STDERR_FILENO),
        }
    };
    let _reader = ManuallyDrop::new(is_kept.then_some(reader));
    if args.flag("full-pipe") {
        writer.write_all(&PAGE.repeat(4)).unwrap();
    }
    frames(args);
    if args.flag("unread-pipe") {
        writer.write_all(&PAGE).unwrap();
    }
}

/// The usual frames with floating-point traps on, from before Vulkan is loaded if `early`.
pub fn float_traps(args: &Args) {
    unsafe extern "C" {
        safe fn feenableexcept(exceptions: c_int) -> c_int;
        safe fn fegetexcept() -> c_int;
    }
    /// `FE_INVALID`, `FE_DIVBYZERO` and `FE_OVERFLOW` on x86.
    const TRAPS: c_int = 0x01 | 0x04 | 0x08;
    if args.flag("early") {
        feenableexcept(TRAPS);
    }
    let gpu = Gpu::new(&Options::from(args));
    feenableexcept(TRAPS);
    for _ in 0..args.frames() {
        // An empty label takes no time, which gives the worker something to divide by.
        gpu.run(|c| {
            c.label("empty", |_| {});
            c.label("cull", |c| c.dispatch(1));
        });
    }
    assert_eq!(fegetexcept(), TRAPS);
}

/// The usual frames on a thread with one processor and as much priority as it is allowed. It then pauses.
pub fn privileged_thread(args: &Args) {
    // SAFETY: the set and the parameters are plain data, and id 0 is this thread.
    unsafe {
        let mut processors: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut processors);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&processors), &processors), 0);
        libc::setpriority(libc::PRIO_PROCESS, 0, -5);
        libc::sched_setscheduler(0, libc::SCHED_RR, &libc::sched_param { sched_priority: 1 });
    }
    let gpu = Gpu::new(&Options::from(args));
    run_frames(&gpu, 0..args.frames());
    pause();
}

/// Prints how many bytes the main thread wrote during its frames.
pub fn thread_io(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    // The driver compiles its shaders in the first frames.
    run_frames(&gpu, 0..10);
    let written = || {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok()).unwrap()
    };
    let before = written();
    run_frames(&gpu, 10..args.frames());
    println!("bytes written: {}", written() - before);
}

/// Another thread changes one variable after another while Vulkan starts. Prints those that were undone.
pub fn changing_environment(args: &Args) {
    let names = Vec::from_iter((0..2000).map(|number| format!("SCENARIO_{number}")));
    // SAFETY: glibc replaces an existing variable's value in one step, and frees nothing.
    let set = |name: &String, value| unsafe { env::set_var(name, value) };
    names.iter().for_each(|name| set(name, "old"));
    let is_up = AtomicBool::new(false);
    let (gpu, changed) = thread::scope(|threads| {
        let changing = threads.spawn(|| {
            let changed = names.iter().take_while(|_| !is_up.load(Ordering::Relaxed));
            changed
                .inspect(|name| set(name, "new"))
                .inspect(|_| thread::sleep(Duration::from_millis(1)))
                .count()
        });
        let gpu = Gpu::new(&Options::from(args));
        is_up.store(true, Ordering::Relaxed);
        (gpu, changing.join().unwrap())
    });
    run_frames(&gpu, 0..args.frames());
    println!(
        "undone: {:?}",
        Vec::from_iter(names[..changed].iter().filter(|name| env::var(name).unwrap() != "new"))
    );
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

/// Moves to another folder once Vulkan is up, or `early`, before the layer is loaded.
pub fn wander(args: &Args) {
    args.flag("early").then(|| env::set_current_dir(env::temp_dir()).unwrap());
    let gpu = Gpu::new(&Options::from(args));
    env::set_current_dir(env::temp_dir()).unwrap();
    run_frames(&gpu, 0..args.frames());
}

//! Every way in which a program ends.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::time::Duration;
use std::{process, thread};

use ash::vk;
use parking_lot::Mutex;
use vkshutter_api as api;

use crate::args::{Args, pause};
use crate::frames::usual_frame;
use crate::gpu::{Gpu, Options, Swapchain, Usage, create_pool, present};

const STATUS: c_int = 3;
const FRAMES: u32 = 10;

/// What the exit handler of `how=static-destructor` cleans up.
static LEFT_FOR_LAST: AtomicPtr<Program> = AtomicPtr::new(std::ptr::null_mut());

/// The swapchain borrows the device, and is declared first so that it is dropped first.
struct Program {
    swapchain: Option<Swapchain<'static>>,
    gpu: Box<Gpu>,
}

impl Program {
    fn new(args: &Args) -> Self {
        let options = Options::from(args);
        let gpu = Box::new(Gpu::new(&options));
        let place: *const Gpu = &*gpu;
        // SAFETY: the device is boxed, and outlives the swapchain.
        let swapchain = options.window.then(|| Swapchain::new(unsafe { &*place }));
        Self { swapchain, gpu }
    }

    fn frame(&self, number: u32) {
        let buffer = self.gpu.record(Usage::OneTime, |c| usual_frame(c, number));
        match &self.swapchain {
            Some(swapchain) => present(&[swapchain], &[buffer]),
            None => self.gpu.submit_and_wait(&[buffer]),
        }
    }
}

/// Ten usual frames, with a pause before frame 2, and then the end that `how` names. In the pause it
/// makes the API's call that `call` names.
pub fn ending(args: &Args) {
    let how = args.text("how");
    // SAFETY: the handlers have the right types. The first is registered before Vulkan is loaded, as the
    // destructor of a global C++ object is.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        match how {
            "static-destructor" => _ = libc::atexit(clean_up),
            "exit-in-handler" => _ = libc::signal(libc::SIGTERM, exit_in_handler as *const () as _),
            _ => {}
        }
    }
    let program = Program::new(args);
    api::connect();
    for number in 0..FRAMES {
        if number == 2 {
            pause();
            match args.text("call") {
                "begin" => drop(api::begin()),
                "trigger" => drop(api::trigger(100)),
                _ => {}
            }
        }
        program.frame(number);
        program.gpu.print_results();
    }
    match how {
        "return" => {}
        "static-destructor" => {
            LEFT_FOR_LAST.store(Box::into_raw(Box::new(program)), Ordering::SeqCst)
        }
        "exit" => process::exit(STATUS),
        "exit-while-busy" => while_threads_submit(&program.gpu, || process::exit(STATUS)),
        "exit-from-thread" => {
            thread::spawn(|| process::exit(STATUS));
            (FRAMES..u32::MAX).for_each(|number| program.frame(number));
        }
        // `malloc_stats` writes to standard error while it holds the heap's lock, and this pipe has no reader.
        // SAFETY: `pipe` fills in both descriptors.
        "exit-in-malloc" => unsafe {
            let mut pipe = [0; 2];
            libc::pipe(pipe.as_mut_ptr());
            libc::close(pipe[0]);
            libc::dup2(pipe[1], libc::STDERR_FILENO);
            libc::signal(libc::SIGPIPE, exit_in_handler as *const () as _);
            libc::malloc_stats();
        },
        // SAFETY: the handler is set, or the signal ends the process.
        "exit-in-handler" | "sigterm" => _ = unsafe { libc::raise(libc::SIGTERM) },
        // SAFETY: this has no preconditions.
        "_exit" => unsafe { libc::_exit(STATUS) },
        "abort" => process::abort(),
        _ => panic!("no ending is named {how:?}"),
    }
}

extern "C" fn clean_up() {
    // SAFETY: the pointer came from a box, and this handler runs once.
    let program = unsafe { Box::from_raw(LEFT_FOR_LAST.load(Ordering::SeqCst)) };
    program.frame(FRAMES);
    program.gpu.print_results();
    // Dropping a window needs thread-local state, which is gone by now.
    let Program { swapchain, gpu } = *program;
    let _instance =
        std::mem::ManuallyDrop::new(gpu.instance.events.is_some().then(|| gpu.instance.clone()));
    swapchain.into_iter().for_each(Swapchain::destroy_but_keep_window);
    drop(gpu);
    println!("cleaned up");
}

/// An exit that stalls is ended by the alarm, and so shows in the status.
extern "C" fn exit_in_handler(_: c_int) {
    // SAFETY: `exit` is not safe in a handler, but many programs call it there.
    unsafe {
        libc::alarm(9);
        libc::exit(STATUS);
    }
}

/// Runs `work` while three other threads record and submit as fast as they can.
pub fn while_threads_submit(gpu: &Gpu, work: impl FnOnce()) {
    const ROUNDS_BEFORE_WORK: u32 = 30;
    let (device, queue) = (&gpu.device, Mutex::new(gpu.queue));
    let (rounds, is_over) = (AtomicU32::new(0), AtomicBool::new(false));
    let submit_until_told = || {
        let pool = create_pool(device);
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool and the fence are this thread's, and the queue is used under its lock.
        unsafe {
            let fence = device.create_fence(&Default::default(), None).unwrap();
            while !is_over.load(Ordering::Relaxed) {
                let buffers = device.allocate_command_buffers(&info).unwrap();
                device.begin_command_buffer(buffers[0], &once).unwrap();
                device.end_command_buffer(buffers[0]).unwrap();
                let batch = vk::SubmitInfo::default().command_buffers(&buffers);
                let held = queue.lock();
                device.queue_submit(*held, &[batch], fence).unwrap();
                drop(held);
                device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
                device.reset_fences(&[fence]).unwrap();
                device.free_command_buffers(pool, &buffers);
                rounds.fetch_add(1, Ordering::Relaxed);
            }
            device.destroy_fence(fence, None);
            device.destroy_command_pool(pool, None);
        }
    };
    thread::scope(|threads| {
        (0..3).for_each(|_| drop(threads.spawn(submit_until_told)));
        while rounds.load(Ordering::Relaxed) < ROUNDS_BEFORE_WORK {
            thread::yield_now();
        }
        work();
        is_over.store(true, Ordering::Relaxed);
    });
}

/// Ten captures by the API's begin and end, from a thread that has no right to the queue.
pub fn captures_from_the_side(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    api::connect();
    while_threads_submit(&gpu, || {
        for _ in 0..10 {
            api::begin().unwrap();
            thread::sleep(Duration::from_millis(30));
            // On a busy machine, nothing may have been submitted in that time.
            let _ = api::end();
        }
    });
}

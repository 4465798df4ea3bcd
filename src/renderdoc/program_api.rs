//! Shares RenderDoc's in-application API with a program that uses it too.
//!
//! RenderDoc has one capture state and one list of captures for the whole process. So the functions in
//! its API table are replaced by ours, which put the program's captures first and hide our own.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

use parking_lot::Mutex;
use renderdoc_sys::{RENDERDOC_API_1_1_2 as Api, RENDERDOC_Version};

use crate::guard::guard;
use crate::os;
use crate::tools::Urgency;

pub(super) type GetApi = unsafe extern "C" fn(RENDERDOC_Version, *mut *mut c_void) -> c_int;

/// RenderDoc's own functions, for the entries of its table that we replace.
pub(super) struct Originals {
    get_api: GetApi,
    pub start: unsafe extern "C" fn(*mut c_void, *mut c_void),
    pub end: unsafe extern "C" fn(*mut c_void, *mut c_void) -> u32,
    pub trigger: unsafe extern "C" fn(u32),
    pub count: unsafe extern "C" fn() -> u32,
    pub describe: unsafe extern "C" fn(u32, *mut c_char, *mut u32, *mut u64) -> u32,
    pub is_capturing: unsafe extern "C" fn() -> u32,
}

/// Tracks whose captures RenderDoc has open and listed: ours or the program's.
struct Captures {
    /// This many of our captures are open. Each Vulkan instance can have one.
    ours_open: u32,
    /// These are the indices of our captures in RenderDoc's list, in rising order.
    ours_listed: Vec<u32>,
    /// This many of the program's threads are about to start a capture.
    program_starting: u32,
    /// The list reaches this length once the frames that the program has triggered are written.
    triggered_until: u32,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();
static END_OURS: OnceLock<fn(Urgency)> = OnceLock::new();
static CAPTURES: Mutex<Captures> = Mutex::new(Captures {
    ours_open: 0,
    ours_listed: Vec::new(),
    program_starting: 0,
    triggered_until: 0,
});

/// Names the function that ends our open captures when the program wants to take one.
pub fn on_program_capture(end_ours: fn(Urgency)) {
    END_OURS.get_or_init(|| end_ours);
}

/// Returns whether RenderDoc has any capture open, ours or the program's.
pub fn is_capturing() -> bool {
    // SAFETY: the function takes no argument.
    ORIGINALS.get().is_some_and(|originals| unsafe { (originals.is_capturing)() } == 1)
}

/// Takes the functions out of a table that is still as RenderDoc made it.
pub(super) fn adopt(get_api: GetApi, api: &Api) -> Option<&'static Originals> {
    let originals = Originals {
        get_api,
        start: api.StartFrameCapture?,
        end: api.EndFrameCapture?,
        trigger: api.TriggerMultiFrameCapture?,
        count: api.GetNumCaptures?,
        describe: api.GetCapture?,
        is_capturing: api.IsFrameCapturing?,
    };
    Some(ORIGINALS.get_or_init(|| originals))
}

/// `RENDERDOC_GetAPI` fills the table in anew, and some programs then copy it. Where the system allows,
/// they get our version of that function, which replaces the entries first.
pub(super) fn redirect_entry_point(originals: &Originals) {
    // SAFETY: both functions have one type, and our library is never unloaded.
    let redirected = unsafe {
        os::RedirectedExport::new(
            c"RENDERDOC_GetAPI",
            originals.get_api as usize,
            get_api as GetApi as usize,
        )
    };
    let _kept_for_good = std::mem::ManuallyDrop::new(redirected);
}

/// # Safety
/// `api` is RenderDoc's table, which is a writable static, and [`adopt`] has been called.
pub(super) unsafe fn replace_entries(api: *mut Api) {
    // SAFETY: every version from 1.1.2 on has these entries. Each is one word, which a reader sees whole.
    unsafe {
        (*api).StartFrameCapture = Some(start);
        (*api).EndFrameCapture = Some(end);
        (*api).TriggerCapture = Some(trigger_one);
        (*api).TriggerMultiFrameCapture = Some(trigger);
        (*api).GetNumCaptures = Some(count);
        (*api).GetCapture = Some(describe);
    }
}

/// Counts a capture of ours as open, unless the program has one open or on its way.
pub(super) fn try_open_ours(originals: &Originals) -> bool {
    let mut captures = CAPTURES.lock();
    // SAFETY: neither function takes an argument.
    let (is_capturing, listed) = unsafe { ((originals.is_capturing)() == 1, (originals.count)()) };
    let is_free = captures.program_starting == 0
        && listed >= captures.triggered_until
        && (captures.ours_open > 0 || !is_capturing);
    captures.ours_open += u32::from(is_free);
    is_free
}

/// Counts a capture of ours as closed. `listed` is its index in RenderDoc's list, if a file was written.
pub(super) fn close_ours(listed: Option<u32>) {
    let mut captures = CAPTURES.lock();
    captures.ours_open -= 1;
    captures.ours_listed.extend(listed);
}

fn originals() -> &'static Originals {
    ORIGINALS.wait()
}

/// Ends our captures, and keeps new ones from opening while `work` runs.
fn with_program_priority(urgency: Urgency, work: impl FnOnce()) {
    let ours_open = {
        let mut captures = CAPTURES.lock();
        captures.program_starting += 1;
        captures.ours_open
    };
    if let Some(end_ours) = END_OURS.get().filter(|_| ours_open > 0) {
        guard(|| end_ours(urgency));
    }
    work();
    CAPTURES.lock().program_starting -= 1;
}

unsafe extern "C" fn get_api(version: RENDERDOC_Version, out: *mut *mut c_void) -> c_int {
    // SAFETY: the program passes a place for the table's address. RenderDoc gives out its newest table for any version.
    unsafe {
        let status = (originals().get_api)(version, out);
        if status == 1 {
            replace_entries((*out).cast());
        }
        status
    }
}

unsafe extern "C" fn start(device: *mut c_void, window: *mut c_void) {
    // The program's own start waits for the device to idle, so our end may do so too.
    // SAFETY: the program passed this device and window for RenderDoc's `StartFrameCapture`, and they go on unchanged.
    with_program_priority(Urgency::Now, || unsafe { (originals().start)(device, window) });
}

unsafe extern "C" fn end(device: *mut c_void, window: *mut c_void) -> u32 {
    // The program's start would have closed ours, so it has no capture to end.
    let is_ours = CAPTURES.lock().ours_open > 0;
    // SAFETY: the program passed this device and window for RenderDoc's `EndFrameCapture`, and they go on unchanged.
    if is_ours { 0 } else { unsafe { (originals().end)(device, window) } }
}

unsafe extern "C" fn trigger_one() {
    // SAFETY: any number of frames is valid.
    unsafe { trigger(1) }
}

/// Ends our captures first, because RenderDoc drops a trigger that falls due while another capture is open.
unsafe extern "C" fn trigger(frames: u32) {
    // SAFETY: these functions take no pointer.
    with_program_priority(Urgency::WhenSafe, || unsafe {
        CAPTURES.lock().triggered_until = (originals().count)().saturating_add(frames);
        (originals().trigger)(frames);
    });
}

unsafe extern "C" fn count() -> u32 {
    let ours = CAPTURES.lock().ours_listed.len() as u32;
    // SAFETY: the function takes no argument.
    unsafe { (originals().count)() - ours }
}

unsafe extern "C" fn describe(
    index: u32,
    path: *mut c_char,
    length: *mut u32,
    time: *mut u64,
) -> u32 {
    let skip_ours = |index: u32, &ours: &u32| index.saturating_add(u32::from(ours <= index));
    let index = CAPTURES.lock().ours_listed.iter().fold(index, skip_ours);
    // SAFETY: the program passed these pointers for RenderDoc's `GetCapture`, so each is null or has room for its
    // result.
    unsafe { (originals().describe)(index, path, length, time) }
}

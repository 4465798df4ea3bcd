//! Scopes, which are named intervals of a thread's time.

use std::ffi::{c_char, c_void, CStr};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::OnceLock;

use crate::table::Table2;

/// This is null while the layer is absent, or too old to have scopes.
pub(crate) static SCOPES: AtomicPtr<Table2> = AtomicPtr::new(std::ptr::null_mut());
static LABELS: OnceLock<(BeginLabel, EndLabel)> = OnceLock::new();

type BeginLabel = unsafe extern "system" fn(*mut c_void, *const Label);
type EndLabel = unsafe extern "system" fn(*mut c_void);

/// `VkDebugUtilsLabelEXT`.
#[repr(C)]
struct Label {
    structure_type: i32,
    next: *const c_void,
    name: *const c_char,
    colour: [f32; 4],
}

/// Opens a scope that lasts to the end of the block.
///
/// ```
/// # let job_id = 1;
/// vkshutter_api::scope!("physics");
/// vkshutter_api::scope!("upload", 0x3399ff, job_id);
/// ```
#[macro_export]
macro_rules! scope {
    ($name:expr) => {
        $crate::scope!($name, 0, 0)
    };
    ($name:expr, $colour:expr, $group:expr) => {
        let _scope = $crate::Scope::new($name, $colour, $group);
    };
}

/// Opens a [`GpuScope`] that lasts to the end of the block. It needs an `unsafe` block around it, as
/// [`GpuScope::new`] does.
#[macro_export]
macro_rules! gpu_scope {
    ($buffer:expr, $name:expr) => {
        $crate::gpu_scope!($buffer, $name, 0, 0)
    };
    ($buffer:expr, $name:expr, $colour:expr, $group:expr) => {
        let _scope = $crate::GpuScope::new($buffer, $name, $colour, $group);
    };
}

/// A named interval of a thread's time. It ends when it is dropped, on the thread that began it.
#[must_use = "a scope ends when it is dropped"]
pub struct Scope {
    token: u64,
    _thread: PhantomData<*const ()>,
}

impl Scope {
    /// The name is copied. `colour` is 0xRRGGBB. Scopes with one `group`, and the debug labels that
    /// are recorded inside them, are linked as one piece of work. For either, 0 is none.
    #[inline]
    pub fn new(name: &str, colour: u32, group: u64) -> Self {
        Self::of_bytes(name.as_bytes(), colour, group)
    }

    #[inline]
    fn of_bytes(name: &[u8], colour: u32, group: u64) -> Self {
        // SAFETY: the pointer and the length are a slice's, and the layer reads no further.
        let begin = |table: &Table2| unsafe {
            (table.scope_begin)(name.as_ptr().cast(), name.len(), colour, group)
        };
        Self { token: table().map_or(0, begin), _thread: PhantomData }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        if self.token != 0 {
            table().inspect(|table| (table.scope_end)(self.token));
        }
    }
}

/// A [`Scope`] and a debug label of the same name and colour. The label needs [`use_labels`], and is
/// there without the layer too.
#[must_use = "a scope ends when it is dropped"]
pub struct GpuScope {
    label: Option<(EndLabel, *mut c_void)>,
    _scope: Scope,
}

impl GpuScope {
    /// # Safety
    /// `buffer` is the raw handle of a command buffer that is recording until this is dropped.
    #[inline]
    pub unsafe fn new(buffer: u64, name: &CStr, colour: u32, group: u64) -> Self {
        const DEBUG_UTILS_LABEL: i32 = 1_000_128_002;
        let scope = Scope::of_bytes(name.to_bytes(), colour, group);
        let label = LABELS.get().map(|&(begin, end)| {
            let [_, red, green, blue] = colour.to_be_bytes().map(|part| f32::from(part) / 255.0);
            let colour = [red, green, blue, f32::from(u8::from(colour != 0))];
            let label = Label {
                structure_type: DEBUG_UTILS_LABEL,
                next: std::ptr::null(),
                name: name.as_ptr(),
                colour,
            };
            let buffer = buffer as usize as *mut c_void;
            // SAFETY: `buffer` is a command buffer that is recording, and `label` and its name outlive the
            // call.
            unsafe { begin(buffer, &label) };
            (end, buffer)
        });
        Self { label, _scope: scope }
    }
}

impl Drop for GpuScope {
    #[inline]
    fn drop(&mut self) {
        if let Some((end, buffer)) = self.label {
            // SAFETY: the buffer is recording until this is dropped, and `new` began a label in it.
            unsafe { end(buffer) };
        }
    }
}

/// Gives [`GpuScope`] its labels. Only the first call that finds the functions counts.
///
/// # Safety
/// `load` is `vkGetInstanceProcAddr` for an instance that has `VK_EXT_debug_utils` on, and that outlives
/// every `GpuScope`.
pub unsafe fn use_labels(load: impl Fn(&CStr) -> Option<unsafe extern "system" fn()>) {
    type Any = unsafe extern "system" fn();
    if let (Some(begin), Some(end)) =
        (load(c"vkCmdBeginDebugUtilsLabelEXT"), load(c"vkCmdEndDebugUtilsLabelEXT"))
    {
        // SAFETY: each name goes with its type.
        LABELS.get_or_init(|| unsafe {
            (
                std::mem::transmute::<Any, BeginLabel>(begin),
                std::mem::transmute::<Any, EndLabel>(end),
            )
        });
    }
}

#[inline]
fn table() -> Option<&'static Table2> {
    // SAFETY: a table never changes, and its library is never closed.
    unsafe { SCOPES.load(Ordering::Acquire).as_ref() }
}

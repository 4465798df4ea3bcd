//! Loads a library so that `exit` never runs its destructors.
//!
//! `exit` runs handlers in the reverse order of their registration. A library that we load late is
//! therefore torn down before the program's static destructors run, and while its other threads still
//! work. If the program's Vulkan calls pass through that library, they then crash.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::code_owner;
use super::patch::RedirectedExport;

type RegisterDestructor = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void) -> c_int;

/// The name of the library whose destructors are dropped, and the real `__cxa_atexit`.
static FILTER: OnceLock<(&str, RegisterDestructor)> = OnceLock::new();

/// Runs `load`, which opens `lib<name>…` with immediate binding. This works for one name in a process.
///
/// The library registers most destructors while it is being opened, which is before its imports could
/// be patched. So `__cxa_atexit` itself resolves to our function for that time.
pub fn without_teardown<T>(name: &'static str, load: impl FnOnce() -> T) -> T {
    // SAFETY: the C++ ABI gives `__cxa_atexit` this type, and our library is never unloaded.
    let _redirected = unsafe {
        let real = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_atexit".as_ptr());
        std::mem::transmute::<*mut c_void, Option<RegisterDestructor>>(real).and_then(|function| {
            FILTER.get_or_init(|| (name, function));
            RedirectedExport::new(c"__cxa_atexit", real as usize, register as *const () as usize)
        })
    };
    load()
}

/// Stands in for `__cxa_atexit`. Other libraries that are loaded at the same time are bound to this too, and
/// keep their destructors.
unsafe extern "C" fn register(
    destructor: *mut c_void,
    object: *mut c_void,
    library: *mut c_void,
) -> c_int {
    match FILTER.get() {
        Some((name, real)) if !code_owner(library as usize).is_some_and(|owner| owner.is(name)) => {
            // SAFETY: `real` is `__cxa_atexit`, and gets unchanged the arguments of a call that was meant for
            // it.
            unsafe { real(destructor, object, library) }
        }
        _ => 0,
    }
}

//! Changes one word of a loaded library's read-only tables.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use parking_lot::Mutex;

/// The request to `dladdr1` for a symbol's table entry, from `<dlfcn.h>`.
const RTLD_DL_SYMENT: c_int = 1;

#[cfg(target_pointer_width = "64")]
pub(super) type Symbol = libc::Elf64_Sym;
#[cfg(target_pointer_width = "32")]
pub(super) type Symbol = libc::Elf32_Sym;

/// Writes `value` at `place`, and leaves the page's protection as it was. Returns whether it could.
///
/// # Safety
/// `place` is an aligned word in a loaded library, and `value` is valid there.
pub(super) unsafe fn write_word(place: *mut usize, value: usize) -> bool {
    // Two writers to one page would otherwise take away each other's permission.
    static WRITING: Mutex<()> = Mutex::new(());
    // SAFETY: `place` lies in a loaded segment, and `sysconf` has no preconditions.
    let (old, page_size) = unsafe { (place.read(), libc::sysconf(libc::_SC_PAGESIZE) as usize) };
    if old == value {
        return true;
    }
    let page = place.map_addr(|address| address & !(page_size - 1)).cast();
    let Some(protection) = protection_at(place.addr(), page_size) else { return false };
    let _writing = WRITING.lock();
    // SAFETY: the page keeps every permission that it had, so other threads can go on using it.
    unsafe {
        if libc::mprotect(page, 1, protection | libc::PROT_WRITE) != 0 {
            return false;
        }
        place.write_volatile(value);
        libc::mprotect(page, 1, protection);
    }
    true
}

/// Returns the protection that the dynamic linker gave to the page that holds `address`.
fn protection_at(address: usize, page_size: usize) -> Option<c_int> {
    struct Search {
        address: usize,
        page_size: usize,
        protection: Option<c_int>,
    }
    unsafe extern "C" fn visit(
        library: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker passes a library's headers, and the pointer that we gave it.
        let (library, search, headers) = unsafe {
            let headers =
                std::slice::from_raw_parts((*library).dlpi_phdr, (*library).dlpi_phnum.into());
            (&*library, &mut *search.cast::<Search>(), headers)
        };
        let holding = |kind, granule: usize| {
            headers.iter().filter(|header| header.p_type == kind).find(|header| {
                let start = (library.dlpi_addr + header.p_vaddr) as usize;
                let [start, end] =
                    [start, start + header.p_memsz as usize].map(|edge| edge & !(granule - 1));
                (start..end).contains(&search.address)
            })
        };
        let Some(segment) = holding(libc::PT_LOAD, 1) else { return 0 };
        let flags = [
            (libc::PF_R, libc::PROT_READ),
            (libc::PF_W, libc::PROT_WRITE),
            (libc::PF_X, libc::PROT_EXEC),
        ];
        let loaded = flags
            .iter()
            .filter(|(flag, _)| segment.p_flags & flag != 0)
            .map(|(_, allowed)| allowed)
            .sum();
        // glibc makes the relocated tables read-only, with both of their edges rounded down to a page.
        let is_sealed = holding(libc::PT_GNU_RELRO, search.page_size).is_some();
        search.protection = Some(if is_sealed { libc::PROT_READ } else { loaded });
        1
    }
    let mut search = Search { address, page_size, protection: None };
    // SAFETY: `visit` reads the pointer as a `Search`, and `search` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.protection
}

/// Makes a library's exported function resolve to another address, until this is dropped.
///
/// Only later lookups are affected: `dlsym`, and the imports of libraries that are loaded meanwhile.
pub struct RedirectedExport {
    offset: *mut usize,
    original: usize,
}

impl RedirectedExport {
    /// Returns `None` if `function` is not exported as `name`, or the system forbids the change.
    ///
    /// # Safety
    /// `replacement` has the type of `function`, and stays loaded for good.
    pub unsafe fn new(name: &CStr, function: usize, replacement: usize) -> Option<Self> {
        let (mut info, mut symbol) = (MaybeUninit::uninit(), null_mut());
        // SAFETY: `dladdr1` fills in both results when it succeeds. The linker adds a symbol's value
        // to its library's base without a range check, so the sum may lie in another library.
        unsafe {
            if libc::dladdr1(function as _, info.as_mut_ptr(), &mut symbol, RTLD_DL_SYMENT) == 0
                || symbol.is_null()
            {
                return None;
            }
            let offset = (&raw mut (*symbol.cast::<Symbol>()).st_value).cast::<usize>();
            let original = offset.read();
            let moved = original.wrapping_add(replacement.wrapping_sub(function));
            (CStr::from_ptr(info.assume_init().dli_sname) == name && write_word(offset, moved))
                .then(|| Self { offset, original })
        }
    }
}

impl Drop for RedirectedExport {
    fn drop(&mut self) {
        // SAFETY: this is the value that the library was loaded with.
        unsafe { write_word(self.offset, self.original) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mappings_of_libc() -> Vec<String> {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        maps.lines().filter(|line| line.contains("/libc.so")).map(Into::into).collect()
    }

    #[test]
    fn an_export_is_redirected_and_restored_and_no_page_stays_writable() {
        extern "C" fn replacement() {}
        // SAFETY: `dlsym` takes any name.
        let find = || unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"strfry".as_ptr()) as usize };
        let (original, before) = (find(), mappings_of_libc());
        // SAFETY: nothing in this process calls `strfry`.
        let redirected =
            unsafe { RedirectedExport::new(c"strfry", original, replacement as *const () as _) };
        assert_eq!(find(), replacement as *const () as usize);
        drop(redirected);
        assert_eq!(find(), original);
        let writable = |maps: Vec<String>| maps.iter().filter(|line| line.contains(" rw")).count();
        assert_eq!(writable(mappings_of_libc()), writable(before));
    }
}

//! Shields a library that we load from the program's own symbols.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

/// From `<dlfcn.h>`, `<link.h>` and `<elf.h>`.
const RTLD_DL_LINKMAP: c_int = 2;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_JMPREL: usize = 23;

#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: *const [usize; 2],
}

/// Has the library that holds `address` call its own dependencies for the functions whose names start
/// with `prefix`, and those dependencies likewise, even where the program has functions of those names.
///
/// `RTLD_DEEPBIND` would do so for every symbol, and thereby split `malloc` and `environ` in two.
///
/// # Safety
/// `library` holds `address`, and none of those functions is being called.
pub unsafe fn bind_to_own(library: &libloading::Library, address: usize, prefix: &str) {
    let mut libraries = Vec::from_iter(link_map(address));
    let mut done = 0;
    while let Some(&map) = libraries.get(done) {
        done += 1;
        // SAFETY: the map is that of a loaded library, and a slot is its place for a function's address.
        unsafe {
            for (name, slot) in imports(&*map)
                .into_iter()
                .flatten()
                .filter(|(name, _)| name.to_bytes().starts_with(prefix.as_bytes()))
            {
                // Through a handle, only the library and its dependencies are searched.
                let Ok(own) =
                    library.get::<*mut c_void>(name.to_bytes_with_nul()).map(|own| *own as usize)
                else {
                    continue;
                };
                libraries.extend(link_map(own).filter(|owner| !libraries.contains(owner)));
                let page =
                    slot.map_addr(|slot| slot & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1));
                if slot.read() != own
                    && libc::mprotect(page.cast(), 1, libc::PROT_READ | libc::PROT_WRITE) == 0
                {
                    slot.write(own);
                }
            }
        }
    }
}

fn link_map(address: usize) -> Option<*const LinkMap> {
    let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), null_mut());
    // SAFETY: `dladdr1` takes any address, and has a place for each result.
    let found =
        unsafe { libc::dladdr1(address as _, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP) };
    (found != 0).then_some(map.cast_const().cast())
}

/// Each function that a 64-bit library calls by name, and where it keeps the address.
unsafe fn imports<'a>(map: &LinkMap) -> Option<Vec<(&'a CStr, *mut usize)>> {
    // SAFETY: the dynamic section ends with a zero tag, and glibc has made its addresses absolute.
    unsafe {
        let entries =
            || (0..).map(|index| *map.dynamic.add(index)).take_while(|entry| entry[0] != 0);
        let value = |tag| {
            entries()
                .find(|entry| entry[0] == tag && cfg!(target_pointer_width = "64"))
                .map(|entry| entry[1])
        };
        let (names, symbols) =
            (value(DT_STRTAB)? as *const c_char, value(DT_SYMTAB)? as *const libc::Elf64_Sym);
        let relocations = std::slice::from_raw_parts(
            value(DT_JMPREL)? as *const [u64; 3],
            value(DT_PLTRELSZ)? / size_of::<[u64; 3]>(),
        );
        let import = |&[offset, info, _]: &[u64; 3]| {
            let symbol = &*symbols.add((info >> 32) as usize);
            (
                CStr::from_ptr(names.add(symbol.st_name as usize)),
                (map.base + offset as usize) as *mut usize,
            )
        };
        Some(relocations.iter().map(import).collect())
    }
}

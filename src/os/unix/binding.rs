//! Changes which functions a loaded library calls.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::patch::{Symbol, write_word};

/// These constants come from `<dlfcn.h>`, `<link.h>` and `<elf.h>`.
const RTLD_DL_LINKMAP: c_int = 2;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_JMPREL: usize = 23;

/// The dynamic section's tags for a relocation table's address and for its size.
type Table = (usize, usize);
const CALLS: Table = (DT_JMPREL, DT_PLTRELSZ);

#[cfg(target_pointer_width = "64")]
mod elf {
    /// A relocation holds the offset to patch, the symbol and type, and the addend.
    pub type Relocation = [usize; 3];
    pub const TYPE_BITS: u32 = 32;
    /// These are `DT_RELA` and `DT_RELASZ`. In a library built with `-fno-plt`, this table has the calls too.
    pub const ADDRESSES: super::Table = (7, 8);
}

#[cfg(target_pointer_width = "32")]
mod elf {
    pub type Relocation = [usize; 2];
    pub const TYPE_BITS: u32 = 8;
    /// These are `DT_REL` and `DT_RELSZ`.
    pub const ADDRESSES: super::Table = (17, 18);
}

/// The first members of glibc's `link_map`, which describes a loaded library.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: *const [usize; 2],
}

/// Binds the imports whose names start with `prefix`, in the library that holds `address`, to that library's
/// own dependencies. Those dependencies are bound likewise. Functions of the same names in the program then no
/// longer take their place.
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
            for (name, slot) in imports(&*map, CALLS)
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
                write_word(slot, own);
            }
        }
    }
}

/// Makes the library that holds `address` call `function` in place of the named imports. Returns whether any
/// was replaced.
///
/// # Safety
/// `function` has their type, and outlives the library.
pub(super) unsafe fn replace_imports(address: usize, names: &[&CStr], function: usize) -> bool {
    let Some(map) = link_map(address) else { return false };
    // SAFETY: the map is that of a loaded library, and a slot is its place for a function's address.
    unsafe {
        let all = [CALLS, elf::ADDRESSES].into_iter().filter_map(|table| imports(&*map, table));
        let named = all.flatten().filter(|(name, _)| names.contains(name));
        named.filter(|&(_, slot)| write_word(slot, function)).count() > 0
    }
}

fn link_map(address: usize) -> Option<*const LinkMap> {
    let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), null_mut());
    // SAFETY: `dladdr1` takes any address, and has a place for each result.
    let found =
        unsafe { libc::dladdr1(address as _, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP) };
    (found != 0).then_some(map.cast_const().cast())
}

/// Returns the name of each import in a relocation table, with the slot that holds its address.
///
/// # Safety
/// `map` describes a library that stays loaded for `'a`.
unsafe fn imports<'a>(map: &LinkMap, (start, size): Table) -> Option<Vec<(&'a CStr, *mut usize)>> {
    // SAFETY: the dynamic section ends with a zero tag, and glibc has made its addresses absolute.
    unsafe {
        let entries =
            || (0..).map(|index| *map.dynamic.add(index)).take_while(|entry| entry[0] != 0);
        let value = |tag| entries().find(|entry| entry[0] == tag).map(|entry| entry[1]);
        let (names, symbols) =
            (value(DT_STRTAB)? as *const c_char, value(DT_SYMTAB)? as *const Symbol);
        let relocations = std::slice::from_raw_parts(
            value(start)? as *const elf::Relocation,
            value(size)? / size_of::<elf::Relocation>(),
        );
        let import = |&[offset, info, ..]: &elf::Relocation| {
            let symbol = &*symbols.add(info >> elf::TYPE_BITS);
            (CStr::from_ptr(names.add(symbol.st_name as usize)), (map.base + offset) as *mut usize)
        };
        Some(relocations.iter().map(import).collect())
    }
}

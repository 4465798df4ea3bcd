//! Reads the program's memory where its length is not known.

use std::ffi::c_void;

/// The smallest page that any platform has.
const PAGE: usize = 4096;

/// Copies from `source` until `target` is full or readable memory ends, and returns the count.
///
/// `target` must be no longer than a page.
pub fn read_up_to(source: *const c_void, target: &mut [u8]) -> usize {
    // The kernel stops between pieces, never inside one, so split where the page ends.
    let first = target.len().min(PAGE - source as usize % PAGE);
    let piece = |offset: usize, iov_len: usize| libc::iovec {
        iov_base: source.wrapping_byte_add(offset).cast_mut(),
        iov_len,
    };
    let from = [piece(0, first), piece(first, target.len() - first)];
    let to = libc::iovec { iov_base: target.as_mut_ptr().cast(), iov_len: target.len() };
    // SAFETY: `to` is our own slice, and the kernel checks `from`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, from.as_ptr(), 2, 0) };
    usize::try_from(read).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_stops_where_readable_memory_ends() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new and two pages long, so every offset lies inside it.
        let last_bytes = unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let pages = libc::mmap(std::ptr::null_mut(), 2 * page, libc::PROT_READ, flags, -1, 0);
            assert_eq!(libc::mprotect(pages.byte_add(page), page, libc::PROT_NONE), 0);
            pages.byte_add(page - 24)
        };
        let mut copy = [7; 100];
        assert_eq!(read_up_to(last_bytes, &mut copy), 24);
        assert_eq!(copy[23..25], [0, 7]);
    }
}

//! Tells a whole `.rgp` from one that is cut short, still being written, or something else.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// Checks the file's structure, in either of AMD's two container formats.
pub fn is_whole(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut number_at = |position: u64, bytes: usize| -> io::Result<u64> {
        let mut number = [0; 8];
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut number[..bytes]).map(|()| u64::from_le_bytes(number))
    };
    let magic = number_at(0, 8)?.to_le_bytes();
    if &magic == b"AMD_RDF " {
        // The index is written last, and its place goes into the header after that.
        let (index, length) = (number_at(16, 8)?, number_at(24, 8)?);
        return Ok(index >= 32 && length > 0 && index.saturating_add(length) <= size);
    }
    // The other format has a 56-byte header that says where the chunks start. Each chunk has its size 8 bytes in.
    let mut position = if magic.starts_with(b"B00P") { number_at(16, 4)? } else { 0 };
    let has_chunks = (56..size).contains(&position);
    while has_chunks && position < size {
        match number_at(position + 8, 4)? {
            ..16 => return Ok(false),
            length => position += length,
        }
    }
    Ok(has_chunks && position == size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_cut_within_its_header_or_a_chunk_is_not_whole() {
        let mut bytes = [0; 56 + 40];
        bytes[..4].copy_from_slice(b"B00P");
        (bytes[16], bytes[56 + 8]) = (56, 40);
        let file = tempfile::NamedTempFile::new().unwrap();
        for length in 0..=bytes.len() {
            std::fs::write(&file, &bytes[..length]).unwrap();
            assert_eq!(is_whole(file.path()).unwrap_or(false), length == bytes.len(), "{length}");
        }
    }
}

//! Tells a whole `.rdc` from one cut short: RenderDoc reports success on a full disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// Walks the sections, whose layout is in RenderDoc's `rdcfile.cpp`, to the exact end of the file.
pub fn is_whole(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut read_at = |position: u64| -> io::Result<[u8; 40]> {
        let mut bytes = [0; 40];
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));

    let header = read_at(0)?;
    let mut position = number(&header[12..16]);
    let mut has_data = false;
    while header.starts_with(b"RDOC") && position < size {
        let section = read_at(position)?;
        // RenderDoc fills in a section's length last, so a length of 0 marks an unfinished section.
        let (length, name_length) = (number(&section[8..16]), number(&section[36..40]));
        if length == 0 {
            return Ok(false);
        }
        position = position.saturating_add(40 + name_length).saturating_add(length);
        has_data = true;
    }
    Ok(has_data && position == size)
}

//! Recognises the names that the layer makes up for what the program left unnamed. `objects/names.rs` writes them.

const HASH_DIGITS: usize = 8;

/// Returns whether a name ends in a hash of a pipeline's code, as `compute 5d1c09aa` does.
pub fn is_unnamed_pipeline(name: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let Some((title, hash)) = name.rsplit_once(' ') else { return false };
    // Eight decimal digits after the program's own word are more likely a counter.
    let is_telling =
        ["compute", "graphics", "ray tracing"].contains(&title) || hash.parse::<u32>().is_err();
    hash.len() == HASH_DIGITS && hash.bytes().all(is_hex) && is_telling
}

/// Returns whether a name gives a render pass's size and formats, as `1920x1080 B8G8R8A8_UNORM + D32_SFLOAT` does.
pub fn is_unnamed_render_pass(name: &str) -> bool {
    let (size, formats) = name.split_once(' ').unwrap_or((name, ""));
    let is_size = size
        .split_once('x')
        .is_some_and(|(x, y)| x.parse::<u32>().is_ok() && y.parse::<u32>().is_ok());
    (is_size && !formats.replace('x', "").contains(char::is_lowercase)) || name == "render pass"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_programs_own_names_are_told_from_ours() {
        assert!(
            ["compute 5d1c09aa", "compute 12345678", "blur_main 0badf00d"]
                .into_iter()
                .all(is_unnamed_pipeline)
        );
        assert!(
            !["tick 12345678", "compute", "compute 5d1c09", "5d1c09aa"]
                .into_iter()
                .any(is_unnamed_pipeline)
        );
        assert!(
            ["64x64", "8x8 R8_UNORM + D16_UNORM", "8x8 R10X6_UNORM_PACK16"]
                .into_iter()
                .all(is_unnamed_render_pass)
        );
        assert!(!["3x3 blur", "Albedo + Depth", "x"].into_iter().any(is_unnamed_render_pass));
    }
}

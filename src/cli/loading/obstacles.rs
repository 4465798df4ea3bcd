//! Finds what keeps the layer out of a program, as far as that can be seen from outside the process.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use vkshutter::config::{DISABLE_VARIABLE, quoted};
use vkshutter::model::Unavailable;
use vkshutter::os::{self, LayerKind, loader};
use wildmatch::WildMatch;

use super::config_files;
use super::search_path::{entries, is_bare_name};
use super::switch::{Layer, Switch};
use crate::library::Library;
use crate::manifest::Programs;

const ELF_32_BITS: [u8; 5] = *b"\x7fELF\x01";

/// Explains why the layer did not load. `program` is the path as the user typed it.
pub fn find_obstacle(
    switch: Switch,
    library: &Path,
    program: Option<&Path>,
) -> Option<Unavailable> {
    let program = program.and_then(locate);
    let against = |layer| {
        let by_variable = || (switch != Switch::Run).then(|| in_variables(layer)).flatten();
        config_files::obstacle(layer, program.as_deref()).or_else(by_variable)
    };
    let against_every_manifest =
        || switch.layers().into_iter().map(against).collect::<Option<Vec<_>>>()?.into_iter().next();
    in_library(library)
        .or_else(|| in_program(program.as_deref()?))
        .or_else(against_every_manifest)
        .or_else(|| {
            os::why_loader_ignores_user()
                .map(|why| Unavailable::new("this prompt is elevated", why))
        })
}

fn in_library(library: &Path) -> Option<Unavailable> {
    if loader::forbids_execution(library) {
        return Some(Unavailable::new(
            format!("{} is on a file system that forbids execution (noexec)", library.display()),
            format!("set {} to folders on another", os::HOME_VARIABLES.join(" and ")),
        ));
    }
    // SAFETY: the library is our own, and does nothing until a loader calls it.
    let error = unsafe { os::open_library(library) }.err()?;
    Some(Unavailable::new(
        format!("its library can't be loaded: {error}"),
        "use a vkshutter that was built for this system",
    ))
}

fn in_program(program: &Path) -> Option<Unavailable> {
    if loader::gains_privileges(program) {
        return Some(Unavailable::new(
            format!(
                "{} is setuid, is setgid or has capabilities, so the Vulkan loader ignores a user's layers",
                program.display()
            ),
            "run a plain copy of it",
        ));
    }
    let mut start = [0; ELF_32_BITS.len()];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    let lacks_layer = || {
        usize::BITS != 32 && Library::embedded().is_ok_and(|ours| !ours.serves(Programs::Of32Bits))
    };
    (start == ELF_32_BITS && lacks_layer()).then(|| {
        Unavailable::new(
            format!(
                "{} is a 32-bit program, and this vkshutter has no 32-bit layer",
                program.display()
            ),
            "use a release of vkshutter, which has both",
        )
    })
}

/// Checks the loader's variables. `run` overcomes each of them, so they concern only an installed layer.
fn in_variables(layer: Layer) -> Option<Unavailable> {
    let (by_kind, replacing, adding) = match layer.kind {
        LayerKind::Explicit => ("~explicit~", "VK_LAYER_PATH", "VK_ADD_LAYER_PATH"),
        LayerKind::Implicit => {
            ("~implicit~", "VK_IMPLICIT_LAYER_PATH", "VK_ADD_IMPLICIT_LAYER_PATH")
        }
    };
    if matches!(layer.kind, LayerKind::Implicit) && env::var_os(DISABLE_VARIABLE).is_some() {
        return Some(Unavailable::new(
            format!("{DISABLE_VARIABLE} is set"),
            "unset it; the Vulkan loader takes even 0 for a yes",
        ));
    }
    let filters = env::var("VK_LOADER_LAYERS_DISABLE").unwrap_or_default();
    let disables = |filter: &&str| {
        ["~all~", by_kind].iter().any(|special| filter.eq_ignore_ascii_case(special))
            || WildMatch::new_case_insensitive(filter).matches(layer.name)
    };
    if let Some(filter) = filters.split(',').find(disables) {
        return Some(Unavailable::new(
            format!("VK_LOADER_LAYERS_DISABLE holds {}", quoted(filter)),
            "unset it, or use `vkshutter run`",
        ));
    }
    env::var_os(replacing).map(|_| {
        Unavailable::new(
            format!("{replacing} replaces the folders that the layer is found in"),
            format!("set {adding} in its place, or use `vkshutter run`"),
        )
    })
}

/// Returns the program's real path, and searches `PATH` for a bare name.
fn locate(program: &Path) -> Option<PathBuf> {
    let folders = if is_bare_name(program) { entries("PATH") } else { vec![PathBuf::new()] };
    folders
        .iter()
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())?
        .canonicalize()
        .ok()
}

//! Runs Khronos's tools, which compile GLSL to SPIR-V and validate SPIR-V.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path};
use std::time::Duration;

use vkshutter::model::Stage;

use super::error::Error;
use super::spirv::Module;
use super::subprocess::TempFolder;

/// A module's validity decides whether a compiler's failure is blamed on the user's code.
#[derive(Clone, Copy, PartialEq)]
pub enum Validity {
    /// glslang wrote the module, or `spirv-val` accepted it.
    Valid,
    Unchecked,
}

/// Compiles the file at `path`, whose content is `text`, with the first GLSL compiler that is installed.
pub fn compile_glsl(
    path: &Path,
    text: &str,
    stage: Stage,
    timeout: Duration,
) -> Result<Vec<u8>, Error> {
    let (folder, stage) = (TempFolder::new()?, stage.extension());
    let mut source = path::absolute(path)?;
    let mut includes = OsString::from("-I");
    includes.push(source.parent().unwrap_or(&source));
    // glslang takes a byte order mark for code, so it gets a copy of the file without the mark.
    if let Some(text) = text.strip_prefix('\u{feff}') {
        source = folder.file(path.file_name().unwrap_or_default());
        fs::write(&source, text)?;
    }
    let glslang = ["-V", "--target-env", "vulkan1.2", "--quiet", "-S", stage];
    let glslc = ["--target-env=vulkan1.2", &format!("-fshader-stage={stage}")];
    let tools = [("glslangValidator", &glslang[..]), ("glslang", &glslang), ("glslc", &glslc)];
    for (tool, flags) in tools {
        let mut command = folder.command(tool);
        command.args(flags).args(["-o", "out.spv"]).arg(&includes).arg(&source);
        let ended = match folder.run(&mut command, timeout) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            ended => ended?,
        };
        let spirv = fs::read(folder.file("out.spv")).ok().filter(|_| ended.status.success());
        return spirv.ok_or_else(|| {
            // glslang quotes a single byte of a character that it can't read, which is not UTF-8 by itself.
            let hint = match ended.output.contains(char::REPLACEMENT_CHARACTER) {
                true => "; code must be ASCII, and an included file must be UTF-8 with no byte order mark",
                false => "",
            };
            Error::bad_input(format!("{tool} rejects it{hint}")).with_output(&ended.output)
        });
    }
    Err(Error::compiler_fault(
        "GLSL needs glslangValidator or glslc on PATH (Debian and Ubuntu: apt install glslang-tools)",
    ))
}

/// Returns an error if the module is invalid, and `Unchecked` if `spirv-val` is not installed.
pub fn validate(module: &Module, timeout: Duration) -> Result<Validity, Error> {
    let folder = TempFolder::new()?;
    fs::write(folder.file("in.spv"), module.bytes())?;
    let mut command = folder.command("spirv-val");
    // These flags allow the most that any device can, since the device that the module is meant for is unknown.
    command.args(["--target-env", "vulkan1.3", "--scalar-block-layout"]);
    command.args(["--workgroup-scalar-block-layout", "--allow-localsizeid", "in.spv"]);
    match folder.run(&mut command, timeout) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Validity::Unchecked),
        Err(error) => Err(error.into()),
        Ok(ended) if ended.status.success() => Ok(Validity::Valid),
        Ok(ended) => Err(Error::bad_input("spirv-val rejects it").with_output(&ended.output)),
    }
}

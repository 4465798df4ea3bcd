//! Khronos's tools: GLSL to SPIR-V, and the validator.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path};
use std::time::Duration;

use vkshutter::model::Stage;

use super::child::Folder;
use super::compiler::Error;
use super::spirv::Module;

pub fn compile_glsl(
    path: &Path,
    text: &str,
    stage: Stage,
    timeout: Duration,
) -> Result<Vec<u8>, Error> {
    let (folder, stage) = (Folder::new()?, stage.extension());
    let mut source = path::absolute(path)?;
    let mut includes = OsString::from("-I");
    includes.push(source.parent().unwrap_or(&source));
    // glslang takes a byte order mark for code.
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
    Err(Error::trouble(
        "GLSL needs glslangValidator or glslc on PATH (Debian and Ubuntu: apt install glslang-tools)",
    ))
}

/// Says whether there was a validator to ask.
pub fn validate(module: &Module, timeout: Duration) -> Result<bool, Error> {
    let folder = Folder::new()?;
    fs::write(folder.file("in.spv"), module.bytes())?;
    let mut command = folder.command("spirv-val");
    // The most that a device can allow.
    command.args(["--target-env", "vulkan1.3", "--scalar-block-layout"]);
    command.args(["--workgroup-scalar-block-layout", "--allow-localsizeid", "in.spv"]);
    match folder.run(&mut command, timeout) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
        Ok(ended) if ended.status.success() => Ok(true),
        Ok(ended) => Err(Error::bad_input("spirv-val rejects it").with_output(&ended.output)),
    }
}

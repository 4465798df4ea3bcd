//! Input that can't be compiled must get a message that names the cause.

use std::fs;

use super::{glsl, source};
use crate::home::{Finish, Home, assert_has};

#[test]
fn a_file_that_is_no_shader_gets_its_cause() {
    let home = Home::new();
    home.add_stage("a.comp", "compute", &glsl("trivial.comp"));
    let spirv = fs::read(home.path("game.shaders/a.comp.spv")).unwrap();
    let files: [(&str, &[u8], &str); 7] = [
        ("a.frag", b"#version 450\nvoid main() { oops = 1; }\n", "a.frag:2: 'oops' : undeclared"),
        ("a.txt", b"hello", "--stage must be one of vert, tesc"),
        ("empty.spv", b"", "not valid SPIR-V"),
        ("odd.spv", &spirv[..101], "not valid SPIR-V"),
        ("cut.spv", &spirv[..24], "the instruction at word 5 is cut short"),
        ("endless.spv", &spirv[..spirv.len() - 4], "Missing OpFunctionEnd"),
        ("a.json", b"{}", "a.json"),
    ];
    for (name, content, cause) in files {
        fs::write(home.path(name), content).unwrap();
        assert_has(&home.shaders(name, "gfx1030").args(["-o", "out"]).exits(2).stderr, cause);
    }
    assert_has(&home.shaders("absent.spv", "gfx1030").exits(2).stderr, "No such file");
    assert_has(&home.shaders("game.shaders", "gfx1030").exits(2).stderr, "folder with no sidecar");
    assert!(!home.path("out").exists());
}

#[test]
fn with_no_validator_the_driver_says_what_is_wrong() {
    let home = Home::new();
    home.add_stage("a.comp", "compute", &glsl("trivial.comp"));
    let mut spirv = fs::read(home.path("game.shaders/a.comp.spv")).unwrap();
    // Byte 12 starts the header's bound on ids, so this puts most of the module's ids out of bounds.
    spirv[12] = 5;
    fs::write(home.path("a.spv"), spirv).unwrap();
    let stderr = home.shaders("a.spv", "gfx1030").env("PATH", home.path("")).exits(2).stderr;
    assert_has(&stderr, "out-of-bounds");
    assert_has(&stderr, "spirv-tools");

    let stderr = home.shaders("a.comp", "gfx1030").env("PATH", home.path("")).exits(1).stderr;
    assert_has(&stderr, "apt install glslang-tools");
}

#[test]
fn an_unknown_architecture_gets_the_choices() {
    let stderr = Home::new().shaders(source("trivial.comp"), "gfx900,gfx77").exits(2).stderr;
    assert_has(&stderr, "no compiler here targets gfx77; --arch takes gfx803, gfx900, ");
}

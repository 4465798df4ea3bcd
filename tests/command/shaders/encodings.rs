//! One shader can be written down in many ways. Each must give the same code, or a message that names the cause.

use std::fs;

use super::{Report, glsl, isa, stages};
use crate::home::{Finish, Home, assert_has};

/// Writes `a.spv` from `scale.spvasm`, with each text replaced.
fn assemble(home: &Home, edits: &[(&str, &str)]) {
    let text = edits.iter().fold(glsl("scale.spvasm"), |text, (old, new)| {
        assert_has(&text, old);
        text.replace(old, new)
    });
    fs::write(home.path("a.spvasm"), text).unwrap();
    let flags = ["--target-env", "vulkan1.0", "--preserve-numeric-ids", "a.spvasm", "-o", "a.spv"];
    home.command("spirv-as").args(flags).exits(0);
}

fn compile(home: &Home) -> String {
    isa(&stages(&home.shaders("a.spv", "gfx1030").report(0), 0, 0)[0])
}

#[track_caller]
fn assert_same_code(edits: &[(&str, &str)]) {
    let home = Home::new();
    assemble(&home, &[]);
    let plain = compile(&home);
    assert_eq!(plain.matches("v_interp_p2").count(), 4, "{plain}");
    assemble(&home, edits);
    assert_eq!(compile(&home), plain);
    home.shaders("a.spv", "gfx1100")
        .args(["--compiler", "rga"])
        .env("PATH", home.path_with_rga())
        .exits(0);
}

#[test]
fn decorations_may_come_through_groups() {
    let set =
        "OpDecorate %set DescriptorSet 1\n%set = OpDecorationGroup\nOpGroupDecorate %set %scale";
    let place = "OpDecorate %place Location 3\n%place = OpDecorationGroup\nOpGroupMemberDecorate %place %Inputs 0";
    assert_same_code(&[
        ("OpDecorate %scale DescriptorSet 1", set),
        ("OpMemberDecorate %Inputs 0 Location 3", place),
    ]);
}

#[test]
fn a_literal_that_equals_a_variables_id_is_no_use_of_it() {
    assert_same_code(&[("OpLine %file 1 1", "OpLine %file 77 77")]);
}

#[test]
fn an_entry_point_may_list_a_variable_twice() {
    assert_same_code(&[("\"main\" %inputs", "\"main\" %inputs %inputs")]);
}

#[test]
fn two_entry_points_may_share_a_function() {
    let second = "OpEntryPoint Fragment %main \"other\" %inputs %color\nOpExecutionMode";
    assert_same_code(&[("OpExecutionMode", second)]);
}

#[test]
fn a_module_may_be_big_endian() {
    let home = Home::new();
    assemble(&home, &[]);
    let plain = compile(&home);
    let mut bytes = fs::read(home.path("a.spv")).unwrap();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    fs::write(home.path("a.spv"), bytes).unwrap();
    assert_eq!(compile(&home), plain);
}

#[test]
fn an_array_whose_length_has_no_value_is_named() {
    let home = Home::new();
    for (length, cause) in [
        ("SDiv %one %zero", "is a constant expression with no"),
        ("ISub %zero %one", "is not between 1"),
    ] {
        assemble(&home, &[("OpConstant %int 2", &format!("OpSpecConstantOp %int {length}"))]);
        let stderr = home.shaders("a.spv", "gfx1030").exits(2).stderr;
        assert_has(&stderr, &format!("can't read the input \"inputs\": its length {cause}"));
    }
}

#[test]
fn source_that_is_not_utf8_is_called_that() {
    let home = Home::new();
    let text = glsl("trivial.comp");
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let files: [(Vec<u8>, _); 4] = [
        (utf16(&format!("\u{feff}{text}"), u16::to_le_bytes), 1),
        (utf16(&format!("\u{feff}{text}"), u16::to_be_bytes), 1),
        (utf16(&text, u16::to_le_bytes), 1),
        ([text.as_bytes(), b"// caf\xe9\n"].concat(), 6),
    ];
    for (bytes, line) in files {
        fs::write(home.path("a.comp"), bytes).unwrap();
        assert_has(
            &home.shaders("a.comp", "gfx1030").exits(2).stderr,
            &format!("line {line} is not UTF-8"),
        );
    }

    fs::write(home.path("a.h"), format!("\u{feff}{}", text.replace("#version 450", ""))).unwrap();
    let including =
        "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"a.h\"\n";
    fs::write(home.path("a.comp"), including).unwrap();
    let stderr = home.shaders("a.comp", "gfx1030").exits(2).stderr;
    assert_has(&stderr, "must be UTF-8 with no byte order mark");
    assert_has(&stderr, "a.h:1");
}

//! A driver removes what a pipeline leaves unused, so these tests check that a lone shader keeps all of its code.

use std::fs;

use serde_json::Value;

use super::{MESAS, Mesa, Report, isa, stages};
use crate::home::{Finish, Home, assert_has};

const HEAD: &str = "#version 460
    #extension GL_ARB_shader_viewport_layer_array : enable
    #extension GL_EXT_multiview : enable
    #extension GL_EXT_shader_16bit_storage : enable
    #extension GL_EXT_shader_explicit_arithmetic_types : enable
";
const INPUT: &str = "layout(location = 0) in vec4 p;";
const COLOR: &str = "layout(location = 0) out vec4 color;";

/// Writes a GLSL file, and returns the first program that a Mesa makes of it.
#[track_caller]
fn compile(home: &Home, mesa: Mesa, name: &str, glsl: &str) -> Value {
    fs::write(home.path(name), format!("{HEAD}{glsl}")).unwrap();
    let report = home.shaders(name, "gfx1100").envs(mesa.environment()).report(0);
    if let Mesa::Recent = mesa {
        assert_has(report["shaders"][0]["builds"][0]["compiler"].as_str().unwrap(), "DRM shim");
    }
    stages(&report, 0, 0)[0].clone()
}

/// Each result of these shaders needs a sine of its own, so a missing sine shows that a result was lost.
/// The double for `rga` then checks that the stand-ins are valid SPIR-V.
#[track_caller]
fn assert_keeps_every_sine(name: &str, declarations: &str, body: &str) {
    let home = Home::new();
    for mesa in MESAS {
        let isa =
            isa(&compile(&home, mesa, name, &format!("{declarations} void main() {{ {body} }}")));
        assert_eq!(
            isa.matches("v_sin_f").count(),
            body.matches("sin(").count(),
            "{mesa:?}: {body}\n{isa}"
        );
    }
    home.shaders(name, "gfx1100")
        .args(["--compiler", "rga"])
        .env("PATH", home.path_with_rga())
        .exits(0);
}

#[test]
fn an_array_sized_by_constants_costs_what_a_plain_one_does() {
    let home = Home::new();
    let constants = "layout(constant_id = 0) const int N = 3; const ivec2 V = ivec2(N, 8);";
    let shaders = [
        ("a.vert", INPUT, "out", "for (int i = 0; i < 4; i++) a[i] = sin(p + i);"),
        ("a.frag", COLOR, "in", "color = a[0] * a[1] + a[2] * a[3];"),
    ];
    for (name, other, direction, body) in shaders {
        let [plain, sum, choice] = ["4", "N + 1", "N > 2 ? V.yx.x >> 1 : 1"].map(|length| {
            let array = format!("layout(location = 0) {direction} vec4 a[{length}];");
            isa(&compile(
                &home,
                Mesa::System,
                name,
                &format!("{constants} {other} {array} void main() {{ {body} }}"),
            ))
        });
        assert_eq!([&sum, &choice], [&plain; 2]);
    }
}

#[test]
fn an_output_that_is_never_written_does_not_cost_the_others() {
    let outputs = "layout(location = 0) out vec4 a; layout(location = 1) out vec4 b; layout(location = 2) out float c;";
    assert_keeps_every_sine(
        "a.vert",
        &format!("{INPUT} {outputs}"),
        "gl_Position = p; a.x = sin(p.x); c = sin(p.y);",
    );
}

#[test]
fn nested_structs_and_arrays_of_patch_blocks_keep_every_member() {
    let nested = "struct Inner { mat2 m; float f[2]; }; struct Outer { Inner inner[2]; vec3 v; };
        layout(location = 1) out Outer o; layout(location = 0, component = 3) out float last;";
    let body = "o.inner[0].m[1].y = sin(p.x); o.inner[1].f[1] = sin(p.y); o.v.z = sin(p.z); last = sin(p.w);";
    assert_keeps_every_sine("a.vert", &format!("{INPUT} {nested}"), body);

    let blocks = "layout(vertices = 3) out; layout(location = 0) patch out Block { float a; float b; } blocks[2];";
    let body = "vec4 p = gl_in[0].gl_Position; blocks[0].a = sin(p.x); blocks[1].b = sin(p.y);";
    assert_keeps_every_sine("a.tesc", blocks, body);
}

#[test]
fn varyings_of_16_and_64_bits_keep_every_component() {
    let varyings = |qualifiers| {
        let types = [(0, "dvec3 a"), (2, "f16vec2 b"), (3, "i64vec2 c"), (4, "u16vec2 d")];
        types
            .map(|(location, it)| format!("layout(location = {location}) {qualifiers} {it};"))
            .concat()
    };
    let inputs =
        "layout(location = 0, component = 2) in double x; layout(location = 2) in dvec4 y;";
    let body = "a.z = sin(float(x)); b.y = float16_t(sin(float(y.x)));
        c.y = int64_t(9 * sin(float(y.z))); d.y = uint16_t(9 * sin(float(y.w)));";
    assert_keeps_every_sine("a.vert", &format!("{inputs} {}", varyings("out")), body);

    let body = "vec4 v = vec4(a.z, b.y, c.y, d.y) * gl_FragCoord.x; color = vec4(sin(v.x), sin(v.y), sin(v.z), sin(v.w));";
    assert_keeps_every_sine("a.frag", &format!("{COLOR} {}", varyings("flat in")), body);
}

#[test]
fn attributes_and_targets_of_16_bits_need_no_conversion() {
    let home = Home::new();
    let vertex = "layout(location = 0) in f16vec2 h; layout(location = 0) out f16vec2 o; void main() { o = h * h; }";
    assert_has(&isa(&compile(&home, Mesa::Recent, "a.vert", vertex)), "_d16");
    let fragment = "layout(location = 0) in f16vec4 h; layout(location = 0) out f16vec4 o; void main() { o = h * h; }";
    let isa = isa(&compile(&home, Mesa::System, "a.frag", fragment));
    assert!(isa.contains("mul_f16") && !isa.contains("v_cvt_f32_f16"), "{isa}");
}

#[test]
fn built_ins_from_the_stage_before_are_not_constant() {
    let body = "vec4 v = vec4(gl_ClipDistance[2], gl_CullDistance[0], gl_Layer, gl_ViewportIndex) * gl_FragCoord.x;
        color = vec4(sin(v.x), sin(v.y), sin(v.z), sin(v.w));";
    assert_keeps_every_sine("a.frag", COLOR, body);
    let clip = "sin(gl_in[0].gl_ClipDistance[1])";
    let points = "layout(triangles) in; layout(points, max_vertices = 1) out;";
    assert_keeps_every_sine("a.geom", points, &format!("gl_Position.x = {clip}; EmitVertex();"));
    assert_keeps_every_sine("a.tese", "layout(quads) in;", &format!("gl_Position.x = {clip};"));
}

#[test]
fn a_control_shader_keeps_its_built_ins_and_the_levels_of_a_quad() {
    let body = "vec4 p = gl_in[0].gl_Position; gl_TessLevelOuter[3] = sin(p.x); gl_TessLevelInner[1] = sin(p.y);
        gl_out[gl_InvocationID].gl_ClipDistance[0] = sin(p.z); gl_out[gl_InvocationID].gl_PointSize = sin(p.w);";
    assert_keeps_every_sine("a.tesc", "layout(vertices = 16) out;", body);
}

#[test]
fn a_patch_has_every_vertex_that_the_shader_indexes() {
    let body = "gl_TessLevelOuter[0] = sin(gl_in[2].gl_Position.x); gl_TessLevelOuter[1] = gl_PatchVerticesIn;";
    let home = Home::new();
    let isa = isa(&compile(
        &home,
        Mesa::System,
        "a.tesc",
        &format!("layout(vertices = 1) out; void main() {{ {body} }}"),
    ));
    assert_has(&isa, &format!("{:#x}", 3f32.to_bits()));
}

#[test]
fn the_state_has_points_views_and_samples_for_a_shader_that_uses_them() {
    assert_keeps_every_sine("a.vert", INPUT, "gl_Position = p; gl_PointSize = sin(p.x);");
    assert_keeps_every_sine("a.vert", INPUT, "gl_Position = p * sin(gl_ViewIndex);");
    assert_keeps_every_sine("a.frag", COLOR, "color = vec4(sin(gl_ViewIndex));");

    // With several samples, the shader has to load the position of the one that it names.
    let sampling = format!("{INPUT} {COLOR} void main() {{ color = interpolateAtSample(p, 2); }}");
    assert_has(&isa(&compile(&Home::new(), Mesa::System, "a.frag", &sampling)), "_load_");
}

#[test]
fn a_capability_that_the_gpu_lacks_gets_a_note() {
    let home = Home::new();
    let glsl = "#extension GL_EXT_fragment_shading_rate : require\n";
    let glsl = format!("{HEAD}{glsl}{COLOR} void main() {{ color = vec4(gl_ShadingRateEXT); }}");
    fs::write(home.path("a.frag"), glsl).unwrap();
    let printed = home.shaders("a.frag", "gfx900,gfx1100").exits(0).stdout;
    assert_has(
        &printed,
        "On gfx900: the shader declares the capability FragmentShadingRateKHR, which",
    );
}

#[test]
fn what_no_pipeline_can_hold_is_named() {
    let home = Home::new();
    let shader = |declaration| format!("{declaration} void main() {{}}");
    let cases = [
        (
            "a.vert",
            shader("layout(location = 30) out vec4 far[3];"),
            "output \"far\": it reaches location 32",
        ),
        (
            "a.frag",
            shader("layout(location = 9) out vec4 color;"),
            "colour at location 9, and the last is 7",
        ),
        ("a.comp", shader("layout(local_size_x = 1024, local_size_y = 4) in;"), "4096 invocations"),
    ];
    for (name, glsl, cause) in cases {
        fs::write(home.path(name), format!("{HEAD}{glsl}")).unwrap();
        let ended = home.shaders(name, "gfx1030").exits(2);
        assert_has(&ended.stderr, cause);
        assert_eq!(ended.stdout, "");
    }
}

//! The layout that is derived for a shader shows in the ISA, as the offsets from which descriptors are loaded.

use std::fs;

use ash::vk::DescriptorType;
use serde_json::{Value, json};

use super::{Report, figure, glsl, isa, stages};
use crate::home::{Finish, Home, assert_has};

const HEAD: &str = "#version 460
    #extension GL_EXT_buffer_reference : enable
    #extension GL_EXT_nonuniform_qualifier : enable
    #extension GL_EXT_ray_query : enable
";

/// Compiles a shader twice, and checks that the derived layout gives the same code as these bindings in set 0 do.
#[track_caller]
fn assert_layout(glsl: &str, specialization: Value, bindings: &[(DescriptorType, u32)]) {
    let home = Home::new();
    fs::create_dir(home.path("game.shaders")).unwrap();
    fs::write(home.path("a.comp"), format!("{HEAD}{glsl}")).unwrap();
    let file = "game.shaders/a.spv";
    home.command("glslangValidator")
        .args(["--target-env", "vulkan1.2", "a.comp", "-o", file])
        .exits(0);
    let stage = json!({"stage": "compute", "file": file, "entry_point": "main", "specialization": specialization});
    let bindings = bindings.iter().enumerate().map(|(at, (kind, count))| {
        let kind = kind.as_raw();
        json!({"binding": at, "descriptor_type": kind, "count": count, "stages": 32})
    });
    let layout = json!({
        "sets": [{"bindings": Vec::from_iter(bindings)}],
        "push_constants": [{"stages": 32, "offset": 0, "size": 128}],
    });
    home.sidecar(json!([
        {"id": "1", "name": "derived", "stages": [stage]},
        {"id": "2", "name": "recorded", "stages": [stage], "layout": layout},
    ]));
    let report = home.shaders("game.json", "gfx1100").report(0);
    let [derived, recorded] = [0, 1].map(|index| isa(&stages(&report, index, 0)[0]));
    assert_eq!(derived, recorded);
}

const BUFFER: DescriptorType = DescriptorType::STORAGE_BUFFER;
const RESULT: &str = "layout(binding = 1) buffer Result { vec4 result; };";

#[test]
fn an_array_of_descriptors_takes_its_length_from_the_programs_constants() {
    let glsl = format!(
        "layout(constant_id = 4) const int N = 2; layout(binding = 0) uniform sampler2D maps[N * 2]; {RESULT}
        void main() {{ result = texelFetch(maps[3], ivec2(0), 0); }}"
    );
    let maps = DescriptorType::COMBINED_IMAGE_SAMPLER;
    assert_layout(&glsl, json!([]), &[(maps, 4), (BUFFER, 1)]);
    assert_layout(&glsl, json!([{"id": 4, "bytes": [9, 0, 0, 0]}]), &[(maps, 18), (BUFFER, 1)]);
}

#[test]
fn a_runtime_array_that_holds_both_buffers_and_images_is_mutable() {
    let glsl = format!(
        "layout(binding = 0) buffer Data {{ ivec2 at; }} buffers[]; layout(binding = 0, rgba8) uniform image2D images[];
        {RESULT} void main() {{ result = imageLoad(images[int(result.x)], buffers[int(result.y)].at); }}"
    );
    assert_layout(&glsl, json!([]), &[(DescriptorType::MUTABLE_EXT, 1024), (BUFFER, 1)]);
}

#[test]
fn ray_queries_buffer_references_and_push_constants_get_what_they_need() {
    let glsl = format!(
        "layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node {{ Node next; vec3 origin; }};
        layout(push_constant) uniform Push {{ layout(offset = 64) Node list; }};
        layout(binding = 0) uniform accelerationStructureEXT scene; {RESULT}
        void main() {{
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 0xff, list.next.origin, 0.0, vec3(1), 9.0);
            result.x = float(rayQueryProceedEXT(query));
        }}"
    );
    assert_layout(
        &glsl,
        json!([]),
        &[(DescriptorType::ACCELERATION_STRUCTURE_KHR, 1), (BUFFER, 1)],
    );
}

#[test]
fn a_binding_that_no_descriptor_type_serves_is_named() {
    let home = Home::new();
    let glsl = format!(
        "layout(binding = 1) uniform sampler2D map; {RESULT} void main() {{ result = texture(map, vec2(0)); }}"
    );
    fs::write(home.path("a.comp"), format!("{HEAD}{glsl}")).unwrap();
    let stderr = home.shaders("a.comp", "gfx1030").exits(2).stderr;
    assert_has(&stderr, "{COMBINED_IMAGE_SAMPLER, STORAGE_BUFFER} at set 0, binding 1");
}

#[test]
fn a_subgroup_size_that_the_gpu_lacks_is_left_out_with_a_note() {
    let home = Home::new();
    let mut stage = home.add_stage("a.comp", "compute", &glsl("trivial.comp"));
    stage["subgroup_size"] = json!(32);
    home.sidecar(json!([{"id": "1", "name": "narrow", "stages": [stage]}]));
    let report = home.shaders("game.json", "gfx900,gfx1030").report(0);
    let [gcn, rdna] = [0, 1].map(|arch| &stages(&report, 0, arch)[0]);
    assert_eq!([gcn, rdna].map(|it| figure(it, "wave_size")), [64, 32]);
    assert_has(gcn["notes"][0].as_str().unwrap(), "required subgroups of 32");
    assert_eq!(rdna["notes"], json!([]));
}

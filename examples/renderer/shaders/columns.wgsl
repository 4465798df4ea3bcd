// The columns, lit by the sun, the sky and the fountain.

@group(0) @binding(0) var shadow_map: texture_depth_2d;
@group(0) @binding(1) var shadow_sampler: sampler_comparison;

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) shadow: vec3f,
    @location(2) @interpolate(flat) normal: vec3f,
    @location(3) @interpolate(flat) albedo: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) column: u32) -> Surface {
    let it = column_vertex(index, column);
    // Looking up a little off the surface keeps it from shadowing itself.
    let sun = sun_clip(it.position + it.normal * 0.06);
    let shadow = vec3f(sun.xy * vec2f(0.5, -0.5) + 0.5, sun.z);
    let albedo = mix(vec3f(0.05, 0.26, 0.38), vec3f(0.72, 0.62, 0.55), smoothstep(0.3, 2.0, it.height));
    return Surface(camera_clip(it.position), it.position, shadow, it.normal, albedo);
}

@fragment
fn fragment(it: Surface) -> @location(0) vec4f {
    let lit = textureSampleCompareLevel(shadow_map, shadow_sampler, it.shadow.xy, it.shadow.z);
    let sun = vec3f(2.4, 1.5, 0.8) * max(dot(it.normal, TO_SUN), 0.0) * lit;
    let sky = vec3f(0.07, 0.10, 0.20) * (1.0 + 0.6 * it.normal.y);
    let to_fountain = vec3f(0.0, 3.5, 0.0) - it.position;
    let facing = max(dot(it.normal, normalize(to_fountain)), 0.0);
    let fountain = vec3f(6.0, 1.8, 0.4) * facing / (1.0 + dot(to_fountain, to_fountain));
    let occlusion = smoothstep(-0.8, 0.6, it.position.y);
    return vec4f(it.albedo * (sun + sky + fountain) * occlusion, 1.0);
}

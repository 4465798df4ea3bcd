// Each spark as a small bright disc that faces the camera.

@group(0) @binding(0) var<storage, read> sparks: array<Spark>;

struct Disc {
    @builtin(position) clip: vec4f,
    @location(0) corner: vec2f,
    @location(1) @interpolate(flat) color: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Disc {
    let spark = sparks[instance];
    let corner = square_corner(index);
    let size = 0.2 * saturate(spark.life);
    let offset = vec4f(corner * size / vec2f(frame.aspect, 1.0), 0.0, 0.0);
    let color = mix(vec3f(7.0, 0.9, 0.2), vec3f(9.0, 4.0, 1.0), spark.heat * spark.heat);
    return Disc(camera_clip(spark.position) + offset, corner, color);
}

@fragment
fn fragment(it: Disc) -> @location(0) vec4f {
    let falloff = saturate(1.0 - dot(it.corner, it.corner));
    return vec4f(it.color * falloff * falloff, 0.0);
}

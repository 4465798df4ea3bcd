// Shrinks the scene to a quarter, and keeps only what is brighter than white.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var destination: texture_storage_2d<rgba16float, write>;

fn excess(uv: vec2f) -> vec4f {
    return max(textureSampleLevel(source, bilinear, uv, 0.0) - 0.8, vec4f(0.0));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(destination);
    if any(id.xy >= size) { return; }
    let low = (vec2f(id.xy) + 0.25) / vec2f(size);
    let high = (vec2f(id.xy) + 0.75) / vec2f(size);
    let sum = excess(low) + excess(high) + excess(vec2f(low.x, high.y)) + excess(vec2f(high.x, low.y));
    textureStore(destination, id.xy, sum / 4.0);
}

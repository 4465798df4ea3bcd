// Puts the sky behind the scene, adds the bloom, and fits the result to the screen's range.

@group(0) @binding(0) var scene: texture_2d<f32>;
@group(0) @binding(1) var bloom: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;

struct Pixel {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
}

// One triangle that covers the screen.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Pixel {
    let uv = vec2f(vec2u(index / 2u, index % 2u)) * 2.0;
    return Pixel(vec4f(uv * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0), 0.0, 1.0), uv);
}

@fragment
fn fragment(it: Pixel) -> @location(0) vec4f {
    let lit = textureLoad(scene, vec2u(it.clip.xy), 0);
    let dusk = it.uv - vec2f(0.5, 0.35);
    let sky = vec3f(0.002, 0.003, 0.009) + vec3f(0.028, 0.016, 0.04) / (1.0 + 14.0 * dot(dusk, dusk));
    let glow = textureSampleLevel(bloom, bilinear, it.uv, 0.0).rgb;
    let color = (lit.rgb + sky * (1.0 - lit.a) + glow * 0.6) * 1.5;
    return vec4f(color / (1.0 + color), 1.0);
}

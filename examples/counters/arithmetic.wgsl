// Bound by arithmetic: each thread iterates in registers, and one in a group stores its result.

@group(0) @binding(0) var<storage, read_write> results: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var point = fract(f32(id.x) * vec4f(0.11, 0.13, 0.17, 0.19));
    for (var step = 0; step < 1024; step++) {
        point = fma(point, point, vec4f(-1.4));
    }
    // The sum is never that large, but the compiler can't know, so every thread does the work.
    let sum = dot(point, vec4f(1.0));
    if sum > 100.0 || id.x % 256u == 0u {
        results[id.x / 256u] = sum;
    }
}

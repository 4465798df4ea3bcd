@group(0) @binding(0) var<storage, read_write> hashes: array<u32, 4096>;

fn churn(seed: u32) -> u32 {
    var x = seed + 1u;
    for (var round = 0u; round < 100u; round++) {
        x = (x ^ (x >> 15u)) * 2654435761u + round;
    }
    return x;
}

// A slot always gets the same value, so dispatches need no barrier between them.
@compute @workgroup_size(64)
fn compute(@builtin(global_invocation_id) id: vec3<u32>) {
    let slot = id.x % 4096u;
    hashes[slot] = churn(slot);
}

// One triangle that covers the target.
@vertex
fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) at: vec4<f32>) -> @location(0) vec4<f32> {
    return unpack4x8unorm(churn(u32(at.x) + 64u * u32(at.y))) / 16.0;
}

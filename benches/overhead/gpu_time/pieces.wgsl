struct Piece {
    first: u32,
    loops: u32,
}

var<push_constant> piece: Piece;
@group(0) @binding(0) var<storage, read_write> results: array<u32>;

// Each step needs the one before it, so a piece takes as long with one group as with a few.
fn churn(seed: u32) -> u32 {
    var x = seed;
    for (var step = 0u; step < piece.loops; step++) {
        x = (x ^ (x >> 9u)) * 747796405u + 3u;
    }
    return x;
}

// Each piece has its own part of the buffer, so pieces need no barrier between them.
@compute @workgroup_size(64)
fn compute(@builtin(global_invocation_id) id: vec3<u32>) {
    let slot = piece.first + id.x;
    results[slot] = churn(slot);
}

// One triangle that covers the target.
@vertex
fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) at: vec4<f32>) -> @location(0) vec4<f32> {
    return unpack4x8unorm(churn(piece.first + u32(at.x) + 16u * u32(at.y)));
}

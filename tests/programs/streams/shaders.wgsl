@compute @workgroup_size(1)
fn compute() {}

@vertex
fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(corner & 1u), f32(corner & 2u), 0.0, 1.0);
}

@fragment
fn fragment() {}

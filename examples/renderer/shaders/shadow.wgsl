// The columns' depth as the sun sees it.

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) column: u32) -> @builtin(position) vec4f {
    return sun_clip(column_vertex(index, column).position);
}

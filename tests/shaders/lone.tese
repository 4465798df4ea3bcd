#version 450
layout(triangles, fractional_odd_spacing) in;
layout(location = 0) in vec3 bent[];
layout(location = 1) patch in float height;
layout(location = 0) out float glow;

void main() {
    gl_Position = gl_in[0].gl_Position * gl_TessCoord.x + gl_in[1].gl_Position * gl_TessCoord.y;
    glow = sin(height + bent[2].y);
}

#version 450
layout(vertices = 4) out;
layout(location = 0) in vec3 normal[];
layout(location = 0) out vec3 bent[];
layout(location = 1) patch out float glow;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    bent[gl_InvocationID] = normal[gl_InvocationID] * 2.0;
    glow = sin(normal[0].x);
    gl_TessLevelOuter = float[](normal[0].y, 2.0, 3.0, 4.0);
    gl_TessLevelInner = float[](2.0, 2.0);
}

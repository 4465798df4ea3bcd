#version 450
layout(points) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 size[];
layout(location = 0) out float glow;

void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[0].gl_Position + vec4(size[0] * i, 0.0, 0.0);
        glow = sin(size[0].x + i);
        EmitVertex();
    }
}

#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in uvec2 tags;
layout(binding = 0) uniform Camera { mat4 view; };
layout(location = 0) out Surface { vec2 uv; flat uvec2 tag; mat2 frame; } surface;
layout(location = 4, component = 2) out float glow;

void main() {
    gl_Position = view * vec4(position, 1.0);
    surface.uv = position.xy;
    surface.tag = tags;
    surface.frame = mat2(position.zyx, 2.0 * position.x);
    glow = sin(position.z);
}

#version 450
layout(location = 0) in Surface { vec2 uv; flat uvec2 tag; mat2 frame; } surface;
layout(location = 4, component = 2) in float glow;
layout(set = 2, binding = 1) uniform texture2D image;
layout(set = 2, binding = 2) uniform sampler smoothly;
layout(location = 0) out vec4 color;
layout(location = 2) out uvec2 tag;

void main() {
    color = texture(sampler2D(image, smoothly), surface.frame * surface.uv);
    if (color.a < 0.5) discard;
    color.r *= sin(glow * gl_FragCoord.x);
    tag = surface.tag;
}

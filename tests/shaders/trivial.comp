#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };

void main() { values[gl_GlobalInvocationID.x] *= 3.0; }

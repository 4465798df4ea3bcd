#version 450
// This shader exercises many kinds of instruction: divergent flow, shared memory, atomics, subgroups, halves, doubles and images.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint count; uint lock; double wide; float values[]; };
layout(binding = 1) uniform sampler2DArray layers[2];
layout(binding = 2, r32ui) uniform uimage2D marks;
layout(binding = 3) uniform samplerBuffer table;
shared float tile[256];

void main() {
    uint id = gl_GlobalInvocationID.x;
    float sum = texelFetch(table, int(id)).x;
    tile[gl_LocalInvocationIndex] = sum;
    barrier();
    for (uint i = id; i < count; i += 3) {
        float value = values[i];
        if (value < 0.0) continue;
        if (value > sum) {
            sum += textureLod(layers[1], vec3(value, sum, i), value).y;
        } else {
            for (uint j = 0; j < i && tile[j & 255] < sum; j++) sum *= tile[(i + j) & 255];
            if (sum > 99.0) break;
        }
    }
    f16vec2 pair = f16vec2(sum, id);
    pair = pair * sqrt(pair.yx) + float16_t(values[1]);
    uint slot = atomicCompSwap(lock, id, imageAtomicAdd(marks, ivec2(id, 1), id));
    values[slot] = subgroupAdd(sum) + float(wide / double(sum)) + float(pair.x / pair.y);
}

#version 450
// This shader needs many registers, because each turn of its loop uses every value.
layout(local_size_x = 64) in;
layout(constant_id = 7) const int HELD = 12;
layout(set = 1, binding = 2) buffer Data { vec4 values[]; };
layout(push_constant) uniform Push { uint turns; };

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define LOAD(n) vec4 v##n = values[at + n];
#define MIX(n) if (n < HELD) v##n = v##n * carry + 1.0, carry = v##n.yzwx;
#define STORE(n) if (n < HELD) values[at + n] = v##n;

void main() {
    uint at = gl_GlobalInvocationID.x * 12;
    EACH(LOAD)
    vec4 carry = vec4(0.5);
    for (uint turn = 0; turn < turns; turn++) { EACH(MIX) }
    EACH(STORE)
}

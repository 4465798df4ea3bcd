// Moves each spark by one frame, and launches again those that have burnt out.

@group(0) @binding(0) var<storage, read_write> sparks: array<Spark>;

fn random(seed: u32) -> f32 {
    var bits = seed * 0x9e3779b9u;
    bits = (bits ^ (bits >> 15u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return f32(bits >> 8u) / 16777216.0;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let step = 1.0 / 60.0;
    let spark = sparks[id.x];
    let seed = (id.x + u32(frame.time * 60.0) * arrayLength(&sparks)) * 4u;
    if spark.life > 0.0 {
        let swirl = vec3f(-spark.position.z, 0.0, spark.position.x) * 0.7;
        let velocity = spark.velocity + (swirl - vec3f(0.0, 4.2, 0.0)) * step;
        sparks[id.x] = Spark(spark.position + velocity * step, spark.life - step, velocity, spark.heat);
    } else if random(seed) < 0.012 {
        let angle = random(seed + 1u) * TAU;
        let outward = vec2f(cos(angle), sin(angle)) * (0.3 + 1.9 * random(seed + 2u));
        let heat = random(seed + 3u);
        sparks[id.x] = Spark(vec3f(0.0, 1.2, 0.0), 2.8, vec3f(outward.x, 4.0 + 2.6 * heat, outward.y), heat);
    }
}

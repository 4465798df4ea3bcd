// Trial division: 1 for each prime of the batch, 0 for the rest.

struct Batch { first: u32 }

var<push_constant> batch: Batch;
@group(0) @binding(0) var<storage, read_write> marks: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let number = batch.first + id.x;
    var prime = number >= 2u;
    for (var divisor = 2u; prime && divisor * divisor <= number; divisor++) {
        prime = number % divisor != 0u;
    }
    marks[id.x] = u32(prime);
}

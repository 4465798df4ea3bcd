// Adds the marks to the subtotals: each lane of a single workgroup has one of its own.

@group(0) @binding(0) var<storage, read> marks: array<u32>;
@group(0) @binding(1) var<storage, read_write> subtotals: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
    var sum = 0u;
    for (var index = lane; index < arrayLength(&marks); index += 64u) {
        sum += marks[index];
    }
    subtotals[lane] += sum;
}

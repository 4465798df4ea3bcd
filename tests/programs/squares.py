"""Three frames of wgpu: a compute pass and a render pass, each labelled."""

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

SHADER = """
@group(0) @binding(0) var<storage, read_write> numbers: array<f32>;

@compute @workgroup_size(64)
fn square(@builtin(global_invocation_id) id: vec3<u32>) {
    numbers[id.x] = numbers[id.x] * numbers[id.x] + 1.0;
}
"""

# Without the flag, wgpu passes no labels on.
set_instance_extras(backends=["Vulkan"], flags=["Debug"])
device = wgpu.gpu.request_adapter_sync().request_device_sync()
numbers = device.create_buffer(size=1 << 16, usage="STORAGE|COPY_SRC")
stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "square"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
entries = [{"binding": 0, "resource": {"buffer": numbers}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
target = device.create_texture(
    label="Target", size=(64, 64, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT"
)
attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}

for _ in range(3):
    encoder = device.create_command_encoder()
    squares = encoder.begin_compute_pass(label="Squares")
    squares.set_pipeline(pipeline)
    squares.set_bind_group(0, group)
    squares.dispatch_workgroups(256)
    squares.end()
    encoder.begin_render_pass(label="Clear", color_attachments=[attachment]).end()
    device.queue.submit([encoder.finish()])
print(device.queue.read_buffer(numbers, 0, 4).cast("f")[0])

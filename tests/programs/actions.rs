//! Draws, dispatches and copies: of many kinds, or very many of them.

use std::ffi::CStr;
use std::{mem, ptr};

use ash::{ext, vk};

use crate::args::Args;
use crate::gpu::{Extras, Gpu, Options, Recorder};

/// One call of each variant, with numbers that tell the arguments apart. `mesh` adds mesh draws.
pub fn variants(args: &Args) {
    let mut options = Options::from(args);
    options.features = Some(vk::PhysicalDeviceFeatures::default().multi_draw_indirect(true));
    options.vulkan12 =
        Some(vk::PhysicalDeviceVulkan12Features::default().draw_indirect_count(true));
    options.device_extensions.push(ext::multi_draw::NAME.into());
    let mut multi = vk::PhysicalDeviceMultiDrawFeaturesEXT::default().multi_draw(true);
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true);
    let mut info = vk::DeviceCreateInfo::default().push_next(&mut multi);
    if args.flag("mesh") {
        options.device_extensions.push(ext::mesh_shader::NAME.into());
        info = info.push_next(&mut mesh);
    }
    let gpu = &Gpu::with(&options, info);
    let extras = Extras::new(gpu);
    extras.name(gpu.scene.graphics, c"paint");
    extras.name(gpu.scene.compute, c"churn");
    let (zeroes, scratch) = (extras.buffer(64).0, extras.buffer(64).0);
    let mesh = args.flag("mesh").then(|| {
        let info = vk::GraphicsPipelineCreateInfo::default().render_pass(gpu.scene.pass);
        let pipeline = extras.pipeline(
            &empty_mesh_shader(),
            &[(vk::ShaderStageFlags::MESH_EXT, c"main")],
            info,
        );
        extras.name(pipeline, c"meshlets");
        pipeline
    });
    for _ in 0..args.frames() {
        gpu.run(|c| {
            c.pass(|c| draws(c, zeroes, mesh));
            dispatches_and_copies(c, zeroes, scratch);
            c.read_back();
        });
    }
    gpu.print_results();
}

fn draws(c: &Recorder, zeroes: vk::Buffer, mesh: Option<vk::Pipeline>) {
    let (instance, device, buffer) = (&c.gpu.instance.raw, &c.gpu.device, c.buffer);
    let multi = ext::multi_draw::Device::new(instance, device);
    let triangles = [vk::MultiDrawInfoEXT { first_vertex: 0, vertex_count: 3 }; 2];
    let indexed = [vk::MultiDrawIndexedInfoEXT::default().index_count(3); 4];
    c.bind(c.gpu.scene.graphics);
    // SAFETY: the buffer is in the scene's pass, the features are on, and `zeroes` is large enough.
    unsafe {
        device.cmd_bind_index_buffer(buffer, zeroes, 0, vk::IndexType::UINT32);
        device.cmd_draw(buffer, 3, 2, 4, 5);
        device.cmd_draw_indexed(buffer, 6, 2, 3, -1, 5);
        device.cmd_draw_indirect(buffer, zeroes, 0, 2, 16);
        device.cmd_draw_indexed_indirect(buffer, zeroes, 0, 3, 20);
        device.cmd_draw_indirect_count(buffer, zeroes, 0, zeroes, 0, 4, 16);
        device.cmd_draw_indexed_indirect_count(buffer, zeroes, 0, zeroes, 0, 5, 20);
        (multi.fp().cmd_draw_multi_ext)(buffer, 2, triangles.as_ptr(), 3, 1, 8);
        (multi.fp().cmd_draw_multi_indexed_ext)(buffer, 4, indexed.as_ptr(), 2, 1, 12, ptr::null());
        if let Some(pipeline) = mesh {
            let mesh = ext::mesh_shader::Device::new(instance, device);
            c.bind(pipeline);
            mesh.cmd_draw_mesh_tasks(buffer, 2, 3, 4);
            mesh.cmd_draw_mesh_tasks_indirect(buffer, zeroes, 0, 2, 12);
        }
    }
}

fn dispatches_and_copies(c: &Recorder, zeroes: vk::Buffer, scratch: vk::Buffer) {
    let (device, buffer) = (&c.gpu.device, c.buffer);
    let regions =
        [(0, 8), (16, 4)].map(|(at, size)| vk::BufferCopy::default().dst_offset(at).size(size));
    let regions2 = [vk::BufferCopy2::default().dst_offset(32).size(20)];
    let copy2 =
        vk::CopyBufferInfo2::default().src_buffer(zeroes).dst_buffer(scratch).regions(&regions2);
    c.dispatch(1);
    // SAFETY: the buffer is outside a pass with the compute pipeline bound, and all ranges are inside.
    unsafe {
        device.cmd_dispatch_base(buffer, 0, 0, 0, 4, 3, 2);
        device.cmd_dispatch_indirect(buffer, zeroes, 0);
        device.cmd_copy_buffer(buffer, zeroes, scratch, &regions);
        device.cmd_copy_buffer2(buffer, &copy2);
        device.cmd_update_buffer(buffer, scratch, 64, &[1; 24]);
        device.cmd_fill_buffer(buffer, scratch, 128, 28, 7);
    }
}

/// A mesh shader that emits nothing, assembled here because naga can't write one.
fn empty_mesh_shader() -> Vec<u32> {
    let text = |bytes: &[u8]| {
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)))
    };
    let (main, void, signature, block) = (1, 2, 3, 4);
    let instructions = [
        (17, vec![5283]),                     // OpCapability MeshShadingEXT
        (10, text(b"SPV_EXT_mesh_shader\0")), // OpExtension
        (14, vec![0, 1]),                     // OpMemoryModel Logical GLSL450
        (15, [vec![5365, main], text(b"main\0\0\0\0")].concat()), // OpEntryPoint MeshEXT
        (16, vec![main, 17, 1, 1, 1]),        // OpExecutionMode LocalSize
        (16, vec![main, 26, 3]),              // OpExecutionMode OutputVertices
        (16, vec![main, 5270, 1]),            // OpExecutionMode OutputPrimitivesEXT
        (16, vec![main, 5298]),               // OpExecutionMode OutputTrianglesEXT
        (19, vec![void]),                     // OpTypeVoid
        (33, vec![signature, void]),          // OpTypeFunction
        (54, vec![void, main, 0, signature]), // OpFunction
        (248, vec![block]),                   // OpLabel
        (253, vec![]),                        // OpReturn
        (56, vec![]),                         // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0400, 0, block + 1, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words
}

/// Prints the library that holds the device's `vkCmdDraw`.
pub fn draw_owner(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    // SAFETY: zeroes are a valid `Dl_info`, and the function lies in a loaded library.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        assert_ne!(libc::dladdr(gpu.device.fp_v1_0().cmd_draw as *const _, &mut found), 0);
        println!("{:?}", CStr::from_ptr(found.dli_fname));
    }
}

/// Frame 0 holds `draws` draws of no vertices, numbered by their first instance, and `labels` empty
/// labels. The other frames are small.
pub fn crowd(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    gpu.run(|c| {
        c.pass(|c| {
            c.bind(gpu.scene.graphics);
            for number in 0..args.get("draws").unwrap_or(0) {
                // SAFETY: the buffer is in the scene's pass.
                unsafe { gpu.device.cmd_draw(c.buffer, 0, 1, 0, number) };
            }
        });
        for _ in 0..args.get("labels").unwrap_or(0) {
            c.begin_label(Some(c"empty"));
            c.end_label();
        }
    });
    crate::frames::run_frames(&gpu, 1..args.frames());
    gpu.print_results();
}

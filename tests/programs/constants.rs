//! Push constants that something newer replaces before the pipeline is bound.

use std::ffi::{CStr, CString, c_void};
use std::{mem, ptr};

use ash::{khr, vk};

use crate::args::Args;
use crate::gpu::{Extras, Gpu, Options, scene, spirv, triangle_pipeline};

const SHADER: &str = "
    var<push_constant> shade: vec4<f32>;
    @vertex fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
        return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn fragment() -> @location(0) vec4<f32> { return shade; }";
const ALL: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;

// These belong to VK_EXT_descriptor_heap, which is newer than ash.
const HEAP_FEATURES: vk::StructureType = vk::StructureType::from_raw(1_000_135_009);
const PUSH_DATA_INFO: vk::StructureType = vk::StructureType::from_raw(1_000_135_004);
const USES_HEAPS: vk::PipelineCreateFlags2KHR = vk::PipelineCreateFlags2KHR::from_raw(1 << 36);

#[repr(C)]
struct HeapFeatures {
    s_type: vk::StructureType,
    p_next: *const c_void,
    descriptor_heap: vk::Bool32,
    capture_replay: vk::Bool32,
}

#[repr(C)]
struct PushDataInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    offset: u32,
    address: *const u8,
    size: usize,
}

/// What replaces the constants.
#[derive(Clone, Copy, PartialEq)]
enum Push {
    Data,
    /// `vkCmdPushConstants2`, with a `pNext` chain.
    Chained,
    /// A command that only `tests/faults` has.
    Unknown,
    Plain,
}

fn create_gpu(mut options: Options, push: Push) -> Gpu {
    let heaps = HeapFeatures {
        s_type: HEAP_FEATURES,
        p_next: ptr::null(),
        descriptor_heap: vk::TRUE,
        capture_replay: vk::FALSE,
    };
    let mut maintenance5 = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
    let mut info = vk::DeviceCreateInfo::default();
    match push {
        Push::Data => {
            options
                .device_extensions
                .extend([c"VK_EXT_descriptor_heap".into(), khr::maintenance5::NAME.into()]);
            info.p_next = (&raw const heaps).cast();
            info = info.push_next(&mut maintenance5);
        }
        Push::Chained => options.device_extensions.push(khr::maintenance6::NAME.into()),
        Push::Unknown | Push::Plain => {}
    }
    Gpu::with(&options, info)
}

/// A pipeline that fills the target with the constants. With a null `layout` it takes push data.
fn create_pipeline(gpu: &Gpu, extras: &Extras, layout: vk::PipelineLayout) -> vk::Pipeline {
    let code = spirv(SHADER);
    // SAFETY: naga has validated the code.
    let module = unsafe {
        gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
    };
    let module = extras.keep(module.unwrap(), ash::Device::destroy_shader_module);
    let stages =
        [(vk::ShaderStageFlags::VERTEX, c"vertex"), (vk::ShaderStageFlags::FRAGMENT, c"fragment")]
            .map(|(stage, name)| {
                vk::PipelineShaderStageCreateInfo::default().module(module).stage(stage).name(name)
            });
    let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(USES_HEAPS);
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .layout(layout)
        .render_pass(gpu.scene.pass);
    if layout == vk::PipelineLayout::null() {
        info = info.push_next(&mut flags);
    }
    let opaque = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    extras.keep(
        triangle_pipeline(&gpu.device, info, scene::AREA, &opaque),
        ash::Device::destroy_pipeline,
    )
}

/// `by=data|chained|unknown|plain` replaces the constants, before the pass or `in-pass`.
/// `fetch=A,B` first asks the device for those functions.
pub fn replaced(args: &Args) {
    let push = match args.text("by") {
        "data" => Push::Data,
        "chained" => Push::Chained,
        "unknown" => Push::Unknown,
        _ => Push::Plain,
    };
    let gpu = create_gpu(Options::from(args), push);
    let (device, extras) = (&gpu.device, Extras::new(&gpu));
    // SAFETY: the device is live.
    let fetch = |name: &CStr| unsafe {
        gpu.instance.raw.get_device_proc_addr(device.handle(), name.as_ptr())
    };
    let names = args.text("fetch").split_terminator(',');
    println!("fetched {}", names.filter_map(|name| fetch(&CString::new(name).unwrap())).count());
    let function = fetch(match push {
        Push::Data => c"vkCmdPushDataEXT",
        Push::Chained => c"vkCmdPushConstants2KHR",
        Push::Unknown => c"vkCmdPushConstantsTEST",
        Push::Plain => c"vkCmdPushConstants",
    })
    .unwrap();

    let ranges = [vk::PushConstantRange { stage_flags: ALL, offset: 0, size: 16 }];
    let layout_info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
    // SAFETY: the range outlives the call.
    let layout = unsafe { device.create_pipeline_layout(&layout_info, None).unwrap() };
    extras.keep(layout, ash::Device::destroy_pipeline_layout);
    let pipeline = create_pipeline(
        &gpu,
        &extras,
        if push == Push::Data { Default::default() } else { layout },
    );

    type Erased = unsafe extern "system" fn();
    // SAFETY: the buffer is recording, and `function` has the type that goes with its name.
    let replace = |buffer: vk::CommandBuffer, bytes: &[u8]| unsafe {
        match push {
            Push::Data => {
                let info = PushDataInfo {
                    s_type: PUSH_DATA_INFO,
                    p_next: ptr::null(),
                    offset: 0,
                    address: bytes.as_ptr(),
                    size: bytes.len(),
                };
                mem::transmute::<Erased, unsafe extern "system" fn(vk::CommandBuffer, &PushDataInfo)>(
                    function,
                )(buffer, &info)
            }
            Push::Chained => {
                let mut chained = layout_info;
                let info = vk::PushConstantsInfoKHR::default()
                    .layout(layout)
                    .stage_flags(ALL)
                    .values(bytes)
                    .push_next(&mut chained);
                mem::transmute::<Erased, vk::PFN_vkCmdPushConstants2KHR>(function)(buffer, &info)
            }
            Push::Unknown | Push::Plain => mem::transmute::<Erased, vk::PFN_vkCmdPushConstants>(
                function,
            )(
                buffer, layout, ALL, 0, 16, bytes.as_ptr().cast()
            ),
        }
    };
    for number in 0..args.frames() {
        let [old, new] =
            [0.9, 0.1 * (number + 1) as f32].map(|shade| [shade; 4].map(f32::to_ne_bytes));
        gpu.run(|c| {
            c.label("before", |c| c.dispatch_groups(1));
            // SAFETY: the buffer is recording, and the layout has this range.
            unsafe { device.cmd_push_constants(c.buffer, layout, ALL, 0, old.as_flattened()) };
            if !args.flag("in-pass") {
                replace(c.buffer, new.as_flattened());
            }
            c.pass(|c| {
                if args.flag("in-pass") {
                    replace(c.buffer, new.as_flattened());
                }
                c.bind(pipeline);
                // SAFETY: the buffer is in the scene's pass.
                c.label("walls", |c| unsafe { device.cmd_draw(c.buffer, 3, 3, 0, 0) });
            });
            c.read_back();
        });
        gpu.print_results();
    }
}

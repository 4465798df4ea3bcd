//! The child process in which RADV runs, so that a shader which crashes the driver loses nothing else.
//!
//! The process exits after its one pipeline, so it destroys no Vulkan object, and every handle stays valid.

use std::ffi::{CStr, FromBytesUntilNulError, c_char, c_void};
use std::fs;
use std::process::ExitCode;

use ash::{Entry, Instance, ext, khr, vk};
use clap::{Arg, ArgMatches, Command};
use serde::{Deserialize, Serialize};
use serde_json::Number;
use vkshutter::model::{Pipeline, PipelineExecutable, Stage};

use super::pipeline::{self, Result};
use crate::output::{self, Failure};

/// The name of the hidden subcommand that runs the child.
pub const NAME: &str = "internal-radv";
/// The parent writes the pipeline to this file in the working folder. Without it, the child only looks for the device.
pub const REQUEST_FILE: &str = "pipeline.json";
/// The child writes a `Result<Response, String>` to this file. If the file is missing, the driver crashed.
pub const RESPONSE_FILE: &str = "response.json";

/// The child answers with the driver's version, and with the pipeline's executables if it was given a pipeline.
#[derive(Serialize, Deserialize)]
pub struct Response {
    pub driver: String,
    pub executables: Vec<DriverExecutable>,
    /// Each note names something that the pipeline asks for and this GPU doesn't have.
    pub notes: Vec<String>,
}

/// One executable as `VK_KHR_pipeline_executable_properties` describes it.
#[derive(Serialize, Deserialize)]
pub struct DriverExecutable {
    pub described: PipelineExecutable,
    pub assembly: Option<String>,
}

pub fn command() -> Command {
    Command::new(NAME).hide(true).arg(Arg::new("chip").required(true))
}

pub fn execute(arguments: &ArgMatches) -> output::Result<ExitCode> {
    let response = respond(arguments.get_one::<String>("chip").expect("it is required"));
    let json = serde_json::to_vec(&response.map_err(|error| error.to_string()));
    fs::write(RESPONSE_FILE, json.expect("its keys are strings"))
        .map_err(|error| Failure::file("write", RESPONSE_FILE.as_ref(), error))?;
    Ok(ExitCode::SUCCESS)
}

fn respond(chip: &str) -> Result<Response> {
    // SAFETY: The library is the system's Vulkan loader. The entry is leaked, so its functions stay loaded until the exit.
    let entry = Box::leak(Box::new(unsafe { Entry::load() }?));
    let absent = "it is not installed, or can't run without a GPU";
    let instance = instance(entry).map_err(|_| absent)?;
    let (gpu, driver) = find(&instance, chip).ok_or(absent)?;
    let Ok(request) = fs::read(REQUEST_FILE) else {
        return Ok(Response { driver, executables: Vec::new(), notes: Vec::new() });
    };
    let mut wanted: Pipeline = serde_json::from_slice(&request)?;
    let notes = drop_impossible_subgroup_sizes(&instance, gpu, &mut wanted);
    let device = device(&instance, gpu, &wanted)?;
    let built = pipeline::create(&device, &wanted);
    let built = built.map_err(|error| format!("RADV refuses it: {error}"))?;
    let queries = khr::pipeline_executable_properties::Device::new(&instance, &device);
    Ok(Response { driver, executables: executables(&queries, built)?, notes })
}

/// The capturing GPU may have had a subgroup size that this one lacks, and RADV would compile for it unchecked
/// (VUID-VkPipelineShaderStageRequiredSubgroupSizeCreateInfo-requiredSubgroupSize-02761). Returns a note for each.
fn drop_impossible_subgroup_sizes(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    pipeline: &mut Pipeline,
) -> Vec<String> {
    let mut limits = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
    // SAFETY: `gpu` belongs to the instance, which is of Vulkan 1.3 and so knows the chained struct.
    unsafe { instance.get_physical_device_properties2(gpu, &mut all) };
    let possible = [limits.min_subgroup_size, limits.max_subgroup_size];
    let notes = pipeline.stages.iter_mut().filter_map(|it| {
        let size = it.subgroup_size.take_if(|size| !possible.contains(size))?;
        let stage = it.stage.extension();
        Some(format!(
            "the program required subgroups of {size} for {stage}, which this GPU doesn't have"
        ))
    });
    notes.collect()
}

fn instance(entry: &Entry) -> ash::prelude::VkResult<Instance> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let extensions = [ext::debug_report::NAME.as_ptr()];
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&extensions);
    // A release build of Mesa reports what is wrong with the SPIR-V only through this callback.
    let callback = vk::DebugReportCallbackCreateInfoEXT::default()
        .flags(vk::DebugReportFlagsEXT::ERROR | vk::DebugReportFlagsEXT::WARNING)
        .pfn_callback(Some(print_report));
    // SAFETY: Both infos point only to locals that outlive the calls, and `info` enables the extension of the callback.
    unsafe {
        let instance = entry.create_instance(&info, None)?;
        #[expect(deprecated, reason = "RADV reports through no other")]
        ext::debug_report::Instance::new(entry, &instance)
            .create_debug_report_callback(&callback, None)?;
        Ok(instance)
    }
}

unsafe extern "system" fn print_report(
    _: vk::DebugReportFlagsEXT,
    _: vk::DebugReportObjectTypeEXT,
    _: u64,
    _: usize,
    _: i32,
    _: *const c_char,
    message: *const c_char,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes a null-terminated message, which stays valid until this callback returns.
    eprintln!("{}", unsafe { CStr::from_ptr(message) }.to_string_lossy());
    vk::FALSE
}

fn text(name: std::result::Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the emulated GPU and the driver's version. The GPU is matched by name, because a RADV that ignores our
/// variables offers the machine's own GPU instead.
fn find(instance: &Instance, chip: &str) -> Option<(vk::PhysicalDevice, String)> {
    // SAFETY: The instance is valid, since this process never destroys it.
    unsafe { instance.enumerate_physical_devices() }.ok()?.into_iter().find_map(|gpu| {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: `gpu` belongs to the instance, which is of Vulkan 1.3 and so has this function.
        unsafe { instance.get_physical_device_properties2(gpu, &mut all) };
        let name = text(all.properties.device_name_as_c_str()).to_lowercase();
        let is_chip = name.split([' ', '(', ')']).any(|word| word == chip);
        let is_radv = driver.driver_id == vk::DriverId::MESA_RADV;
        (is_chip && is_radv).then(|| (gpu, text(driver.driver_info_as_c_str())))
    })
}

/// Creates a device with all of core Vulkan's shader features. Robust access changes the code, so it is on only if the
/// captured program had it on.
fn device(instance: &Instance, gpu: vk::PhysicalDevice, wanted: &Pipeline) -> Result<ash::Device> {
    // SAFETY: `gpu` was enumerated from this instance, which is never destroyed.
    let offered = unsafe { instance.enumerate_device_extension_properties(gpu) }?;
    let has = |name: &CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
    let uses_mesh = wanted.stages.iter().any(|it| it.stage == Stage::Mesh);
    if uses_mesh && !has(ext::mesh_shader::NAME) {
        return Err("this RADV has no mesh shaders for this architecture".into());
    }
    let mut names = vec![khr::pipeline_executable_properties::NAME];
    names.extend(
        [khr::push_descriptor::NAME, ext::mutable_descriptor_type::NAME]
            .into_iter()
            .filter(|name| has(name)),
    );
    names.extend(uses_mesh.then_some(ext::mesh_shader::NAME));
    let names: Vec<_> = names.into_iter().map(CStr::as_ptr).collect();

    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12);
    // SAFETY: `gpu` belongs to the instance, and the chain holds only structs of core Vulkan 1.2, which RADV supports.
    unsafe { instance.get_physical_device_features2(gpu, &mut features) };
    features.features.robust_buffer_access = wanted.robust_buffer_access.into();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
        .inline_uniform_block(true)
        .shader_demote_to_helper_invocation(true)
        .shader_terminate_invocation(true)
        .subgroup_size_control(true)
        .compute_full_subgroups(true)
        .shader_zero_initialize_workgroup_memory(true)
        .dynamic_rendering(true)
        .shader_integer_dot_product(true)
        .maintenance4(true);
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true);
    mesh.task_shader = wanted.stages.iter().any(|it| it.stage == Stage::Task).into();
    let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
        .pipeline_executable_info(true);

    let mut mutable =
        vk::PhysicalDeviceMutableDescriptorTypeFeaturesEXT::default().mutable_descriptor_type(true);

    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .push_next(&mut features)
        .push_next(&mut v13)
        .push_next(&mut executables);
    if has(ext::mutable_descriptor_type::NAME) {
        info = info.push_next(&mut mutable);
    }
    if uses_mesh {
        info = info.push_next(&mut mesh);
    }
    // SAFETY: `gpu` belongs to the instance, and `info` points only to locals that outlive the call.
    Ok(unsafe { instance.create_device(gpu, &info, None) }?)
}

type ExecutableQueries = khr::pipeline_executable_properties::Device;

fn executables(
    queries: &ExecutableQueries,
    pipeline: vk::Pipeline,
) -> Result<Vec<DriverExecutable>> {
    let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
    // SAFETY: The pipeline belongs to the device, which has `pipelineExecutableInfo` on, and neither is ever destroyed.
    let all = unsafe { queries.get_pipeline_executable_properties(&info) }?;
    let describe = |(properties, index): (vk::PipelineExecutablePropertiesKHR<'_>, u32)| {
        let info =
            vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        // SAFETY: The index is that of a listed executable, and the pipeline was created with `CAPTURE_STATISTICS`
        // (VUID-vkGetPipelineExecutableStatisticsKHR-pipeline-03274).
        let statistics = unsafe { queries.get_pipeline_executable_statistics(&info) }?;
        let named = statistics.iter().filter_map(|it| Some((text(it.name_as_c_str()), value(it)?)));
        let described = PipelineExecutable {
            name: text(properties.name_as_c_str()),
            stages: Stage::all_in(properties.stages.as_raw()).collect(),
            subgroup_size: properties.subgroup_size,
            statistics: named.collect(),
        };
        Ok(DriverExecutable { described, assembly: assembly(queries, &info)? })
    };
    all.into_iter().zip(0..).map(describe).collect()
}

fn value(statistic: &vk::PipelineExecutableStatisticKHR<'_>) -> Option<Number> {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    // SAFETY: Each arm reads the member of the union that `format` names, and every bit pattern is valid for it.
    unsafe {
        match statistic.format {
            Format::BOOL32 => Some(statistic.value.b32.into()),
            Format::INT64 => Some(statistic.value.i64.into()),
            Format::UINT64 => Some(statistic.value.u64.into()),
            _ => Number::from_f64(statistic.value.f64),
        }
    }
}

fn assembly(
    queries: &ExecutableQueries,
    info: &vk::PipelineExecutableInfoKHR<'_>,
) -> Result<Option<String>> {
    // SAFETY: The pipeline was created with `CAPTURE_INTERNAL_REPRESENTATIONS`
    // (VUID-vkGetPipelineExecutableInternalRepresentationsKHR-pipeline-03278). With no buffers, only sizes are written.
    let mut all = unsafe { queries.get_pipeline_executable_internal_representations(info) }?;
    let Some(wanted) = all.iter_mut().find(|it| it.name_as_c_str() == Ok(c"Assembly")) else {
        return Ok(None);
    };
    let mut bytes = vec![0u8; wanted.data_size];
    wanted.p_data = bytes.as_mut_ptr().cast();
    let fetch = queries.fp().get_pipeline_executable_internal_representations_khr;
    let mut count = all.len() as u32;
    // SAFETY: `all` has `count` elements. Only one of them points to a buffer, which is `data_size` bytes long.
    unsafe { fetch(queries.device(), info, &mut count, all.as_mut_ptr()) }.result()?;
    Ok(Some(text(CStr::from_bytes_until_nul(&bytes))).filter(|text| !text.is_empty()))
}

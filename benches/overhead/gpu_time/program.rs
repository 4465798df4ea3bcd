//! The program under test. Each frame is one submission, which it waits for.
//!
//! It reads `WORKLOAD FRAMES MILLISECONDS`, and runs that workload for at least that many frames and that long. It
//! answers with the number of frames and their mean GPU time. A median would hide a cost that only some frames pay.

use std::ffi::CString;
use std::time::{Duration, Instant};

use ash::vk;

use super::headless::Headless;
use super::resources::{GROUP_SIZE, PUSH_STAGES, Resources, square};
use super::workloads::{MAX_SIDE, Piece, Reuse, WORKLOADS, Workload};
use crate::gpu::{Gpu, Options, Recorder, Usage};

/// The argument that makes this program the one under test.
pub const SERVE: &str = "serve-frames";
/// The argument after that one that makes it present.
pub const PRESENT: &str = "present";

struct Program<'a> {
    gpu: &'a Gpu,
    resources: Resources,
    swapchain: Option<Headless<'a>>,
    queries: vk::QueryPool,
    finished: vk::Fence,
    /// There is one for each of the swapchain's images, with the workload that was last recorded into it.
    buffers: Vec<(vk::CommandBuffer, Option<usize>)>,
    ns_per_tick: f64,
    is_lavapipe: bool,
}

impl<'a> Program<'a> {
    fn new(
        gpu: &'a Gpu,
        swapchain: Option<Headless<'a>>,
        properties: &vk::PhysicalDeviceProperties,
    ) -> Self {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let buffer_count = swapchain.as_ref().map_or(1, |swapchain| swapchain.images.len());
        // SAFETY: the device is live.
        let (queries, finished) = unsafe {
            (
                gpu.device.create_query_pool(&info, None).unwrap(),
                gpu.device.create_fence(&Default::default(), None).unwrap(),
            )
        };
        Self {
            gpu,
            resources: Resources::new(gpu),
            swapchain,
            queries,
            finished,
            buffers: (0..buffer_count)
                .map(|_| (gpu.allocate(gpu.pool, Usage::OneTime), None))
                .collect(),
            ns_per_tick: properties.limits.timestamp_period.into(),
            is_lavapipe: properties.device_type == vk::PhysicalDeviceType::CPU,
        }
    }

    /// Returns the number of frames, and their mean GPU time.
    fn run(&mut self, index: usize, min_frames: u64, min_time: Duration) -> (u64, f64) {
        let workload =
            if self.is_lavapipe { WORKLOADS[index].scaled_down() } else { WORKLOADS[index] };
        // The budget remembers durations by name, so no two workloads share one.
        let name = |piece| CString::new(format!("Piece {index}.{piece}")).unwrap();
        let names: Vec<_> = (0..workload.pieces).map(name).collect();
        let usage = if workload.reuse == Reuse::OneTime { Usage::OneTime } else { Usage::Reusable };
        let (start, mut frames, mut total_ns) = (Instant::now(), 0, 0.0);
        while frames < min_frames || start.elapsed() < min_time {
            let image = self.swapchain.as_ref().map_or(0, Headless::acquire);
            let (buffer, recorded) = self.buffers[image];
            if workload.reuse != Reuse::Resubmitted || recorded != Some(index) {
                self.gpu.record_into(buffer, usage, |recorder| {
                    self.record_frame(recorder, &workload, &names, image)
                });
                self.buffers[image].1 = Some(index);
            }
            total_ns += self.execute(buffer);
            self.swapchain.iter().for_each(|swapchain| swapchain.present(image));
            frames += 1;
        }
        (frames, total_ns / frames as f64)
    }

    fn record_frame(
        &self,
        recorder: &Recorder,
        workload: &Workload,
        names: &[CString],
        image: usize,
    ) {
        // SAFETY: the buffer is recording, outside a pass.
        unsafe { self.gpu.device.cmd_reset_query_pool(recorder.buffer, self.queries, 0, 2) };
        self.timestamp(recorder, 0);
        self.bind(recorder.buffer, workload.piece);
        let pieces = || {
            for (piece, name) in (0..).zip(names) {
                recorder.begin_label(Some(name));
                self.record_piece(recorder.buffer, workload, piece);
                recorder.end_label();
            }
        };
        match workload.piece {
            Piece::Draw => self.render_pass(recorder.buffer, 0, MAX_SIDE, pieces),
            _ => pieces(),
        }
        self.swapchain
            .iter()
            .for_each(|swapchain| recorder.barrier(&[swapchain.transition(image)]));
        self.timestamp(recorder, 1);
    }

    fn bind(&self, buffer: vk::CommandBuffer, piece: Piece) {
        let (device, resources) = (&self.gpu.device, &self.resources);
        let side = match piece {
            Piece::Dispatch(_) | Piece::DispatchAndBarrier(_) => None,
            Piece::RenderPass(side) => Some(side),
            Piece::Draw => Some(MAX_SIDE),
        };
        // SAFETY: the buffer is recording, and the resources outlive it.
        unsafe {
            if let Some(side) = side {
                device.cmd_bind_pipeline(
                    buffer,
                    vk::PipelineBindPoint::GRAPHICS,
                    resources.graphics,
                );
                device.cmd_set_scissor(buffer, 0, &[square(side)]);
            } else {
                let point = vk::PipelineBindPoint::COMPUTE;
                device.cmd_bind_pipeline(buffer, point, resources.compute);
                device.cmd_bind_descriptor_sets(
                    buffer,
                    point,
                    resources.layout,
                    0,
                    &[resources.set],
                    &[],
                );
            }
        }
    }

    fn record_piece(&self, buffer: vk::CommandBuffer, workload: &Workload, piece: u32) {
        let device = &self.gpu.device;
        let push = |first: u32| {
            let constants = [first, workload.loops(piece)].map(u32::to_ne_bytes);
            // SAFETY: the buffer is recording, and the layout has this range.
            unsafe {
                device.cmd_push_constants(
                    buffer,
                    self.resources.layout,
                    PUSH_STAGES,
                    0,
                    constants.as_flattened(),
                )
            };
        };
        let dispatch = |groups| {
            push(piece * groups * GROUP_SIZE);
            // SAFETY: the pipeline is bound, and the storage buffer has room for every piece of the widest workload.
            unsafe { device.cmd_dispatch(buffer, groups, 1, 1) };
        };
        let draw = || {
            push(piece);
            // SAFETY: the buffer is in a pass, with the pipeline bound.
            unsafe { device.cmd_draw(buffer, 3, 1, 0, 0) };
        };
        match workload.piece {
            Piece::Dispatch(groups) => dispatch(groups),
            Piece::DispatchAndBarrier(groups) => {
                dispatch(groups);
                self.barrier(buffer, vk::PipelineStageFlags::COMPUTE_SHADER);
            }
            Piece::RenderPass(side) => self.render_pass(buffer, piece, side, draw),
            Piece::Draw => draw(),
        }
    }

    fn render_pass(
        &self,
        buffer: vk::CommandBuffer,
        target: u32,
        side: u32,
        inside: impl FnOnce(),
    ) {
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(self.resources.pass)
            .framebuffer(self.resources.framebuffers[target as usize])
            .render_area(square(side));
        // SAFETY: the buffer is recording, outside a pass, and the resources outlive it.
        unsafe {
            self.gpu.device.cmd_begin_render_pass(buffer, &info, vk::SubpassContents::INLINE);
            inside();
            self.gpu.device.cmd_end_render_pass(buffer);
        }
    }

    fn barrier(&self, buffer: vk::CommandBuffer, stage: vk::PipelineStageFlags) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::SHADER_READ);
        // SAFETY: the buffer is recording, outside a pass.
        unsafe {
            self.gpu.device.cmd_pipeline_barrier(
                buffer,
                stage,
                stage,
                Default::default(),
                &[memory],
                &[],
                &[],
            )
        };
    }

    fn timestamp(&self, recorder: &Recorder, query: u32) {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the buffer is recording, and has reset the query.
        unsafe { self.gpu.device.cmd_write_timestamp(recorder.buffer, stage, self.queries, query) };
        // lavapipe takes a timestamp only when it is next flushed.
        if self.is_lavapipe {
            self.barrier(recorder.buffer, vk::PipelineStageFlags::ALL_COMMANDS);
        }
    }

    /// Returns the time between the buffer's two timestamps.
    fn execute(&self, buffer: vk::CommandBuffer) -> f64 {
        let (device, buffers) = (&self.gpu.device, [buffer]);
        let batch = [vk::SubmitInfo::default().command_buffers(&buffers)];
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the buffer is executable and writes both queries. Neither it nor the fence is pending.
        unsafe {
            device.queue_submit(self.gpu.queue, &batch, self.finished).unwrap();
            device.wait_for_fences(&[self.finished], true, u64::MAX).unwrap();
            device.reset_fences(&[self.finished]).unwrap();
            device.get_query_pool_results(self.queries, 0, &mut ticks, flags).unwrap();
        }
        ticks[1].saturating_sub(ticks[0]) as f64 * self.ns_per_tick
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: the device is idle or lost, and nothing uses these again.
        unsafe {
            let _ = device.device_wait_idle();
            device.destroy_fence(self.finished, None);
            device.destroy_query_pool(self.queries, None);
            self.resources.destroy(device);
        }
    }
}

pub fn serve(arguments: &[String]) {
    let presents = arguments == [PRESENT];
    let mut options = Options::from(&Default::default());
    if presents {
        Headless::add_extensions(&mut options);
    }
    let gpu = Gpu::new(&options);
    // SAFETY: the instance is live.
    let properties =
        unsafe { gpu.instance.raw.get_physical_device_properties(gpu.instance.physical) };
    let mut program = Program::new(&gpu, presents.then(|| Headless::new(&gpu)), &properties);
    for line in std::io::stdin().lines().map_while(Result::ok) {
        if line == "device" {
            println!("= {}", properties.device_name_as_c_str().unwrap().to_string_lossy());
            continue;
        }
        let numbers: Vec<u64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let (frames, mean_ns) =
            program.run(numbers[0] as usize, numbers[1], Duration::from_millis(numbers[2]));
        println!("= {frames} {mean_ns}");
    }
}

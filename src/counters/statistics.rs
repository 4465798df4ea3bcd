//! Vulkan's pipeline statistics.

use std::sync::Arc;

use super::source::{CounterSource, DeviceSetup, Open, PassPlan, SourceError};
use crate::gpu::{BufferCounters, CounterPass, DriverCommandBuffer, Gpu, Request, Statistics};
use crate::model::{Combine, Counter, Unavailable};
use crate::track::{Columns, Problem};
use crate::vk::{self, QueueFlags};

pub const SOURCE: &str = "pipeline_statistics";

/// The names and descriptions of the statistics, in the order of their bits.
const COUNTERS: [(&str, &str); 11] = [
    ("InputVertices", "Vertices that input assembly read."),
    ("InputPrimitives", "Primitives that input assembly made."),
    ("VSInvocations", "Runs of a vertex shader."),
    ("GSInvocations", "Runs of a geometry shader."),
    ("GSPrimitives", "Primitives that geometry shaders made."),
    ("ClipperInvocations", "Primitives that reached clipping."),
    ("ClipperPrimitives", "Primitives that came out of clipping."),
    ("PSInvocations", "Runs of a fragment shader."),
    ("HSPatches", "Patches that tessellation control shaders took."),
    ("DSInvocations", "Runs of a tessellation evaluation shader."),
    ("CSInvocations", "Runs of a compute shader."),
];
const COMPUTE: usize = 10;
const DEFAULTS: [usize; 6] = [0, 1, 2, 6, 7, COMPUTE];

pub fn prepare(setup: &DeviceSetup, request: &mut Request) -> Result<Open, SourceError> {
    if setup.physical.features().pipeline_statistics_query == vk::FALSE {
        return Err(Unavailable::new(
            "the device has no pipeline statistics",
            "use another device or driver",
        )
        .into());
    }
    let features = request.features().ok_or_else(|| {
        Unavailable::new("the program's device features could not be read", "please report this")
    })?;
    features.pipeline_statistics_query = vk::TRUE;
    let counter =
        |(name, description)| Counter::new(SOURCE, name, description, "items", Combine::Sum);
    Ok(Box::new(move |gpu| {
        gpu.prepare_statistics().map_err(|error| {
            Unavailable::new(
                format!("the driver refused a pipeline of ours ({error:?})"),
                "use a newer driver",
            )
        })?;
        Ok(Box::new(Source { gpu: gpu.clone(), counters: COUNTERS.map(counter) }))
    }))
}

/// The pipeline statistics of one device, which all fit in one counter pass.
struct Source {
    gpu: Arc<Gpu>,
    counters: [Counter; COUNTERS.len()],
}

impl CounterSource for Source {
    fn counters(&self) -> &[Counter] {
        &self.counters
    }

    fn defaults(&self) -> Vec<&str> {
        DEFAULTS.map(|index| COUNTERS[index].0).into()
    }

    fn arrange(&self, chosen: &[usize]) -> PassPlan {
        let supply = |can_count: fn(usize) -> bool| {
            let indices =
                (0..COUNTERS.len()).filter(|&index| chosen.contains(&index) && can_count(index));
            let bits = indices.clone().fold(0, |bits, index| bits | 1 << index);
            let columns = indices.map(|index| self.counters[index].clone()).collect();
            (columns, self.gpu.statistics(vk::QueryPipelineStatisticFlags::from_raw(bits)))
        };
        let pass = StatisticsPass {
            all: supply(|_| true),
            graphics: supply(|index| index != COMPUTE),
            compute: supply(|index| index == COMPUTE),
        };
        PassPlan { query_passes: vec![Box::new(pass)], ..Default::default() }
    }
}

/// The chosen statistics, for each kind of queue. A queue may count only the stages that it supports
/// (VUID-vkCmdBeginQuery-queryType-00804, VUID-vkCmdBeginQuery-queryType-00805).
struct StatisticsPass {
    all: (Columns, Statistics),
    graphics: (Columns, Statistics),
    compute: (Columns, Statistics),
}

impl CounterPass for StatisticsPass {
    fn columns(&self) -> &Columns {
        &self.all.0
    }

    fn shares_hardware(&self) -> bool {
        true
    }

    unsafe fn start(
        &self,
        target: &DriverCommandBuffer,
        _: vk::CommandBufferUsageFlags,
    ) -> Result<BufferCounters, Problem> {
        let has = |flags| target.family.flags.intersects(flags);
        // No query may be active where video coding begins (VUID-vkCmdBeginVideoCodingKHR-None-07232).
        let has_video = has(QueueFlags::VIDEO_DECODE_KHR | QueueFlags::VIDEO_ENCODE_KHR);
        let supply = match (has(QueueFlags::GRAPHICS), has(QueueFlags::COMPUTE)) {
            (true, true) => Some(&self.all),
            (true, false) => Some(&self.graphics),
            (false, true) => Some(&self.compute),
            (false, false) => None,
        };
        let (columns, supply) = supply
            .filter(|supply| !has_video && !supply.0.is_empty())
            .ok_or(Problem::NoCountersOnQueue)?;
        Ok(BufferCounters::of_statistics(columns.clone(), supply.clone()))
    }
}

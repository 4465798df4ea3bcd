//! The one list of the drivers' quirks.

use crate::track::Costs;
use crate::vk;

/// The ways in which a device's driver needs special treatment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// lavapipe's `vkGetQueryPoolResults` waits for the device whatever its flags say, so results are
    /// copied out by commands instead.
    pub query_results_block: bool,
    /// lavapipe takes a timestamp only when it next flushes, which is after the work that follows.
    /// Version 26.2 still does, in a render pass and after one. So we force a flush after each.
    pub late_timestamps: bool,
    /// After a multiview pass has ended, lavapipe still writes each timestamp to a query for every view. So this many
    /// queries after one of ours must be ours too, and unused so far.
    pub queries_spilled_into: u32,
    /// lavapipe counts a whole multiview pass in the first view's query. Version 22.3 never writes the others.
    pub first_view_counts_all: bool,
    /// When a query begins, lavapipe applies pending state to whichever pipeline is bound. So push
    /// constants are replayed after the next bind.
    pub flushes_at_queries: bool,
    /// lavapipe before 24 crashes when a query begins with no pipeline bound, so we bind placeholders.
    pub needs_placeholders: bool,
    /// lavapipe finishes each command before it starts the next, except for a render pass, which it finishes at the next
    /// barrier. So a breadcrumb there proves all earlier work finished.
    pub runs_in_order: bool,
    /// NVIDIA's driver lists a pipeline statistic of this name, whose value means nothing.
    pub meaningless_statistic: Option<&'static str>,
}

impl Quirks {
    pub fn costs(&self) -> Costs {
        if self.late_timestamps { Costs::LAVAPIPE } else { Costs::GPU }
    }

    pub fn of(properties: &vk::PhysicalDeviceProperties, driver: vk::DriverId) -> Self {
        let is_lavapipe = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32
            && properties.device_type == vk::PhysicalDeviceType::CPU;
        Self {
            query_results_block: is_lavapipe,
            late_timestamps: is_lavapipe,
            queries_spilled_into: if is_lavapipe { 7 } else { 0 },
            first_view_counts_all: is_lavapipe,
            flushes_at_queries: is_lavapipe,
            runs_in_order: is_lavapipe,
            needs_placeholders: is_lavapipe
                && vk::api_version_major(properties.driver_version) < 24,
            meaningless_statistic: (driver == vk::DriverId::NVIDIA_PROPRIETARY)
                .then_some("Local Memory Size"),
        }
    }
}

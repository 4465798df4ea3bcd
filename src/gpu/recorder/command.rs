//! The types through which the hooks describe the program's calls to a recorder.

use crate::config::Detail;
use crate::gpu::CounterPass;
use crate::model::Stage;
use crate::track::{BindPoint, Problem, Signature};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

/// How a buffer is to be recorded.
pub struct BeginInfo<'a> {
    pub usage: Usage,
    /// The subpass, if the buffer is a secondary that continues a render pass.
    pub subpass: Option<Subpass>,
    /// The buffer is a secondary that may run inside one of the program's statistics queries.
    pub inherits_statistics: bool,
    pub detail: Detail,
    /// The counters to measure, or the reason why the buffer gets none.
    pub counter_pass: Result<&'a dyn CounterPass, Problem>,
    /// A capture is near, so the recording itself is timed.
    pub is_near: bool,
    /// See [`crate::track::CommandLog::frame`].
    pub frame: Option<u64>,
}

/// The properties of a subpass that limit which queries it may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subpass {
    /// With multiview, a timestamp takes one query for each view
    /// (VUID-vkCmdWriteTimestamp-query-00831).
    pub views: u32,
    /// Nothing but `vkCmdExecuteCommands` may be recorded.
    pub secondaries_only: bool,
}

/// The shader object at each graphics [`Stage`], or 0.
pub(super) type Stages = [u64; Stage::Compute as usize];

/// The objects that a sample is named after. All names are looked up when the buffer ends, so that the
/// lock is taken once.
#[derive(Clone, Debug, PartialEq)]
pub enum NameSource {
    /// A pipeline or a shader object. The last field has the shader object of every graphics stage, if
    /// those are tracked.
    Pipeline(BindPoint, u64, Option<Box<Stages>>),
    /// A render pass object's framebuffer. `views` are the attachments of an imageless one.
    Framebuffer {
        handle: vk::Framebuffer,
        views: Vec<vk::ImageView>,
    },
    Attachments {
        views: Vec<vk::ImageView>,
        area: vk::Extent2D,
    },
}

/// One of the program's commands, reduced to what the recorder needs to know.
pub enum Command<'a> {
    OpenLabel(&'a [u8]),
    CloseLabel,
    InsertLabel(&'a [u8]),
    /// Begins a render pass. With no `name_source`, it resumes a suspended one.
    BeginPass {
        name_source: Option<NameSource>,
        subpass: Subpass,
        suspends: bool,
    },
    NextSubpass(Subpass),
    EndPass,
    /// The new handle at each [`BindPoint`] that the command changes.
    Bind([Option<u64>; BindPoint::COUNT]),
    Action(&'static Signature, &'a [i64]),
    /// Synchronisation that moves no data. The timestamp before it has already waited for the same
    /// work.
    Barrier,
    /// One of the program's own queries begins or ends.
    Query {
        begins: bool,
        is_statistics: bool,
    },
    /// Any other action or synchronisation command.
    Work,
}

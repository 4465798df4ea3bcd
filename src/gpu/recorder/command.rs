//! What the hooks tell a recorder.

use crate::config::Detail;
use crate::gpu::CounterPass;
use crate::model::Stage;
use crate::track::{BindPoint, Problem, Signature};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

/// How a buffer is to be recorded.
pub struct BeginInfo<'a> {
    pub usage: Usage,
    /// For a secondary that continues a render pass.
    pub subpass: Option<Subpass>,
    /// A secondary that may run inside a statistics query of the program's.
    pub inherits_statistics: bool,
    pub detail: Detail,
    /// Or why it is to have no counters.
    pub counter_pass: Result<&'a dyn CounterPass, Problem>,
    /// A capture is near, so the recording itself is timed.
    pub is_near: bool,
    /// See [`crate::track::CommandLog::frame`].
    pub frame: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subpass {
    /// With multiview, a timestamp takes one query for each view (00831).
    pub views: u32,
    /// Nothing but `vkCmdExecuteCommands` may be recorded.
    pub secondaries_only: bool,
}

/// The shader object at each graphics [`Stage`], or 0.
pub(super) type Stages = [u64; Stage::Compute as usize];

/// What a sample is named after. Names are looked up together at the buffer's end, under one lock.
#[derive(Clone, Debug, PartialEq)]
pub enum NameSource {
    /// A pipeline or a shader object. Where they are followed, all the graphics shader objects too.
    Pipeline(BindPoint, u64, Option<Box<Stages>>),
    /// `views` are those that a framebuffer without images was given.
    Framebuffer {
        handle: vk::Framebuffer,
        views: Vec<vk::ImageView>,
    },
    Attachments {
        views: Vec<vk::ImageView>,
        area: vk::Extent2D,
    },
}

pub enum Command<'a> {
    OpenLabel(&'a [u8]),
    CloseLabel,
    InsertLabel(&'a [u8]),
    /// With no subject, it resumes a suspended pass.
    BeginPass {
        name_source: Option<NameSource>,
        subpass: Subpass,
        suspends: bool,
    },
    NextSubpass(Subpass),
    EndPass,
    /// What is now bound at each [`BindPoint`], where that changes.
    Bind([Option<u64>; BindPoint::COUNT]),
    Action(&'static Signature, &'a [i64]),
    /// Synchronisation that moves no data. Its wait is over once the timestamp before it is taken.
    Barrier,
    /// A query of the program's begins or ends.
    Query {
        begins: bool,
        is_statistics: bool,
    },
    /// Any other action or synchronisation command.
    Work,
}

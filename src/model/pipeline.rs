//! The pipelines that a capture used, with what it takes to compile them again.
//!
//! Vulkan's enums and flags are kept as their numbers, so that one from a newer Vulkan passes through.

use std::collections::BTreeMap;
use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

/// A pipeline with its libraries' stages, or shader objects that were bound together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Pipeline {
    /// A hash of the pipeline's code and state, by which samples refer to it.
    pub id: Arc<str>,
    pub name: Arc<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<ShaderStage>,
    /// If the layout is absent, readers derive one from the SPIR-V.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<PipelineLayout>,
    /// The state is absent for compute, and where it was not known at creation, as with shader objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graphics: Option<GraphicsState>,
    /// Whether the device had `robustBufferAccess` on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub robust_buffer_access: bool,
    /// What the capturing driver compiled the pipeline to, if the driver has
    /// `VK_KHR_pipeline_executable_properties`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub executables: Vec<PipelineExecutable>,
}

/// A shader stage. The stages are listed in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
}

impl Stage {
    pub const ALL: [Self; 8] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Task,
        Self::Mesh,
        Self::Fragment,
        Self::Compute,
    ];

    /// Returns the stage's `VkShaderStageFlagBits`.
    pub fn bit(self) -> u32 {
        [0x1, 0x2, 0x4, 0x8, 0x40, 0x80, 0x10, 0x20][self as usize]
    }

    /// Returns the stages in a `VkShaderStageFlags`.
    pub fn all_in(flags: u32) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |stage| flags & stage.bit() != 0)
    }

    /// Returns the extension of the stage's GLSL files.
    pub fn extension(self) -> &'static str {
        ["vert", "tesc", "tese", "geom", "task", "mesh", "frag", "comp"][self as usize]
    }
}

/// The shader of one stage of a pipeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct ShaderStage {
    pub stage: Stage,
    /// The path of the SPIR-V, relative to the sidecar: `<stem>.shaders/<hash of the content>.spv`.
    pub file: String,
    pub entry_point: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub specialization: Vec<SpecializationConstant>,
    /// The subgroup size that the program required.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subgroup_size: Option<u32>,
    /// The stage's `VkPipelineShaderStageCreateFlags`.
    #[serde(default)]
    pub flags: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct SpecializationConstant {
    pub id: u32,
    /// The value, lowest byte first.
    pub bytes: Vec<u8>,
}

/// The descriptor sets and push constants that a pipeline's shaders can use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(default)]
pub struct PipelineLayout {
    /// The set layouts, by set number. An unused number has no bindings.
    pub sets: Vec<SetLayout>,
    pub push_constants: Vec<PushConstantRange>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(default)]
pub struct SetLayout {
    /// The layout's `VkDescriptorSetLayoutCreateFlags`.
    pub flags: u32,
    pub bindings: Vec<DescriptorBinding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct DescriptorBinding {
    pub binding: u32,
    /// A `VkDescriptorType`.
    pub descriptor_type: i32,
    /// The number of descriptors, or of bytes for an inline uniform block.
    pub count: u32,
    /// The stages that can use the binding, as `VkShaderStageFlags`.
    pub stages: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct PushConstantRange {
    /// The stages that can use the range, as `VkShaderStageFlags`.
    pub stages: u32,
    pub offset: u32,
    pub size: u32,
}

/// The fixed state that changes what shaders compile to. State that was dynamic is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(default)]
pub struct GraphicsState {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vertex_attributes: Option<Vec<VertexAttribute>>,
    /// A `VkPrimitiveTopology`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_control_points: Option<u32>,
    /// The colour attachments, by location.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color_targets: Option<Vec<ColorTarget>>,
    /// A `VkFormat`, or 0 for no such attachment.
    pub depth_stencil_format: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<u32>,
    /// This is present only if sample shading is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_sample_shading: Option<f32>,
    pub alpha_to_coverage: bool,
    /// The culled faces, as `VkCullModeFlags`.
    pub cull_mode: u32,
    pub rasterizer_discard: bool,
    pub view_mask: u32,
}

/// A vertex attribute, with its binding's stride and rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    /// A `VkFormat`.
    pub format: i32,
    pub offset: u32,
    pub stride: u32,
    #[serde(default)]
    pub per_instance: bool,
}

/// The format and blend state of a colour attachment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct ColorTarget {
    /// A `VkFormat`, or 0 for an unused location.
    pub format: i32,
    /// `VkColorComponentFlags`.
    pub write_mask: u32,
    /// If blending is on, its `VkBlendFactor`s: source and destination colour, then the same for alpha.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blend_factors: Option<[i32; 4]>,
}

/// One executable that a driver compiled from one or more stages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct PipelineExecutable {
    pub name: String,
    pub stages: Vec<Stage>,
    /// This is 0 if the executable has no subgroup size.
    pub subgroup_size: u32,
    /// The driver's statistics, under its own names. A boolean is 0 or 1.
    pub statistics: BTreeMap<String, Number>,
}

/// A pipeline as the layer holds it until a capture is written.
#[derive(Debug, Default)]
pub(crate) struct StoredPipeline {
    /// The hash that the pipeline's id is the text of.
    pub hash: u64,
    /// The pipeline has no name yet, and its stages' files have no folder.
    pub pipeline: Pipeline,
    /// The code of each stage, in the order of `pipeline.stages`.
    pub code: Vec<Arc<Spirv>>,
}

/// A stored pipeline, or the warning that says why it was not stored.
pub(crate) type PipelineResult = Result<Arc<StoredPipeline>, &'static str>;

/// A pipeline's name, with the result of storing it.
pub(crate) type NamedPipeline = (Arc<str>, PipelineResult);

/// A SPIR-V module, with the hash that names its file.
#[derive(Debug)]
pub(crate) struct Spirv {
    pub hash: u64,
    pub bytes: Box<[u8]>,
}

impl StoredPipeline {
    /// Adds a stage, and keeps the stages in the order in which they run.
    pub fn add(&mut self, stage: ShaderStage, code: Arc<Spirv>) {
        let place = self.pipeline.stages.partition_point(|known| known.stage < stage.stage);
        self.pipeline.stages.insert(place, stage);
        self.code.insert(place, code);
    }
}

impl Spirv {
    pub fn file_name(&self) -> String {
        format!("{:016x}.spv", self.hash)
    }
}

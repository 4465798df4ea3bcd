//! The `vkCmd…` functions of Vulkan 1.4.360 that no table hooks. None of them changes push constants.
//!
//! A command that is neither hooked nor listed is newer than this layer, and may change any state.

/// Each name lacks its `vkCmd`.
const COMMANDS: &str = "
    BeginConditionalRendering2EXT BeginConditionalRenderingEXT BeginCustomResolveEXT BeginGpaSampleAMD
    BeginGpaSessionAMD BeginPerTileExecutionQCOM BeginShaderInstrumentationARM BeginTransformFeedback2EXT
    BeginTransformFeedbackEXT BindDescriptorBufferEmbeddedSamplers2EXT BindDescriptorBufferEmbeddedSamplersEXT
    BindDescriptorBuffersEXT BindDescriptorSets BindDescriptorSets2 BindDescriptorSets2KHR BindIndexBuffer
    BindIndexBuffer2 BindIndexBuffer2KHR BindIndexBuffer3KHR BindInvocationMaskHUAWEI BindPipelineShaderGroupNV
    BindShadingRateImageNV BindTileMemoryQCOM BindTransformFeedbackBuffers2EXT BindTransformFeedbackBuffersEXT
    BindVertexBuffers BindVertexBuffers2 BindVertexBuffers2EXT BindVertexBuffers3KHR CopyGpaSessionResultsAMD
    EndConditionalRenderingEXT EndGpaSampleAMD EndGpaSessionAMD EndPerTileExecutionQCOM EndShaderInstrumentationARM
    EndTransformFeedback2EXT EndTransformFeedbackEXT PushDescriptorSet
    PushDescriptorSet2 PushDescriptorSet2KHR PushDescriptorSetKHR PushDescriptorSetWithTemplate
    PushDescriptorSetWithTemplate2 PushDescriptorSetWithTemplate2KHR PushDescriptorSetWithTemplateKHR
    RefreshObjectsKHR SetAlphaToCoverageEnableEXT SetAlphaToOneEnableEXT SetAttachmentFeedbackLoopEnableEXT
    SetBlendConstants SetCheckpointNV SetCoarseSampleOrderNV SetColorBlendAdvancedEXT SetColorBlendEnableEXT
    SetColorBlendEquationEXT SetColorWriteEnableEXT SetColorWriteMaskEXT SetComputeOccupancyPriorityNV
    SetConservativeRasterizationModeEXT SetCoverageModulationModeNV SetCoverageModulationTableEnableNV
    SetCoverageModulationTableNV SetCoverageReductionModeNV SetCoverageToColorEnableNV SetCoverageToColorLocationNV
    SetCullMode SetCullModeEXT SetDepthBias SetDepthBias2EXT SetDepthBiasEnable SetDepthBiasEnableEXT SetDepthBounds
    SetDepthBoundsTestEnable SetDepthBoundsTestEnableEXT SetDepthClampEnableEXT SetDepthClampRangeEXT
    SetDepthClipEnableEXT SetDepthClipNegativeOneToOneEXT SetDepthCompareOp SetDepthCompareOpEXT SetDepthTestEnable
    SetDepthTestEnableEXT SetDepthWriteEnable SetDepthWriteEnableEXT SetDescriptorBufferOffsets2EXT
    SetDescriptorBufferOffsetsEXT SetDeviceMask SetDeviceMaskKHR SetDiscardRectangleEXT SetDiscardRectangleEnableEXT
    SetDiscardRectangleModeEXT SetDispatchParametersARM SetExclusiveScissorEnableNV SetExclusiveScissorNV
    SetExtraPrimitiveOverestimationSizeEXT SetFragmentShadingRateEnumNV SetFragmentShadingRateKHR SetFrontFace
    SetFrontFaceEXT SetLineRasterizationModeEXT SetLineStipple SetLineStippleEXT SetLineStippleEnableEXT
    SetLineStippleKHR SetLineWidth SetLogicOpEXT SetLogicOpEnableEXT SetPatchControlPointsEXT
    SetPerformanceMarkerINTEL SetPerformanceOverrideINTEL SetPerformanceStreamMarkerINTEL SetPolygonModeEXT
    SetPrimitiveRestartEnable SetPrimitiveRestartEnableEXT SetPrimitiveRestartIndexEXT SetPrimitiveTopology
    SetPrimitiveTopologyEXT SetProvokingVertexModeEXT SetRasterizationSamplesEXT SetRasterizationStreamEXT
    SetRasterizerDiscardEnable SetRasterizerDiscardEnableEXT SetRayTracingPipelineStackSizeKHR
    SetRenderingAttachmentLocations SetRenderingAttachmentLocationsKHR SetRenderingInputAttachmentIndices
    SetRenderingInputAttachmentIndicesKHR SetRepresentativeFragmentTestEnableNV SetSampleLocationsEXT
    SetSampleLocationsEnableEXT SetSampleMaskEXT SetScissor SetScissorWithCount SetScissorWithCountEXT
    SetShadingRateImageEnableNV SetStencilCompareMask SetStencilOp SetStencilOpEXT SetStencilReference
    SetStencilTestEnable SetStencilTestEnableEXT SetStencilWriteMask SetTessellationDomainOriginEXT
    SetVertexInputEXT SetViewport SetViewportShadingRatePaletteNV SetViewportSwizzleNV SetViewportWScalingEnableNV
    SetViewportWScalingNV SetViewportWithCount SetViewportWithCountEXT WriteBufferMarker2AMD WriteBufferMarkerAMD
    WriteMarkerToMemoryAMD WriteTimestamp WriteTimestamp2 WriteTimestamp2KHR";

/// Returns whether `name`, a function that has no hook, is a command that is newer than this layer.
pub fn is_unknown_command(name: &[u8]) -> bool {
    let is_listed = |name| COMMANDS.split_whitespace().any(|listed| listed.as_bytes() == name);
    name.strip_prefix(b"vkCmd").is_some_and(|name| !is_listed(name))
}

/// Returns whether an unknown command may take the GPU's time. Vulkan names those that only set state by these verbs.
pub fn may_do_work(name: &[u8]) -> bool {
    ["vkCmdSet", "vkCmdBind", "vkCmdPush"].iter().all(|verb| !name.starts_with(verb.as_bytes()))
}

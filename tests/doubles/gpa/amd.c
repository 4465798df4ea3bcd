/* VK_AMD_gpa_interface. See double.h. */
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

enum { MOST_SAMPLES = 256, BLOCKS = 56 };

struct AmdSession {
    Recording *recording;
    int has_ended, is_sampling;
    uint32_t count;
    struct Sample {
        Work work;
        /* The array lives as long as the library's session. */
        AmdSampleInfo info;
    } samples[MOST_SAMPLES];
};

typedef struct {
    VkBaseOutStructure base;
    VkFlags flags;
    VkDeviceSize trace_size;
    uint32_t engines, block_count;
    struct Block {
        uint32_t type, flags, instances, events, counters[3];
    } *blocks;
} AmdProperties;

static int has_extensions, has_feature, has_clock_feature, has_clock_mode, sessions;

int amd_needs_clock_mode(void) {
    const char *number = getenv("GPA_DOUBLE_DEVICE");
    return !number || !strcmp(number, "744c") || !strcmp(number, "7590");
}

int amd_has_clock_mode(void) { return has_clock_mode; }

void amd_describe(VkBaseOutStructure *chain) {
    for (; chain; chain = chain->pNext) {
        if ((int)chain->sType == GPA_FEATURES) ((AmdFeatures *)chain)->counters = VK_TRUE;
        /* Its one field is the GPU's revision, where this stands for any. */
        if ((int)chain->sType == GPA_PROPERTIES_2) *(uint32_t *)(chain + 1) = UINT32_MAX;
        if ((int)chain->sType == GPA_PROPERTIES) {
            AmdProperties *gpa = (void *)chain;
            gpa->block_count = BLOCKS;
            /* With one instance of each block, a sum over instances is the count itself. */
            for (uint32_t type = 0; gpa->blocks && type < BLOCKS; type++)
                gpa->blocks[type] = (struct Block){type, 0, 1, 4096, {16, 16, 16}};
        }
        if (chain->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD) {
            VkPhysicalDeviceShaderCorePropertiesAMD *core = (void *)chain;
            core->shaderEngineCount = 6;
            core->shaderArraysPerEngineCount = core->simdPerComputeUnit = 2;
            core->vgprsPerSimd = 1536;
        }
        if (chain->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
            ((VkPhysicalDeviceShaderCoreProperties2AMD *)chain)->activeComputeUnitCount = 96;
    }
}

void amd_device_begins(const VkDeviceCreateInfo *info) {
    int found = has_feature = 0;
    for (uint32_t at = 0; at < info->enabledExtensionCount; at++)
        found += !strncmp(info->ppEnabledExtensionNames[at], "VK_AMD_", 7);
    has_extensions = found == 3;
    for (const VkBaseInStructure *chain = info->pNext; chain; chain = chain->pNext) {
        if ((int)chain->sType != GPA_FEATURES) continue;
        has_feature = ((const AmdFeatures *)chain)->counters;
        has_clock_feature = ((const AmdFeatures *)chain)->clock_modes;
    }
}

void amd_device_ends(void) { require(!sessions && !has_clock_mode, "no session and no clock mode is left"); }

static VkResult create(VkDevice device, const void *info, const void *allocator, AmdSession **out) {
    (void)device, (void)info, (void)allocator;
    LOCKED;
    sessions++;
    *out = calloc(1, sizeof **out);
    return VK_SUCCESS;
}

static void destroy(VkDevice device, AmdSession *session, const void *allocator) {
    (void)device, (void)allocator;
    LOCKED;
    require(!session->recording || !is_pending(session->recording), "a session outlives its work");
    sessions--;
    free(session);
}

static VkResult begin(VkCommandBuffer buffer, AmdSession *session) {
    LOCKED;
    require(!session->recording, "a session begins once");
    session->recording = recording(buffer);
    return VK_SUCCESS;
}

static void require_recording(VkCommandBuffer buffer, const AmdSession *session) {
    const Recording *now = recording(buffer);
    require(now == session->recording && !now->has_ended && !session->has_ended,
            "commands go into the session's buffer, as it is recorded");
}

static VkResult end(VkCommandBuffer buffer, AmdSession *session) {
    LOCKED;
    require_recording(buffer, session);
    require(!session->is_sampling, "a sample ends before its session");
    session->has_ended = 1;
    return VK_SUCCESS;
}

static VkResult begin_sample(VkCommandBuffer buffer, AmdSession *session, const AmdSampleInfo *info,
                             uint32_t *id) {
    LOCKED;
    require_recording(buffer, session);
    require(has_feature, "perfCounters is enabled");
    require(!session->is_sampling++, "samples don't nest");
    require(session->count < MOST_SAMPLES, "few samples");
    *id = session->count++;
    session->samples[*id] = (struct Sample){session->recording->work, *info};
    return VK_SUCCESS;
}

static void end_sample(VkCommandBuffer buffer, AmdSession *session, uint32_t id) {
    LOCKED;
    require_recording(buffer, session);
    require(session->is_sampling-- && id + 1 == session->count, "the open sample ends");
    session->samples[id].work = since(session->recording, session->samples[id].work);
}

static VkResult status(VkDevice device, const AmdSession *session) {
    (void)device;
    LOCKED;
    int is_ready = session->has_ended && has_run(session->recording) && !has_word("lost");
    return is_ready ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult results(VkDevice device, const AmdSession *session, uint32_t id, size_t *size,
                        uint64_t *values) {
    require(status(device, session) == VK_SUCCESS && id < session->count, "the result is there");
    const struct Sample *sample = &session->samples[id];
    int is_timing = sample->info.type == GPA_TIMING_SAMPLE;
    uint32_t count = is_timing ? 2 : sample->info.counter_count;
    *size = count * sizeof *values;
    for (uint32_t at = 0; values && at < count; at++) {
        int is_vertices = !is_timing && sample->info.counters[at].event == VERTICES_EVENT;
        values[at] = is_vertices ? sample->work.vertices : sample->work.groups;
        if (!is_timing && session->recording->was_unclocked) values[at] = 0;
    }
    if (values && is_timing) values[0] = 0;
    return VK_SUCCESS;
}

static VkResult set_clock_mode(VkDevice device, const VkBaseInStructure *info) {
    (void)device;
    LOCKED;
    uint32_t mode = *(const uint32_t *)(info + 1);
    require(has_clock_feature && (int)info->sType == GPA_CLOCK_MODE_INFO, "clockModes is enabled");
    require(amd_needs_clock_mode(), "the clocks of an older GPU are left alone");
    require(mode == (has_clock_mode ? GPA_DEFAULT_CLOCKS : GPA_PROFILING_CLOCKS), "the mode is set, then reset");
    if (has_word("no-clocks")) return VK_ERROR_INITIALIZATION_FAILED;
    has_clock_mode = !has_clock_mode;
    fprintf(stderr, "double: clocks %s\n", has_clock_mode ? "pinned" : "freed");
    return VK_SUCCESS;
}

static void forbidden(void) { require(0, "no session is reset or copied"); }

PFN_vkVoidFunction amd_hook(const char *name) {
    if (!has_extensions) return NULL;
    HOOK("vkCreateGpaSessionAMD", create);
    HOOK("vkDestroyGpaSessionAMD", destroy);
    HOOK("vkCmdBeginGpaSessionAMD", begin);
    HOOK("vkCmdEndGpaSessionAMD", end);
    HOOK("vkCmdBeginGpaSampleAMD", begin_sample);
    HOOK("vkCmdEndGpaSampleAMD", end_sample);
    HOOK("vkGetGpaSessionStatusAMD", status);
    HOOK("vkGetGpaSessionResultsAMD", results);
    HOOK("vkSetGpaDeviceClockModeAMD", set_clock_mode);
    HOOK("vkResetGpaSessionAMD", forbidden);
    HOOK("vkCmdCopyGpaSessionResultsAMD", forbidden);
    return NULL;
}

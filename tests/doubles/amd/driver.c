/* Counts frames as AMD's open-source Vulkan driver does. See double.h. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

#include "double.h"

enum { HEADER = 56, CHUNK_HEADER = 16, MOST_BUFFERS = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum { IDLE, PENDING, PREPARING, RUNNING } stage;
static int uses_markers, prepared;
static uint64_t tags[2];
static char traced[1024];
static struct Buffer {
    VkCommandBuffer handle;
    uint64_t tag;
    char label[32];
} buffers[MOST_BUFFERS];

static VkInstance instance;
static PFN_vkGetInstanceProcAddr next_instance;
static PFN_vkGetDeviceProcAddr next_device;
static PFN_vkBeginCommandBuffer next_begin;
static PFN_vkQueueSubmit next_submit;
static PFN_vkQueuePresentKHR next_present;

int is_mode(const char *mode) {
    const char *chosen = getenv("AMD_DOUBLE");
    return chosen && !strcmp(chosen, mode);
}

void require(int condition, const char *rule) {
    if (!condition) {
        fprintf(stderr, "amd: broken rule: %s\n", rule);
        abort();
    }
}

int enter(const char *call) {
    char mode[32];
    if (strcmp(call, "poll")) fprintf(stderr, "amd: %s\n", call);
    snprintf(mode, sizeof mode, "stall:%s", call);
    while (is_mode(mode)) pause();
    snprintf(mode, sizeof mode, "fail:%s", call);
    return is_mode(mode);
}

int driver_has_instance(void) { return instance != VK_NULL_HANDLE; }

int driver_request(int by_markers, uint64_t begin_tag, uint64_t end_tag) {
    pthread_mutex_lock(&lock);
    int is_free = stage == IDLE;
    if (is_free && !is_mode("silent")) {
        stage = PENDING;
        uses_markers = by_markers;
        tags[0] = begin_tag;
        tags[1] = end_tag;
        prepared = traced[0] = 0;
    }
    pthread_mutex_unlock(&lock);
    return is_free;
}

void driver_abort(void) {
    pthread_mutex_lock(&lock);
    stage = IDLE;
    pthread_mutex_unlock(&lock);
}

static void finish(void) {
    uint8_t file[HEADER + CHUNK_HEADER + sizeof traced] = {'B', '0', '0', 'P', [16] = HEADER};
    uint32_t chunk = CHUNK_HEADER + (uint32_t)strlen(traced);
    memcpy(file + HEADER + 8, &chunk, sizeof chunk);
    memcpy(file + HEADER + CHUNK_HEADER, traced, chunk - CHUNK_HEADER);
    if (is_mode("wrong")) file[0] = 'X';
    stage = IDLE;
    deliver(file, HEADER + chunk - is_mode("cut"));
}

static void frame_ends(void) {
    if (stage == RUNNING) finish();
    if (stage == PREPARING && ++prepared == (is_mode("hasty") ? 1 : 4)) stage = RUNNING;
    if (stage == PENDING) stage = PREPARING;
}

/* The lock is held. */
static struct Buffer *find(VkCommandBuffer handle) {
    struct Buffer *buffer = buffers;
    while (buffer->handle && buffer->handle != handle) {
        buffer++;
        require(buffer < buffers + MOST_BUFFERS, "few command buffers");
    }
    buffer->handle = handle;
    return buffer;
}

static VkResult begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info) {
    pthread_mutex_lock(&lock);
    *find(handle) = (struct Buffer){.handle = handle};
    pthread_mutex_unlock(&lock);
    return next_begin(handle, info);
}

static VkResult set_tag(VkDevice device, const VkDebugUtilsObjectTagInfoEXT *info) {
    (void)device;
    pthread_mutex_lock(&lock);
    if (info->objectType == VK_OBJECT_TYPE_COMMAND_BUFFER)
        find((VkCommandBuffer)(uintptr_t)info->objectHandle)->tag = info->tagName;
    pthread_mutex_unlock(&lock);
    return VK_SUCCESS;
}

static void begin_label(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label) {
    pthread_mutex_lock(&lock);
    if (!strncmp(label->pLabelName, "frame ", 6))
        snprintf(find(handle)->label, sizeof buffers->label, "%s;", label->pLabelName);
    pthread_mutex_unlock(&lock);
}

static void end_label(VkCommandBuffer handle) { (void)handle; }

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    int ends_frame = 0;
    pthread_mutex_lock(&lock);
    for (const VkSubmitInfo *batch = batches; batch != batches + count; batch++) {
        for (uint32_t at = 0; at < batch->commandBufferCount; at++) {
            const struct Buffer *buffer = find(batch->pCommandBuffers[at]);
            int is_marker = uses_markers && buffer->tag;
            if (is_marker && buffer->tag == tags[0] && stage == PENDING) stage = PREPARING;
            ends_frame |= is_marker && buffer->tag == tags[1];
            if (stage == RUNNING) strncat(traced, buffer->label, sizeof traced - strlen(traced) - 1);
        }
    }
    if (ends_frame) frame_ends();
    pthread_mutex_unlock(&lock);
    return next_submit(queue, count, batches, fence);
}

static VkResult present(VkQueue queue, const VkPresentInfoKHR *info) {
    pthread_mutex_lock(&lock);
    if (!uses_markers) frame_ends();
    pthread_mutex_unlock(&lock);
    return next_present(queue, info);
}

/* Both of the loader's structures start as the instance's does. */
static void *find_link(const void *chain, VkStructureType type) {
    const VkLayerInstanceCreateInfo *info = chain;
    while (info->sType != type || info->function != VK_LAYER_LINK_INFO) info = info->pNext;
    return (void *)info;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *out) {
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)next_instance(NULL, "vkCreateInstance"))(info, allocator, out);
    instance = *out;
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(
        instance, "vkCreateDevice");
    next_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = create(physical, info, allocator, out);
    if (result == VK_SUCCESS) {
        next_begin = (PFN_vkBeginCommandBuffer)next_device(*out, "vkBeginCommandBuffer");
        next_submit = (PFN_vkQueueSubmit)next_device(*out, "vkQueueSubmit");
        next_present = (PFN_vkQueuePresentKHR)next_device(*out, "vkQueuePresentKHR");
    }
    return result;
}

#define HOOK(wanted, function) \
    if (!strcmp(name, wanted)) return (PFN_vkVoidFunction)function

static PFN_vkVoidFunction debug_hook(const char *name, PFN_vkVoidFunction next) {
    HOOK("vkSetDebugUtilsObjectTagEXT", set_tag);
    HOOK("vkCmdBeginDebugUtilsLabelEXT", begin_label);
    HOOK("vkCmdEndDebugUtilsLabelEXT", end_label);
    return next;
}

EXPORT PFN_vkVoidFunction double_get_device_proc_addr(VkDevice device, const char *name) {
    HOOK("vkGetDeviceProcAddr", double_get_device_proc_addr);
    PFN_vkVoidFunction next = next_device(device, name);
    if (!next) return NULL;
    HOOK("vkBeginCommandBuffer", begin);
    HOOK("vkQueueSubmit", submit);
    HOOK("vkQueuePresentKHR", present);
    return debug_hook(name, next);
}

EXPORT PFN_vkVoidFunction double_get_instance_proc_addr(VkInstance handle, const char *name) {
    HOOK("vkGetInstanceProcAddr", double_get_instance_proc_addr);
    HOOK("vkCreateInstance", create_instance);
    HOOK("vkCreateDevice", create_device);
    return next_instance ? debug_hook(name, next_instance(handle, name)) : NULL;
}

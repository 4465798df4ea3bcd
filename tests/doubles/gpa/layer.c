/* Follows command buffers and submissions. See double.h. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

enum { MOST_HANDLES = 4096, MOST_EXTENSIONS = 512 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static VkInstance instance;
static VkDevice device;
static PFN_vkGetInstanceProcAddr next_instance;
static PFN_vkGetDeviceProcAddr next_device;
static PFN_vkEnumerateDeviceExtensionProperties next_extensions;
static PFN_vkGetPhysicalDeviceProperties next_properties;
static PFN_vkGetPhysicalDeviceProperties2 next_properties2;
static PFN_vkGetPhysicalDeviceFeatures2 next_features2;
/* A submission is complete once something has been told so. */
static uint64_t submitted, completed;

/* Of a command buffer or a fence. */
static struct Entry {
    uint64_t handle, submission;
    Recording *recording;
} entries[MOST_HANDLES];

int lock(void) { return pthread_mutex_lock(&mutex); }

void unlock(const int *locked) {
    (void)locked;
    pthread_mutex_unlock(&mutex);
}

int has_word(const char *word) {
    const char *words = getenv("GPA_DOUBLE");
    return words && strstr(words, word);
}

void require(int condition, const char *rule) {
    if (!condition) {
        fprintf(stderr, "double: broken rule: %s\n", rule);
        abort();
    }
}

PFN_vkVoidFunction next(const char *name) { return next_device(device, name); }

#define NEXT(name) ((PFN_##name)next(#name))

static struct Entry *find(uint64_t handle) {
    struct Entry *entry = entries;
    while (entry->handle && entry->handle != handle)
        require(++entry < entries + MOST_HANDLES, "few handles");
    entry->handle = handle;
    return entry;
}

Recording *recording(VkCommandBuffer buffer) { return find((uintptr_t)buffer)->recording; }

Work since(const Recording *one, Work begin) {
    return (Work){one->work.groups - begin.groups, one->work.vertices - begin.vertices};
}

int has_run(const Recording *one) { return one->submission && one->submission <= completed; }

int is_pending(const Recording *one) { return one->submission > completed; }

static VkResult begin(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info) {
    LOCKED;
    struct Entry *entry = find((uintptr_t)buffer);
    entry->recording = calloc(1, sizeof(Recording));
    entry->recording->was_begun_with_lock = has_profiling_lock();
    return NEXT(vkBeginCommandBuffer)(buffer, info);
}

static VkResult end(VkCommandBuffer buffer) {
    LOCKED;
    recording(buffer)->has_ended = 1;
    return NEXT(vkEndCommandBuffer)(buffer);
}

static void dispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z) {
    LOCKED;
    recording(buffer)->work.groups += x * y * z;
    NEXT(vkCmdDispatch)(buffer, x, y, z);
}

static void draw(VkCommandBuffer buffer, uint32_t vertices, uint32_t instances, uint32_t first,
                 uint32_t first_instance) {
    LOCKED;
    recording(buffer)->work.vertices += vertices * instances;
    NEXT(vkCmdDraw)(buffer, vertices, instances, first, first_instance);
}

static void begin_pass(VkCommandBuffer buffer, const VkRenderPassBeginInfo *info,
                       VkSubpassContents contents) {
    LOCKED;
    recording(buffer)->is_in_pass = 1;
    NEXT(vkCmdBeginRenderPass)(buffer, info, contents);
}

static void end_pass(VkCommandBuffer buffer) {
    LOCKED;
    recording(buffer)->is_in_pass = 0;
    NEXT(vkCmdEndRenderPass)(buffer);
}

/* A submission without buffers only signals its fence. */
static void note_submission(uint32_t buffers, VkFence fence) {
    LOCKED;
    submitted += buffers > 0;
    if (buffers)
        fprintf(stderr, "double: submit %s\n", has_profiling_lock() || amd_has_clock_mode() ? "locked" : "free");
    if (fence) find((uint64_t)fence)->submission = submitted;
}

static void note_execution(VkCommandBuffer buffer) {
    LOCKED;
    recording(buffer)->submission = submitted;
    recording(buffer)->was_unclocked = amd_needs_clock_mode() && !amd_has_clock_mode();
    queries_submit(recording(buffer));
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    note_submission(count ? batches->commandBufferCount : 0, fence);
    for (uint32_t batch = 0; batch < count; batch++)
        for (uint32_t at = 0; at < batches[batch].commandBufferCount; at++)
            note_execution(batches[batch].pCommandBuffers[at]);
    return NEXT(vkQueueSubmit)(queue, count, batches, fence);
}

static VkResult submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence) {
    note_submission(count ? batches->commandBufferInfoCount : 0, fence);
    for (uint32_t batch = 0; batch < count; batch++)
        for (uint32_t at = 0; at < batches[batch].commandBufferInfoCount; at++)
            note_execution(batches[batch].pCommandBufferInfos[at].commandBuffer);
    return NEXT(vkQueueSubmit2)(queue, count, batches, fence);
}

/* Without a fence, everything is. */
static VkResult note_completion(VkResult result, VkFence fence) {
    LOCKED;
    uint64_t reached = fence ? find((uint64_t)fence)->submission : submitted;
    if (result == VK_SUCCESS && reached > completed) completed = reached;
    return result;
}

static VkResult fence_status(VkDevice handle, VkFence fence) {
    return note_completion(NEXT(vkGetFenceStatus)(handle, fence), fence);
}

static VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences,
                                VkBool32 all, uint64_t timeout) {
    VkResult result = NEXT(vkWaitForFences)(handle, count, fences, all, timeout);
    for (uint32_t at = 0; at < count; at++) fence_status(handle, fences[at]);
    return result;
}

static VkResult queue_wait_idle(VkQueue queue) {
    return note_completion(NEXT(vkQueueWaitIdle)(queue), VK_NULL_HANDLE);
}

static VkResult device_wait_idle(VkDevice handle) {
    return note_completion(NEXT(vkDeviceWaitIdle)(handle), VK_NULL_HANDLE);
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator) {
    amd_device_ends();
    queries_device_ends();
    NEXT(vkDestroyDevice)(handle, allocator);
}

static VkResult get_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                               VkExtensionProperties *out) {
    static const char *const ours[][2] = {
        {"amd", "VK_AMD_gpa_interface"},
        {"amd", "VK_AMD_shader_core_properties"},
        {"amd", "VK_AMD_shader_core_properties2"},
        {"queries", "VK_KHR_performance_query"},
    };
    VkExtensionProperties all[MOST_EXTENSIONS] = {0};
    uint32_t total = MOST_EXTENSIONS - COUNT(ours);
    next_extensions(physical, layer, &total, all);
    for (size_t at = 0; at < COUNT(ours); at++)
        if (has_word(ours[at][0])) strcpy(all[total++].extensionName, ours[at][1]);
    if (!out || *count > total) *count = total;
    if (out) memcpy(out, all, *count * sizeof *out);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

/* A Radeon RX 7900 XTX, unless $GPA_DOUBLE_DEVICE gives another's number. */
static void disguise(VkPhysicalDeviceProperties *properties) {
    const char *number = getenv("GPA_DOUBLE_DEVICE");
    properties->vendorID = 0x1002;
    properties->deviceID = number ? (uint32_t)strtoul(number, NULL, 16) : 0x744c;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *out) {
    next_properties(physical, out);
    disguise(out);
}

static void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out) {
    next_properties2(physical, out);
    disguise(&out->properties);
    amd_describe(out->pNext);
}

static void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *out) {
    next_features2(physical, out);
    amd_describe(out->pNext);
}

/* Both of the loader's structures start as the instance's does. */
static void *loaders_info(const VkLayerInstanceCreateInfo *info, VkStructureType type) {
    while (info->sType != type || info->function != VK_LAYER_LINK_INFO) info = info->pNext;
    return (void *)info;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *out) {
    VkLayerInstanceCreateInfo *ours =
        loaders_info(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance = ours->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    ours->u.pLayerInfo = ours->u.pLayerInfo->pNext;
#define BY_INSTANCE(name) ((PFN_##name)next_instance(instance, #name))
    instance = VK_NULL_HANDLE;
    VkResult result = BY_INSTANCE(vkCreateInstance)(info, allocator, out);
    instance = *out;
    next_extensions = BY_INSTANCE(vkEnumerateDeviceExtensionProperties);
    next_properties = BY_INSTANCE(vkGetPhysicalDeviceProperties);
    next_properties2 = BY_INSTANCE(vkGetPhysicalDeviceProperties2);
    next_features2 = BY_INSTANCE(vkGetPhysicalDeviceFeatures2);
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkLayerDeviceCreateInfo *ours =
        loaders_info(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device = ours->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    ours->u.pLayerInfo = ours->u.pLayerInfo->pNext;
    amd_device_begins(info);
    queries_device_begins(info);
    VkResult result = BY_INSTANCE(vkCreateDevice)(physical, info, allocator, out);
    queries_device_is_made();
    device = *out;
    return result;
}

EXPORT PFN_vkVoidFunction double_get_device_proc_addr(VkDevice handle, const char *name) {
    HOOK("vkGetDeviceProcAddr", double_get_device_proc_addr);
    HOOK("vkDestroyDevice", destroy_device);
    HOOK("vkBeginCommandBuffer", begin);
    HOOK("vkEndCommandBuffer", end);
    HOOK("vkCmdDispatch", dispatch);
    HOOK("vkCmdDraw", draw);
    HOOK("vkCmdBeginRenderPass", begin_pass);
    HOOK("vkCmdEndRenderPass", end_pass);
    HOOK("vkQueueSubmit", submit);
    HOOK("vkQueueSubmit2", submit2);
    HOOK("vkGetFenceStatus", fence_status);
    HOOK("vkWaitForFences", wait_for_fences);
    HOOK("vkQueueWaitIdle", queue_wait_idle);
    HOOK("vkDeviceWaitIdle", device_wait_idle);
    PFN_vkVoidFunction hook = amd_hook(name) ? amd_hook(name) : queries_hook(name);
    return hook ? hook : next_device(handle, name);
}

EXPORT PFN_vkVoidFunction double_get_instance_proc_addr(VkInstance handle, const char *name) {
    HOOK("vkGetInstanceProcAddr", double_get_instance_proc_addr);
    HOOK("vkCreateInstance", create_instance);
    HOOK("vkCreateDevice", create_device);
    HOOK("vkEnumerateDeviceExtensionProperties", get_extensions);
    HOOK("vkGetPhysicalDeviceProperties", get_properties);
    HOOK("vkGetPhysicalDeviceProperties2", get_properties2);
    HOOK("vkGetPhysicalDeviceProperties2KHR", get_properties2);
    HOOK("vkGetPhysicalDeviceFeatures2", get_features2);
    HOOK("vkGetPhysicalDeviceFeatures2KHR", get_features2);
    if (strstr(name, "PhysicalDevice") && queries_hook(name)) return queries_hook(name);
    return next_instance ? next_instance(handle, name) : NULL;
}

#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

static VkInstance instance;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkBuffer buffer;
static VkDeviceMemory memory;

static void check(VkResult result) {
    if (result < 0) {
        fprintf(stderr, "error: Vulkan returned %d\n", result);
        exit(1);
    }
}

static void create_device(void) {
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                          .enabledExtensionCount = 1,
                                          .ppEnabledExtensionNames = &extension};
    check(vkCreateInstance(&instance_info, NULL, &instance));

    uint32_t count = 1;
    VkPhysicalDevice physical;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical));
    if (count == 0) check(VK_ERROR_INCOMPATIBLE_DRIVER);

    float priority = 1;
    VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueCount = 1,
                                          .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue_info};
    check(vkCreateDevice(physical, &info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
}

VkInstance gpu_create(void) {
    create_device();
    VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    check(vkCreateCommandPool(device, &pool_info, NULL, &pool));

    VkBufferCreateInfo buffer_info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = 1 << 20,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(device, &buffer_info, NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size};
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1)) info.memoryTypeIndex++;
    check(vkAllocateMemory(device, &info, NULL, &memory));
    check(vkBindBufferMemory(device, buffer, memory, 0));
    return instance;
}

VkCommandBuffer gpu_begin(void) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device, &info, &commands));

    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

void gpu_fill(VkCommandBuffer commands) { vkCmdFillBuffer(commands, buffer, 0, VK_WHOLE_SIZE, 0); }

void gpu_submit(VkCommandBuffer commands) {
    check(vkEndCommandBuffer(commands));

    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, pool, 1, &commands);
}

#define LOAD(name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))

void gpu_work(const char *label) {
    VkCommandBuffer commands = gpu_begin();
    VkDebugUtilsLabelEXT name = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                 .pLabelName = label};
    LOAD(vkCmdBeginDebugUtilsLabelEXT)(commands, &name);
    gpu_fill(commands);
    LOAD(vkCmdEndDebugUtilsLabelEXT)(commands);
    gpu_submit(commands);
}

void gpu_destroy(void) {
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
}

/* A Linux driver that is lavapipe with one more clock to calibrate against, CLOCK_MONOTONIC_RAW.
 * Wine's performance counter runs on that one, and is offered only if the driver has it. */
#include <dlfcn.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

static PFN_vkGetDeviceProcAddr get_device_function;
static PFN_vkGetCalibratedTimestampsEXT get_timestamps;

static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }

static VkResult list_clocks(VkPhysicalDevice physical, uint32_t *count, VkTimeDomainEXT *out) {
    const VkTimeDomainEXT clocks[] = {VK_TIME_DOMAIN_DEVICE_EXT, VK_TIME_DOMAIN_CLOCK_MONOTONIC_RAW_EXT};
    (void)physical;
    if (!out || *count > 2) *count = 2;
    if (out) memcpy(out, clocks, *count * sizeof *clocks);
    return *count < 2 ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult read_clocks(VkDevice device, uint32_t count, const VkCalibratedTimestampInfoEXT *clocks,
                            uint64_t *values, uint64_t *deviation) {
    for (uint32_t index = 0; index < count; index++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        values[index] = now.tv_sec * 1000000000ull + now.tv_nsec;
        if (clocks[index].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT) {
            get_timestamps(device, 1, &clocks[index], &values[index], deviation);
        }
    }
    return VK_SUCCESS;
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *name) {
    PFN_vkVoidFunction real = get_device_function(device, name);
    if (!real || strcmp(name, "vkGetCalibratedTimestampsEXT")) return real;
    get_timestamps = (PFN_vkGetCalibratedTimestampsEXT)real;
    return (PFN_vkVoidFunction)read_clocks;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkVoidFunction real = ((PFN_vkGetInstanceProcAddr)lavapipe(__func__))(instance, name);
    if (!strcmp(name, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT")) return (PFN_vkVoidFunction)list_clocks;
    if (!real || strcmp(name, "vkGetDeviceProcAddr")) return real;
    get_device_function = (PFN_vkGetDeviceProcAddr)real;
    return (PFN_vkVoidFunction)device_function;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((VkResult(*)(uint32_t *))lavapipe(__func__))(version);
}

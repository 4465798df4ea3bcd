/* The C and C++ examples' Vulkan boilerplate. None of it knows about vkshutter. An error ends the program. */
#ifndef GPU_H
#define GPU_H

#include <vulkan/vulkan.h>

#ifdef __cplusplus
extern "C" {
#endif

VkInstance gpu_create(void);
VkCommandBuffer gpu_begin(void);
void gpu_fill(VkCommandBuffer commands);
/* Also waits for it. */
void gpu_submit(VkCommandBuffer commands);
/* Submits a buffer fill under a debug label, and waits for it. */
void gpu_work(const char *label);
void gpu_destroy(void);

#ifdef __cplusplus
}
#endif

#endif

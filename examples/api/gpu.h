/* The C example's Vulkan boilerplate. None of it knows about vkshutter. An error ends the program. */
#ifndef GPU_H
#define GPU_H

#ifdef __cplusplus
extern "C" {
#endif

void gpu_create(void);
/* Submits a buffer fill under a debug label, and waits for it. */
void gpu_work(const char *label);
void gpu_destroy(void);

#ifdef __cplusplus
}
#endif

#endif

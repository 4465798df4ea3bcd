/* Doubles for GPUPerfAPI and for the drivers that have hardware counters, in one shared library.
 *
 * layer.c is a Vulkan layer over lavapipe. It counts the groups and vertices that each command buffer
 * is given, which amd.c hands out by VK_AMD_gpa_interface and queries.c by VK_KHR_performance_query.
 * library.c is GPUPerfAPI's C interface on top of the first. AMD's real library runs on it too.
 *
 * A broken rule or a leak aborts the program. $GPA_DOUBLE holds any of these words:
 *
 *   amd        the device is AMD's, on its driver     queries  the device has performance queries
 *   fail:CALL  that call of the library's fails       busy     another process has the profiling lock
 *   old        the library is 4.0                     lost     results never come
 *   no-clocks  the driver refuses a clock mode        late     the first results come late
 */
#ifndef DOUBLE_H
#define DOUBLE_H

#include <stdint.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define HOOK(wanted, function) \
    if (!strcmp(name, wanted)) return (PFN_vkVoidFunction)function
/* Holds the layer's one lock to the end of the block. */
#define LOCKED __attribute__((cleanup(unlock))) int locked = lock(); (void)locked

int lock(void);
void unlock(const int *locked);
int has_word(const char *word);
void require(int condition, const char *rule);
/* The next layer's. */
PFN_vkVoidFunction next(const char *name);

typedef struct {
    uint64_t groups, vertices;
} Work;

/* One recording of a command buffer. Each lasts until the program ends. */
typedef struct {
    Work work;
    /* The lock's acquisitions are numbered from 1. */
    int is_in_pass, has_ended, was_begun_with_lock, queries, open_queries;
    /* It ran while the counters had no clock. */
    int was_unclocked;
    /* Submissions are numbered from 1. */
    uint64_t submission;
    void *pool;
} Recording;

Recording *recording(VkCommandBuffer buffer);
Work since(const Recording *recording, Work begin);
int has_run(const Recording *recording);
int is_pending(const Recording *recording);

PFN_vkVoidFunction amd_hook(const char *name);
void amd_describe(VkBaseOutStructure *chain);
void amd_device_begins(const VkDeviceCreateInfo *info);
/* RDNA 3 and 4 count only in the profiling clock mode. */
int amd_needs_clock_mode(void);
int amd_has_clock_mode(void);
void amd_device_ends(void);

PFN_vkVoidFunction queries_hook(const char *name);
void queries_device_begins(const VkDeviceCreateInfo *info);
void queries_device_is_made(void);
int has_profiling_lock(void);
void queries_submit(const Recording *recording);
void queries_device_ends(void);

/* VK_AMD_gpa_interface, as far as it is used here. */
enum { GPA_FEATURES = 1000133000, GPA_PROPERTIES = 1000133001, GPA_PROPERTIES_2 = 1000133005 };
enum { GPA_CLOCK_MODE_INFO = 1000133004, GPA_DEFAULT_CLOCKS = 0, GPA_PROFILING_CLOCKS = 2 };
enum { GPA_TIMING_SAMPLE = 2 };
/* Every other event counts groups. */
enum { VERTICES_EVENT = 9999 };

typedef struct AmdSession AmdSession;

typedef struct {
    VkBaseOutStructure base;
    VkBool32 counters, streaming, tracing, clock_modes;
} AmdFeatures;

typedef struct {
    uint32_t block, instance, event;
} AmdCounter;

typedef struct {
    VkBaseInStructure base;
    uint32_t type, options[4], counter_count;
    const AmdCounter *counters;
} AmdSampleInfo;

#endif

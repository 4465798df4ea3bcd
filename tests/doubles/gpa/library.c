/* GPUPerfAPI 4.3's C interface. What the real library answers with an error, a wait or a stale value
 * is a broken rule here. See double.h. */
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

enum { OK = 0, NOT_READY = 1, FAILED = -23, MAJOR_MISMATCH = -29, MINOR_MISMATCH = -30 };
enum { FLOAT64, UINT64 };
enum { PERCENT = 1, CYCLES = 2, ITEMS = 5, NANOSECONDS = 7 };
enum { GFX103 = 8, GFX11 = 9, NOT_FOUND = -11 };
enum { CLOCKS_ALONE = 0x8, HARDWARE_COUNTERS = 0x80, OPEN_INFO_2 = 0x10000000, FUNCTIONS = 72, FUNCTIONS_OF_4_0 = 67 };

/* Each is `base` + `scale` times its event. Two that need the same block take a pass each. */
static const struct Counter {
    const char *name, *group, *description;
    uint32_t type, usage, event, block, passes;
    double base, scale;
} counters[] = {
    {"VsGsBusy", "Timing", "Vertex work's share.", FLOAT64, PERCENT, VERTICES_EVENT, 1, 1, 0, 5},
    {"CSBusy", "Timing", "Compute work's share.", FLOAT64, PERCENT, 0, 2, 1, 0, 2.5},
    {"CSTime", "Timing", "Compute work's time.", FLOAT64, NANOSECONDS, 0, 2, 2, 0, 1},
    {"CSThreadGroupsLaunched", "ComputeShader", "Groups.", FLOAT64, ITEMS, 0, 3, 1, 0, 1},
    {"CSWavefrontsLaunched", "ComputeShader", "Waves.", FLOAT64, ITEMS, 0, 3, 1, 0, 2},
    {"CSVALUInsts", "ComputeShader", "An average.", FLOAT64, ITEMS, 0, 4, 1, 7, 0},
    {"VsGsVerticesIn", "VertexGeometry", "Vertices.", UINT64, ITEMS, VERTICES_EVENT, 5, 1, 0, 1},
    {"L2CacheHit", "MemoryCache", "Hits' share.", FLOAT64, PERCENT, 0, 6, 1, 50, 1},
    {"MemUnitStalled", "GlobalMemory", "Stalls' share.", FLOAT64, PERCENT, 0, 2, 1, 0, 1},
    {"PSBusy", "Timing", "Pixel work's share.", FLOAT64, PERCENT, VERTICES_EVENT, 7, 2, 0, 0},
    {"PSTime", "Timing", "Pixel work's time.", FLOAT64, NANOSECONDS, VERTICES_EVENT, 7, 3, 0, 0},
    {"PrimitivesIn", "PrimitiveAssembly", "Takes two passes.", FLOAT64, ITEMS, 0, 8, 2, 0, 1},
    /* The hardware's own counters. */
    {"SPI0_PERF_PS0_BUSY", "SPI0", "", UINT64, CYCLES, VERTICES_EVENT, 9, 1, 0, 1},
    {"SPI0_PERF_PS1_BUSY", "SPI0", "", UINT64, CYCLES, VERTICES_EVENT, 10, 1, 0, 4},
    {"SPI0_PERF_PS2_BUSY", "SPI0", "", UINT64, CYCLES, VERTICES_EVENT, 11, 1, 0, 2},
    {"SPI0_PERF_PS3_BUSY", "SPI0", "", UINT64, CYCLES, VERTICES_EVENT, 12, 1, 0, 0},
    {"CPF_PERF_SEL_CPF_STAT_BUSY", "CPF", "", UINT64, CYCLES, 0, 13, 1, 200, 0},
};

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    PFN_vkGetInstanceProcAddr by_instance;
    PFN_vkGetDeviceProcAddr by_device;
} OpenInfo;

/* A session stands for its one command list too. */
typedef struct {
    enum { NEW, ACTIVE, ENDED, COMPLETE } stage;
    uint32_t count, enabled[COUNT(counters)], samples, open_sample;
    AmdCounter events[COUNT(counters)];
    VkCommandBuffer buffer;
    AmdSession *amd;
} Session;

static OpenInfo context;
static int is_initialised, sessions, callers;
static Session *active;
static void (*tell)(uint32_t, const char *);

#define DRIVER(type, name) ((type (*)())context.by_device(context.device, name))

static void leave(const int *failing) {
    (void)failing;
    __atomic_sub_fetch(&callers, 1, __ATOMIC_SEQ_CST);
}

static int enter(const char *call) {
    char word[64];
    require(__atomic_add_fetch(&callers, 1, __ATOMIC_SEQ_CST) == 1, "one thread at a time");
    snprintf(word, sizeof word, "fail:%s;", call);
    if (has_word(word) && tell) tell(1, "The double was told to fail.");
    return has_word(word);
}

#define ENTER                                                            \
    __attribute__((cleanup(leave))) const int failing = enter(__func__); \
    if (failing) return FAILED

static int register_logging(uint32_t kinds, void (*callback)(uint32_t, const char *)) {
    tell = kinds & 1 ? callback : NULL;
    return OK;
}

static int initialize(uint32_t flags) {
    ENTER;
    require(!flags && !is_initialised++, "it is initialised once");
    return OK;
}

static int open_context(const OpenInfo *info, uint32_t flags, void **id) {
    ENTER;
    require(is_initialised && !context.device, "there is one context");
    require(flags == (CLOCKS_ALONE | HARDWARE_COUNTERS | OPEN_INFO_2),
            "a layer gives its functions, and the library pins no clocks");
    static const char *const wanted[] = {
        "vkGetPhysicalDeviceProperties",       "vkGetPhysicalDeviceQueueFamilyProperties",
        "vkGetPhysicalDeviceMemoryProperties", "vkGetPhysicalDeviceFeatures",
        "vkGetBufferMemoryRequirements",       "vkGetPhysicalDeviceProperties2KHR",
    };
    for (size_t at = 0; at < COUNT(wanted); at++)
        require(info->by_instance(info->instance, wanted[at]) != NULL, wanted[at]);
    AmdFeatures gpa = {.base.sType = (VkStructureType)GPA_FEATURES};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &gpa};
    ((PFN_vkGetPhysicalDeviceFeatures2)info->by_instance(
        info->instance, "vkGetPhysicalDeviceFeatures2KHR"))(info->physical, &features);
    require(gpa.counters && info->by_device(info->device, "vkCreateGpaSessionAMD"),
            "the device has the extensions");
    context = *info;
    *id = &context;
    return OK;
}

static int close_context(const void *id) {
    ENTER;
    require(id == &context && context.device && !sessions, "every session is deleted");
    context.device = VK_NULL_HANDLE;
    fprintf(stderr, "double: context closed\n");
    return OK;
}

static int get_count(const Session *session, uint32_t *count) {
    ENTER;
    require(session != (void *)&context, "counters belong to a session");
    *count = COUNT(counters);
    return OK;
}

#define GETTER(field, type)                                                     \
    static int get_##field(const Session *session, uint32_t index, type *out) { \
        ENTER;                                                                  \
        require(session && index < COUNT(counters), "the counter exists");      \
        *out = counters[index].field;                                           \
        return OK;                                                              \
    }
GETTER(name, const char *)
GETTER(group, const char *)
GETTER(description, const char *)
GETTER(type, uint32_t)
GETTER(usage, uint32_t)

static int get_index(const Session *session, const char *name, uint32_t *index) {
    ENTER;
    for (*index = 0; session && *index < COUNT(counters); ++*index)
        if (!strcmp(counters[*index].name, name)) return OK;
    return NOT_FOUND;
}

static int get_generation(const void *id, uint32_t *generation) {
    ENTER;
    require(id == &context && context.device, "the context is open");
    *generation = amd_needs_clock_mode() ? GFX11 : GFX103;
    return OK;
}

static int create_session(const void *id, uint32_t type, Session **out) {
    ENTER;
    require(id == &context && context.device && !type, "the context is open, for discrete counters");
    require(!active, "the scheduler is not made anew under an active session");
    sessions++;
    *out = calloc(1, sizeof **out);
    return OK;
}

static int delete_session(Session *session) {
    ENTER;
    require(session != active, "an active session is not deleted");
    if (session->amd) DRIVER(void, "vkDestroyGpaSessionAMD")(context.device, session->amd, NULL);
    sessions--;
    free(session);
    return OK;
}

static int enable(Session *session, uint32_t index) {
    ENTER;
    require(session->stage == NEW && index < COUNT(counters), "counters are enabled first");
    for (uint32_t at = 0; at < session->count; at++)
        require(session->enabled[at] != index, "a counter is enabled once");
    session->events[session->count].event = counters[index].event;
    session->enabled[session->count++] = index;
    return OK;
}

static int disable_all(Session *session) {
    ENTER;
    require(session->stage == NEW, "counters are disabled first");
    session->count = 0;
    return OK;
}

static uint32_t passes(const Session *session) {
    uint32_t by_block[COUNT(counters)] = {0}, most = 0;
    for (uint32_t at = 0; at < session->count; at++) {
        const struct Counter *counter = &counters[session->enabled[at]];
        by_block[counter->block] += counter->passes;
        if (by_block[counter->block] > most) most = by_block[counter->block];
    }
    return most;
}

static int get_passes(const Session *session, uint32_t *out) {
    ENTER;
    *out = passes(session);
    return OK;
}

static int begin_session(Session *session) {
    ENTER;
    require(!active && session->stage == NEW, "one session is active at a time");
    require(passes(session) == 1, "a session has one pass, as nothing is run twice");
    (active = session)->stage = ACTIVE;
    return OK;
}

static int deactivate(Session *session) {
    require(active == session, "the active session ends");
    session->stage = ENDED;
    active = NULL;
    return OK;
}

static int end_session(Session *session) {
    ENTER;
    return deactivate(session);
}

static int begin_list(Session *session, uint32_t pass, VkCommandBuffer buffer, uint32_t type,
                      Session **list) {
    ENTER;
    require(session == active && !pass && type == 1 && !session->amd && !*list, "a primary list");
    DRIVER(VkResult, "vkCreateGpaSessionAMD")(context.device, NULL, NULL, &session->amd);
    DRIVER(VkResult, "vkCmdBeginGpaSessionAMD")(session->buffer = buffer, session->amd);
    *list = session;
    return OK;
}

static int end_list(Session *list) {
    ENTER;
    return DRIVER(VkResult, "vkCmdEndGpaSessionAMD")(list->buffer, list->amd);
}

static int begin_sample(uint32_t id, Session *list) {
    ENTER;
    require(id == list->samples++, "each sample has an id of its own");
    AmdSampleInfo info = {.counter_count = list->count, .counters = list->events};
    return DRIVER(VkResult, "vkCmdBeginGpaSampleAMD")(list->buffer, list->amd, &info,
                                                      &list->open_sample);
}

static int end_sample(Session *list) {
    ENTER;
    DRIVER(void, "vkCmdEndGpaSampleAMD")(list->buffer, list->amd, list->open_sample);
    return OK;
}

static int is_complete(Session *session) {
    ENTER;
    require(session->stage == ENDED, "a session is read once, after its end");
    if (DRIVER(VkResult, "vkGetGpaSessionStatusAMD")(context.device, session->amd)) return NOT_READY;
    session->stage = COMPLETE;
    return OK;
}

static int get_result(const Session *session, uint32_t id, size_t size, uint64_t *out) {
    ENTER;
    require(session->stage == COMPLETE, "no result is waited for");
    require(size == session->count * sizeof *out, "a result has room for each counter");
    DRIVER(VkResult, "vkGetGpaSessionResultsAMD")(context.device, session->amd, id, &size, out);
    for (uint32_t at = 0; at < session->count; at++) {
        const struct Counter *counter = &counters[session->enabled[at]];
        double value = counter->base + counter->scale * (double)out[at];
        if (counter->type == FLOAT64) memcpy(&out[at], &value, sizeof value);
        else out[at] = (uint64_t)value;
    }
    return OK;
}

static int unexpected(void) {
    require(0, "only the functions that the double has are called");
    return FAILED;
}

EXPORT int GpaGetFuncTable(uint32_t *versions) {
    void *table[FUNCTIONS] = {
        [1] = register_logging, [2] = initialize,       [4] = open_context,    [5] = close_context,
        [10] = get_count,       [11] = get_name,        [13] = get_group,      [14] = get_description,
        [15] = get_type,        [16] = get_usage,       [21] = create_session, [22] = delete_session,
        [23] = begin_session,   [24] = end_session,     [26] = deactivate,     [42] = enable,
        [47] = disable_all,     [48] = get_passes,      [52] = begin_list,     [53] = end_list,
        [54] = begin_sample,    [55] = end_sample,      [60] = is_complete,    [62] = get_result,
        [12] = get_index,       [66] = get_generation,
    };
    for (size_t at = 0; at < FUNCTIONS; at++)
        if (!table[at]) table[at] = unexpected;
    size_t header = 2 * sizeof *versions, functions = has_word("old") ? FUNCTIONS_OF_4_0 : FUNCTIONS;
    if (versions[0] != 4) return MAJOR_MISMATCH;
    if (versions[1] > header + functions * sizeof *table) return MINOR_MISMATCH;
    memcpy(versions + 2, table, versions[1] - header);
    return OK;
}

/* VK_KHR_performance_query. See double.h. */
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

#define NEXT(name) ((PFN_##name)next(#name))
#define KIND(unit, scope, storage)                                                       \
    VK_PERFORMANCE_COUNTER_UNIT_##unit##_KHR, VK_PERFORMANCE_COUNTER_SCOPE_##scope##_KHR, \
        VK_PERFORMANCE_COUNTER_STORAGE_##storage##_KHR

enum { MOST_POOLS = 256 };

/* Each is the sum of what it is scaled by. Two that need the same block take a pass each. */
static const struct Counter {
    const char *name;
    VkPerformanceCounterUnitKHR unit;
    VkPerformanceCounterScopeKHR scope;
    VkPerformanceCounterStorageKHR storage;
    uint32_t block, passes;
    double groups, vertices, submission;
} counters[] = {
    {"Waves", KIND(GENERIC, COMMAND, FLOAT64), 0, 1, 2, 0, 0},
    {"Groups", KIND(GENERIC, COMMAND, UINT32), 0, 1, 1, 0, 0},
    {"Vertices", KIND(GENERIC, COMMAND, UINT64), 1, 1, 0, 1, 0},
    {"Debt", KIND(GENERIC, COMMAND, INT32), 2, 1, -1, 0, 0},
    {"Deep debt", KIND(GENERIC, COMMAND, INT64), 3, 1, -1e10, 0, 0},
    {"VALU Busy", KIND(PERCENTAGE, COMMAND, FLOAT32), 4, 1, 2.5, 5, 0},
    /* RADV gives its hit ratios this unit. */
    {"L0 cache hit ratio", KIND(BYTES, COMMAND, FLOAT64), 5, 1, 3, 0, 0},
    {"Submission", KIND(GENERIC, COMMAND, UINT64), 6, 1, 0, 0, 1},
    {"Two passes", KIND(GENERIC, COMMAND, UINT64), 7, 2, 1, 0, 0},
    {"Whole passes", KIND(GENERIC, RENDER_PASS, UINT64), 8, 1, 1, 1, 0},
    {"Whole buffers", KIND(GENERIC, COMMAND_BUFFER, UINT64), 9, 1, 1, 1, 0},
};

static struct Pool {
    VkQueryPool handle;
    uint32_t counter_count, indices[COUNT(counters)], query_count;
    struct Query {
        Recording *recording;
        enum { UNUSED, OPEN, CLOSED } stage;
        int is_reset, is_in_pass;
        uint64_t submission;
        Work work;
    } *queries;
} pools[MOST_POOLS];

static int has_feature, has_lock, locks, most_queries, live_queries;
static VkBool32 *hidden;

/* Hides the feature until the device is made, as lavapipe 22.3 would refuse it. */
void queries_device_begins(const VkDeviceCreateInfo *info) {
    for (VkBaseOutStructure *chain = (void *)info->pNext; chain; chain = chain->pNext) {
        if (chain->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR) continue;
        hidden = &((VkPhysicalDevicePerformanceQueryFeaturesKHR *)chain)->performanceCounterQueryPools;
        has_feature = *hidden;
        *hidden = VK_FALSE;
    }
}

void queries_device_is_made(void) {
    if (hidden) *hidden = has_feature;
    hidden = NULL;
}

int has_profiling_lock(void) { return has_lock ? locks : 0; }

static int is_in_use(const struct Query *query) { return query->recording && is_pending(query->recording); }

/* With a null handle, a free one. */
static struct Pool *find(VkQueryPool handle) {
    for (size_t at = 0; at < MOST_POOLS; at++)
        if (pools[at].handle == handle) return &pools[at];
    return NULL;
}

static VkResult list(VkPhysicalDevice physical, uint32_t family, uint32_t *count,
                     VkPerformanceCounterKHR *kinds, VkPerformanceCounterDescriptionKHR *texts) {
    (void)physical, (void)family;
    require(!kinds || *count == COUNT(counters), "all counters are asked for");
    *count = COUNT(counters);
    for (uint32_t at = 0; kinds && at < *count; at++) {
        kinds[at].unit = counters[at].unit;
        kinds[at].scope = counters[at].scope;
        kinds[at].storage = counters[at].storage;
        if (!texts) continue;
        strcpy(texts[at].name, counters[at].name);
        strcpy(texts[at].category, "Double");
        strcpy(texts[at].description, "Made up.");
    }
    return VK_SUCCESS;
}

static void get_passes(VkPhysicalDevice physical, const VkQueryPoolPerformanceCreateInfoKHR *info,
                       uint32_t *most) {
    (void)physical;
    uint32_t by_block[COUNT(counters)] = {0};
    *most = 0;
    for (uint32_t at = 0; at < info->counterIndexCount; at++) {
        const struct Counter *counter = &counters[info->pCounterIndices[at]];
        by_block[counter->block] += counter->passes;
        if (by_block[counter->block] > *most) *most = by_block[counter->block];
    }
}

static VkResult acquire(VkDevice device, const VkAcquireProfilingLockInfoKHR *info) {
    (void)device;
    LOCKED;
    require(!has_lock && !info->timeout, "the lock is taken once, and not waited for");
    has_lock = !has_word("busy");
    locks++;
    return has_lock ? VK_SUCCESS : VK_TIMEOUT;
}

static void release(VkDevice device) {
    (void)device;
    LOCKED;
    require(has_lock--, "the lock is held");
    for (const struct Pool *pool = pools; pool < pools + MOST_POOLS; pool++)
        for (uint32_t at = 0; pool->handle && at < pool->query_count; at++)
            require(!is_in_use(&pool->queries[at]), "the lock is held while a buffer is pending");
    /* The kernel sets the level back as RADV lets go of its power state. */
    FILE *level = getenv("POWER_LEVEL") ? fopen(getenv("POWER_LEVEL"), "w") : NULL;
    if (level) fputs("auto\n", level), fclose(level);
    fprintf(stderr, "double: lock released\n");
}

static VkResult create(VkDevice device, const VkQueryPoolCreateInfo *info,
                       const VkAllocationCallbacks *allocator, VkQueryPool *out) {
    if (info->queryType != VK_QUERY_TYPE_PERFORMANCE_QUERY_KHR)
        return NEXT(vkCreateQueryPool)(device, info, allocator, out);
    LOCKED;
    const VkQueryPoolPerformanceCreateInfoKHR *chosen = info->pNext;
    struct Pool *pool = find(VK_NULL_HANDLE);
    uint32_t passes;
    get_passes(VK_NULL_HANDLE, chosen, &passes);
    require(has_feature, "performanceCounterQueryPools is enabled");
    require(pool && passes == 1, "a pool has one pass, as nothing is run twice");
    *pool = (struct Pool){.counter_count = chosen->counterIndexCount,
                          .query_count = info->queryCount,
                          .queries = calloc(info->queryCount, sizeof(struct Query))};
    memcpy(pool->indices, chosen->pCounterIndices, pool->counter_count * sizeof *pool->indices);
    live_queries += (int)pool->query_count;
    if (live_queries > most_queries) most_queries = live_queries;
    *out = pool->handle = (VkQueryPool)pool->queries;
    return VK_SUCCESS;
}

static void destroy(VkDevice device, VkQueryPool handle, const VkAllocationCallbacks *allocator) {
    LOCKED;
    struct Pool *pool = find(handle);
    if (!pool) return NEXT(vkDestroyQueryPool)(device, handle, allocator);
    for (uint32_t at = 0; at < pool->query_count; at++)
        require(!is_in_use(&pool->queries[at]), "a pool outlives its work");
    live_queries -= (int)pool->query_count;
    free(pool->queries);
    pool->handle = VK_NULL_HANDLE;
}

static void reset(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count) {
    LOCKED;
    struct Pool *pool = find(handle);
    if (!pool) {
        const char *name = next("vkResetQueryPool") ? "vkResetQueryPool" : "vkResetQueryPoolEXT";
        return ((PFN_vkResetQueryPool)next(name))(device, handle, first, count);
    }
    require(count && first + count <= pool->query_count, "the queries exist");
    for (struct Query *query = pool->queries + first; count--; query++) {
        require(!is_in_use(query), "no query is reset while in use");
        query->is_reset = 1;
        query->submission = 0;
    }
}

static void begin(VkCommandBuffer buffer, VkQueryPool handle, uint32_t slot, VkFlags flags) {
    LOCKED;
    struct Pool *pool = find(handle);
    if (!pool) return NEXT(vkCmdBeginQuery)(buffer, handle, slot, flags);
    Recording *now = recording(buffer);
    require(has_lock && now->was_begun_with_lock, "the lock is taken before the buffer is begun");
    require(!now->pool || now->pool == pool, "a buffer has one pool");
    require(slot < pool->query_count && pool->queries[slot].recording != now, "a fresh query");
    require(!is_in_use(&pool->queries[slot]), "no other buffer's query is taken");
    require(!now->open_queries++, "queries don't nest");
    for (uint32_t at = 0; at < pool->counter_count; at++) {
        VkPerformanceCounterScopeKHR scope = counters[pool->indices[at]].scope;
        require(scope == VK_PERFORMANCE_COUNTER_SCOPE_COMMAND_KHR ||
                    (scope == VK_PERFORMANCE_COUNTER_SCOPE_RENDER_PASS_KHR && !now->is_in_pass),
                "each counter's scope is kept");
    }
    now->pool = pool;
    now->queries++;
    pool->queries[slot].recording = now;
    pool->queries[slot].stage = OPEN;
    pool->queries[slot].is_in_pass = now->is_in_pass;
    pool->queries[slot].work = now->work;
}

static void end(VkCommandBuffer buffer, VkQueryPool handle, uint32_t slot) {
    LOCKED;
    struct Pool *pool = find(handle);
    if (!pool) return NEXT(vkCmdEndQuery)(buffer, handle, slot);
    struct Query *query = &pool->queries[slot];
    require(query->stage == OPEN && query->is_in_pass == recording(buffer)->is_in_pass,
            "a query ends where it began");
    recording(buffer)->open_queries--;
    query->stage = CLOSED;
    query->work = since(recording(buffer), query->work);
}

void queries_submit(const Recording *one) {
    const struct Pool *pool = one->pool;
    if (!pool) return;
    int queries = 0;
    require(pool->handle && has_profiling_lock() == one->was_begun_with_lock,
            "the pool is there, and the lock has been held since the buffer was begun");
    for (struct Query *query = pool->queries; query < pool->queries + pool->query_count; query++) {
        if (query->recording != one) continue;
        queries++;
        require(query->stage == CLOSED && query->is_reset, "a query is reset before each execution");
        query->is_reset = 0;
        query->submission = one->submission;
    }
    require(queries == one->queries, "a buffer that runs has all its queries still");
}

static VkPerformanceCounterResultKHR result(const struct Counter *counter, const struct Query *query) {
    double value = counter->groups * (double)query->work.groups +
                   counter->vertices * (double)query->work.vertices +
                   counter->submission * (double)query->submission;
    /* The rest of a narrow value's place holds anything. */
    VkPerformanceCounterResultKHR out = {.uint64 = 0xa5a5a5a5a5a5a5a5};
    switch (counter->storage) {
        case VK_PERFORMANCE_COUNTER_STORAGE_INT32_KHR: out.int32 = (int32_t)value; break;
        case VK_PERFORMANCE_COUNTER_STORAGE_INT64_KHR: out.int64 = (int64_t)value; break;
        case VK_PERFORMANCE_COUNTER_STORAGE_UINT32_KHR: out.uint32 = (uint32_t)value; break;
        case VK_PERFORMANCE_COUNTER_STORAGE_UINT64_KHR: out.uint64 = (uint64_t)value; break;
        case VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR: out.float32 = (float)value; break;
        default: out.float64 = value;
    }
    return out;
}

static VkResult get_results(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count,
                            size_t size, void *data, VkDeviceSize stride, VkFlags flags) {
    const struct Pool *pool = find(handle);
    if (!pool)
        return NEXT(vkGetQueryPoolResults)(device, handle, first, count, size, data, stride, flags);
    LOCKED;
    VkPerformanceCounterResultKHR *out = data;
    require(!flags && stride == pool->counter_count * sizeof *out && size >= count * stride,
            "results are not waited for, and have their room");
    static int asked;
    if (has_word("lost") || !has_run(pool->queries[first].recording)) return VK_NOT_READY;
    if (has_word("late") && !asked++) return VK_NOT_READY;
    for (const struct Query *query = pool->queries + first; count--; query++) {
        /* Those of a multiview pass's later views are never begun, and hold 0. */
        require(query->submission || query->is_reset, "a query that is read has run");
        for (uint32_t at = 0; at < pool->counter_count; at++)
            *out++ = result(&counters[pool->indices[at]], query);
    }
    return VK_SUCCESS;
}

void queries_device_ends(void) {
    require(!has_lock, "the lock is released");
    if (most_queries) fprintf(stderr, "double: most queries %d\n", most_queries);
    for (size_t at = 0; at < MOST_POOLS; at++) require(!pools[at].handle, "every pool is destroyed");
}

PFN_vkVoidFunction queries_hook(const char *name) {
    if (!has_word("queries")) return NULL;
    HOOK("vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR", list);
    HOOK("vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR", get_passes);
    HOOK("vkAcquireProfilingLockKHR", acquire);
    HOOK("vkReleaseProfilingLockKHR", release);
    HOOK("vkCreateQueryPool", create);
    HOOK("vkDestroyQueryPool", destroy);
    HOOK("vkResetQueryPool", reset);
    HOOK("vkResetQueryPoolEXT", reset);
    HOOK("vkCmdBeginQuery", begin);
    HOOK("vkCmdEndQuery", end);
    HOOK("vkGetQueryPoolResults", get_results);
    return NULL;
}

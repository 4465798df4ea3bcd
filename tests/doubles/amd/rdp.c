/* The Radeon Developer Panel's capture API, in a later version with a longer table. See double.h. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "double.h"

enum { NOT_READY = 1, FAILURE = -2, VERSION_MISMATCH = -7, PROFILING = 1 };
enum { DIRECT3D_12 = 1, VULKAN = 4, OPENCL = 5, LOG_ERROR = 4 };

struct ProcessInfo {
    char path[1024];
    uint32_t id;
};

struct InitParams {
    uint8_t (*filter)(void *, const struct ProcessInfo *, uint32_t);
    void *filter_data;
    void (*log)(void *, uint32_t, const char *, uint32_t, const char *);
    void *log_data, *remote_host;
};

/* A connection's id is its API's number here. */
struct Connection {
    uintptr_t id;
    uint32_t api;
};

struct EnableParams {
    uint32_t feature;
    void (*finished)(void *, uint32_t, void *, int, uint64_t, const uint8_t *);
    void *user_data;
};

static enum { NEW, LIVE, DESTROYED } context;
static struct InitParams init;
static struct EnableParams enabled;
static int lists;

static int fail(void) {
    if (init.log) init.log(init.log_data, LOG_ERROR, "Double", 0, "The double was told to fail.");
    return FAILURE;
}

/* Without a filter, every API of this process connects. */
static int connects(uint32_t pid, uint32_t api) {
    struct ProcessInfo process = {"/some/game", pid};
    return init.filter ? init.filter(init.filter_data, &process, api) : pid == (uint32_t)getpid();
}

void deliver(const uint8_t *data, size_t size) {
    enabled.finished(enabled.user_data, PROFILING, NULL, is_mode("fail:poll") ? FAILURE : 0, size, data);
}

static void require_live(const void *handle) {
    require(handle == &context && context == LIVE, "calls come between initialize and destroy");
}

static int initialize(const struct InitParams *params, void **out) {
    require(context == NEW, "there is one context");
    require(!driver_has_instance(), "initialize comes before the instance");
    init = *params;
    require(!init.remote_host && !connects((uint32_t)getpid() + 1, VULKAN), "only this process is traced");
    if (enter("init")) return fail();
    context = LIVE;
    *out = &context;
    return 0;
}

static int enable_feature(const void *handle, const struct EnableParams *params) {
    require_live(handle);
    require(!driver_has_instance(), "features are enabled before the process connects");
    require(params->feature == PROFILING && params->finished, "the feature is profiling");
    enabled = *params;
    return 0;
}

static void destroy(const void *handle) {
    require_live(handle);
    require(!lists, "each list of connections is freed");
    context = DESTROYED;
    enter("finish");
}

static void get_default_params(uint64_t *params) { memset(params, 0, 48); }

static void set_params(const void *handle, const uint64_t *params) {
    require_live(handle);
    require(!params[1] && !params[2], "no tags are given");
}

/* The process uses Direct3D and OpenCL too, and did so first. */
static void get_connections(const void *handle, uint32_t feature, struct Connection **out, uint64_t *count) {
    static const uint32_t apis[] = {DIRECT3D_12, VULKAN, OPENCL};
    require_live(handle);
    require(feature == PROFILING, "the feature is profiling");
    *out = calloc(3, sizeof **out);
    lists++;
    *count = 0;
    for (int at = 0; at < 3; at++)
        if (connects((uint32_t)getpid(), apis[at])) (*out)[(*count)++] = (struct Connection){apis[at], apis[at]};
}

static void free_list(void *list) {
    lists--;
    free(list);
}

static int begin_trace(const void *handle, uintptr_t connection) {
    require_live(handle);
    if (!connection) connection = connects((uint32_t)getpid(), DIRECT3D_12) ? DIRECT3D_12 : VULKAN;
    require(enabled.finished && connection == VULKAN, "profiling is enabled, and the connection is Vulkan's");
    return enter("trigger") ? fail() : driver_request(0, 0, 0) ? 0 : NOT_READY;
}

static int abort_trace(const void *handle) {
    require_live(handle);
    driver_abort();
    return 0;
}

static void forbidden(void) { require(0, "no other function is called"); }

typedef void (*Function)(void);

EXPORT int RdpCaptureGetFnTable(uint32_t major, uint32_t minor, uint32_t patch, Function *out) {
    (void)minor;
    (void)patch;
    if (enter("table")) return FAILURE;
    if (major != 1 || is_mode("version")) return VERSION_MISMATCH;
    for (int at = 0; at < 200; at++) out[at] = forbidden;
    out[0] = (Function)initialize;
    out[1] = (Function)enable_feature;
    out[3] = (Function)destroy;
    out[4] = (Function)free_list;
    out[10] = (Function)get_connections;
    out[14] = (Function)get_default_params;
    out[15] = (Function)set_params;
    out[16] = (Function)begin_trace;
    out[17] = (Function)abort_trace;
    return 0;
}

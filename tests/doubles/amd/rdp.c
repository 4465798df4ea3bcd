/* The Radeon Developer Panel's capture API, in a later version with a longer table. See double.h. */
#include <string.h>

#include "double.h"

enum { NOT_READY = 1, FAILURE = -2, VERSION_MISMATCH = -7, PROFILING = 1 };

struct EnableParams {
    uint32_t feature;
    void (*finished)(void *, uint32_t, void *, int, uint64_t, const uint8_t *);
    void *user_data;
};

static enum { NEW, LIVE, DESTROYED } context;
static struct EnableParams enabled;

void deliver(const uint8_t *data, size_t size) {
    enabled.finished(enabled.user_data, PROFILING, NULL, is_mode("fail:poll") ? FAILURE : 0, size, data);
}

static void require_live(const void *handle) {
    require(handle == &context && context == LIVE, "calls come between initialize and destroy");
}

static int initialize(void *const *params, void **out) {
    require(context == NEW, "there is one context");
    require(!driver_has_instance(), "initialize comes before the instance");
    require(!params[0] && !params[4], "only this process is traced");
    if (enter("init")) return FAILURE;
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
    context = DESTROYED;
    enter("finish");
}

static void get_default_params(uint64_t *params) { memset(params, 0, 48); }

static void set_params(const void *handle, const uint64_t *params) {
    require_live(handle);
    require(!params[1] && !params[2], "no tags are given");
}

static int begin_trace(const void *handle, const void *connection) {
    require_live(handle);
    require(enabled.finished && !connection, "profiling is enabled, for the first connection");
    return enter("trigger") ? FAILURE : driver_request(0, 0, 0) ? 0 : NOT_READY;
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
    out[14] = (Function)get_default_params;
    out[15] = (Function)set_params;
    out[16] = (Function)begin_trace;
    out[17] = (Function)abort_trace;
    return 0;
}

/* DevDriverAPI, whose table has the version VERSION. See double.h. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "double.h"

#ifndef VERSION
#define VERSION 2
#endif

enum { FAILED = -2, CAPTURE_FAILED = -5, NOT_CAPTURED = -6, INVALID_MAJOR_VERSION = -7 };

struct Options {
    const char *path;
    uint64_t begin_tag, end_tag;
};

static enum { NEW, LIVE, FINISHED } context;
static atomic_int is_captured;
static char path[4096];
static uint64_t begin_tag, end_tag;

void deliver(const uint8_t *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (file) {
        fwrite(data, 1, size, file);
        fclose(file);
    }
    is_captured = 1;
}

static void require_live(const void *handle) {
    require(handle == &context && context == LIVE, "calls come between init and finish");
}

static int init(const uint32_t *features, uint32_t count, void **out) {
    require(context == NEW, "init comes once");
    require(!driver_has_instance(), "init comes before the instance");
    require(count == 1 && features[0] == 1, "the feature is RGP");
    require(features[1] == (VERSION == 1 ? 4 : 16), "the feature has this version's size");
    if (enter("init")) return FAILED;
    context = LIVE;
    *out = &context;
    return 0;
}

static int finish(const void *handle) {
    require_live(handle);
    context = FINISHED;
    return enter("finish") ? FAILED : 0;
}

/* As in version 1's source, tags outlast their trace, and that version always goes by them. */
static int trigger(const void *handle, const struct Options *options) {
    require_live(handle);
    if (enter("trigger")) return CAPTURE_FAILED;
    if (options->begin_tag && options->end_tag) {
        begin_tag = options->begin_tag;
        end_tag = options->end_tag;
    }
    is_captured = 0;
    snprintf(path, sizeof path, "%s", options->path);
    fprintf(stderr, "amd: by %s\n", begin_tag ? "markers" : "presents");
    return driver_request(VERSION == 1 || begin_tag, begin_tag, end_tag) ? 0 : CAPTURE_FAILED;
}

static int poll(const void *handle) {
    require_live(handle);
    require(path[0], "polling follows a trigger");
    return enter("poll") ? FAILED : is_captured ? 0 : NOT_CAPTURED;
}

static void forbidden(void) { require(0, "no other function is called"); }

EXPORT int DevDriverGetFuncTable(uint32_t *out) {
    typedef void (*Function)(void);
    Function table[VERSION == 1 ? 7 : 14] = {(Function)init, (Function)finish, (Function)trigger,
                                             (Function)poll};
    for (size_t at = 4; at < sizeof table / sizeof *table; at++) table[at] = forbidden;
    if (enter("table")) return FAILED;
    if (out[0] != VERSION || is_mode("version")) return INVALID_MAJOR_VERSION;
    require(out[1] == 8 + sizeof table, "the minor version is the table's size");
    memcpy(out + 2, table, sizeof table);
    return 0;
}

/* Stands in for Nsight Graphics: Graphics Capture, or GPU Trace with -DTRACE. With -DNO_FILES it is
 * a version that doesn't name its files. It prints each call, and aborts on one that the SDK forbids.
 *
 * NSIGHT_FAIL, NSIGHT_STALL and NSIGHT_LATE name a call that fails, never returns, or returns once
 * the file "go" exists. NSIGHT_QUIRK is one of the words that are tested for below. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_PARAMETER = 5, UNSPECIFIED_ERROR = 7 };
enum { INACTIVE, ACTIVE, RECORDING, DRAINING, ERRORED };

/* Nsight's paths are wide on Windows. */
#ifdef _WIN32
#include <wchar.h>
typedef wchar_t PathChar;
#define FOLDER "."
#define PUT_PATH(out, capacity, name) swprintf(out, capacity, L"%hs", name)
#else
typedef char PathChar;
#define FOLDER getenv("HOME")
#define PUT_PATH(out, capacity, name) snprintf(out, capacity, "%s", name)
#endif

struct query { uint32_t version, answer; };
struct request { uint32_t version, delimiter, frames_before_start, frames; };
struct stop { uint32_t version, flags; void *queue, *resources; int resource_count; };
struct path { uint32_t version, index; PathChar *path; uint32_t capacity, required; };

static int is_initialized, state = ACTIVE, polls;
/* The user took two by hand before the program asked for any. */
static uint32_t files = 2;

static void require(int holds, const char *rule) {
    if (!holds) {
        fprintf(stderr, "nsight: broken rule: %s\n", rule);
        abort();
    }
}

static int is(const char *variable, const char *value) {
    const char *set = getenv(variable);
    return set && strcmp(set, value) == 0;
}

static int enter(const char *call, uint32_t version, uint32_t wanted) {
    require(version == wanted, "a struct has its version");
    require(is_initialized == (strcmp(call, "initialize") != 0), "initialize comes first, once");
    if (strcmp(call, "count") != 0 && strcmp(call, "status") != 0)
        fprintf(stderr, "nsight: %s\n", call);
    while (is("NSIGHT_STALL", call) || (is("NSIGHT_LATE", call) && access("go", F_OK) != 0))
        usleep(10000);
    if (is("NSIGHT_QUIRK", "other-structs"))
        return INVALID_PARAMETER;
    return is("NSIGHT_FAIL", call) ? UNSPECIFIED_ERROR : SUCCESS;
}

#define ENTER(call, version, wanted) \
    do { \
        int result = enter(call, version, wanted); \
        if (result != SUCCESS) \
            return result; \
    } while (0)

static const char *file_name(uint32_t index) {
    static char name[4096];
    snprintf(name, sizeof name, "%s/nsight's %u", FOLDER, index);
    return name;
}

static void append(const char *format, ...) {
    FILE *file = fopen(file_name(files), "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
}

static int begin(int next) {
    require(state == ACTIVE, "one capture at a time, and only when active");
    state = next;
    polls = 0;
    append("file %u", files);
    return SUCCESS;
}

static int end(void) {
    require(state == RECORDING, "a stop follows a start");
    state = is("NSIGHT_QUIRK", "errored") ? ERRORED : DRAINING;
    return SUCCESS;
}

#ifdef TRACE
#define EXPORT(verb, rest) NGFX_GPUTrace_##verb##Trace##rest

int NGFX_GPUTrace_GetStatus(struct query *query) {
    ENTER("status", query->version, 0x10008);
    query->answer = state;
    return SUCCESS;
}

int EXPORT(Stop, Vulkan)(struct stop *stop) {
    ENTER("stop", stop->version, 0x10020);
    require(stop->flags == 0 && stop->resource_count == 0, "a stop that can't deadlock");
    append("%s", stop->queue ? ", to the queue's end" : "");
    return end();
}
#else
#define EXPORT(verb, rest) NGFX_GraphicsCapture_##verb##Capture##rest

int EXPORT(Request, Vulkan)(struct request *request) {
    ENTER("request", request->version, 0x10010);
    require(request->delimiter == 0 && request->frames_before_start == 0 && request->frames == 1,
            "one frame, from the next present");
    return begin(DRAINING);
}

int EXPORT(Stop, Vulkan)(uint32_t *version) {
    ENTER("stop", *version, 0x10004);
    return end();
}
#endif

#ifndef NO_SDK
int EXPORT(Initialize, ActivityVulkan)(uint32_t *version) {
    ENTER("initialize", *version, 0x10004);
    is_initialized = 1;
    state = is("NSIGHT_QUIRK", "inactive") ? INACTIVE : ACTIVE;
    return SUCCESS;
}
#endif

int EXPORT(Start, Vulkan)(uint32_t *version) {
    ENTER("start", *version, 0x10004);
    return begin(RECORDING);
}

#ifndef NO_FILES
/* A file exists from the start, and is whole only some polls after the end. */
int EXPORT(Get, FileCount)(struct query *query) {
    ENTER("count", query->version, 0x10008);
    if (state == DRAINING && !is("NSIGHT_QUIRK", "never-writes") && ++polls == 3) {
        append(", whole");
        files += is("NSIGHT_QUIRK", "two-files") ? 2 : 1;
        state = ACTIVE;
    }
    query->answer = files;
    return SUCCESS;
}

int EXPORT(Get, FilePath)(struct path *path) {
    ENTER("path", path->version, 0x10018);
    require(path->index < files, "a path is asked for once its file is whole");
    const char *name = is("NSIGHT_QUIRK", "remote") ? "/on/another/host" : file_name(path->index);
    /* The whole of the stated capacity is the library's to write. */
    memset(path->path, 0, path->capacity * sizeof *path->path);
    path->required = PUT_PATH(path->path, path->capacity, name) + 1;
    return SUCCESS;
}
#endif

/* vkshutter.h: lets a program tell the vkshutter layer when to capture. MIT licensed.
 *
 * Copy this file into a C99 or C++11 project. There is nothing to link or to define, and any number of
 * files may include it. Every function may be called from any thread.
 *
 *     vkCreateInstance(...);
 *     vkshutter_connect();
 *     ...
 *     vkshutter_begin();
 *     record_and_submit();
 *     vkshutter_end();
 *
 * Without the layer the calls do nothing, so they can stay in a program that ships.
 */
#ifndef VKSHUTTER_H
#define VKSHUTTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__linux__)
#include <dlfcn.h>
#include <string.h>
#elif defined(_WIN32)
#include <string.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when functions are added. Any version of this header works with any version of the layer. */
#define VKSHUTTER_API_VERSION 1

/* Errors are negative. A later layer may have more of them. */
typedef int32_t vkshutter_result;
enum {
    VKSHUTTER_OK = 0,
    /* Not an error: the layer is absent or idle, or not connected, and the call did nothing. */
    VKSHUTTER_INACTIVE = 1,
    VKSHUTTER_ERROR_ALREADY_BEGUN = -1,
    VKSHUTTER_ERROR_NOT_BEGUN = -2,
    /* Nothing was submitted between the begin and the end, so there is no capture. */
    VKSHUTTER_ERROR_NO_WORK = -3,
    VKSHUTTER_ERROR_QUEUE_FULL = -4,
    VKSHUTTER_ERROR_TIMEOUT = -5,
    VKSHUTTER_ERROR_NO_CAPTURE = -6,
    VKSHUTTER_ERROR_BUFFER_TOO_SMALL = -7
};

/* Finds the layer, if the Vulkan loader has loaded it. Call it after vkCreateInstance; a call that came
 * too early can be repeated. One call serves all the files of an executable or shared library. */
static inline vkshutter_result vkshutter_connect(void);

/* Queues a capture of at least `frames` frames, which starts a few frames from now. */
static inline vkshutter_result vkshutter_trigger(uint32_t frames);

/* Captures what is submitted from now until vkshutter_end, as one frame. Record the command buffers
 * after this call too, or the labels in one-time buffers get no times. */
static inline vkshutter_result vkshutter_begin(void);

/* Returns before the files are written; see vkshutter_wait. */
static inline vkshutter_result vkshutter_end(void);

/* Whether any capture is queued, under way or being written. False while the layer is inactive. */
static inline bool vkshutter_is_capturing(void);

/* Waits until vkshutter_is_capturing is false, or gives VKSHUTTER_ERROR_TIMEOUT. */
static inline vkshutter_result vkshutter_wait(uint32_t timeout_ms);

/* Copies the absolute path of the newest sidecar into `path`, which has room for `capacity` bytes.
 * On Windows it is in UTF-8.
 * `*needed` gets the path's size with its NUL, or 0 if there is none. Either pointer may be null.
 * Unless the result is VKSHUTTER_OK, `path` is left as an empty string. */
static inline vkshutter_result vkshutter_last_capture(char *path, size_t capacity, size_t *needed);

/* ---- The rest is the implementation. Names that end in an underscore may change. ---- */

/* What the layer's vkshutter_get_table returns. Members are only ever added, at the end. */
typedef struct vkshutter_table {
    uint32_t version;
    uint32_t size;
    vkshutter_result (*trigger)(uint32_t frames);
    vkshutter_result (*begin)(void);
    vkshutter_result (*end)(void);
    uint32_t (*is_capturing)(void);
    vkshutter_result (*wait)(uint32_t timeout_ms);
    vkshutter_result (*last_capture)(char *path, size_t capacity, size_t *needed);
} vkshutter_table;

/* An older layer's table stops short of the newer members. */
#define VKSHUTTER_HAS_(table, member) ((table) && (table)->size > offsetof(vkshutter_table, member))

#if defined(__linux__)

/* Weak, so that the linker makes one variable of every file's definition. */
extern const vkshutter_table *vkshutter_connection_;
__attribute__((weak)) const vkshutter_table *vkshutter_connection_;

static inline const vkshutter_table *vkshutter_table_(void) {
    return __atomic_load_n(&vkshutter_connection_, __ATOMIC_ACQUIRE);
}

/* <link.h> declares dl_iterate_phdr and its struct only under _GNU_SOURCE, which is the program's to
 * choose. These are the struct's first members. */
struct vkshutter_library_ {
    uintptr_t address;
    const char *path;
};
extern int vkshutter_each_library_(int (*)(struct vkshutter_library_ *, size_t, void *),
                                   void *) __asm__("dl_iterate_phdr");

struct vkshutter_search_ {
    unsigned to_skip;
    char path[4096];
};

static inline int vkshutter_visit_(struct vkshutter_library_ *library, size_t size, void *data) {
    struct vkshutter_search_ *search = (struct vkshutter_search_ *)data;
    const char *path = library->path, *slash;
    size_t length;
    (void)size;
    if (!path) return 0;
    slash = strrchr(path, '/');
    length = strlen(path);
    if (strncmp(slash ? slash + 1 : path, "libvkshutter", 12) != 0) return 0;
    if (length >= sizeof search->path || search->to_skip-- > 0) return 0;
    memcpy(search->path, path, length + 1);
    return 1;
}

/* The loader may have loaded several copies, and only the one that is at work gives a table. Each is
 * opened after the walk, because dlopen inside it could deadlock with another thread's. */
static inline vkshutter_result vkshutter_connect(void) {
    struct vkshutter_search_ search;
    unsigned copy;
    for (copy = 0;; copy++) {
        const vkshutter_table *(*get_table)(void);
        const vkshutter_table *table;
        void *library, *symbol;
        search.to_skip = copy;
        if (!vkshutter_each_library_(vkshutter_visit_, &search)) return VKSHUTTER_INACTIVE;
        library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        symbol = dlsym(library, "vkshutter_get_table");
        memcpy(&get_table, &symbol, sizeof symbol);
        table = symbol ? get_table() : NULL;
        if (table) {
            __atomic_store_n(&vkshutter_connection_, table, __ATOMIC_RELEASE);
            return VKSHUTTER_OK;
        }
        dlclose(library);
    }
}

#elif defined(_WIN32)

/* The linker makes one variable of every file's definition. An aligned pointer is stored whole, and
 * the table behind it never changes. */
extern const vkshutter_table *volatile vkshutter_connection_;
__declspec(selectany) const vkshutter_table *volatile vkshutter_connection_ = NULL;

static inline const vkshutter_table *vkshutter_table_(void) { return vkshutter_connection_; }

/* As <windows.h> and <psapi.h> declare them. Including those would bring their macros into the program. */
struct HINSTANCE__;
#ifdef _WIN64
typedef long long(__stdcall *vkshutter_function_)();
#else
typedef int(__stdcall *vkshutter_function_)();
#endif
__declspec(dllimport) void *__stdcall GetCurrentProcess(void);
__declspec(dllimport) vkshutter_function_ __stdcall GetProcAddress(struct HINSTANCE__ *, const char *);
int __stdcall K32EnumProcessModules(void *, struct HINSTANCE__ **, unsigned long, unsigned long *);

/* The loader may have loaded several copies, and only the one that is at work gives a table. */
static inline vkshutter_result vkshutter_connect(void) {
    struct HINSTANCE__ *libraries[2048];
    unsigned long size, index;
    if (!K32EnumProcessModules(GetCurrentProcess(), libraries, sizeof libraries, &size)) size = 0;
    if (size > sizeof libraries) size = sizeof libraries;
    for (index = 0; index < size / sizeof *libraries; index++) {
        const vkshutter_table *(*get_table)(void);
        const vkshutter_table *table;
        vkshutter_function_ symbol = GetProcAddress(libraries[index], "vkshutter_get_table");
        memcpy(&get_table, &symbol, sizeof symbol);
        table = symbol ? get_table() : NULL;
        if (table) {
            vkshutter_connection_ = table;
            return VKSHUTTER_OK;
        }
    }
    return VKSHUTTER_INACTIVE;
}

#else /* The layer doesn't run on this system. */

static inline const vkshutter_table *vkshutter_table_(void) { return NULL; }
static inline vkshutter_result vkshutter_connect(void) { return VKSHUTTER_INACTIVE; }

#endif

static inline vkshutter_result vkshutter_trigger(uint32_t frames) {
    const vkshutter_table *table = vkshutter_table_();
    return VKSHUTTER_HAS_(table, trigger) ? table->trigger(frames) : VKSHUTTER_INACTIVE;
}

static inline vkshutter_result vkshutter_begin(void) {
    const vkshutter_table *table = vkshutter_table_();
    return VKSHUTTER_HAS_(table, begin) ? table->begin() : VKSHUTTER_INACTIVE;
}

static inline vkshutter_result vkshutter_end(void) {
    const vkshutter_table *table = vkshutter_table_();
    return VKSHUTTER_HAS_(table, end) ? table->end() : VKSHUTTER_INACTIVE;
}

static inline bool vkshutter_is_capturing(void) {
    const vkshutter_table *table = vkshutter_table_();
    return VKSHUTTER_HAS_(table, is_capturing) && table->is_capturing();
}

static inline vkshutter_result vkshutter_wait(uint32_t timeout_ms) {
    const vkshutter_table *table = vkshutter_table_();
    return VKSHUTTER_HAS_(table, wait) ? table->wait(timeout_ms) : VKSHUTTER_INACTIVE;
}

static inline vkshutter_result vkshutter_last_capture(char *path, size_t capacity, size_t *needed) {
    const vkshutter_table *table = vkshutter_table_();
    if (path && capacity > 0) path[0] = '\0';
    if (needed) *needed = 0;
    return VKSHUTTER_HAS_(table, last_capture) ? table->last_capture(path, capacity, needed)
                                               : VKSHUTTER_INACTIVE;
}

#ifdef __cplusplus
}
#endif

#endif

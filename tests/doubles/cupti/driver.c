/* The CUDA driver, and the rules that hold for every call. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "double.h"

static pid_t owner;
static int alive, has_cuda, has_profiler;

int is_mode(const char *mode) {
    const char *set = getenv("CUPTI_DOUBLE");
    return set && !strcmp(set, mode);
}

void require(int condition, const char *rule) {
    if (!condition) {
        fprintf(stderr, "cupti: broken rule: %s\n", rule);
        abort();
    }
}

int enter(const char *call) {
    require(gettid() != getpid(), "the program's thread makes no call");
    require(!owner || owner == getpid(), "a forked child makes no call");
    require(!strncmp(call, "cu", 2) || has_cuda, "cuInit comes first");
    require(!strncmp(call, "cu", 2) || !strcmp(call, "Initialize") || has_profiler, "the profiler is initialised");
    const char *set = getenv("CUPTI_DOUBLE");
    size_t length = strlen(call);
    return set && !strncmp(set, call, length) && set[length] == '=' ? atoi(set + length + 1) : 0;
}

void count_alive(int change) { __atomic_add_fetch(&alive, change, __ATOMIC_SEQ_CST); }

static void exiting(void) {
    require(owner != getpid() || !__atomic_load_n(&alive, __ATOMIC_SEQ_CST), "all is freed before CUPTI's destructors run");
}

EXPORT int cuDriverGetVersion(int *version) {
    *version = is_mode("old") ? 12080 : 13000;
    return enter("cuDriverGetVersion");
}

EXPORT int cuInit(unsigned flags) {
    require(!flags, "cuInit has no flags");
    fputs("cupti: cuInit\n", stderr);
    int status = enter("cuInit");
    has_cuda = !status;
    owner = getpid();
    return status;
}

EXPORT int cuDeviceGetCount(int *count) {
    require(has_cuda, "cuInit comes first");
    *count = 2;
    return 0;
}

EXPORT int cuDeviceGet(int *device, int ordinal) {
    *device = 100 + ordinal;
    return 0;
}

EXPORT int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
    require(device == 100 || device == 101, "the device is one that cuDeviceGet gave");
    const char *hex = getenv("CUPTI_DOUBLE_UUID");
    memset(uuid, 0xee, 16);
    for (int i = 0; device == 100 + OUR_DEVICE && hex && i < 16; i++)
        uuid[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return 0;
}

FUNCTION(Profiler, Initialize, private, ) {
    (void)p;
    has_profiler = 1;
    return atexit(exiting);
}

FUNCTION(Device, GetChipName, name, size_t device; const char *name;) {
    require(p->device == OUR_DEVICE, "the device is the one with the UUID");
    p->name = is_mode("turing") ? "TU104" : "GH100";
    return 0;
}

/* A double for NVIDIA's CUPTI and for the CUDA driver, as one library whose soname is the driver's.
 *
 * It does what CUPTI 13.0 was seen to do on an H100: samples are stamped by the wall clock, the first
 * after a start reaches back in time, what doesn't fit in the image is lost, an overflow lasts until
 * the sampler is disabled, and a struct longer than the library's own is refused. Its GPU works at
 * constant rates, which host.c lists. A call out of order, from the main thread or from a forked child
 * aborts the program, as does an exit with anything left alive.
 *
 * The second of its two devices has the UUID in $CUPTI_DOUBLE_UUID. $CUPTI_DOUBLE is one of these:
 *
 *   CALL=N    that call, such as SetConfig, gives status N
 *   overflow  the first sampler to be started twice overflows after 20 ms
 *   large     a sample grows with its metrics, as on an H100, rather than always taking 3,000 bytes
 *   turing    the chip has no timer
 *   future    the chip is known only by its counter availability image
 *   wsl       CUPTI's clock is the raw monotonic one
 *   old       the driver is CUDA 12's */
#ifndef DOUBLE_H
#define DOUBLE_H

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { INVALID_PARAMETER = 1, INVALID_OPERATION = 7, OUT_OF_MEMORY = 8, OUR_DEVICE = 1 };

/* Defines `cupti<group><call>`, whose parameters `p` have these fields and end with `last`. */
#define FUNCTION(group, call, last, fields)                                                     \
    typedef struct {                                                                            \
        size_t struct_size;                                                                     \
        void *private;                                                                          \
        fields                                                                                  \
    } call##Params;                                                                             \
    static int call(call##Params *p);                                                           \
    EXPORT int cupti##group##call(call##Params *p) {                                            \
        require(!p->private, "pPriv is null");                                                  \
        if (p->struct_size != offsetof(call##Params, last) + sizeof p->last)                    \
            return INVALID_PARAMETER;                                                           \
        int status = enter(#call);                                                              \
        return status ? status : call(p);                                                       \
    }                                                                                           \
    static int call(call##Params *p)

/* A counter data image. A config image is a `Counters`. */
typedef uint32_t Counters;
typedef struct {
    uint64_t start, end, padding[6];
} Sample;
typedef struct {
    Counters counters;
    size_t room, count;
    Sample samples[];
} Image;

int is_mode(const char *mode);
void require(int condition, const char *rule);
/* Checks the caller, and gives the status that the call is to fail with, or 0. */
int enter(const char *call);
/* Host objects and samplers. */
void count_alive(int change);

/* The raw counters that these metrics need, or 0 if one is unknown. */
Counters counters_for(const char *const *names, size_t count);
size_t passes_for(Counters counters);
/* The size that a sample of these metrics is said to have. An image holds more than that suggests. */
size_t sample_bytes(const char *const *names, size_t count);

#endif

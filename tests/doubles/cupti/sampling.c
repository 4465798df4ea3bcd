/* The GPU's side: one sampler at a time. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "double.h"

typedef struct {
    int is_enabled, starts, is_started, has_overflowed;
    Counters configured, sized;
    uint64_t interval, started_at, last_end, next_end;
} Sampler;

static Sampler only;
static int overflows;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(is_mode("wsl") ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

EXPORT int cuptiGetTimestamp(uint64_t *ns) {
    *ns = now();
    return 0;
}

static Sampler *enabled(const Sampler *sampler) {
    require(sampler == &only && only.is_enabled, "the sampler is enabled");
    return &only;
}

FUNCTION(PmSampling, GetCounterAvailability, image, size_t device; size_t size; uint8_t *image;) {
    require(is_mode("future"), "the slow query is made only for an unknown chip");
    if (p->image)
        memset(p->image, 42, p->size);
    p->size = 8;
    return 0;
}

FUNCTION(PmSampling, Enable, sampler, size_t device; Sampler *sampler;) {
    require(p->device == OUR_DEVICE, "the device is the one with the UUID");
    if (only.is_enabled)
        return INVALID_OPERATION;
    only = (Sampler){.is_enabled = 1, .last_end = now() - 500000000};
    p->sampler = &only;
    count_alive(1);
    return 0;
}

FUNCTION(PmSampling, Disable, sampler, Sampler *sampler;) {
    require(!enabled(p->sampler)->is_started, "it is stopped before it is disabled");
    only.is_enabled = 0;
    count_alive(-1);
    return 0;
}

FUNCTION(PmSampling, SetConfig, keeps_latest,
         Sampler *sampler; size_t size; const Counters *config; size_t buffer_size; uint64_t interval; int trigger; int keeps_latest;) {
    require(!enabled(p->sampler)->configured, "a sampler has one config");
    require(p->size == sizeof(Counters) && passes_for(*p->config) == 1, "the config is of one pass");
    require(p->trigger == !is_mode("turing") && !p->keeps_latest, "the chip has the trigger and the mode");
    require(p->buffer_size && p->interval, "there is a buffer and an interval");
    only.configured = *p->config;
    only.interval = p->interval;
    return 0;
}

FUNCTION(PmSampling, Start, sampler, Sampler *sampler;) {
    require(enabled(p->sampler)->configured && !only.is_started, "it is configured and stopped");
    require(!only.has_overflowed, "an overflow needs a new sampler");
    only.is_started = 1;
    only.starts++;
    only.next_end = only.started_at = now();
    fprintf(stderr, "cupti: start %lu\n", (unsigned long)only.interval);
    return 0;
}

FUNCTION(PmSampling, Stop, sampler, Sampler *sampler;) {
    require(enabled(p->sampler)->is_started, "it is started");
    only.is_started = 0;
    fputs("cupti: stop\n", stderr);
    return 0;
}

FUNCTION(PmSampling, GetCounterDataSize, size,
         Sampler *sampler; const char **names; size_t count; uint32_t samples; size_t size;) {
    enabled(p->sampler)->sized = counters_for(p->names, p->count);
    p->size = sizeof(Image) + p->samples * sample_bytes(p->names, p->count);
    return 0;
}

FUNCTION(PmSampling, CounterDataImageInitialize, image, Sampler *sampler; size_t size; Image *image;) {
    require(enabled(p->sampler)->sized == only.configured, "the image is for the config's metrics");
    *p->image = (Image){.counters = only.sized, .room = (p->size - sizeof(Image)) / sizeof(Sample)};
    return 0;
}

FUNCTION(PmSampling, DecodeData, overflow, Sampler *sampler; Image *image; size_t size; int stop_reason; uint8_t overflow;) {
    require(p->image->counters == enabled(p->sampler)->configured, "the image is initialised");
    uint64_t until = only.is_started ? now() : 0;
    if (is_mode("overflow") && only.starts == 2 && until > only.started_at + 20000000 && !overflows++)
        only.has_overflowed = 1;
    if (only.has_overflowed) {
        p->overflow = 1;
        return OUT_OF_MEMORY;
    }
    for (; only.next_end <= until; only.next_end += only.interval) {
        if (p->image->count < p->image->room)
            p->image->samples[p->image->count++] = (Sample){.start = only.last_end, .end = only.next_end};
        only.last_end = only.next_end;
    }
    p->stop_reason = p->image->count == p->image->room;
    return 0;
}

FUNCTION(PmSampling, GetCounterDataInfo, complete, const Image *image; size_t size; size_t room; size_t begun; size_t complete;) {
    p->room = p->image->room;
    p->begun = p->complete = p->image->count;
    return 0;
}

FUNCTION(PmSampling, CounterDataGetSampleInfo, end,
         Sampler *sampler; const Image *image; size_t size; size_t index; uint64_t start; uint64_t end;) {
    require(enabled(p->sampler) && p->index < p->image->count, "the sample is complete");
    p->start = p->image->samples[p->index].start;
    p->end = p->image->samples[p->index].end;
    return 0;
}

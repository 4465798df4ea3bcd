/* The chip's metrics, and their values. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum { COUNTER, RATIO, THROUGHPUT, FILLERS = 100 };
/* The hardware can count only one of the last two at a time. */
enum { DRAM = 1, SM = 2, L1 = 4, ALU = 8, FMA = 16 };

typedef struct {
    const char *name, *dimension;
    int kind;
    Counters counters;
    double per_ns, percent;
} Metric;

static const Metric METRICS[] = {
    {"dram__bytes_read", "byte", COUNTER, DRAM, 3, 30},
    {"dram__bytes_write", "byte", COUNTER, DRAM, 2, 20},
    {"sm__cycles_active", "gpc_cycle", COUNTER, SM, 1, 75},
    {"sm__inst_executed_realtime", "instruction", COUNTER, SM, 6, 75},
    {"sm__warps_active", "gpc_cyclewarp", COUNTER, SM, 8, 40},
    {"sm__inst_executed_pipe_alu", "instruction", COUNTER, ALU, 5, 10},
    {"sm__inst_executed_pipe_fma", "instruction", COUNTER, FMA, 7, 15},
    {"l1tex__t_sectors", "l2_sector", COUNTER, L1, 4, 5},
    {"gpu__time_duration", "nanosecond", COUNTER, SM, 1, 100},
    {"TPC.TriageCompute.sm__cycles_active", "gpc_cycle", COUNTER, SM, 1, 75},
    {"l1tex__t_sector_hit_rate", "", RATIO, L1, 0, 60},
    {"idc__request_hit_rate", "", RATIO, SM, 0, 90},
    {"dram__throughput", "percent", THROUGHPUT, DRAM, 0, 50},
    {"sm__throughput", "percent", THROUGHPUT, ALU | FMA, 0, 15},
};
static const Metric FILLER = {"vpc__filler", "warp", COUNTER, SM, 1, 1};
#define COUNT (sizeof METRICS / sizeof *METRICS)

typedef struct {
    Counters counters;
    const char *names[COUNT + FILLERS];
    char fillers[FILLERS][32];
} Host;

static const Metric *base_of(const char *name) {
    for (size_t i = 0; i < COUNT; i++) {
        size_t length = strlen(METRICS[i].name);
        if (!strncmp(name, METRICS[i].name, length) && (!name[length] || name[length] == '.'))
            return &METRICS[i];
    }
    return strncmp(name, FILLER.name, strlen(FILLER.name)) ? NULL : &FILLER;
}

static int is_sum(const char *name) { return !strcmp(strrchr(name, '.'), ".sum"); }

Counters counters_for(const char *const *names, size_t count) {
    Counters all = 0;
    for (size_t i = 0; i < count; i++) {
        const Metric *metric = base_of(names[i]);
        const char *suffix = strchr(names[i], '.');
        if (!metric || !suffix)
            return 0;
        const char *share = metric->kind == RATIO ? ".pct" : ".avg.pct_of_peak_sustained_elapsed";
        if (strcmp(suffix, share) && !(metric->kind == COUNTER && is_sum(suffix)))
            return 0;
        all |= metric->counters;
    }
    return all;
}

size_t sample_bytes(const char *const *names, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += counters_for(names + i, 1) == DRAM ? 1580 : 7000;
    return is_mode("large") ? bytes : 3000;
}

size_t passes_for(Counters counters) { return (counters & ALU) && (counters & FMA) ? 2 : 1; }

FUNCTION(Profiler, HostInitialize, host, int kind; const char *chip; const uint8_t *availability; Host *host;) {
    require(p->kind == 1 && p->chip, "the host is for a chip's PM sampling");
    if (is_mode("future") && !(p->availability && p->availability[0] == 42))
        return 46;
    p->host = calloc(1, sizeof(Host));
    count_alive(1);
    return 0;
}

FUNCTION(Profiler, HostDeinitialize, host, Host *host;) {
    free(p->host);
    count_alive(-1);
    return 0;
}

FUNCTION(ProfilerHost, GetBaseMetrics, count, Host *host; int kind; const char **names; size_t count;) {
    p->names = p->host->names;
    p->count = 0;
    for (size_t i = 0; i < COUNT; i++)
        if (METRICS[i].kind == p->kind)
            p->names[p->count++] = METRICS[i].name;
    for (int i = 0; p->kind == COUNTER && i < FILLERS; i++) {
        snprintf(p->host->fillers[i], sizeof *p->host->fillers, "%s%d", FILLER.name, i);
        p->names[p->count++] = p->host->fillers[i];
    }
    return 0;
}

FUNCTION(ProfilerHost, GetMetricProperties, kind,
         Host *host; const char *name; const char *description; const char *hardware; const char *dimension; int kind;) {
    const Metric *metric = base_of(p->name);
    /* As CUPTI 12 does, it refuses a name with no suffix. */
    if (!metric || !strchr(p->name, '.'))
        return INVALID_PARAMETER;
    p->description = "# of things";
    p->hardware = metric->counters == DRAM ? "dram" : "sm";
    p->dimension = metric->dimension;
    p->kind = metric->kind;
    return 0;
}

FUNCTION(ProfilerHost, ConfigAddMetrics, count, Host *host; const char **names; size_t count;) {
    Counters counters = counters_for(p->names, p->count);
    p->host->counters |= counters;
    return counters ? 0 : INVALID_PARAMETER;
}

FUNCTION(ProfilerHost, GetConfigImageSize, size, Host *host; size_t size;) {
    p->size = sizeof(Counters);
    return 0;
}

FUNCTION(ProfilerHost, GetConfigImage, config, Host *host; size_t size; Counters *config;) {
    require(p->size == sizeof(Counters), "the config has the size asked for");
    *p->config = p->host->counters;
    return 0;
}

FUNCTION(ProfilerHost, GetNumOfPasses, count, size_t size; const Counters *config; size_t count;) {
    p->count = passes_for(*p->config);
    return 0;
}

FUNCTION(ProfilerHost, EvaluateToGpuValues, values,
         Host *host; const Image *image; size_t size; size_t index; const char **names; size_t count; double *values;) {
    require(p->index < p->image->count, "the sample is complete");
    const Sample *sample = &p->image->samples[p->index];
    for (size_t i = 0; i < p->count; i++) {
        const Metric *metric = base_of(p->names[i]);
        require(metric && !(metric->counters & ~p->image->counters), "the image has the metric");
        p->values[i] = is_sum(p->names[i]) ? metric->per_ns * (double)(sample->end - sample->start) : metric->percent;
    }
    return 0;
}

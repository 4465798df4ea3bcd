/* A double for a layer that is older than the header: its table stops after `trigger`. */
#include "vkshutter.h"

static vkshutter_result trigger(uint32_t frames) { return -100 - (vkshutter_result)frames; }

const vkshutter_table *vkshutter_get_table(void) {
    static const vkshutter_table table = {.size = offsetof(vkshutter_table, begin),
                                          .trigger = trigger};
    return &table;
}

/* A double for AMD's capture libraries and for the part of AMD's driver that they talk to.
 *
 * driver.c is a Vulkan layer. With devdriver.c or rdp.c it makes one shared library, which vkshutter
 * loads as AMD's. A trace is a valid .rgp whose one chunk lists the "frame N" labels that it took in.
 * A call out of order aborts the program. $AMD_DOUBLE is one of these:
 *
 *   fail:CALL   the call fails          cut     the file lacks its last byte
 *   stall:CALL  the call never returns  wrong   the file is no .rgp
 *   version     no table fits           silent  the driver never traces
 *   hasty       the driver uses one preparation frame, not 4
 *
 * CALL is table, init, trigger, poll or finish. */
#ifndef DOUBLE_H
#define DOUBLE_H

#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

int is_mode(const char *mode);
void require(int condition, const char *rule);
/* Tells of a call on standard error, stalls if it is to, and says whether it is to fail. */
int enter(const char *call);

int driver_has_instance(void);
/* Says whether the driver was free. With tags it goes by markers, and without by presents. */
int driver_request(int by_markers, uint64_t begin_tag, uint64_t end_tag);
void driver_abort(void);

/* The library's: the driver has finished a trace. */
void deliver(const uint8_t *data, size_t size);

#endif

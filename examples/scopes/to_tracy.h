/* Sends every scope to Tracy instead. An engine includes this ahead of vkshutter.h, in one place:
 *
 *     c++ -DTRACY_ENABLE -include examples/scopes/to_tracy.h … -lTracyClient
 *
 * Tracy's zones need a name and a colour that are constants. It has no groups, so the id is the zone's value.
 */
#include <tracy/TracyC.h>

#define VKSHUTTER_SCOPE_BEGIN(scope, name, colour, group) \
    TracyCZoneNC(scope, name, colour, 1);                 \
    TracyCZoneValue(scope, group)
#define VKSHUTTER_SCOPE_END(scope) TracyCZoneEnd(scope)

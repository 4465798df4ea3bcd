/* Another tool's scopes, in the way of examples/scopes/to_tracy.h. */
#include <stdio.h>

#define VKSHUTTER_SCOPE_BEGIN(scope, name, colour, group) \
    const char *scope = name;                             \
    printf("begin %s %x %d\n", scope, (unsigned)(colour), (int)(group))
#define VKSHUTTER_SCOPE_END(scope) printf("end %s\n", scope)

/* A second file that includes the header, so that calls.c uses a connection made elsewhere. */
#include "vkshutter.h"

vkshutter_result connect_elsewhere(void) { return vkshutter_connect(); }

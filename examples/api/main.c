/* Captures the second of three submissions, through the application API. main.rs does the same.
 *
 *     cc -I api examples/api/main.c examples/api/gpu.c -lvulkan -o target/api
 *     vkshutter run -- target/api
 */
#include <stdio.h>

#include "gpu.h"
#include "vkshutter.h"

int main(void) {
    char sidecar[4096];

    gpu_create();
    vkshutter_connect();

    gpu_work("Before");
    vkshutter_begin();
    gpu_work("Wanted");
    vkshutter_end();
    gpu_work("After");

    if (vkshutter_wait(60000) == VKSHUTTER_OK &&
        vkshutter_last_capture(sidecar, sizeof sidecar, NULL) == VKSHUTTER_OK) {
        printf("captured %s\n", sidecar);
    } else {
        puts("nothing was captured");
    }
    gpu_destroy();
    return 0;
}

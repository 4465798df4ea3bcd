/* Uses the application API rightly and wrongly, and prints each result. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu.h"
#include "vkshutter.h"

vkshutter_result connect_elsewhere(void);

static void show(const char *what, int result) {
    printf("%s: %d\n", what, result);
    fflush(stdout);
}

static void call_in_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        show("child connect", vkshutter_connect());
        show("child end", vkshutter_end());
        show("child wait", vkshutter_wait(60000));
        show("child is capturing", vkshutter_is_capturing());
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void read_the_path(void) {
    char path[4096];
    size_t needed = 1;
    show("path size", vkshutter_last_capture(NULL, sizeof path, &needed));
    show("path with nulls", vkshutter_last_capture(NULL, 0, NULL));
    if (needed == 0) return;
    if (needed >= sizeof path) abort();
    memset(path, 'x', sizeof path);
    show("path one short", vkshutter_last_capture(path, needed - 1, NULL));
    if (path[0] != '\0' || path[needed - 1] != 'x') abort();
    show("path exactly", vkshutter_last_capture(path, needed, NULL));
    if (strlen(path) + 1 != needed || path[needed] != 'x') abort();
    puts(path);
}

int main(void) {
    int queued = 0;
    show("early connect", connect_elsewhere());
    show("early begin", vkshutter_begin());
    gpu_create();
    show("connect", connect_elsewhere());
    show("no path", vkshutter_last_capture(NULL, 0, NULL));
    show("end first", vkshutter_end());
    show("begin idly", vkshutter_begin());
    show("end idly", vkshutter_end());
    show("is capturing before", vkshutter_is_capturing());

    show("begin", vkshutter_begin());
    show("begin again", vkshutter_begin());
    gpu_work("Wanted");
    show("is capturing", vkshutter_is_capturing());
    show("wait too soon", vkshutter_wait(5));
    call_in_a_child();
    show("end", vkshutter_end());
    show("end again", vkshutter_end());
    show("wait", vkshutter_wait(60000));
    show("is capturing after", vkshutter_is_capturing());
    read_the_path();

    while (queued < 1000 && vkshutter_trigger(1) == VKSHUTTER_OK) queued++;
    show("queued", queued);
    show("trigger", vkshutter_trigger(1));
    gpu_destroy();
    return 0;
}

// A small translation layer: a call on the game's thread is recorded on another, and a group id leads
// from the call to its GPU work.
//
//     cc -c examples/api/gpu.c -o target/gpu.o
//     c++ -I api -I examples/api examples/scopes/main.cpp target/gpu.o -lvulkan -o target/scopes
//     vkshutter run --frame 2 -- target/scopes
#include <cstdint>
#include <future>

#include "gpu.h"
#include "vkshutter.h"

static void record_clear(uint64_t call) {
    VKSHUTTER_SCOPE("Translate");
    VkCommandBuffer commands = gpu_begin();
    {
        VKSHUTTER_GPU_SCOPE_WITH(commands, "Clear", 0xff8000, call);
        gpu_fill(commands);
    }
    gpu_submit(commands);
}

static std::future<void> clear_buffer(uint64_t call) {
    VKSHUTTER_SCOPE_WITH("ClearBuffer", 0x3399ff, call);
    return std::async(std::launch::async, record_clear, call);
}

int main() {
    VkInstance instance = gpu_create();
    vkshutter_connect();
    vkshutter_use_labels(vkGetInstanceProcAddr, instance);

    for (uint64_t call = 1; call <= 10; call++) clear_buffer(call).wait();
    gpu_destroy();
}

#!/usr/bin/env bash
# Builds the scopes example for Tracy, and has Tracy's own tools record and list its zones.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh

tracy=$rigs/tracy
need_packages g++ libvulkan-dev mesa-vulkan-drivers
need_conda_packages "$tracy" tracy-profiler=0.13 tracy-profiler-client=0.13
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cc -c examples/api/gpu.c -o "$scratch/gpu.o"
c++ -Wall -Wextra -Werror -DTRACY_ENABLE -include examples/scopes/to_tracy.h -I api -I examples/api \
    -isystem "$tracy/include/tracy" examples/scopes/main.cpp "$scratch/gpu.o" -lvulkan \
    "$tracy/lib/libTracyClient.so" -Wl,-rpath,"$tracy/lib" -o "$scratch/scopes"

export TRACY_PORT=$((20000 + $$ % 10000)) TRACY_ONLY_LOCALHOST=1 TRACY_NO_EXIT=1
timeout 60 "$scratch/scopes" &
timeout 60 "$tracy/bin/tracy-capture" -a 127.0.0.1 -p "$TRACY_PORT" -o "$scratch/zones.tracy" >/dev/null
wait $!
zones=$("$tracy/bin/tracy-csvexport" "$scratch/zones.tracy" | cut -d , -f 1,6 | sort | tr '\n' ' ')
[[ $zones == "Clear,10 ClearBuffer,10 Translate,10 name,counts " ]] || die "Tracy found: $zones"
say "Tracy has ten of each scope"

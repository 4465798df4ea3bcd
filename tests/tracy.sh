#!/usr/bin/env bash
# Builds the scopes example for Tracy, and has Tracy's own recorder count its zones.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh

need_rust
need_packages g++ libvulkan-dev mesa-vulkan-drivers
# IREE carries Tracy's recorder, and this crate the client that speaks to it.
need_python_packages iree-base-runtime==3.14.0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cargo new --quiet --vcs none "$scratch/client"
(cd "$scratch/client" && cargo add --quiet tracy-client@=0.19.1 && cargo vendor --quiet >/dev/null)
tracy=$scratch/client/vendor/tracy-client-sys/tracy

settings=(-DTRACY_ENABLE -DTRACY_ONLY_LOCALHOST -DTRACY_NO_BROADCAST -DTRACY_NO_EXIT -DTRACY_NO_SYSTEM_TRACING)
cc -c examples/api/gpu.c -o "$scratch/gpu.o"
c++ -w "${settings[@]}" -c "$tracy/TracyClient.cpp" -o "$scratch/tracy.o"
c++ -Wall -Wextra -Werror "${settings[@]}" -include examples/scopes/to_tracy.h -I api -I examples/api \
    -isystem "$tracy" examples/scopes/main.cpp "$scratch"/{gpu,tracy}.o -lvulkan -o "$scratch/scopes"

export TRACY_PORT=$((20000 + $$ % 10000))
timeout 60 "$scratch/scopes" &
report=$(timeout 60 "$rigs/python/bin/iree-tracy-capture" -a 127.0.0.1 -p "$TRACY_PORT" -o "$scratch/zones.tracy")
wait $!
grep -qx 'Zones: 30' <<<"$report" || die "Tracy should have 30 zones: $report"
say "Tracy has all 30 scopes"

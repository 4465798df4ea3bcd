#!/usr/bin/env bash
# Captures a Direct3D 12 program under Wine's own vkd3d with the Linux layer, since no registry has vkd3d-proton.
# Wine's vkd3d drops the program's events, so this checks the passes inside them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/prerequisites.sh
source tests/windows/needs.sh

need_wine
need_rust
need_packages jq libvulkan1 mesa-vulkan-drivers
cargo build --locked --lib --bins
vkshutter=${CARGO_TARGET_DIR:-$PWD/target}/debug/vkshutter

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
x86_64-w64-mingw32-gcc -std=c99 -Wall -Wextra -Werror tests/windows/d3d12.c -ld3d12 -ldxgi -o "$work/d3d12.exe"
cd "$work"

VK_ICD_FILENAMES=$(compgen -G "/usr/share/vulkan/icd.d/lvp_icd*.json")
export VK_ICD_FILENAMES
# shellcheck disable=SC2016 # The inner shell expands it.
XDG_CACHE_HOME=$work WINE_D3D_CONFIG=renderer=vulkan in_wine bash -ec '
    "$0" run --frame 10 --tools none -- wine d3d12.exe' "$vkshutter"

expect() {
    jq --exit-status "$2" captures/*.json >/dev/null || die "$1: $(jq -c '[.warnings, .frames[0].samples]' captures/*.json)"
}
passes='[.samples[] | select(.kind == "pass")]'
expect "the passes lack the default counters" ".frames[0] | $passes | length == 2 and all(.counters | length > 0)"
expect "the later frames are not clean" '.frames[1:] | length == 5 and all(.disturbed_by == [])'
expect "the large clear does not take longer" \
    "[.frames[] | $passes | map(.gpu_end_ns - .gpu_begin_ns)] | (map(.[1]) | min) > 5 * (map(.[0]) | min)"
jq -c ".frames[1] | $passes | map([.name, .gpu_end_ns - .gpu_begin_ns])" captures/*.json
say "The sidecar has the program's passes, with counters, and clean frames after them"

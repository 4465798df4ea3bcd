#!/usr/bin/env bash
# Installs what is missing, builds, and captures a frame of the example renderer into ./captures.
set -euo pipefail
# shellcheck source=scripts/prerequisites.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/prerequisites.sh"

frame=100
# The frames after the captured one give the sidecar timings that RenderDoc did not disturb.
frames=$((frame + 20))
captures=$PWD/captures

need_packages libvulkan1 librenderdoc vulkan-tools
need_window_libraries
need_rust

# Debian's RenderDoc cannot capture a Wayland window, so the window is always an X11 one.
launcher=(env -u WAYLAND_DISPLAY)
if [[ -z ${DISPLAY:-} ]]; then
    say "No X11 display: drawing on the CPU with lavapipe, under Xvfb"
    need_packages xvfb xauth mesa-vulkan-drivers
    # Most GPU drivers cannot present to Xvfb.
    lavapipe=(/usr/share/vulkan/icd.d/lvp_icd.*json)
    launcher+=("VK_ICD_FILENAMES=$(IFS=: && echo "${lavapipe[*]}")" xvfb-run --auto-servernum)
elif ! vulkaninfo --summary &>/dev/null; then
    say "No Vulkan driver: using Mesa's, which draws on the CPU where it finds no GPU"
    need_packages mesa-vulkan-drivers
fi

say "Building vkshutter and the example renderer"
target=${CARGO_TARGET_DIR:-$checkout/target}
cargo build --locked --manifest-path "$checkout/Cargo.toml" --target-dir "$target" \
    --lib --bin vkshutter --example renderer

command=("$target/debug/vkshutter" run --frame "$frame" --dir "$captures" --
    "$target/debug/examples/renderer" --frames "$frames")
say "${command[*]}"
started=$(mktemp)
trap 'rm -f "$started"' EXIT
"${launcher[@]}" "${command[@]}"

# Earlier runs may have left captures of their own.
sidecar=
for file in "$captures"/renderer_*.json; do
    [[ $file -nt $started ]] && sidecar=$file
done
[[ $sidecar ]] || die "no capture was written; the lines above say why"
rdc=${sidecar%.json}.rdc

printf '\nThe GPU time of every pass of frame %s is in the sidecar. To read it:\n' "$frame"
printf '    %q report %q\n' "$target/debug/vkshutter" "$sidecar"
[[ -f $rdc ]] || die "RenderDoc did not capture the frame; \"tools\" in the sidecar says why"
printf 'The frame itself opens in RenderDoc (Debian package qrenderdoc):\n'
printf '    qrenderdoc %q\n' "$rdc"
printf 'To capture a program of your own:\n'
printf '    %q run --frame %s -- PROGRAM\n' "$target/debug/vkshutter" "$frame"

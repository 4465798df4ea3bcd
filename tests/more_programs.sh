#!/usr/bin/env bash
# Installs Neverball, mpv, wgpu, llama.cpp, FFmpeg and Godot, and captures each. It also tries RADV 26.2.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh

need_packages neverball libgl1-mesa-dri mpv
need_python_packages wgpu 'gguf==0.*'
need_conda_packages "$rigs/llama" 'llama.cpp=9222=cpu_mkl*'
need_conda_packages "$rigs/ffmpeg" ffmpeg=9.0
# Godot needs a newer C library than Debian 12's, and so a driver that goes with that.
need_with_dependencies forky "$rigs/godot" godot mesa-vulkan-drivers libgl1 libegl1 libxcursor1 libxi6 libxinerama1 \
    libxrandr2 libxkbcommon-x11-0
need_with_dependencies sid "$rigs/radv26" mesa-vulkan-drivers mesa-drm-shim libvulkan1 libxcursor1 libxi6 \
    libxkbcommon-x11-0 libx11-xcb1
tests/run.sh --test layer -- more_programs:: engines:: radv:: --ignored --test-threads 1

#!/usr/bin/env bash
# Installs Neverball, mpv and wgpu, and captures each.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh

need_packages neverball libgl1-mesa-dri mpv
need_python_packages wgpu
tests/run.sh --test layer more_programs:: -- --ignored

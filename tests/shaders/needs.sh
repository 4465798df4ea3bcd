# shellcheck shell=bash
# GLSL's compiler and SPIR-V's validator. RADV comes with mesa-vulkan-drivers.
need_packages glslang-tools spirv-tools

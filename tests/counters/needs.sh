# shellcheck shell=bash
# For the Khronos mock driver, which has performance queries.
need_packages chromium-common

# shellcheck shell=bash
# A container like Steam's.
need_packages bubblewrap python3

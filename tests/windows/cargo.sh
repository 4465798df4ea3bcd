#!/usr/bin/env bash
# Cargo for the Windows target, on Linux: tests/windows/cargo.sh build --lib --bins
set -euo pipefail
# shellcheck source=scripts/prerequisites.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/prerequisites.sh"

target=x86_64-pc-windows-msvc
need_rust
need_packages gcc-mingw-w64-x86-64-win32

export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=$checkout/tests/windows/link.sh
settings=()
if [[ ! -d $(rustc --print target-libdir --target $target) ]]; then
    version=$(rustc --version | cut -d ' ' -f 2)
    need_conda_packages "$rigs/windows" "rust-std-$target=$version"
    settings+=(--config "target.$target.rustflags=['--sysroot', '$rigs/windows']")
fi
exec cargo "$1" --target $target "${settings[@]}" "${@:2}"

#!/usr/bin/env bash
# Builds the release files into target/dist: scripts/release.sh [linux] [windows]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh
source scripts/release/layers.sh
source scripts/release/packages.sh

# Apart from other builds, since cargo can't tell which C runtime those were linked against.
export CARGO_TARGET_DIR=$checkout/target/releasing
export VKSHUTTER_LAYER_TARGET_DIR=$CARGO_TARGET_DIR/layers
dist=$checkout/target/dist

release_linux() (
    local command=$CARGO_TARGET_DIR/release/vkshutter carried=$CARGO_TARGET_DIR/carried library
    build_layer_32 "$VKSHUTTER_LAYER_TARGET_DIR" optimised
    cargo build --locked --release --bin vkshutter
    check_glibc "$command"
    unpack_layers "$command" "$carried"
    for library in "$carried"/*.so; do
        check_layer "$library"
        check_size "$library"
    done
    in_staging pack_linux_archive "$command" "$dist"
    in_staging pack_deb "$command" "$dist"
)

release_windows() {
    tests/windows/cargo.sh build --locked --release --bin vkshutter
    in_staging pack_windows_archive "$CARGO_TARGET_DIR/x86_64-pc-windows-msvc/release/vkshutter.exe" "$dist"
}

(($#)) || set -- linux windows
for system in "$@"; do
    [[ $system == linux || $system == windows ]] || die "there is no release for $system; name linux or windows"
done
need_rust
use_old_glibc
rm -rf "$dist"
mkdir -p "$dist"
for system in "$@"; do
    say "Building for $system"
    "release_$system"
done
(cd "$dist" && sha256sum vkshutter* | tee SHA256SUMS)
say "The files are in $dist"

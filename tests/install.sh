#!/usr/bin/env bash
# Proves the product as a user gets it: from cargo with its source deleted, as an archive and as a .deb.
# Only the 64-bit layer is optimised, which is slow. Needs what tests/run.sh installs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh
source scripts/release/layers.sh
source scripts/release/packages.sh
source tests/packaging/needs.sh
need_rust
need_32_bit_programs
use_old_glibc

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Fixed paths keep a second run quick.
build=$checkout/target/install-test
export VKSHUTTER_LAYER_TARGET_DIR=$build/layers

# The command's dependencies are those that the other tests have just compiled.
borrow_dependencies() {
    local from=${CARGO_TARGET_DIR:-$checkout/target}/debug to=$build/target/debug
    [[ -d $from/deps && ! -d $to ]] || return 0
    mkdir -p "$to"
    # Cargo holds this lock while it builds.
    (cd "$from" && flock --shared .cargo-lock tar --create --format=posix --exclude '*vkshutter*' \
        .fingerprint build deps/lib* deps/*.d) | tar --extract -C "$to"
}

say "Building the 32-bit layer"
build_layer_32 "$VKSHUTTER_LAYER_TARGET_DIR" debug

say "Packaging and installing"
# Under target/package, cargo looks for no workspace above.
unpacked=$build/target/package/unpacked
rm -rf "$build/target/package"
cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$build/target"
mkdir "$unpacked"
# A package's files all carry one old date, by which cargo would miss a change.
tar --extract --touch --strip-components 1 -C "$unpacked" -f "$build"/target/package/*.crate
borrow_dependencies
CARGO_INCREMENTAL=0 cargo install --quiet --locked --debug --path "$unpacked" --root "$scratch" \
    --target-dir "$build/target" --config profile.dev.package.vkshutter.debug=false
rm -r "$unpacked"
command=$scratch/bin/vkshutter
strip "$command"

say "Checking the libraries"
unpack_layers "$command" "$scratch/carried"
check_size "$scratch/carried/libvkshutter.so"
check_layer "$scratch/carried/libvkshutter.so"
check_layer "$scratch/carried/libvkshutter32.so"

say "Using what cargo installed"
PATH=$scratch/bin:$PATH tests/packaging/use.sh installed

say "Using the archive"
in_staging pack_linux_archive "$command" "$scratch"
tar --extract -C "$scratch" -f "$scratch"/*.tar.gz
cmp "$command" "$scratch"/vkshutter-*-linux/bin/vkshutter

say "Using the .deb"
DPKG_DEB_COMPRESSOR_TYPE=none in_staging pack_deb "$command" "$scratch"
tests/packaging/with_deb.sh "$scratch"/*.deb tests/packaging/use.sh packaged
say "The installed product works"

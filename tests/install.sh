#!/usr/bin/env bash
# Proves the product as a user gets it: packaged, installed by cargo, and with its source deleted.
# Needs what tests/run.sh installs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh
need_rust

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

say "Packaging and installing"
# Fixed paths keep a second run quick. Under target/package, cargo looks for no workspace above.
build=$checkout/target/install-test
unpacked=$build/target/package/unpacked
rm -rf "$build/target/package"
cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$build/target"
mkdir "$unpacked"
# A package's files all carry one old date, by which cargo would miss a change.
tar --extract --touch --strip-components 1 -C "$unpacked" -f "$build"/target/package/*.crate
cargo install --quiet --locked --path "$unpacked" --root "$scratch" --target-dir "$build/target"
rm -r "$unpacked"

home="$scratch/a home"
mkdir "$home"
cd "$home"
as_user() { timeout 120 env -i HOME="$home" PATH="$scratch/bin:$PATH" "$@"; }

# has_capture FOLDER FRAME
has_capture() {
    local sidecars=("$1"/vkcube_*_frame"$2".json)
    [[ -s ${sidecars[0]} && -s ${sidecars[0]%.json}.rdc ]] || die "no .json and .rdc of frame $2 in $1"
}

say "Capturing with no install step"
as_user xvfb-run -a vkshutter run --frame 3 --dir first -- vkcube --c 20
has_capture first 3

say "Capturing with the installed layer"
as_user vkshutter install
as_user VK_INSTANCE_LAYERS=VK_LAYER_VKSHUTTER_capture VK_CAPTURE_FRAME=100 xvfb-run -a vkcube --c 120
has_capture captures 100

say "Checking the library"
libraries=("$home"/.local/share/vkshutter/layer/*/libvkshutter.so)
library=${libraries[0]}
size=$(stat -c %s "$library")
exports=$(nm --dynamic --defined-only --format=just-symbols "$library")
dynamic=$(readelf --dynamic "$library")
((size < 2500000)) || die "the layer has $size bytes; the limit is 2.5 MB"
grep -qx vkNegotiateLoaderLayerInterfaceVersion <<<"$exports" || die "the loader's entry is missing"
(($(wc -l <<<"$exports") <= 2)) || die "the layer exports too much: $exports"
grep -q NODELETE <<<"$dynamic" || die "the layer can be unloaded"
if grep NEEDED <<<"$dynamic" | grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux)'; then
    die "the layer links more than the C runtime"
fi

as_user vkshutter uninstall
[[ ! -e $library ]] || die "uninstall left $library"
say "The installed product works; its layer has $size bytes"

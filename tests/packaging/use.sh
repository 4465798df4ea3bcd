#!/usr/bin/env bash
# use.sh installed|packaged: what a new user does with a command that carries both layers.
set -euo pipefail
# shellcheck source=scripts/prerequisites.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/prerequisites.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home="$scratch/a home"
mkdir "$home"
cd "$home"

[[ $1 == packaged ]] && PATH=/usr/bin:/bin
i386=$rigs/i386
cube_32=(env "LD_LIBRARY_PATH=$i386/usr/lib/i386-linux-gnu:$i386/lib/i386-linux-gnu"
    "VK_ICD_FILENAMES=$i386/lavapipe.json" "VK_CAPTURE_RENDERDOC_LIB=$i386/usr/lib/librenderdoc.so"
    "$i386/usr/bin/vkcube" --c 20)
cube_64=(vkcube --c 20)
new_loader=("LD_LIBRARY_PATH=$rigs/new/lib" "XDG_DATA_DIRS=$rigs/new/share:/usr/share")
by_name=VK_INSTANCE_LAYERS=VK_LAYER_VKSHUTTER_capture

as_user() { timeout 120 env -i HOME="$home" PATH="$PATH" "$@"; }

# captures FILES WORD...: the words, run on a display, leave these files of frame 3 and no complaint.
captures() {
    local extension files=$1 log=$scratch/log
    shift
    rm -rf captures
    as_user VK_LOADER_DEBUG=error,warn VK_CAPTURE_FRAME=3 xvfb-run -a env "$@" &>"$log" ||
        die "$* failed: $(<"$log")"
    for extension in $files; do
        [[ -s $(compgen -G "captures/vkcube_*_frame3.$extension") ]] || die "no .$extension from $*: $(<"$log")"
    done
    jq --exit-status '.frames[-1].samples | any(.kind == "pass" and .gpu_end_ns > .gpu_begin_ns)' \
        captures/*.json >/dev/null || die "no timed pass from $*"
    # Loaders say these of any use of VK_INSTANCE_LAYERS, and 1.3.239 of any active implicit layer.
    if grep -E 'ERROR|WARNING' "$log" | grep -iE '(layer_|lib)vkshutter|vkshutter/layer' |
        grep -vE 'defined and adding layers|Unable to resolve symbol ""'; then
        die "the loader complained under $*"
    fi
}

switches_on_by_variables() {
    local way
    for way in VK_CAPTURE=1 $by_name; do
        captures json "$way" VK_CAPTURE_TOOLS=none "${cube_64[@]}"
        captures json "$way" VK_CAPTURE_TOOLS=none "${cube_32[@]}"
        captures json "$way" VK_CAPTURE_TOOLS=none "${new_loader[@]}" "${cube_64[@]}"
    done
}

case $1 in
installed)
    captures "json rdc" vkshutter run -- "${cube_64[@]}"
    captures "json rdc" vkshutter run -- "${cube_32[@]}"
    captures json "${new_loader[@]}" vkshutter run --tools none -- "${cube_64[@]}"
    captures json vkshutter run --tools none --detail draw -- "$checkout/tests/steam/container.py" \
        --share "$i386" "${cube_32[@]}"
    as_user vkshutter install >/dev/null
    switches_on_by_variables
    as_user vkshutter uninstall >/dev/null
    [[ ! $(find .local .cache -iname '*vkshutter*') ]] || die "uninstall left files"
    ;;
packaged)
    switches_on_by_variables
    captures "json rdc" vkshutter run -- "${cube_64[@]}"
    as_user vkshutter doctor --json | jq --exit-status '.layer.status == "installed"' >/dev/null ||
        die "doctor misses the package's layer"
    as_user vkshutter install >/dev/null
    [[ ! -e .local/share/vulkan ]] || die "install registered the package's layer a second time"
    zgrep -q 'hitch' /usr/share/man/man1/vkshutter-run.1.gz || die "the manual page is missing"
    grep -q -- --frame /usr/share/bash-completion/completions/vkshutter || die "the completions are missing"
    ;;
*) die "name installed or packaged" ;;
esac

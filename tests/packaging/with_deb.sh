#!/usr/bin/env bash
# with_deb.sh PACKAGE COMMAND...: has dpkg install the package where only the command sees it.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    changes=$(mktemp -d)
    trap 'rmdir "$changes"' EXIT
    as_root=()
    ((EUID == 0)) || as_root=(sudo env "HOME=$HOME" "XDG_CACHE_HOME=${XDG_CACHE_HOME-}")
    "${as_root[@]}" unshare --mount "$0" --inside "$changes" "$@"
    exit
fi

changes=$2 package=$3
shift 3
mount -t tmpfs changes "$changes"
for folder in /usr /var; do
    mkdir -p "$changes$folder"/{upper,work}
    mount -t overlay overlay -o "lowerdir=$folder,upperdir=$changes$folder/upper,workdir=$changes$folder/work" $folder
done
# Slim images of Debian leave out manual pages.
dpkg --install --no-triggers --path-include '*' "$package" >/dev/null
"$@"
dpkg --purge --no-triggers vkshutter >/dev/null
left=$(find "$changes/usr/upper" -iname '*vkshutter*')
[[ ! $left ]] || { echo "removing the package left: $left" >&2 && exit 1; }

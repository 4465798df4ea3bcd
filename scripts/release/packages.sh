# shellcheck shell=bash
# Packs a command that is already built. Follows scripts/prerequisites.sh.

version=$(sed -n '0,/^version = "\(.*\)"/s//\1/p' "${checkout:?}/Cargo.toml")
# With the commit's time, packing the same files again gives the same bytes.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$checkout" log -1 --format=%ct 2>/dev/null || date +%s)}

copy_documents() {
    mkdir -p "$1"
    cp -r --no-preserve=mode "$checkout"/{README.md,LICENSE,docs} "$1"
}

# lay_out COMMAND PREFIX: as under /usr or ~/.local.
lay_out() {
    local share=$2/share
    install -D "$1" "$2/bin/vkshutter"
    install -D -m 644 "$checkout/api/vkshutter.h" "$2/include/vkshutter.h"
    copy_documents "$share/doc/vkshutter"
    "$1" manual "$share/man/man1"
    gzip -9 --no-name "$share"/man/man1/*
    mkdir -p "$share"/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
    "$1" completions bash >"$share/bash-completion/completions/vkshutter"
    "$1" completions zsh >"$share/zsh/vendor-completions/_vkshutter"
    "$1" completions fish >"$share/fish/vendor_completions.d/vkshutter.fish"
}

# unpack_layers COMMAND FOLDER: the very libraries that the command carries.
unpack_layers() {
    mkdir -p "$2/user"
    env -i HOME="$(realpath "$2/user")" "$1" run -- /bin/true 2>/dev/null || die "$1 can't unpack its layers"
    mv "$2"/user/.cache/vkshutter/layer/*/libvkshutter{,32}.so "$2"
    rm -r "$2/user"
}

# in_staging FUNCTION ARGUMENT...: calls it with an empty folder in $staging.
in_staging() {
    local staging
    staging=$(mktemp -d)
    (
        trap 'rm -rf "$staging"' EXIT
        umask 022
        chmod 755 "$staging"
        "$@"
    )
}

# The next three take COMMAND and OUTPUT-FOLDER, both absolute, and run in_staging.

pack_linux_archive() {
    local name=vkshutter-$version-x86_64-linux
    lay_out "$1" "$staging/$name"
    tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
        -C "$staging" -f "$2/$name.tar.gz" "$name"
}

pack_windows_archive() {
    local name=vkshutter-$version-x86_64-windows
    need_packages zip
    copy_documents "$staging/$name"
    cp "$1" "$checkout/api/vkshutter.h" "$staging/$name"
    cd "$staging" || return
    find . -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
    rm -f "$2/$name.zip"
    find "$name" | sort | TZ=UTC zip --quiet -X -@ "$2/$name.zip"
}

pack_deb() {
    local libraries=/usr/lib/vkshutter manifests=$staging/usr/share/vulkan
    lay_out "$1" "$staging/usr"
    mv "$staging"/usr/share/doc/vkshutter/{LICENSE,copyright}
    unpack_layers "$1" "$staging$libraries"

    local kind bits template suffix
    for kind in explicit implicit; do
        template=VkLayer_vkshutter
        [[ $kind == implicit ]] && template+=_implicit
        mkdir -p "$manifests/${kind}_layer.d"
        for bits in 64 32; do
            suffix=${bits#64}
            sed "s|\"libvkshutter.so\"|\"$libraries/libvkshutter$suffix.so\",\n    \"library_arch\": \"$bits\"|" \
                "$checkout/manifest/$template.json" >"$manifests/${kind}_layer.d/$template$suffix.json"
        done
    done

    mkdir "$staging/DEBIAN"
    cat >"$staging/DEBIAN/control" <<END
Package: vkshutter
Version: $version
Architecture: amd64
Maintainer: ${VKSHUTTER_MAINTAINER:-vkshutter}
Installed-Size: $(du -sk --apparent-size "$staging/usr" | cut -f 1)
Depends: libc6 (>= ${newest_glibc:?}), libgcc-s1, libvulkan1
Suggests: renderdoc
Section: devel
Priority: optional
Description: captures a frame of a Vulkan program, with the GPU time of every pass
 A Vulkan layer, for 64-bit and 32-bit programs, and the command that runs it.
 The layer stays off until it is asked for.
END
    dpkg-deb --root-owner-group --build "$staging" "$2/vkshutter_${version}_amd64.deb" >/dev/null
}

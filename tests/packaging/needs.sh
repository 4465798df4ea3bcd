# shellcheck shell=bash
# What tests/install.sh needs. It fetches the 32-bit programs itself.
need_packages binutils jq libc6-i386

# vkcube, the loader, lavapipe and RenderDoc for 32 bits, in $rigs/i386.
need_32_bit_programs() {
    local root=${rigs:?}/i386 libraries
    need_i386_packages "$root" vulkan-tools mesa-vulkan-drivers librenderdoc
    # The C library has to be the one that came with the system's ld-linux.so.2.
    libraries=$(dpkg --listfiles libc6-i386 | sed -n 's|.*/lib32/\([^/]*\.so[^/]*\)$|\1|p')
    (cd "$root/lib/i386-linux-gnu" && xargs rm -f <<<"$libraries")
    sed "s|\"/usr/|\"$root/usr/|" "$root/usr/share/vulkan/icd.d/lvp_icd.i686.json" >"$root/lavapipe.json"
}

#!/usr/bin/env bash
# Links for Rust's MSVC target without Microsoft's tools: lld, with mingw-w64's start-up code and
# import libraries. rustc calls this as it would call lld-link.
set -euo pipefail

mingw_file() { x86_64-w64-mingw32-gcc -print-file-name="$1"; }

arguments=()
start=(crt2.o mainCRTStartup)
for argument in "$@"; do
    case ${argument^^} in
    -FLAVOR | LINK | /DEFAULTLIB:* | /NATVIS:*) continue ;;
    /DLL) start=(dllcrt2.o DllMainCRTStartup) ;;
    */*) ;;
    *.LIB) argument=$(mingw_file "lib${argument%.lib}.a") ;;
    esac
    arguments+=("$argument")
done
for file in "${start[0]}" libmingw32.a libgcc.a libmingwex.a libucrt.a libkernel32.a; do
    arguments+=("$(mingw_file "$file")")
done

# The last name is C++'s type_info table, which Rust's panics point to and never read.
exec "$(rustc --print target-libdir)/../bin/rust-lld" -flavor link -lldmingw /nodefaultlib "${arguments[@]}" \
    "/entry:${start[1]}" /alternatename:__image_base__=__ImageBase /alternatename:__chkstk=___chkstk_ms \
    /include:___chkstk_ms /alternatename:_fltused=__ImageBase '/alternatename:??_7type_info@@6B@=__ImageBase'

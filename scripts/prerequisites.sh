# shellcheck shell=bash
# Functions that install what is missing, and do nothing when it is there.
# Sourced by tests/run.sh, .ci/run and examples/quickstart.sh.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# What does not come from apt is kept here, so that deleting one folder undoes it.
rigs=${XDG_CACHE_HOME:-$HOME/.cache}/vkshutter-rigs

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# need_packages NAME...: Debian packages.
need_packages() {
    if ! have dpkg-query || ! have apt-get; then
        say "No apt here; assuming that this system has its equivalents of: $*"
        return
    fi
    local name missing=()
    for name in "$@"; do
        # One line for each architecture that dpkg knows the package in.
        grep -qx installed <<<"$(dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null)" ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    if ((EUID != 0)); then
        have sudo || die "packages are missing; as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    say "Installing with apt: ${missing[*]}"
    # One broken source fails the update, though the others may have all that is needed.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        die "apt could not install: ${missing[*]}"
}

# need_backports FOLDER NAME...: Debian 12's backports, unpacked there and not installed.
need_backports() { need_from_release bookworm-backports "$@"; }

# need_from_release RELEASE FOLDER NAME...: packages of another Debian release, unpacked likewise.
need_from_release() { unpack_with download_alone "$@"; }

# need_i386_packages FOLDER NAME...: Debian 12's 32-bit packages and all that they need, unpacked likewise.
need_i386_packages() { unpack_with download_for_i386 bookworm "$@"; }

# need_with_dependencies RELEASE FOLDER NAME...: packages of another release and all that they need, unpacked likewise.
need_with_dependencies() { unpack_with download_with_dependencies "$@"; }

# These three use the variables of their caller, unpack_with.
download_alone() { "${apt[@]}" update && "${apt[@]}" download "${@/%//$release}"; }

download_for_i386() {
    apt+=(-o APT::Architecture=i386 -o APT::Architectures=i386)
    download_with_dependencies "$@"
}

download_with_dependencies() {
    apt+=(-o Dir::State::Status=/dev/null -o "Dir::Cache::Archives=$work" -o Debug::NoLocking=1)
    "${apt[@]}" update && "${apt[@]}" install --yes --download-only --no-install-recommends "$@"
}

unpack_with() {
    local download=$1 release=$2 folder=$3 mirror work package
    shift 3
    [[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return

    # shellcheck disable=SC2016 # The fields are apt's.
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 == "bookworm" && /debian\/?$/ && !seen++ { print $2 }') || true
    [[ $mirror ]] || die "apt has no Debian 12 source; unpack these from $release" \
        "into $folder, and list them on one line in $folder/packages: $*"

    say "Unpacking from Debian's $release into $folder: $*"
    work=$folder.partial
    rm -rf "$work"
    mkdir -p "$work"/{lists/partial,partial,cache,sources.d}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" \
        >"$work/sources.list"
    # Lists of its own leave the system's apt as it is, and need no root.
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/sources.d"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
    (cd "$work" && "$download" "$@") || die "apt could not download from $release: $*"
    for package in "$work"/*.deb; do
        dpkg -x "$package" "$work/root"
    done
    echo "$*" >"$work/root/packages"
    rm -rf "$folder"
    mv "$work/root" "$folder"
    rm -rf "$work"
}

# need_python_packages NAME==VERSION...: PyPI packages, in the virtual environment $rigs/python.
need_python_packages() {
    local venv=$rigs/python
    if [[ ! -x $venv/bin/pip ]]; then
        need_packages ca-certificates python3-venv
        python3 -m venv "$venv"
    fi
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# need_conda_packages PREFIX NAME=SERIES[=BUILD]...: conda-forge packages, in a prefix of their own.
need_conda_packages() {
    local prefix=$1 spec missing=()
    shift
    for spec in "$@"; do
        compgen -G "$prefix/conda-meta/${spec//=/-}[.-]*json" >/dev/null || missing+=("$spec")
    done
    ((${#missing[@]})) || return 0

    say "Installing from conda-forge into $prefix: ${missing[*]}"
    local client verb=create
    [[ -d $prefix/conda-meta ]] && verb=install
    for client in micromamba mamba conda; do
        if have "$client"; then
            "$client" "$verb" --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 ||
                die "$client could not install: $*"
            return
        fi
    done
    # Debian 12 packages no conda client, but the conda project publishes its library on PyPI.
    need_python_packages 'py-rattler==0.28.*'
    "$rigs/python/bin/python" "$checkout/scripts/conda_install.py" "$prefix" "$@" ||
        die "could not install from conda-forge: $*; put micromamba on PATH and run this again"
}

# need_rust: puts on PATH a Rust no older than Cargo.toml asks for, and installs a linker.
need_rust() {
    need_packages ca-certificates gcc libc6-dev
    local wanted found
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
    # rustup's folder reaches PATH only at the next login.
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) || true
    printf '%s\n' "$wanted" "$found" | sort --version-sort --check=quiet && return

    say "Rust $wanted or later is needed (found: ${found:-none}); using conda-forge's"
    need_conda_packages "$rigs/rust" "rust=$wanted"
    PATH=$rigs/rust/bin:$PATH
}

# What winit loads at run time to open a window on X11 or Wayland.
need_window_libraries() {
    need_packages libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon0 libxkbcommon-x11-0 libwayland-client0
}

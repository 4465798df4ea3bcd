# shellcheck shell=bash
# What drives and checks the page that `report --html` writes. Sourced after scripts/prerequisites.sh.

need_packages chromium fonts-dejavu-core
# Debian 12's Node.js is too old for these packages.
if ! have npm || ! node -e 'process.exit(+(process.version.localeCompare("v20.19", "en", {numeric: true}) < 0))'; then
    need_conda_packages "${rigs:?}/node" nodejs=22
    PATH=$rigs/node/bin:$PATH
fi

viewer_packages=(playwright-core@1.66.1 eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2)
if [[ ! -f $rigs/viewer/packages || $(<"$rigs/viewer/packages") != "${viewer_packages[*]}" ]]; then
    say "Installing with npm into $rigs/viewer: ${viewer_packages[*]}"
    mkdir -p "$rigs/viewer"
    npm install --prefix "$rigs/viewer" --ignore-scripts --no-audit --no-fund --loglevel=error \
        "${viewer_packages[@]}" >&2 || die "npm could not install: ${viewer_packages[*]}"
    echo "${viewer_packages[*]}" >"$rigs/viewer/packages"
fi

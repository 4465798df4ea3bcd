#!/usr/bin/env bash
# Installs what is missing, then runs every test. Arguments go to `cargo test`, as a filter.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/prerequisites.sh

source tests/needs.sh
export VKSHUTTER_TEST_RIGS=$rigs

# The tests load the layer's library and run the examples, which a filtered `cargo test` may not build.
cargo build --locked --lib --bins --examples
if (($# > 0)); then
    exec cargo test --locked --workspace "$@"
fi
need_wine
need_windows_loader

# These get only the time that the tests leave, so as not to distort the times that those measure.
# Their logs follow the tests' own.
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
scripts=(tests/install.sh tests/windows/run.sh)
running=()
for script in "${scripts[@]}"; do
    chrt --idle 0 "$script" &>"$logs/${#running[@]}" &
    running+=($!)
done
status=0
cargo test --locked --workspace --no-fail-fast || status=$?
for index in "${!scripts[@]}"; do
    outcome=passed
    wait "${running[index]}" || status=$? outcome=FAILED
    cat "$logs/$index"
    say "${scripts[index]} $outcome"
done
exit "$status"

#!/usr/bin/env bash
# Installs what is missing, then runs the tests. Arguments go to `cargo test`, as a filter.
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

# This gets only the time that the other tests leave, so as not to distort the times that those measure.
# Its log follows theirs.
log=$(mktemp)
trap 'rm -f "$log"' EXIT
chrt --idle 0 tests/windows/run.sh &>"$log" &
windows=$!
status=0 outcome=passed
cargo test --locked --workspace --no-fail-fast || status=$?
wait "$windows" || status=$? outcome=FAILED
cat "$log"
say "tests/windows/run.sh $outcome"
exit "$status"

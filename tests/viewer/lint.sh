#!/usr/bin/env bash
# Lints the page's script and its tests, and checks the script's types.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source scripts/prerequisites.sh
source tests/viewer/needs.sh

export VKSHUTTER_TEST_RIGS=$rigs
PATH=$rigs/viewer/node_modules/.bin:$PATH
page=src/cli/read/page
eslint --config tests/viewer/eslint.config.mjs --max-warnings 0 "$page" tests/viewer
tsc --allowJs --checkJs --strict --noEmit --target es2023 --module es2022 --lib es2023,dom "$page"/*.js "$page/types.d.ts"

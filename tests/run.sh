#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to ctest: -R Sweep, say.
set -euo pipefail
source "$(dirname "$0")/../tools/setup/common.sh"

install_packages "$ROOT"/tools/setup/{build,test}.packages "$ROOT"/tests/*/packages
build all -DPIECEFS_TESTS=ON -DPIECEFS_WERROR=ON
ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --parallel "$(($(nproc) * 2))" "$@"

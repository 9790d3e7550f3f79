#!/usr/bin/env bash
# Runs every benchmark, or one: tools/bench/run.sh collection --pieces 100000
# Needs root, and about 25 GB in $TMPDIR.
set -euo pipefail
source "$(dirname "$0")/../setup/common.sh"

install_packages "$ROOT/tools/setup/build.packages" "$ROOT/tools/bench/packages"
build piecefs-bench
PATH=$BUILD:$PATH exec piecefs-bench "${@:-all}"

#!/usr/bin/env bash
# Runs the store's concurrent and model tests, and clients on a real mount, under AddressSanitizer
# with UBSan, and under ThreadSanitizer. Needs /dev/fuse.
set -euo pipefail
source "$(dirname "$0")/../tools/setup/common.sh"

install_packages "$ROOT"/tools/setup/{build,test}.packages
# A finding ends the daemon, which fails its test.
export TSAN_OPTIONS=halt_on_error=1 SPDLOG_LEVEL=warn
for sanitizers in address,undefined thread; do
  BUILD=$ROOT/build/sanitize-${sanitizers%,*}
  # Unoptimised, as building is most of the cost.
  build store_tests -DPIECEFS_TESTS=ON -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-g1 -fsanitize=$sanitizers -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
  "$BUILD/tests/store_tests" --gtest_brief=1 \
    --gtest_filter='Concurren*:Seed/*/0:Seed/*/2'
done

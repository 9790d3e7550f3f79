#!/usr/bin/env bash
# Shows that the power-cut tests can fail: takes out each of the store's syncs in turn, and expects
# them to notice. Needs root, and build/tests/faults_tests, which tests/run.sh builds.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -shared -fPIC -o "$work/skip_sync.so" tests/faults/skip_sync.c

# Prints the first test that fails without the syncs that $1 matches, or nothing.
first_failure() {
  local status=0
  CI=true SKIP_SYNC=$1 LD_PRELOAD=$work/skip_sync.so PIECEFS_POWER_CUTS=${PIECEFS_POWER_CUTS:-12} \
    build/tests/faults_tests --gtest_fail_fast \
    --gtest_filter='PowerCuts.*:Recovery.*Truncation*:Recovery.*Queued*' >"$work/log" 2>&1 || status=$?
  ((status == 0)) || grep -m 1 -oP '^\[  FAILED  \] \K[^ ,]+' "$work/log" || {
    cat "$work/log" >&2
    return 1
  }
}

failure=$(first_failure 'no call')
if [[ $failure ]]; then
  cat "$work/log"
  echo "$failure fails with every sync in place" >&2
  exit 1
fi
echo "with every sync: passes"

missed=0
while IFS='|' read -r what pattern; do
  failure=$(first_failure "$pattern")
  echo "without the sync of $what: ${failure:-NO TEST} fails"
  [[ $failure ]] || missed=1
done <<'END'
packs|fdatasync */.piecefs/packs/*
the journal|fdatasync */index/journal-?
LMDB|fdatasync */index/data.mdb
loose files|syncfs */.piecefs/loose
a piece's copy|fdatasync */.piecefs/loose/*
a queued filter|fsync */.piecefs/queue*
END
exit "$missed"

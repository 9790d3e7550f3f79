#!/usr/bin/env bash
# Checks formatting, scripts, includes and links, and runs clang-tidy on the given directories or on all.
set -euo pipefail
source "$(dirname "$0")/../tools/setup/common.sh"
cd "$ROOT"

files() { git ls-files --cached --others --exclude-standard "$@"; }

install_packages tools/setup/{build,test,lint}.packages
files '*.cc' '*.h' | xargs clang-format-22 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck --external-sources --source-path=SCRIPTDIR
tests/layers.sh
for page in README.md docs/*.md; do
  { grep -oP '\]\(\K[^)#:]+(?=[)#])' "$page" || true; } | while read -r link; do
    [[ -e $(dirname "$page")/$link ]] || { echo "$page links to the missing $link" >&2 && false; }
  done
done

# clang-tidy spends most of its time in library headers, so it gets each directory as one unit.
# Private names must therefore differ between the files of a directory.
units=$(mktemp -d)
trap 'rm -rf "$units"' EXIT
directories=("$@")
(($#)) || mapfile -t directories < <(files '*.cc' | xargs dirname | sort -u)
for directory in "${directories[@]}"; do
  {
    # Tests reach into stores that nothing else is using.
    [[ $directory != tests/* ]] || echo '#pragma clang diagnostic ignored "-Wthread-safety"'
    printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "$ROOT/$directory"/*.cc
  } >"$units/${directory//\//-}.cc"
done
read -ra fuse_flags < <(pkg-config --cflags fuse3)
printf '%s\n' "$units"/*.cc | xargs -P "$(nproc)" -I '{}' \
  clang-tidy-22 --quiet --config-file=.clang-tidy '{}' -- -std=c++23 -Wthread-safety -I"$ROOT" \
  "${fuse_flags[@]/#-I/-isystem}" -DPIECEFS_{VERSION,SOURCE_DIR,COMMAND}='""'

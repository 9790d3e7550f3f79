#!/usr/bin/env bash
# Checks who includes whom: no directories in a circle, and the store only by its public headers.
set -euo pipefail
cd "$(dirname "$0")/.."

sources=(util gc fs tools)
# Lines of "FILE HEADER".
includes=$(grep -rE --include='*.cc' --include='*.h' '^#include "' "${sources[@]}" |
  sed -E 's/:#include "([^"]+)".*/ \1/')

# tsort names the directories of any circle, and fails.
sed -E 's|/[^/ ]+ | |; s|/[^/ ]+$||' <<<"$includes" | sort -u | tsort >/dev/null

# A header that includes the store's insides is one of them. The benchmark of a large index writes
# its rows directly.
awk '
  { file[NR] = $1; header[NR] = $2; if ($2 ~ "^fs/store/.*/") inside[$2] = 1 }
  END {
    do {
      grew = 0
      for (i in file) if (header[i] in inside && !(file[i] in inside)) grew = inside[file[i]] = 1
    } while (grew)
    for (i in file) {
      if (!(header[i] in inside) || file[i] ~ "^fs/(store/.*/|admin/)|^tools/bench/large_index") continue
      print file[i] " reaches inside the store, by " header[i]
      found = 1
    }
    exit found
  }' <<<"$includes" >&2

#!/usr/bin/env bash
# generate.sh PIECEFS VERSION MAINTAINER writes the manual page, bash's completion and Debian's
# changelog into the current directory.
set -euo pipefail
piecefs=$1 version=$2 maintainer=$3
here=$(dirname "$0")
released=${SOURCE_DATE_EPOCH:-$(stat --format %Y "$here/../../CHANGELOG.md")}

"$piecefs" --bash-completion >piecefs.bash

"$piecefs" --manual |
  sed -e "s/@VERSION@/$version/; s/@DATE@/$(date --utc --date "@$released" +%F)/" \
    -e '/^@COMMANDS@$/{r /dev/stdin' -e 'd}' "$here/piecefs.1.in" | gzip -9n >piecefs.1.gz

gzip -9n >changelog.gz <<TEXT
piecefs ($version) unstable; urgency=medium

  * Version $version, which CHANGELOG.md describes.

 -- $maintainer  $(date --utc --date "@$released" --rfc-email)
TEXT

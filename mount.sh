#!/usr/bin/env bash
# Installs what is missing, builds piecefs, and mounts a store.
set -euo pipefail
source "$(dirname "$0")/tools/setup/common.sh"

usage() {
  cat <<'TEXT'
usage: ./mount.sh STORE MOUNT [options]   mount STORE at MOUNT; an empty or new STORE becomes a store
       ./mount.sh --demo                  run the whole cycle on sample pieces, then clean up
The options are those of `piecefs mount`.
TEXT
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
  usage
  exit
elif [[ $* != --demo && ($# -lt 2 || $1 == -* || $2 == -*) ]]; then
  usage >&2
  exit 2
fi

install_packages "$ROOT/tools/setup/build.packages"
build piecefs
if [[ $1 == --demo ]]; then
  PATH=$BUILD:$PATH exec "$ROOT/tools/setup/demo.sh"
fi

store=$1
# lost+found comes with a new disk, and `init` tells guards from other files of their names.
# A directory that cannot be listed, such as a dead mount, is not known to be empty or missing.
found=$(LC_ALL=C find "$store/" -mindepth 1 -maxdepth 1 ! -name lost+found \
  ! \( -type f \( -name blobs -o -name trash -o -name hashstore \) \) 2>&1) || true
if [[ -z $found || $found == find:*'No such file or directory' ]]; then
  "$BUILD/piecefs" init "$store"
fi
exec "$BUILD/piecefs" mount "$@"

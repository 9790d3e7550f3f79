#!/usr/bin/env bash
# Writes formats/N-adopting.tar.gz with the piecefs on the PATH, where N is its format version: a
# store that was killed while it indexed an adoption. Its long names fill several blocks.
set -euo pipefail
formats=$(cd "$(dirname "$0")/formats" && pwd)
work=$(mktemp -d)
cd "$work"
trap 'rm -rf --one-file-system "$work"' EXIT

padding=$(printf '%0240d' 0)
for directory in store/blobs/ns/{a..h} store/trash/ns/2025-01-01/a; do
  mkdir -p "$directory"
  for number in {1..700}; do : >"$directory/${directory:6:1}$number$padding"; done
  echo "$directory" >"$directory/${directory:6:1}"
done
piecefs init --adopt store >/dev/null
# The kill comes when the indexer lists the last directory of blobs/ that it finds.
last=$(find store/.piecefs/loose/1000000/ns -mindepth 1 -maxdepth 1 -printf '%i %p\n' |
  sort -n | tail -n 1 | cut -d ' ' -f 2)
strace -f -o /dev/null -P "$PWD/$last" -e inject=getdents64:signal=KILL \
  piecefs mount store mnt -f --retention 36500d || true
piecefs unmount mnt || true

version=$(awk '$1 == "piecefs" { print $2 }' store/.piecefs/format)
rm -f store/.piecefs/{sample,index/{ballast,lock.mdb}}
tar --create --sparse --numeric-owner --sort=name store | gzip -9 >"$formats/$version-adopting.tar.gz"

#!/usr/bin/env bash
# The whole cycle on sample pieces, in a temporary directory. Expects piecefs on the PATH.
set -euo pipefail

work=$(mktemp -d)
clean_up() {
  cd /
  if mountpoint -q "$work/node"; then piecefs unmount "$work/node"; fi
  rm -rf "$work"
}
trap clean_up EXIT
cd "$work"

step() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}

step 'piecefs init store && piecefs mount store node'
step 'mkdir node/blobs/demo && seq 30000 | split --lines 10000 --additional-suffix .jpg - node/blobs/demo/'
step 'ls node/blobs/demo'
step "printf 'aa.jpg\nab.jpg\n' | piecefs filter build --namespace demo --margin 0s -o weekly.filter"
step 'cp weekly.filter node/.control/'
step 'cat node/.status/sweeps/1'
step 'find node/blobs node/.trash -type f'
step 'touch node/.control/restore'
step 'find node/blobs node/.trash -type f'
step 'cat node/blobs/demo/* | cmp - <(seq 30000) && echo "Every byte is back."'
step 'piecefs unmount node'

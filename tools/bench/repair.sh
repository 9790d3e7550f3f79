#!/usr/bin/env bash
# Times `piecefs verify` and `piecefs rebuild` with a cold cache, beside a plain read of the store.
# Usage: tools/bench/repair.sh NEW_DIRECTORY PIECES BYTES [OPTIONS OF INIT]
# Needs root: the store is on a loop device, so that its requests can be counted.
set -euo pipefail
source "$(dirname "$0")/../setup/common.sh"
piecefs=${PIECEFS:-$BUILD/piecefs}
pieces=${2:?usage: $0 NEW_DIRECTORY PIECES BYTES [OPTIONS OF INIT]}
bytes=${3:?}
mkdir "$1"
cd "$1"
work=$PWD

clean_up() {
  ! mountpoint -q "$work/mnt" || "$piecefs" unmount "$work/mnt"
  ! mountpoint -q "$work/store" || umount "$work/store"
  [[ -z ${device:-} ]] || losetup --detach "$device"
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT

truncate -s $((pieces * (bytes + 8192) / 2 ** 20 + 1024))M image
mkfs.ext4 -q -i 8192 -E lazy_itable_init=0,lazy_journal_init=0 image
device=$(losetup --find --show --direct-io=on image)
mkdir store
mount "$device" store
"$piecefs" init store "${@:4}" >/dev/null
"$piecefs" mount store mnt

python3 - "$pieces" "$bytes" <<'END'
import base64, hashlib, os, sys
content = os.urandom(int(sys.argv[2]) - 512)
piece = (b"\0\x22\x12\x20" + hashlib.sha256(content).digest()).ljust(512, b"\0") + content
made = set()
for i in range(int(sys.argv[1])):
    name = base64.b32encode(hashlib.sha256(b"%d" % i).digest()).decode().lower()[:52]
    if name[:2] not in made:
        os.makedirs(f"mnt/blobs/satellite/{name[:2]}")
        made.add(name[:2])
    file = os.open(f"mnt/blobs/satellite/{name[:2]}/{name[2:]}.sj1", os.O_CREAT | os.O_WRONLY)
    os.write(file, piece)
    os.close(file)
END
"$piecefs" unmount mnt

requests() { awk '{ print $1, $5 }' "/sys/block/${device#/dev/}/stat"; }

measure() {
  local name=$1 reads writes reads_before writes_before
  umount store
  mount "$device" store
  read -r reads_before writes_before < <(requests)
  local TIMEFORMAT='%2R s, %2U + %2S s of CPU'
  printf '%-8s ' "$name"
  { time "${@:2}" >/dev/null; } 2>&1 | tr '\n' ' '
  read -r reads writes < <(requests)
  echo "$((reads - reads_before)) reads, $((writes - writes_before)) writes"
}

measure cat find store/.piecefs/{packs,loose} -type f -exec cat {} +
measure verify "$piecefs" verify store
measure rebuild "$piecefs" rebuild store
"$piecefs" verify store

#!/usr/bin/env bash
# Compares `piecefs sync` with `rsync -a` on two sets of pieces that differ in a few.
# Usage: tools/bench/sync.sh NEW_DIRECTORY [PIECES] [DIFFERENCES]
# rsync runs between plain directories, which are then adopted as the two stores.
set -euo pipefail
source "$(dirname "$0")/../setup/common.sh"
piecefs=${PIECEFS:-$BUILD/piecefs}
pieces=${2:-1000000}
differences=${3:-100}
mkdir "${1:?usage: $0 NEW_DIRECTORY [PIECES] [DIFFERENCES]}"
cd "$1"
work=$PWD

clean_up() {
  for side in source dest; do
    ! mountpoint -q "$work/$side.mnt" || "$piecefs" unmount "$work/$side.mnt"
  done
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT

# Storj's names. The files are sparse, since neither tool reads those that both sides have.
make_pieces() {
  python3 - "$1" "$pieces" <<'END'
import base64, hashlib, os, sys
names = sorted(base64.b32encode(hashlib.sha256(b"%d" % i).digest()).decode().lower()[:52]
               for i in range(int(sys.argv[2])))
for prefix in {name[:2] for name in names}:
    os.makedirs(f"{sys.argv[1]}/{prefix}")
os.chdir(sys.argv[1])
for i, name in enumerate(names):
    file = os.open(f"{name[:2]}/{name[2:]}.sj1", os.O_CREAT | os.O_WRONLY, 0o644)
    os.ftruncate(file, 512 + i % 512)
    os.utime(file, (1700000000, 1700000000))
    os.close(file)
END
}

# Takes the chosen pieces out of the blobs/ below $1.
remove_chosen() { (cd "$1/blobs" && xargs -r rm) <chosen; }

# Runs a command with its output in `out`, and sets `seconds`.
timed() {
  local start=$EPOCHREALTIME
  "$@" >out
  seconds=$(awk "BEGIN { print $EPOCHREALTIME - $start }")
}
row() { printf '%-22s %8.3f s %12d bytes %5d copied\n' "$1" "$seconds" "$2" "$3"; }

time_rsync() {
  timed rsync -a --stats --no-human-readable source/blobs/ dest/blobs/
  local counts
  read -ra counts < <(awk -F ': ' '/^Total bytes (sent|received)/ { bytes += $2 }
    /^Literal data/ { bytes -= $2 } /^Number of regular files transferred/ { copied = $2 }
    END { printf "%d %d\n", bytes, copied }' out)
  row "rsync -a, $1" "${counts[@]}"
}
time_sync() {
  timed "$piecefs" sync --json source.mnt dest.mnt
  row "piecefs sync, $1" "$(jq .overhead_bytes out)" "$(jq .copied.pieces out)"
}

make_pieces source/blobs/satellite &
make_pieces dest/blobs/satellite
wait $!
(cd source/blobs && find . -type f) | shuf -n "$differences" >chosen
sync -f .
for _ in 1 2 3; do
  remove_chosen dest
  time_rsync differ
done
time_rsync level

for side in source dest; do
  "$piecefs" init "$side" --adopt >/dev/null
  "$piecefs" mount "$side" "$side.mnt" >/dev/null
done
for side in source dest; do
  while [[ $(jq .adopting "$side.mnt/.status/status.json") == true ]]; do sleep 1; done
done
sync -f .
for _ in 1 2 3; do
  remove_chosen dest.mnt
  time_sync differ
done
time_sync level

# Judged without sync's own inventory.
names() { (cd "$1/blobs" && find . -type f | LC_ALL=C sort); }
cmp <(names source.mnt) <(names dest.mnt)
while read -r path; do cmp {source,dest}.mnt/blobs/"$path"; done <chosen
echo "Both stores list the same $(names dest.mnt | wc -l) pieces, and the copies are exact."

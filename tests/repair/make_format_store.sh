#!/usr/bin/env bash
# Writes formats/N.tar.gz with the built piecefs, where N is its format version. Every later build
# must open that store whole, so remake it only while no release has the format.
set -euo pipefail
# Dated in the past, because a mount corrects stamps that lie in its future.
[[ -n ${FAKETIME:-} ]] || NO_FAKE_STAT=1 exec faketime 2025-01-01T12:00Z "$0"
source "$(dirname "$0")/../../tools/setup/common.sh"
PATH=$BUILD:$PATH
work=$(mktemp -d)
cd "$work"
clean_up() {
  ! grep -q " $work/mnt " /proc/mounts || piecefs unmount "$work/mnt"
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT

# Writes a piece of at least $2 bytes that compresses well.
put() {
  mkdir -p "mnt/blobs/${1%/*}"
  awk -v name="$1" -v size="$2" 'BEGIN { for (n = 0; n < size; n += length(name) + 1) print name }' \
    >"mnt/blobs/$1"
}
sweep_keeping() {
  printf '%s\n' "${@:2}" | piecefs filter build --namespace "$1" --margin 0s -o "$1.filter" >/dev/null
  cp "$1.filter" mnt/.control/
}

piecefs init store
piecefs mount store mnt --retention 36500d
hex=$(echo hex | sha256sum | cut -c 1-64)
storj=l7/wowzx7zbxtrwkspbwg22lmphbnxqrz3vhjdndhfhltuj73k7uq
put "names/$hex" 100
put "names/$storj" 100
mkdir mnt/blobs/names/empty-directory
{ printf '\0\x22\x12\x20' && printf content | openssl sha256 -binary; } >piece
truncate -s 512 piece
printf content >>piece
cp piece "mnt/blobs/names/$storj.sj1"
ln -s "$hex" mnt/blobs/names/link
echo ordinary >mnt/ordinary

put sizes/empty 0
put sizes/two-chunks 300000
put sizes/loose 5000000
chmod 664 mnt/blobs/sizes/two-chunks

for name in kept{1..8} purged trashed again; do put "swept/$name" 5000; done
put swept/gone/trashed-loose 100
echo appended >>mnt/blobs/swept/gone/trashed-loose
sweep_keeping swept kept{1..8} trashed again gone/trashed-loose
touch mnt/.control/purge-1
sweep_keeping swept kept{1..8}
rmdir mnt/blobs/swept/gone
put swept/again 200
put held/a 100
put held/b 100
sweep_keeping held unrelated
piecefs unmount mnt

# The rest is only in the journal, because the daemon is killed before its next checkpoint.
piecefs mount store mnt -f --retention 36500d &
daemon=$!
until [[ -e mnt/.status ]]; do sleep 0.01; done
put journal/packed 100
put journal/loose 100
echo appended >>mnt/blobs/journal/loose
mv mnt/blobs/swept/kept1 mnt/blobs/swept/renamed
rm mnt/blobs/swept/kept2
mv mnt/blobs/swept/kept3 mnt/.trash/swept/*/
# The test runs this too, on the build that it tests.
cat >describe.sh <<'END'
cd mnt
export LC_ALL=C TZ=UTC
find blobs .trash -mindepth 1 ! -type f -printf '%p %y %m %l\n' | sort
find blobs .trash -type f -printf '%p %m %U:%G %s %T@ %C@\n' | sort
find blobs .trash ordinary -type f -exec sha256sum {} + | sort
jq -c '.sweeps[] | [.number, .namespace, .state, .pieces, .bytes]' .status/status.json
END
bash describe.sh >expected
kill -KILL "$daemon"
wait "$daemon" || true
piecefs unmount mnt
grep -q packed store/.piecefs/index/journal-? || {
  echo "a checkpoint came before the kill; run this again" >&2
  exit 1
}

version=$(awk '$1 == "piecefs" { print $2 }' store/.piecefs/format)
rm store/.piecefs/{sample,index/{ballast,lock.mdb}}
mkdir -p "$ROOT/tests/repair/formats"
tar --create --sparse --format=posix --numeric-owner --mtime=2025-01-01 describe.sh expected store |
  gzip -9 >"$ROOT/tests/repair/formats/$version.tar.gz"

#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]] fuzzes each parser for SECONDS (2), under ASan and UBSan.
# An input that fails is kept in build/fuzz/, and the last lines say how to run it again.
set -euo pipefail
source "$(dirname "$0")/../../tools/setup/common.sh"
cd "$ROOT"

seconds=${1:-2}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 [SECONDS [TARGET...]], where SECONDS is a whole number above 0" >&2
  exit 2
fi
install_packages tools/setup/build.packages tests/fuzz/fuzz.packages

out=$BUILD/fuzz
mkdir -p "$out"
# Some targets make a store for each input, so their files should be in memory.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

# Compiling is most of the time, and most of that goes to library headers. So, as in tests/lint.sh,
# sources are compiled several to a unit.
units=()
unit() {
  units+=("$out/$1.cc")
  printf '#include "%s"\n' "${@:2}" | grep -v util/log.cc >"$out/$1.cc"
}
unit targets tests/fuzz/*.cc tests/hashstore/sample_formats.cc \
  fs/admin/import/{hash_table,log_file,log_hint}.cc
unit lists gc/lists/*.cc
unit store fs/store/codec.cc fs/store/rules.cc fs/store/{base,index}/*.cc \
  fs/store/catalog/{ledger_block,names,spelling}.cc fs/store/content/pack_record.cc
unit support util/*.cc
unit filters gc/*.cc gc/sweep/glob.cc \
  gc/filter/{bloom_filter,counting_filter,entry_count,filter_file,quota,spare_readings}.cc

sanitizers=('-fsanitize=fuzzer,address,undefined' -fno-sanitize-recover=all)
printf '%s\n' "${units[@]}" | xargs -P "$(nproc)" -I '{}' \
  clang++-22 -std=c++23 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS "${sanitizers[@]}" -I. \
  -c '{}' -o '{}.o'
clang++-22 "${sanitizers[@]}" "${units[@]/%/.o}" -lfmt -lcrypto -lxxhash -llmdb -lutf8proc \
  -o "$out/fuzz"

# With a fixed seed, a run tries the same inputs each time.
fuzz() {
  local out=$1 seconds=$2 target=$3 corpus
  corpus=$(mktemp -d)
  if FUZZ_TARGET=$target FUZZ_CORPUS=$corpus "$out/fuzz" "$corpus" -seed=1 -max_len=4096 \
    -max_total_time="$seconds" -timeout=20 -malloc_limit_mb=256 \
    -artifact_prefix="$out/$target-" >"$out/$target.log" 2>&1; then
    echo "$target: $(tail -n 1 "$out/$target.log")"
  else
    tail -n 80 "$out/$target.log"
    echo "$target FAILED. To run an input again: FUZZ_TARGET=$target $out/fuzz FILE"
    return 1
  fi
}
export -f fuzz
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <("$out/fuzz")
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$@"' fuzz "$out" "$seconds"

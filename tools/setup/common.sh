# shellcheck shell=bash
# Installing and building, shared by mount.sh, tests/run.sh and .ci/run.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$ROOT/build

# Installs whatever is missing of the Debian packages that the given files list.
install_packages() {
  local package missing=() as_root=()
  for package in $(cat "$@" | xargs -n 1 | sort -u); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# build TARGET [CMAKE_OPTION...] brings TARGET up to date in $BUILD.
build() {
  local target=$1
  shift
  # CMake remembers the generator of a directory that is already configured.
  CMAKE_GENERATOR=Ninja cmake -S "$ROOT" -B "$BUILD" --log-level=WARNING "$@" >/dev/null
  cmake --build "$BUILD" --target "$target" --parallel "$(nproc)" >&2
}

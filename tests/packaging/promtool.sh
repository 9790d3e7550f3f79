#!/usr/bin/env bash
# Runs Debian's promtool. Where it is not installed, it is unpacked beside the built piecefs:
# on Debian 12 it comes only with the Prometheus server, which would start.
set -euo pipefail
if command -v promtool >/dev/null; then exec promtool "$@"; fi

unpacked=$(dirname "$(command -v piecefs)")/promtool
mkdir -p "$unpacked"
(
  cd "$unpacked"
  exec 9<.
  flock 9
  [[ -x promtool ]] && exit
  apt-get download -qq promtool 2>/dev/null ||
    apt-get download -qq prometheus
  dpkg-deb --fsys-tarfile ./*.deb | tar --extract ./usr/bin/promtool
  mv usr/bin/promtool .
  rm -r usr ./*.deb
) >&2
exec "$unpacked/promtool" "$@"

#!/usr/bin/env bash
# Installs what is missing, builds, and makes the Debian package in build/.
set -euo pipefail
source "$(dirname "$0")/../setup/common.sh"

install_packages "$ROOT/tools/setup/build.packages" "$ROOT/tools/packaging/packages"
build installable
cd "$BUILD"
cpack

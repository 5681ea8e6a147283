#!/usr/bin/env bash
# Type-checks for macOS and Windows. Nothing is linked or run.
#
# Usage: .ci/check_other_systems.sh [CARGO_FLAG]...    The default is the whole binary.
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- --package kfsck-cli

# A type check needs no C code, so the build scripts that compile some are overridden by the name of
# their library. blake3 has no such name, and reads this variable.
export CARGO_FEATURE_PURE=1
ring=ring_core_$(cargo pkgid ring | sed 's/.*@//; s/\./_/g')_
for target in x86_64-apple-darwin x86_64-pc-windows-gnu; do
  if ! rustup --quiet target add "$target"; then
    echo "skipped $target: it cannot be installed"
    continue
  fi
  overrides=()
  for library in zstd lzma "$ring"; do
    overrides+=(--config "target.$target.$library.rustc-link-lib=[]")
  done
  cargo clippy --locked --target "$target" "${overrides[@]}" "$@" -- -D warnings
done

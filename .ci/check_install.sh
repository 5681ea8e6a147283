#!/usr/bin/env bash
# Installs the last commit in each way that the README names, and has each binary check a log dir
# outside the checkout. The builds are unoptimised, to take minutes.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$project" checkout
cp -r checkout/testdata/damaged logs
export CARGO_TARGET_DIR=$scratch/target
install=(cargo install --quiet --debug --config 'profile.dev.package."*".opt-level=0')

works() {
  local status=0
  "$2" check logs >report || status=$?
  [ "$status" = 1 ] && grep -q '^2 errors' report || { cat report; exit 1; }
  echo "ok: $1"
}

"${install[@]}" --root from-path --path checkout/cli
works "cargo install --path" from-path/bin/kfsck

"${install[@]}" --root from-git --locked --git "file://$scratch/checkout" kfsck-cli
works "cargo install --git" from-git/bin/kfsck

(cd checkout && cargo package --quiet --no-verify --package kfsck --package kfsck-cli)
for crate in target/package/*.crate; do tar -xf "$crate"; done
# The library is in no registry yet, so the packaged one stands in for it.
"${install[@]}" --root from-crates --path kfsck-cli-*/ \
  --config "patch.crates-io.kfsck.path='$(echo "$scratch"/kfsck-[0-9]*/)'"
works "cargo package" from-crates/bin/kfsck

host=$(rustc --print host-tuple)
RUSTFLAGS="-C target-feature=+crt-static" \
  "${install[@]}" --root static --locked --path checkout/cli --target "$host"
ldd static/bin/kfsck 2>&1 | grep -qE 'statically linked|not a dynamic'
works "a static binary" static/bin/kfsck

checkout/packaging/pack.sh static/bin/kfsck
mkdir from-tar
tar -xf target/packages/*.tar.gz -C from-tar
works "the tar archive" from-tar/bin/kfsck
dpkg-deb --extract target/packages/*.deb from-deb
works "the Debian package" from-deb/usr/bin/kfsck
for usr in from-tar from-deb/usr; do
  test -s "$usr/share/man/man1/kfsck-triage.1.gz"
  bash -n "$usr/share/bash-completion/completions/kfsck"
done

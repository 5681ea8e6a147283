#!/usr/bin/env bash
# Packs a static kfsck for Linux with its completions and man pages, into target/packages: as a tar
# archive, and as a Debian package where dpkg-deb is installed.
#
# Usage: packaging/pack.sh [BINARY]    Without BINARY, it builds one.
set -euo pipefail
umask 022
project=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$project/target}

binary=${1-}
if [ -z "$binary" ]; then
  # With a named target, the flag does not reach build scripts and macros, which cannot be static.
  host=$(rustc --print host-tuple)
  RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked \
    --manifest-path "$project/cli/Cargo.toml" --target "$host"
  binary=$target/$host/release/kfsck
fi
if ldd "$binary" 2>/dev/null | grep -q '=>'; then
  echo "$binary is not static, and the packages name no library that it needs" >&2
  exit 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
usr=$scratch/root/usr
install -D --strip "$binary" "$usr/bin/kfsck"
kfsck=$usr/bin/kfsck
version=$("$kfsck" --version | cut -d ' ' -f 2)

completions() { "$kfsck" completions "$1" | install -D -m 644 /dev/stdin "$usr/share/$2"; }
completions bash bash-completion/completions/kfsck
completions zsh zsh/vendor-completions/_kfsck
completions fish fish/vendor_completions.d/kfsck.fish
"$kfsck" man --output "$usr/share/man/man1" >/dev/null
gzip -9 --no-name "$usr"/share/man/man1/*.1
install -D -m 644 -t "$usr/share/doc/kfsck" "$project"/{README.md,LICENSE-MIT,LICENSE-APACHE}
install -m 644 "$project/LICENSE" "$usr/share/doc/kfsck/copyright"
cp -r "$project/docs" "$usr/share/doc/kfsck/"

mkdir -p "$target/packages"
archive=$target/packages/kfsck-$version-$(uname -m)-linux.tar.gz
tar --sort=name --owner=0 --group=0 -C "$usr" -czf "$archive" bin share
echo "$archive"

if ! command -v dpkg-deb >/dev/null; then
  echo "no Debian package: dpkg-deb is not installed" >&2
  exit
fi
architecture=$(dpkg --print-architecture)
install -D -m 644 /dev/stdin "$scratch/root/DEBIAN/control" <<END
Package: kfsck
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $(du -sk "$usr" | cut -f 1)
Section: admin
Priority: optional
Description: offline checker and repair tool for Apache Kafka's files
 kfsck reads a broker's files with no broker running. It says what is damaged,
 which replica to trust and what a restart would destroy, and it writes a
 repaired copy.
END
package=$target/packages/kfsck_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$scratch/root" "$package" >/dev/null
echo "$package"

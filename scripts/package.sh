#!/usr/bin/env bash
# Packs a built binary for this system into an archive, and on Linux into a .deb too.
# Usage: scripts/package.sh BINARY FOLDER
set -euo pipefail
[ $# = 2 ] || { echo "usage: $0 BINARY FOLDER" >&2 && exit 2; }
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
mkdir -p "$2"
out=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

version=$("$binary" --version | cut -d' ' -f2)
name=hydra-deck-$version-$(rustc --print host-tuple)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/$name
# Less compression makes a test quick.
level=${PACKAGE_COMPRESSION:-9}

mkdir -p "$tree/completions"
cp "$binary" README.md CHANGELOG.md ARCHITECTURE.md LICENSE "$tree"
cp -R docs "$tree"
node_modules/.bin/tsx scripts/notices.ts >"$tree/THIRD-PARTY.txt"
for shell in bash zsh fish powershell; do
  "$binary" completions "$shell" >"$tree/completions/hydra-deck.$shell"
done

if [ "${binary##*.}" = exe ]; then
  (cd "$work" && 7z a -tzip "$out/$name.zip" "$name" >/dev/null)
  exit
fi
[ "$(uname -s)" != Linux ] || strip "$tree/hydra-deck"
tar -C "$work" -cf - "$name" | gzip "-$level" >"$out/$name.tar.gz"
{ [ "$(uname -s)" = Linux ] && command -v dpkg-deb >/dev/null; } || exit 0

root=$work/deb
place() { install -D -m "$1" "$tree/$2" "$root/usr/$3"; }
place 755 hydra-deck bin/hydra-deck
place 644 completions/hydra-deck.bash share/bash-completion/completions/hydra-deck
place 644 completions/hydra-deck.zsh share/zsh/vendor-completions/_hydra-deck
place 644 completions/hydra-deck.fish share/fish/vendor_completions.d/hydra-deck.fish
place 644 LICENSE share/doc/hydra-deck/copyright
cp -R "$tree"/{*.md,THIRD-PARTY.txt,docs} "$root/usr/share/doc/hydra-deck"

# dpkg-shlibdeps finds the libraries that the binary is linked to. It loads the rest when it runs.
mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
linked=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/hydra-deck" 2>/dev/null)
cat >"$root/DEBIAN/control" <<CONTROL
Package: hydra-deck
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: hydra-deck contributors
Section: video
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${linked#*=}, libvulkan1, mesa-vulkan-drivers | vulkan-icd
Recommends: ffmpeg, libxkbcommon-x11-0, libxcursor1, libxi6, libx11-xcb1, xdg-utils
Description: live visuals that AI agents and people play together
 Plays Hydra with no browser, and drives TouchDesigner and three.js apps.
CONTROL
chmod -R go+rX,go-w "$root"
dpkg-deb --root-owner-group -Zgzip "-z$level" --build "$root" "$out" >/dev/null

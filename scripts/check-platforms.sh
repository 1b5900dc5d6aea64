#!/usr/bin/env bash
# Type-checks and lints the Syphon and Spout code for macOS and Windows, from any system. With
# --all it does that for every crate, which takes some minutes. Nothing is linked or run. Exits with 3
# if it cannot get the two standard libraries.
set -euo pipefail
cd "$(dirname "$0")/.."

TARGETS="aarch64-apple-darwin x86_64-pc-windows-msvc"
# conda-forge has both standard libraries for this version.
CONDA_RUST=1.96.0
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/platforms
mkdir -p "$CARGO_TARGET_DIR"
toolchain=$(cd "$CARGO_TARGET_DIR" && pwd)/rust-$CONDA_RUST

has_targets() {
  for target in $TARGETS; do
    [ -d "$(rustc --print target-libdir --target "$target")" ] || return 1
  done
}

from_conda() {
  local packages="rust=$CONDA_RUST"
  for target in $TARGETS; do packages="$packages rust-std-$target=$CONDA_RUST"; done
  if [ ! -e "$toolchain/complete" ]; then
    command -v micromamba >/dev/null || return 1
    rm -rf "$toolchain"
    # shellcheck disable=SC2086 # The list is meant to split.
    micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge $packages || return 1
    touch "$toolchain/complete"
  fi
  PATH="$toolchain/bin:$PATH"
}

# shellcheck disable=SC2086 # The list is meant to split.
from_rustup() { [ ! -e "$toolchain/complete" ] && rustup target add $TARGETS; }

if ! has_targets && ! from_rustup && ! from_conda; then
  echo "Neither rustup nor micromamba could get Rust's libraries for $TARGETS." >&2
  exit 3
fi

packages=(--package texture-share --package ffmpeg)
[ "${1:-}" != --all ] || packages=(--workspace --all-targets)
for target in $TARGETS; do
  # DOCS_RS makes Syphon and Spout skip their native builds, and the other C code is not compiled.
  env {CC,CXX,AR}"_${target//-/_}=$PWD/scripts/no-compiler.sh" DOCS_RS=1 SDKROOT=/ \
    AWS_LC_SYS_PREBUILT_NASM=1 \
    cargo clippy --locked "${packages[@]}" --all-features --target "$target" -- --deny warnings
done

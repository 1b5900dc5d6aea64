# shellcheck shell=bash
# Installs what ./run and ./test lack. Source it from the repository's root.
# It keeps to bash 3.2, which macOS ships.

RUST_VERSION=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
NODE_MAJOR=20
NODE_DOWNLOAD=v22.12.0
PYTHON_VERSION=3.10
PATH="$PWD/.node/bin:${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"

say() { printf '\n== %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    fail "this needs root, and there is no sudo: $*"
  fi
}

# install_packages WHAT APT DNF PACMAN BREW: each list is one word, empty where there is no package.
# shellcheck disable=SC2086 # The lists are meant to split.
install_packages() {
  say "Installing $1"
  if has apt-get; then
    [ -n "${apt_is_fresh:-}" ] || as_root apt-get update -qq
    apt_is_fresh=yes
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $2
  elif has dnf; then
    as_root dnf install -y $3
  elif has pacman; then
    as_root pacman -S --needed --noconfirm $4
  elif has brew && [ -n "$5" ]; then
    brew install $5
  else
    fail "no known package manager has $1. Install it, then run this again."
  fi
}

# is_at_least HAVE NEED
is_at_least() {
  [ -n "$1" ] && [ "$(printf '%s\n' "$1" "$2" | sort -t. -k1,1n -k2,2n | head -n 1)" = "$2" ]
}

download() {
  has curl || install_packages curl "curl ca-certificates" curl curl curl >&2
  curl --proto '=https' --tlsv1.2 -fsSL "$1"
}

ensure_compiler() {
  case "$(uname -s)" in
    Darwin)
      xcode-select -p >/dev/null 2>&1 && return
      xcode-select --install
      fail "finish installing Apple's command line tools, then run this again."
      ;;
    Linux) has c++ || install_packages "a C++ compiler" build-essential gcc-c++ base-devel "" ;;
    # On Windows, Rust's installer offers Microsoft's compiler.
  esac
}

rust_is_recent() { is_at_least "$(rustc --version 2>/dev/null | cut -d' ' -f2)" "$RUST_VERSION"; }

ensure_rust() {
  rust_is_recent && return
  say "Installing Rust $RUST_VERSION"
  # The user's default toolchain and shell profile stay as they are.
  has rustup ||
    download https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
  export RUSTUP_TOOLCHAIN=$RUST_VERSION
  rust_is_recent || rustup toolchain install "$RUST_VERSION" --profile minimal
  hash -r
}

ensure_node() {
  has npm && is_at_least "$(node --version 2>/dev/null | tr -d v)" "$NODE_MAJOR" && return
  # Distributions' own Node.js is often too old.
  say "Installing Node.js into .node/"
  local platform
  platform=$(uname -sm | tr 'A-Z ' 'a-z-' | sed 's/x86_64/x64/; s/aarch64/arm64/')
  case "$platform" in
    linux-* | darwin-*) ;;
    *) fail "install Node.js $NODE_MAJOR or later (winget install OpenJS.NodeJS.LTS)." ;;
  esac
  rm -rf .node .node.part && mkdir .node.part
  download "https://nodejs.org/dist/$NODE_DOWNLOAD/node-$NODE_DOWNLOAD-$platform.tar.gz" |
    tar -xz -C .node.part --strip-components 1
  mv .node.part .node
  hash -r
}

exists() { compgen -G "$1" >/dev/null; }

# macOS always has Metal, and Windows has a software driver of its own.
ensure_graphics_driver() {
  [ "$(uname -s)" = Linux ] || return 0
  local driver='lvp_icd*.json'
  if exists '/dev/dri/renderD*' || exists '/dev/nvidia0'; then driver='*.json'; fi
  if exists "/usr/share/vulkan/icd.d/$driver" || exists "/etc/vulkan/icd.d/$driver"; then
    has_library libvulkan.so.1 && return
  fi
  install_packages "a Vulkan driver" "mesa-vulkan-drivers libvulkan1" \
    "mesa-vulkan-drivers vulkan-loader" "vulkan-swrast vulkan-icd-loader" ""
}

has_library() { exists "/usr/lib*/$1" || exists "/usr/lib/*/$1"; }

# Sound and MIDI devices need ALSA's headers to build, and the output window loads the rest.
ensure_linux_libraries() {
  [ "$(uname -s)" = Linux ] || return 0
  pkg-config --exists alsa 2>/dev/null ||
    install_packages "ALSA's headers" "libasound2-dev pkg-config" \
      "alsa-lib-devel pkgconf-pkg-config" "alsa-lib pkgconf" ""
  for library in libxkbcommon-x11.so.0 libXcursor.so.1 libXi.so.6 libX11-xcb.so.1; do
    has_library "$library" ||
      install_packages "X11's libraries" "libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1" \
        "libxkbcommon-x11 libXcursor libXi libX11-xcb" "libxkbcommon-x11 libxcursor libxi" ""
  done
}

ensure_ffmpeg() {
  [ -n "${HYDRA_DECK_FFMPEG_DIR:-}" ] || { has ffmpeg && has ffprobe; } ||
    install_packages ffmpeg ffmpeg /usr/bin/ffmpeg ffmpeg ffmpeg
}

# The cargo features that this machine can build. Syphon needs the whole of Xcode.
features() {
  if xcodebuild -version >/dev/null 2>&1; then
    echo hydra-deck/devices,hydra-deck/syphon
  else
    echo hydra-deck/devices
  fi
}

ensure_build_tools() {
  ensure_compiler
  ensure_rust
  ensure_node
  ensure_graphics_driver
  ensure_linux_libraries
}

ensure_node_packages() {
  # The build leaves the packages that only tests need out.
  cmp -s package-lock.json node_modules/.tested-lock.json && [ -e node_modules/.bin/tsx ] && return
  say "Installing npm packages"
  npm ci --ignore-scripts --include=dev --no-audit --no-fund
  cp package-lock.json node_modules/.tested-lock.json
}

ensure_python_packages() {
  PATH="$PWD/.venv/bin:$PWD/.venv/Scripts:$PATH"
  cmp -s tests/requirements.txt .venv/requirements.txt && return
  rm -rf .venv
  hash -r
  python_is_ready ||
    install_packages Python "python3 python3-venv" python3 python python
  python_is_ready || fail "the tests need Python $PYTHON_VERSION or later as python3."
  say "Installing Python packages into .venv/"
  python3 -m venv .venv
  hash -r
  python -m pip install --quiet --requirement tests/requirements.txt
  cp tests/requirements.txt .venv/requirements.txt
}

python_is_ready() {
  python3 -c 'import ensurepip' 2>/dev/null &&
    is_at_least "$(python3 --version | cut -d' ' -f2)" "$PYTHON_VERSION"
}

# The tests give the window an X server of its own, and NDI a network of its own.
ensure_video_test_tools() {
  [ "$(uname -s)" = Linux ] || return 0
  PATH="$PATH:/usr/sbin:/sbin"
  has Xvfb || install_packages Xvfb xvfb xorg-x11-server-Xvfb xorg-server-xvfb ""
  has xdotool || install_packages xdotool xdotool xdotool xdotool ""
  has openssl || install_packages OpenSSL openssl openssl openssl ""
  ! has dpkg-deb || has dpkg-shlibdeps || install_packages "Debian's packaging tools" dpkg-dev "" "" ""
  has ip || install_packages iproute2 iproute2 iproute iproute2 ""
  has_library libavahi-client.so.3 ||
    install_packages "Avahi's library, for NDI" libavahi-client3 avahi-libs avahi ""
}

ensure_test_tools() {
  ensure_build_tools
  ensure_ffmpeg
  ensure_video_test_tools
  { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1 ||
    rustup component add clippy rustfmt
  has shellcheck || install_packages ShellCheck shellcheck ShellCheck shellcheck shellcheck
  has chromium || has chromium-browser ||
    install_packages Chromium chromium chromium chromium "--cask chromium"
  ensure_node_packages
  ensure_python_packages
}

# Builds the packages for a tag such as v0.1.0, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, so that the binary runs on the most systems.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Build and pack
        run: |
          . scripts/setup.sh
          ensure_build_tools
          ensure_node_packages
          cargo build --release --locked --features "$(features)"
          binary=target/release/hydra-deck
          [ "$RUNNER_OS" != Windows ] || binary=$binary.exe
          echo 'osc().out()' >sketch.js
          "$binary" check sketch.js
          scripts/package.sh "$binary" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*

  # It builds everything again, which is too slow for ./test.
  cargo-install:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - env:
          HYDRA_DECK_TEST_CARGO_INSTALL: 1
        run: |
          . scripts/setup.sh
          ensure_test_tools
          npx tsx --test --test-name-pattern="cargo install" tests/install.test.ts

  release:
    if: github.ref_type == 'tag'
    needs: [package, cargo-install]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum hydra-deck* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes hydra-deck* SHA256SUMS

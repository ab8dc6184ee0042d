name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tries the packages, and drafts no release.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          # The older of GitHub's two images, so that the binary asks for no newer a glibc than it must.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          # With the C runtime linked in, there is no redistributable to install.
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -Ctarget-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-26-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update
      - run: rustup default 1.95.0
      - run: cargo build --locked --release --target "$TARGET"
      - if: github.ref_type == 'tag'
        run: test "$("target/$TARGET/release/placeguard" --version)" = "placeguard ${GITHUB_REF_NAME#v}"
      # In a tar, since an artifact loses the right to be run.
      - run: cd target && tar -cf "../$TARGET.tar" "$TARGET/release/placeguard$([[ $RUNNER_OS != Windows ]] || echo .exe)"
      - uses: actions/upload-artifact@v6
        with:
          name: binary-${{ matrix.target }}
          path: ${{ matrix.target }}.tar
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: binary-*
          merge-multiple: true
          path: binaries
      - run: for tar in binaries/*.tar; do tar -xf "$tar" -C binaries; done
      - run: packaging/build "$GITHUB_REPOSITORY" binaries packages
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: packages
          if-no-files-found: error

  try:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, installer: shell }
          - { os: windows-latest, installer: powershell }
          - { os: macos-latest, installer: shell }
          - { os: macos-26-intel, installer: shell }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: packages
          path: packages
      - run: node tests/node/packages.js packages npm ${{ matrix.installer }}

  draft:
    needs: [test, try]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes placeguard-* sha256.sum
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

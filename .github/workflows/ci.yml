name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Linux, make ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-cross] # the parts of `make check`
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@c19371144df3bb44fab255c43d04cbc2ab54d1c4 # v2.9.1
        with:
          key: ${{ matrix.target }}
      # Two tests need a user namespace: for a container's first process, and for a system store of certificates.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run "$TARGET_NAME"
        env:
          TARGET_NAME: ${{ matrix.target }}

  macos:
    name: macOS, make ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-cross]
    runs-on: macos-15
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@c19371144df3bb44fab255c43d04cbc2ab54d1c4 # v2.9.1
        with:
          key: ${{ matrix.target }}
      - uses: jdx/mise-action@1648a7812b9aeae629881980618f079932869151 # v4.0.1
        with:
          version: 2026.9.15 # must equal MISE_VERSION in the Makefile
          install: false
      - run: .ci/run "$TARGET_NAME"
        env:
          TARGET_NAME: ${{ matrix.target }}

  windows:
    name: Windows
    runs-on: windows-2025
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@c19371144df3bb44fab255c43d04cbc2ab54d1c4 # v2.9.1
      # xtask's tests are left out because releases are made on Linux or macOS. The end-to-end tests need Unix.
      - run: cargo test --locked --workspace --exclude xtask --exclude end-to-end
      # xtask must still compile, because the Release workflow runs `xtask smoke` on Windows.
      - run: cargo build --locked --package xtask

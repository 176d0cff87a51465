# Checks that the shipped programs are reproducible. The tests rebuild only a tiny program, without optimization.
name: Rebuild

on:
  schedule:
    - cron: "43 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: rebuild-${{ github.ref }}
  cancel-in-progress: true

jobs:
  rebuild:
    name: Rehearse and rebuild ${{ matrix.product || 'the engine' }}
    strategy:
      fail-fast: false
      matrix:
        product: ["", tfmesh]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make rehearse REBUILD=1 PLATFORMS=all
        env:
          PRODUCT: ${{ matrix.product }}

# Checks Cargo.lock against RustSec's advisories. It runs on a schedule, since a new advisory needs no new commit.
name: Advisories

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: advisories-${{ github.ref }}
  cancel-in-progress: true

jobs:
  advisories:
    name: Check the advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make tools
      - run: PATH="$PATH:$PWD/.tools/node_modules/.bin" mise exec -- cargo-deny --locked --workspace check advisories

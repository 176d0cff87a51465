# Checks the files that users download. It runs for every published release, whether xtask, gh or the web page published it.
name: Verify
run-name: Verify ${{ github.event.release.tag_name }}

on:
  release:
    types: [published]

permissions: {}

concurrency:
  group: verify-${{ github.event.release.tag_name }}

jobs:
  verify:
    name: Verify the published release
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The default branch and not the tag, so that the released commit cannot supply its own key or its own verifier.
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - run: make tools
      - run: cargo install --locked --debug --path xtask --root toolchain
      - run: toolchain/bin/xtask verify --run ${SKIP_NOTARIZE:+--skip-notarize} -- "$VERSION"
        env:
          VERSION: ${{ github.event.release.tag_name }}
          SKIP_NOTARIZE: ${{ vars.SKIP_NOTARIZE == 'true' && '--skip-notarize' || '' }}
          RELEASE_CERT: ${{ vars.RELEASE_CERT }}
          GH_TOKEN: ${{ github.token }}

# Checks a draft that the Release workflow has filled, publishes it, and runs the public files; see docs/releasing.md.
# It keeps the two rules at the top of release.yml.
name: Publish
run-name: Publish ${{ inputs.version }}

on:
  workflow_dispatch:
    inputs:
      version:
        description: The draft's tag, such as v0.1.0 or tfmesh-v0.1.0
        type: string
        required: true
      digest:
        description: Publish only the files with this digest, which the Release workflow's summary shows
        type: string

permissions: {}

# The Release workflow has the same group, so it cannot replace this version's files while they are being published.
concurrency:
  group: release-${{ inputs.version }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  toolchain:
    name: Build xtask
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: ubuntu-24.04
      certificate: true

  publish:
    name: Check and publish
    needs: toolchain
    # GitHub asks for an approval for each job that names an environment, so only this job does.
    environment: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 90 # xtask may wait an hour for GitHub's rate limit
    permissions:
      contents: write # to publish the draft
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain.outputs.artifact }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask
      - run: >-
          toolchain/bin/xtask publish --cert toolchain/cert.asc --reachable-from="$BRANCH"
          ${DIGEST:+--expect="$DIGEST"} ${SKIP_NOTARIZE:+--skip-notarize} -- "$VERSION"
        env:
          VERSION: ${{ inputs.version }}
          DIGEST: ${{ inputs.digest }}
          BRANCH: ${{ github.ref_name }}
          SKIP_NOTARIZE: ${{ vars.SKIP_NOTARIZE == 'true' && '--skip-notarize' || '' }}
          GH_TOKEN: ${{ github.token }}

  # A release that GITHUB_TOKEN publishes starts no workflow.
  verify:
    name: Verify
    needs: [toolchain, publish]
    permissions:
      contents: read
    uses: ./.github/workflows/verify.yml
    with:
      version: ${{ inputs.version }}
      toolchain: ${{ needs.toolchain.outputs.artifact }}

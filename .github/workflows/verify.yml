# Checks the files that users download. It runs for every published release, whether xtask, gh or the web page published it.
# A release stays editable, so it also runs after an edit. Replacing an asset starts no workflow, so it runs weekly too.
# The Publish workflow calls it.
name: Verify
run-name: Verify ${{ github.event.release.tag_name || 'the latest release' }}

on:
  release:
    types: [published, edited]
  schedule:
    - cron: "17 5 * * 1"
  workflow_call:
    inputs:
      version:
        description: The tag of a published release
        type: string
        required: true
      toolchain:
        description: The id of the artifact that toolchain.yml made in the same run
        type: string
        required: true

permissions: {}

concurrency:
  group: verify-${{ inputs.version || github.event.release.tag_name || 'latest' }}

jobs:
  choose:
    name: Choose the release
    # A draft has no users, and this workflow's token cannot see one.
    if: ${{ !github.event.release.draft }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ inputs.version || github.event.release.tag_name || steps.latest.outputs.version }}
    steps:
      # Terragrunt takes the latest release for the engine. If it is a product or an old engine, `verify` fails.
      - id: latest
        if: ${{ !inputs.version && !github.event.release }}
        run: |
          if version=$(gh api "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/releases/latest" --jq .tag_name 2>errors); then
            echo "version=$version" >>"$GITHUB_OUTPUT"
          elif grep -q 'HTTP 404' errors; then
            why="Nothing was verified, because the repository has no stable release yet."
            echo "::warning::$why"
            echo "$why" >>"$GITHUB_STEP_SUMMARY"
          else
            echo "error: cannot ask GitHub for the latest release, so run this workflow again. gh said: $(cat errors)" >&2
            exit 1
          fi
        env:
          GH_TOKEN: ${{ github.token }}

  verify:
    name: Verify the published release
    needs: choose
    if: ${{ needs.choose.outputs.version != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # A release event gets the default branch and not the tag, so that an old release meets today's checks and key.
          # That is no defence against a malicious commit: for that event, GitHub runs the tagged commit's copy of this file.
          ref: ${{ github.event.release && github.event.repository.default_branch || '' }}
          persist-credentials: false
      - run: make tools
      - if: ${{ !inputs.version }}
        run: cargo install --locked --debug --path xtask --root toolchain
      - if: ${{ inputs.version }}
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ inputs.toolchain }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask
      - run: toolchain/bin/xtask verify --run ${SKIP_NOTARIZE:+--skip-notarize} -- "$VERSION"
        env:
          VERSION: ${{ needs.choose.outputs.version }}
          SKIP_NOTARIZE: ${{ vars.SKIP_NOTARIZE == 'true' && '--skip-notarize' || '' }}
          RELEASE_CERT: ${{ vars.RELEASE_CERT }}
          GH_TOKEN: ${{ github.token }}

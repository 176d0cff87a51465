# Checks the files that users download. It runs for every published release, whether xtask, gh or the web page published it.
# A release stays editable, so it also runs after an edit. Replacing an asset starts no workflow, so it runs weekly too.
name: Verify
run-name: Verify ${{ github.event.release.tag_name || 'the latest release' }}

on:
  release:
    types: [published, edited]
  schedule:
    - cron: "17 5 * * 1"

permissions: {}

concurrency:
  group: verify-${{ github.event.release.tag_name || 'latest' }}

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
      version: ${{ github.event.release.tag_name || steps.latest.outputs.version }}
    steps:
      # Terragrunt takes the latest release for the engine. If it is a product or an old engine, `verify` fails.
      - id: latest
        if: ${{ !github.event.release }}
        run: |
          if version=$(gh api "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/releases/latest" --jq .tag_name 2>errors); then
            echo "version=$version" >>"$GITHUB_OUTPUT"
          elif grep -q 'HTTP 404' errors; then
            echo "Nothing was verified, because the repository has no stable release yet." | tee -a "$GITHUB_STEP_SUMMARY"
          else
            cat errors >&2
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
          # The default branch and not the tag, so that the released commit cannot supply its own key or its own verifier.
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - run: make tools
      - run: cargo install --locked --debug --path xtask --root toolchain
      - run: toolchain/bin/xtask verify --run ${SKIP_NOTARIZE:+--skip-notarize} -- "$VERSION"
        env:
          VERSION: ${{ needs.choose.outputs.version }}
          SKIP_NOTARIZE: ${{ vars.SKIP_NOTARIZE == 'true' && '--skip-notarize' || '' }}
          RELEASE_CERT: ${{ vars.RELEASE_CERT }}
          GH_TOKEN: ${{ github.token }}

# Builds, signs and uploads the assets of a draft release; see docs/releasing.md.
# GitHub starts no workflow when a draft is created, so a maintainer starts this one by hand.
#
# Two rules limit what a compromised build or test could do:
# - A job that holds a secret or a write permission compiles nothing, and runs none of the released binaries.
# - Jobs download artifacts by id. Any job can overwrite an artifact of the same name, but the new one gets another id.
name: Release
run-name: Release ${{ inputs.version }}

on:
  workflow_dispatch:
    inputs:
      version:
        description: The draft's tag, such as v0.1.0 or tfmesh-v0.1.0
        type: string
        required: true
      skip_notarize:
        description: Release the macOS binaries without Apple's signature, as the variable SKIP_NOTARIZE does
        type: boolean
        default: false

permissions: {}

# The Publish workflow has the same group.
concurrency:
  group: release-${{ inputs.version }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  VERSION: ${{ inputs.version }}
  # The draft's target must be on this branch. It is a name, since the summary repeats it in the `publish` command.
  BRANCH: ${{ github.ref_name }}
  SKIP_NOTARIZE: ${{ (inputs.skip_notarize || vars.SKIP_NOTARIZE == 'true') && '--skip-notarize' || '' }}

jobs:
  toolchain:
    name: Build xtask
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: ubuntu-24.04
      certificate: true

  validate:
    name: Validate
    needs: toolchain
    environment: release
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # GitHub shows drafts only to a token that can write
    outputs:
      commit: ${{ steps.draft.outputs.commit }}
      platforms: ${{ steps.draft.outputs.platforms }}
      notarizes: ${{ !env.SKIP_NOTARIZE && contains(steps.draft.outputs.platforms, 'darwin_') }}
      notarize_seconds: ${{ steps.limits.outputs.seconds }}
      notarize_minutes: ${{ steps.limits.outputs.minutes }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain.outputs.artifact }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask
      - id: draft
        run: toolchain/bin/xtask validate draft --reachable-from="$BRANCH" -- "$VERSION"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: toolchain/bin/xtask validate key --cert toolchain/cert.asc
        env:
          GW_ENGINE_GPG_KEY: ${{ secrets.GW_ENGINE_GPG_KEY }}
          GW_ENGINE_GPG_KEY_PW: ${{ secrets.GW_ENGINE_GPG_KEY_PW }}
          RELEASE_SIGN_WITH: ${{ vars.RELEASE_SIGN_WITH }}
          RELEASE_SIGN_COMMAND: ${{ vars.RELEASE_SIGN_COMMAND }}
          RELEASE_SIGN_CREDENTIAL: ${{ secrets.RELEASE_SIGN_CREDENTIAL }}
      - run: toolchain/bin/xtask validate apple ${SKIP_NOTARIZE:+--skip-notarize}
        env:
          MACOS_CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          MACOS_CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          MACOS_AC_LOGIN: ${{ secrets.MACOS_AC_LOGIN }}
          MACOS_AC_PASSWORD: ${{ secrets.MACOS_AC_PASSWORD }}
          MACOS_AC_PROVIDER: ${{ secrets.MACOS_AC_PROVIDER }}
      - id: limits
        if: ${{ !env.SKIP_NOTARIZE }}
        run: scripts/notarize.sh --job-limits >>"$GITHUB_OUTPUT"
        env:
          NOTARIZE_TIMEOUT: ${{ vars.NOTARIZE_TIMEOUT }}

  # xtask is compiled once for each other kind of runner that the release's platforms need.
  toolchain-macos:
    name: Build xtask for macOS
    needs: validate
    if: ${{ contains(needs.validate.outputs.platforms, 'darwin_arm64') || needs.validate.outputs.notarizes == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: macos-15

  toolchain-macos-intel:
    name: Build xtask for macOS on Intel
    needs: validate
    if: ${{ contains(needs.validate.outputs.platforms, 'darwin_amd64') }}
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: macos-15-intel

  toolchain-linux-arm:
    name: Build xtask for Linux on Arm
    needs: validate
    if: ${{ contains(needs.validate.outputs.platforms, 'linux_arm64') }}
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: ubuntu-24.04-arm

  toolchain-windows:
    name: Build xtask for Windows
    needs: validate
    if: ${{ contains(needs.validate.outputs.platforms, 'windows_') }}
    permissions:
      contents: read
    uses: ./.github/workflows/toolchain.yml
    with:
      runner: windows-2025

  test:
    name: Test
    needs: [toolchain, validate]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      COMMIT: ${{ needs.validate.outputs.commit }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.validate.outputs.commit }}
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain.outputs.artifact }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask
      - run: toolchain/bin/xtask test "$VERSION" --commit "$COMMIT"

  build:
    name: Build ${{ matrix.platform }}
    needs: [toolchain, validate]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      matrix:
        platform: ${{ fromJSON(needs.validate.outputs.platforms) }}
    env:
      COMMIT: ${{ needs.validate.outputs.commit }}
      PLATFORM: ${{ matrix.platform }}
    outputs:
      # All jobs of a matrix share one set of outputs, and GitHub ignores an empty value. So each job sets the output
      # of its own platform only. For a new platform in Cargo.toml, add a line here, and add its output to the
      # `artifact-ids` lists of the later jobs.
      darwin_amd64: ${{ matrix.platform == 'darwin_amd64' && steps.upload.outputs.artifact-id || '' }}
      darwin_arm64: ${{ matrix.platform == 'darwin_arm64' && steps.upload.outputs.artifact-id || '' }}
      linux_386: ${{ matrix.platform == 'linux_386' && steps.upload.outputs.artifact-id || '' }}
      linux_amd64: ${{ matrix.platform == 'linux_amd64' && steps.upload.outputs.artifact-id || '' }}
      linux_arm64: ${{ matrix.platform == 'linux_arm64' && steps.upload.outputs.artifact-id || '' }}
      windows_386: ${{ matrix.platform == 'windows_386' && steps.upload.outputs.artifact-id || '' }}
      windows_amd64: ${{ matrix.platform == 'windows_amd64' && steps.upload.outputs.artifact-id || '' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.validate.outputs.commit }}
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain.outputs.artifact }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask
      - run: make tools
      - run: toolchain/bin/xtask build "$VERSION" --commit "$COMMIT" --platform "$PLATFORM" --dist dist
      - id: upload
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: bin-${{ matrix.platform }}
          path: dist/bin
          if-no-files-found: error
          overwrite: true

  notarize:
    name: Notarize
    if: ${{ needs.validate.outputs.notarizes == 'true' }}
    needs: [toolchain-macos, validate, test, build]
    environment: release
    runs-on: macos-15
    timeout-minutes: ${{ fromJSON(needs.validate.outputs.notarize_minutes) }}
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the platforms are read from the released commit
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain-macos.outputs.artifact }}
          path: toolchain
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.build.outputs.darwin_amd64 }},${{ needs.build.outputs.darwin_arm64 }}
          merge-multiple: true
          path: dist/bin
      - run: chmod +x toolchain/bin/xtask
      - run: toolchain/bin/xtask notarize "$VERSION" --commit "$COMMIT" --dist dist
        env:
          COMMIT: ${{ needs.validate.outputs.commit }}
          NOTARIZE_TIMEOUT: ${{ needs.validate.outputs.notarize_seconds }}
          MACOS_CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          MACOS_CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          MACOS_AC_LOGIN: ${{ secrets.MACOS_AC_LOGIN }}
          MACOS_AC_PASSWORD: ${{ secrets.MACOS_AC_PASSWORD }}
          MACOS_AC_PROVIDER: ${{ secrets.MACOS_AC_PROVIDER }}
      - id: upload
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: notarized
          path: dist/bin
          if-no-files-found: error
          overwrite: true

  smoke:
    name: Smoke ${{ matrix.platform }}
    # Without a condition, skipping notarization or a toolchain would skip this job too. The condition reads the results
    # because `failure()` is false after a job has timed out.
    if: >-
      ${{ !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
      && needs.build.result == 'success'
      && (needs.validate.outputs.notarizes == 'false' || needs.notarize.result == 'success') }}
    needs:
      [toolchain, toolchain-macos, toolchain-macos-intel, toolchain-linux-arm, toolchain-windows, validate, build, notarize]
    runs-on: >-
      ${{ matrix.platform == 'darwin_amd64' && 'macos-15-intel'
      || matrix.platform == 'darwin_arm64' && 'macos-15'
      || matrix.platform == 'linux_arm64' && 'ubuntu-24.04-arm'
      || startsWith(matrix.platform, 'windows_') && 'windows-2025'
      || 'ubuntu-24.04' }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      fail-fast: false
      # One job for each platform. Given several platforms, `smoke` would pass without the ones that it cannot run.
      matrix:
        platform: ${{ fromJSON(needs.validate.outputs.platforms) }}
    env:
      COMMIT: ${{ needs.validate.outputs.commit }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the platforms are read from the released commit
          persist-credentials: false
      # Installs Terragrunt and Terraform. On the other runners, `smoke` only checks that the binary starts.
      - if: ${{ matrix.platform == 'linux_amd64' || matrix.platform == 'linux_386' }}
        run: make tools
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: >-
            ${{ matrix.platform == 'darwin_amd64' && needs.toolchain-macos-intel.outputs.artifact
            || matrix.platform == 'darwin_arm64' && needs.toolchain-macos.outputs.artifact
            || matrix.platform == 'linux_arm64' && needs.toolchain-linux-arm.outputs.artifact
            || startsWith(matrix.platform, 'windows_') && needs.toolchain-windows.outputs.artifact
            || needs.toolchain.outputs.artifact }}
          path: toolchain
      - run: chmod +x toolchain/bin/xtask* # on Windows, the name ends in .exe
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: >-
            ${{ needs.build.outputs.darwin_amd64 }}, ${{ needs.build.outputs.darwin_arm64 }},
            ${{ needs.build.outputs.linux_386 }}, ${{ needs.build.outputs.linux_amd64 }},
            ${{ needs.build.outputs.linux_arm64 }},
            ${{ needs.build.outputs.windows_386 }}, ${{ needs.build.outputs.windows_amd64 }}
          merge-multiple: true
          path: dist/bin
      - if: ${{ needs.validate.outputs.notarizes == 'true' && startsWith(matrix.platform, 'darwin_') }}
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.notarize.outputs.artifact }}
          path: dist/bin
      - run: toolchain/bin/xtask smoke "$VERSION" --commit "$COMMIT" --platform "$PLATFORM" --dist dist

  fill:
    name: Package, sign, upload and verify
    if: ${{ !cancelled() && needs.test.result == 'success' && needs.smoke.result == 'success' }}
    needs: [toolchain, validate, test, build, notarize, smoke]
    environment: release
    runs-on: ubuntu-24.04
    timeout-minutes: 90 # xtask may wait an hour for GitHub's rate limit
    permissions:
      contents: write # to upload the assets
    env:
      COMMIT: ${{ needs.validate.outputs.commit }}
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the platforms are read from the released commit
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.toolchain.outputs.artifact }}
          path: toolchain
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: >-
            ${{ needs.build.outputs.darwin_amd64 }}, ${{ needs.build.outputs.darwin_arm64 }},
            ${{ needs.build.outputs.linux_386 }}, ${{ needs.build.outputs.linux_amd64 }},
            ${{ needs.build.outputs.linux_arm64 }},
            ${{ needs.build.outputs.windows_386 }}, ${{ needs.build.outputs.windows_amd64 }}
          merge-multiple: true
          path: dist/bin
      - if: ${{ needs.validate.outputs.notarizes == 'true' }}
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.notarize.outputs.artifact }}
          path: dist/bin
      - run: chmod +x toolchain/bin/xtask
      - run: toolchain/bin/xtask package "$VERSION" --commit "$COMMIT" --dist dist ${SKIP_NOTARIZE:+--skip-notarize}
      - run: toolchain/bin/xtask sign "$VERSION" --commit "$COMMIT" --dist dist --cert toolchain/cert.asc
        env:
          GW_ENGINE_GPG_KEY: ${{ secrets.GW_ENGINE_GPG_KEY }}
          GW_ENGINE_GPG_KEY_PW: ${{ secrets.GW_ENGINE_GPG_KEY_PW }}
          RELEASE_SIGN_WITH: ${{ vars.RELEASE_SIGN_WITH }}
          RELEASE_SIGN_COMMAND: ${{ vars.RELEASE_SIGN_COMMAND }}
          RELEASE_SIGN_CREDENTIAL: ${{ secrets.RELEASE_SIGN_CREDENTIAL }}
      - run: >-
          toolchain/bin/xtask upload "$VERSION" --commit "$COMMIT" --dist dist --cert toolchain/cert.asc
          ${SKIP_NOTARIZE:+--skip-notarize}
        env:
          GH_TOKEN: ${{ github.token }}
      - run: >-
          toolchain/bin/xtask verify "$VERSION" --commit "$COMMIT" --cert toolchain/cert.asc --reachable-from="$BRANCH"
          ${SKIP_NOTARIZE:+--skip-notarize}
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Say how to publish
        run: |
          digest=$(shasum -a 256 dist/*_SHA256SUMS)
          {
            printf '### Publishing without Rust\n\nTo publish exactly these files with the Publish workflow, run:\n\n'
            printf '    gh workflow run publish.yml --repo %q --ref %q -f version=%q -f digest=%s\n\n' \
              "$GITHUB_REPOSITORY" "$BRANCH" "$VERSION" "${digest%% *}"
          } | tee -a "$GITHUB_STEP_SUMMARY"
      - if: ${{ inputs.skip_notarize && vars.SKIP_NOTARIZE != 'true' && contains(needs.validate.outputs.platforms, 'darwin_') }}
        run: |
          why="The macOS binaries are not notarized, so the Publish and Verify workflows will refuse them."
          why="$why To accept them, run: gh variable set SKIP_NOTARIZE --body true --repo $GITHUB_REPOSITORY"
          why="$why (no release is notarized until you delete that variable again)"
          echo "::warning::$why"
          echo "$why" >>"$GITHUB_STEP_SUMMARY"
      - id: upload
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: assets
          path: dist
          if-no-files-found: error
          overwrite: true

  attest:
    name: Attest provenance
    if: ${{ !cancelled() && needs.fill.result == 'success' }}
    needs: [validate, fill]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      id-token: write # to sign the attestation
      attestations: write # to store the attestation
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.fill.outputs.artifact }}
          path: dist
      - id: attest
        if: ${{ needs.validate.outputs.commit == github.sha }}
        # A private repository can make attestations only on Enterprise Cloud.
        continue-on-error: ${{ github.event.repository.private }}
        uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-path: |
            dist/*.zip
            dist/*_SHA256SUMS
      - if: ${{ steps.attest.outcome == 'failure' }}
        run: |
          why="No provenance attestation was made, because that step failed. A private repository needs Enterprise Cloud for attestations."
          echo "::warning::$why"
          echo "$why" >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ needs.validate.outputs.commit != github.sha }}
        run: |
          why="No provenance attestation: the draft targets $COMMIT, but an attestation would name this run's commit, $GITHUB_SHA."
          why="$why To get an attestation, run the workflow from a branch whose newest commit is the draft's target."
          echo "::warning::$why"
          echo "$why" >>"$GITHUB_STEP_SUMMARY"
        env:
          COMMIT: ${{ needs.validate.outputs.commit }}

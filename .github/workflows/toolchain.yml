# Compiles xtask for one kind of runner. The other jobs of a run download the result, so they compile no xtask.
# It restores no cache, because the result runs in jobs that hold secrets.
name: Toolchain

on:
  workflow_call:
    inputs:
      runner:
        description: The label of the runners that will run xtask
        type: string
        required: true
      certificate:
        description: Also save the trusted certificate, as cert.asc
        type: boolean
        default: false
    outputs:
      artifact:
        description: The id of the artifact that holds bin/xtask
        value: ${{ jobs.compile.outputs.artifact }}

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  compile:
    name: Compile on ${{ inputs.runner }}
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo install --locked --debug --path xtask --root toolchain
      # The certificate is saved here, so that the jobs with secrets need not install Terragrunt to read it.
      - if: ${{ inputs.certificate }}
        run: |
          make tools
          toolchain/bin/xtask cert >toolchain/cert.asc
        env:
          RELEASE_CERT: ${{ vars.RELEASE_CERT }}
      - id: upload
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: toolchain-${{ inputs.runner }}
          path: toolchain
          if-no-files-found: error
          overwrite: true

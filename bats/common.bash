# What the bats files share. Run them with `make test SUITE=bats`, which builds the programs and installs the tools.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
# Exported, since tests point CARGO_TARGET_DIR elsewhere and this file is loaded again for each.
TARGET=${PROGRAMS_TARGET:-$(cd "$ROOT" && cd "${CARGO_TARGET_DIR:-target}" && pwd)}
export PROGRAMS_TARGET=$TARGET

xtask() {
  "$TARGET/debug/xtask" "$@"
}

# A function, since bash 3.2 does not fail a test on a bare [[ ]].
printed() {
  # shellcheck disable=SC2154 # `run` sets it
  if [[ $output != *"$1"* ]]; then
    printf 'expected: %s\nfound: %s\n' "$1" "$output"
    return 1
  fi
}

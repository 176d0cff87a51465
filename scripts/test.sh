#!/usr/bin/env bash
# Builds the programs and runs the tests. Run it with `make test`.
# SUITE is `unit`, `bats` or a name in tests/tests. FILTER is a part of a test's name. Both may be empty.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly SUITE=${SUITE:-} FILTER=${FILTER:-}
# Under GitHub Actions, the warnings that tests provoke must not reach the real run's page.
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY GITHUB_OUTPUT

# Each command has --workspace and a test among its targets. Otherwise cargo would choose other features for the
# third-party crates, and compile them again.
case $SUITE in
  '') build=(--tests) run=() ;;
  unit) build=(--test validate) run=(--exclude end-to-end) ;;
  bats) build=(--test validate) ;;
  *) build=(--test "$SUITE") run=(--test "$SUITE") ;;
esac
cargo build --locked --workspace --bins "${build[@]}"

scratch=$(mktemp -d)
log=$scratch/log
trap 'rm -r "$scratch"' EXIT
touch "$log"
# The tests of notarize.sh start Python hundreds of times, and a shim such as pyenv's is far slower than Python itself.
ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$scratch/python3"
PATH=$scratch:$PATH
# Terragrunt, Terraform and gh start thousands of times, and most runs end before they need to collect any garbage.
export GOGC=off GOMEMLIMIT=256MiB

if [[ $SUITE != bats ]]; then
  cargo test --locked --workspace ${run[@]+"${run[@]}"} --no-fail-fast -- \
    ${VENDOR_DATA_DIR:+--include-ignored} ${FILTER:+"$FILTER"} | tee "$log"
fi
if [[ -z $SUITE || $SUITE == bats ]]; then
  # shellcheck disable=SC2001 # bats takes a regular expression, and bash 3.2 cannot quote one by itself
  pattern=$(sed 's/[][\\.*^$+?(){}|]/\\&/g' <<<"$FILTER")
  if [[ $(bats --count --filter "${pattern:-.}" bats) != 0 ]]; then
    bats --tap --filter "${pattern:-.}" bats | tee "$log"
  fi
fi

if ! grep -Eq '^(test result: ok\. [1-9]|ok [0-9])' "$log"; then
  echo "error: no test ran with SUITE='$SUITE' and FILTER='$FILTER'; a filter is a part of a test's name" >&2
  exit 1
fi

#!/usr/bin/env bash
# Usage: fuzz/run.sh [SECONDS] [TARGET…]
# Runs each target (default: all in src/bin) for SECONDS (default: 120), one after the other. Needs a C++ compiler.
# The corpus and the inputs that failed stay in fuzz/target; to replay one, give it to the target's binary.
set -euo pipefail
cd "$(dirname "$0")"

seconds=120
if [[ ${1:-} =~ ^[0-9]+$ ]]; then
  seconds=$1
  shift
fi
if ((10#$seconds == 0)); then
  echo "SECONDS must be at least 1" >&2 # libFuzzer takes 0 for "forever"
  exit 2
fi
if (($# == 0)); then
  for source in src/bin/*.rs; do
    set -- "$@" "$(basename "$source" .rs)"
  done
fi

# These are cargo-fuzz's flags, less the sanitizer: the parsers have no unsafe code.
instrumentation=(
  -Cpasses=sancov-module
  -Cllvm-args=-sanitizer-coverage-level=4
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters
  -Cllvm-args=-sanitizer-coverage-pc-table
  -Cllvm-args=-sanitizer-coverage-trace-compares
  --cfg=fuzzing
)
# Naming the host keeps the flags from build scripts, which don't link libFuzzer.
host=$(rustc --print host-tuple)

status=0
for target in "$@"; do
  RUSTFLAGS="${instrumentation[*]}" cargo build --locked --target "$host" --target-dir target --bin "$target"
  mkdir -p "target/corpus/$target" target/findings
  "target/$host/debug/$target" -max_total_time="$seconds" -timeout=10 -max_len=2048 -dict=dictionary.txt \
    -artifact_prefix="target/findings/$target-" "target/corpus/$target" "seeds/$target" || status=1
done
exit "$status"

#!/usr/bin/env bats
# The version and SHA checks, from the case tables that the Rust tests read too.

load common

# Usage: check_table CHECK FILE VERDICT_PATTERN
check_table() {
  local line text expected count=0
  while IFS= read -r line; do
    text=${line%|*} expected=${line##*|} count=$((count + 1))
    echo "case: $line"
    if [[ $expected =~ ^($3)$ ]]; then
      run -0 xtask validate "$1" "${text//\\n/$'\n'}"
    else
      run -1 xtask validate "$1" "${text//\\n/$'\n'}"
    fi
    printed "$expected"
  done < <(tail -n +2 "$ROOT/xtask/tests/cases/$2")
  [ "$count" -gt 10 ]
}

@test "a version is v and a strict semantic version" {
  check_table version versions.txt 'stable|pre-release'
}

@test "a target is a full, lower-case commit SHA" {
  check_table sha shas.txt valid
}

@test "a missing argument is wrong usage, not a failed check" {
  run -2 xtask validate version
  printed Usage
}

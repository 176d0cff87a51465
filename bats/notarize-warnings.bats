#!/usr/bin/env bats
# The warnings of scripts/notarize.sh, on a terminal and under GitHub Actions.

load common

setup() {
  export APPLE=$BATS_TEST_TMPDIR/apple PATH=$BATS_TEST_DIRNAME/stand-ins:$PATH
  export MACOS_CERTIFICATE=cDEy MACOS_CERTIFICATE_PASSWORD=p12 MACOS_AC_PASSWORD=account
  export MACOS_AC_LOGIN=login@example.invalid MACOS_AC_PROVIDER=TEAM GITHUB_STEP_SUMMARY=$BATS_TEST_TMPDIR/summary
  mkdir "$APPLE"
  cd "$BATS_TEST_TMPDIR" || return
  echo silicon >arm64
}

@test "under Actions, a warning about a retry or the clean-up is an annotation and a line of the summary" {
  mkdir bin
  # shellcheck disable=SC2016 # the script expands it
  printf '#!/usr/bin/env bash\n[[ $1 != delete-keychain && $* != *"-s /Users"* ]] && exec %q "$@"\n' \
    "$(command -v security)" >bin/security
  chmod +x bin/security
  run -0 env GITHUB_ACTIONS=true FAIL_IN=wait PATH="$PWD/bin:$PATH" "$ROOT/scripts/notarize.sh" arm64
  for warning in "one of Apple's tools failed" "cannot restore the search list" "\`security\` cannot delete"; do
    printed "::warning::$warning"
    grep -Fq "$warning" summary
  done
}

@test "outside Actions, a warning is one line of stderr" {
  run -0 env -u GITHUB_ACTIONS FAIL_IN=wait "$ROOT/scripts/notarize.sh" arm64
  printed "warning: one of Apple's tools failed"
  [ "$(grep -c 'tools failed' <<<"$output")" = 1 ]
  [ ! -e summary ]
}

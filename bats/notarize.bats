#!/usr/bin/env bats
# scripts/notarize.sh, with stand-ins for Apple's tools.

load common

setup() {
  export APPLE=$BATS_TEST_TMPDIR/apple PATH=$BATS_TEST_DIRNAME/stand-ins:$PATH
  export MACOS_CERTIFICATE=cDEy MACOS_AC_LOGIN=login@example.invalid MACOS_AC_PROVIDER=TEAM
  export MACOS_CERTIFICATE_PASSWORD='s3cret "p12" \ *' MACOS_AC_PASSWORD=$'s3cret-account\r\n'
  mkdir "$APPLE" "$BATS_TEST_TMPDIR/with space"
  cd "$BATS_TEST_TMPDIR/with space" || return
  echo intel >amd64
  echo silicon >arm64
}

notarize() {
  env "$@" "$ROOT/scripts/notarize.sh" "$PWD/amd64" arm64
}

keychain_is_gone() {
  [ "$(cat "$APPLE/deleted-keychain")" = "$(cat "$APPLE/keychain")" ]
  [ ! -e "$(dirname "$(cat "$APPLE/keychain")")" ]
  [ "$(cat "$APPLE/search-list")" = "/Users/a maintainer/login.keychain-db" ]
}

nothing_changed() {
  [ "$(cat amd64 arm64)" = $'intel\nsilicon' ]
  keychain_is_gone
}

@test "Accepted: the binaries become the signed bytes that Apple saw" {
  run -0 notarize
  [ "$(cat amd64 arm64)" = $'intel\nsigned\nsilicon\nsigned' ]
  [ "$(unzip -p "$APPLE/submitted.zip" amd64 arm64)" = "$(cat amd64 arm64)" ]
  [ "$(grep -c -- 'codesign --force --options runtime --timestamp .*--sign 0123' "$APPLE/command-lines")" = 2 ]
  keychain_is_gone
}

@test "passwords arrive whole, but in no log, command line or environment" {
  run -0 notarize
  echo "$output" >log
  [ "$(cat "$APPLE/p12-password")" = "$MACOS_CERTIFICATE_PASSWORD" ]
  [ "$(cat "$APPLE/account-password")" = s3cret-account ]
  run -1 grep -e s3cret -e cDEy log "$APPLE/command-lines" "$APPLE/environments"
}

@test "Invalid with exit 0 fails, and shows Apple's log" {
  run -1 notarize REPLY_TEXT='{"id": "submission-2", "status": "Invalid", "message": "Accepted the upload"}'
  printed 'the log of submission-2'
  printed 'status: Invalid'
  nothing_changed
}

@test "still in progress fails" {
  run -1 notarize REPLY_TEXT='{"id": "submission-3", "status": "In Progress"}'
  printed 'status: In Progress'
  nothing_changed
}

@test "output that is not JSON fails, and is shown" {
  run -1 notarize REPLY_TEXT='Error: HTTP 500, status: Accepted'
  printed 'Error: HTTP 500'
  nothing_changed
}

@test "Accepted from a notarytool that failed does not count" {
  run -1 notarize REPLY_EXIT=69
  printed 'exit 69'
  nothing_changed
}

@test "a signature that does not verify is not submitted" {
  run ! notarize VERIFY_EXIT=1
  [ ! -e "$APPLE/submitted.zip" ]
  nothing_changed
}

@test "a certificate of another kind is named" {
  run -1 notarize IDENTITY='Apple Development'
  printed 'no valid Developer ID Application identity'
  nothing_changed
}

@test "a cancelled job removes the keychain" {
  run ! notarize SIGNAL_CALLER=TERM
  nothing_changed
}

@test "each missing secret is named before any tool runs" {
  for name in MACOS_CERTIFICATE MACOS_CERTIFICATE_PASSWORD MACOS_AC_LOGIN MACOS_AC_PASSWORD MACOS_AC_PROVIDER; do
    run -1 notarize "$name="
    printed "these secrets: $name"
  done
  [ ! -e "$APPLE/command-lines" ]
}

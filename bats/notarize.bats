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
  # shellcheck disable=SC2016 # the inner shell expands it
  env "$@" sh -c 'SCRIPT_PID=$$ exec "$@"' sh "$ROOT/scripts/notarize.sh" "$PWD/amd64" arm64
}

# Runs the script on a terminal of its own, and types $1 there when $TERMINAL_PID gets SIGUSR1.
# Otherwise nobody types anything; the alarm only turns a prompt that waits for ever into a failure.
notarize_on_a_terminal() {
  python3 -I -S -c '
import os, pty, signal, sys
os.environ["TERMINAL_PID"] = str(os.getpid())
child, terminal = pty.fork()
if child == 0:
    os.execvp("env", ["env"] + sys.argv[2:])
signal.signal(signal.SIGUSR1, lambda *_: os.write(terminal, sys.argv[1].encode()))
signal.alarm(120)
try:
    while os.write(1, os.read(terminal, 4096)):
        pass
except OSError:
    pass
sys.exit(os.waitpid(child, 0)[1] != 0)
' "$@" "$ROOT/scripts/notarize.sh" "$PWD/amd64" arm64
}

# Like `notarize`, but the pauses between attempts take no time.
notarize_without_pauses() {
  mkdir -p "$BATS_TEST_TMPDIR/no-pauses"
  printf '#!/bin/sh\n' >"$BATS_TEST_TMPDIR/no-pauses/sleep"
  chmod +x "$BATS_TEST_TMPDIR/no-pauses/sleep"
  rm -f "$APPLE/command-lines"
  notarize PATH="$BATS_TEST_TMPDIR/no-pauses:$PATH" "$@"
}

calls_of() {
  grep -c -- "$1" "$APPLE/command-lines" || true
}

# The limit only turns a hang into a failure.
the_hanging_tool_ends() {
  local pid
  pid=$(cat "$APPLE/hanging")
  for _ in {1..600}; do
    kill -0 "$pid" 2>/dev/null || return 0
    sleep 0.1
  done
  kill "$pid"
  return 1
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
  run -1 notarize_without_pauses REPLY_EXIT=69
  printed 'exit 69'
  nothing_changed
}

@test "a signature that does not verify is not submitted" {
  run ! notarize VERIFY_EXIT=1
  [ ! -e "$APPLE/submitted.zip" ]
  nothing_changed
}

@test "a certificate of another kind is named" {
  for identities in 'AAAA "Apple Development: Acme (TEAM)"' ''; do
    run -1 notarize IDENTITIES="$identities"
    printed 'no valid Developer ID Application identity'
    nothing_changed
  done
}

@test "the identity that signs is valid and the team's, wherever the keychain lists it" {
  run -0 notarize MACOS_AC_PROVIDER=$'TEAM\n' IDENTITIES='AAAA "Developer ID Application: Acme (TEAM)" (CSSMERR_TP_CERT_REVOKED)
BBBB "Developer ID Application: Other (TEAM) Ltd (OTHERTEAM)"
CCCC "Developer ID Installer: Acme (TEAM)"
DDDD "Developer ID Application: Acme (Europe) Ltd (TEAM)"
EEEE "Developer ID Application: Other (OTHER)"'
  [ "$(calls_of '--sign ')" = 2 ]
  [ "$(calls_of '--sign DDDD')" = 2 ]
}

@test "a revoked identity and another team's never sign" {
  local revoked='AAAA "Developer ID Application: Acme (TEAM)" (CSSMERR_TP_CERT_REVOKED)'
  local other='BBBB "Developer ID Application: Other (OTHER)"'
  run -1 notarize IDENTITIES="$revoked"$'\n'"$other"
  printed 'of the team (CSSMERR_TP_CERT_REVOKED)'
  run -1 notarize IDENTITIES="$other"
  printed "only another team's"
  [ "$(calls_of '^codesign')" = 0 ]
  nothing_changed
}

@test "a miss of the timestamp server is retried" {
  run -0 notarize SIGN_FAILURES=1
  [ "$(cat amd64 arm64)" = $'intel\nsigned\nsilicon\nsigned' ]
  run -0 notarize_without_pauses SIGN_FAILURES=5 SIGN_ERROR='A timestamp was expected but was not found.'
}

@test "signing gives up on a timestamp server that stays away, and retries nothing else" {
  run -1 notarize_without_pauses SIGN_FAILURES=99
  printed 'The timestamp service is not available'
  [ "$(calls_of '--sign ')" = 6 ]
  run -1 notarize_without_pauses SIGN_FAILURES=1 SIGN_ERROR=errSecInternalComponent
  printed 'cannot sign amd64'
  nothing_changed
}

@test "a log-in or an upload that meets an outage is retried" {
  local offline='HTTPError(statusCode: nil, error: Error Domain=NSURLErrorDomain Code=-1009)'
  for subcommand in store-credentials submit; do
    for failure in 'HTTP status code: 500. Internal Server Error' "$offline"; do
      run -0 notarize_without_pauses FAIL_IN=$subcommand FAILURE="$failure"
      [ "$(calls_of "notarytool $subcommand")" = 2 ]
      [ "$(cat "$APPLE/account-password")" = s3cret-account ]
    done
  done
}

@test "a log-in gives up on an outage that lasts, and does not blame the password" {
  run -1 notarize_without_pauses FAIL_IN=store-credentials FAILURES=99
  printed 'Apple was unavailable in 6 attempts'
  [ "$(calls_of 'notarytool store-credentials')" = 6 ]
  nothing_changed
}

@test "a wrong password is sent once, at any step" {
  for subcommand in store-credentials submit wait; do
    run -1 notarize_without_pauses FAIL_IN=$subcommand FAILURE='HTTP status code: 401. Invalid credentials.'
    printed 'Invalid credentials'
    [ "$(calls_of "notarytool $subcommand")" = 1 ]
    nothing_changed
  done
}

@test "a log-in that fails in unknown words is not retried, since the password may be wrong" {
  run -1 notarize_without_pauses FAIL_IN=store-credentials FAILURE='Unable to validate your application.'
  printed 'check MACOS_AC_LOGIN, MACOS_AC_PASSWORD'
  [ "$(calls_of 'notarytool store-credentials')" = 1 ]
}

@test "failed polls keep the same submission, however many an outage takes" {
  run -0 notarize_without_pauses FAIL_IN=wait FAILURES=9
  [ "$(calls_of 'notarytool submit')" = 1 ]
  [ "$(calls_of 'notarytool wait submission-1')" = 10 ]
  [ "$(cat amd64 arm64)" = $'intel\nsigned\nsilicon\nsigned' ]
}

@test "a poll that fails in unknown words is retried, but not for the whole wait" {
  run -1 notarize_without_pauses FAIL_IN=wait FAILURE='Something new' FAILURES=99
  printed 'no verdict on submission submission-1'
  [ "$(calls_of 'notarytool wait')" = 6 ]
  nothing_changed
  run -0 notarize_without_pauses FAIL_IN=wait FAILURE='Something new'
}

@test "failed polls end at the time limit, and give the id" {
  run -1 notarize FAIL_IN=wait FAILURES=999 NOTARIZE_TIMEOUT=2
  printed 'no verdict on submission submission-1'
  nothing_changed
}

@test "a rejection is final, and its log is fetched through an outage" {
  run -1 notarize_without_pauses REPLY_TEXT='{"id": "submission-2", "status": "Rejected"}' REPLY_EXIT=1 FAIL_IN=log
  printed 'the log of submission-2'
  [ "$(calls_of 'notarytool wait')" = 1 ]
}

@test "the keychain stays unlocked for a wait of many hours" {
  run -0 notarize NOTARIZE_TIMEOUT=36000
  [ "$(awk '/set-keychain-settings/ { print $4 }' "$APPLE/command-lines")" -gt 36000 ]
  [ "$(calls_of 'notarytool wait .*--timeout 3[56][0-9][0-9][0-9]s')" = 1 ]
}

@test "a time-out gives the id, and a command that works without the keychain" {
  run -1 notarize REPLY_EXIT=124
  printed 'no verdict on submission submission-1'
  printed 'notarize again'
  nothing_changed

  run -0 bash -c "$(grep '^ *xcrun ' <<<"$output")"
  [ "$output" = 'the status of submission-1' ]
}

@test "a wait that hangs past its own time-out is ended, and gives the id" {
  run -1 notarize HANG_IN=wait NOTARIZE_TIMEOUT=1
  printed 'no verdict on submission submission-1'
  printed 'xcrun notarytool info submission-1'
  nothing_changed
}

@test "a hang before the wait ends in an error that names the tool" {
  for subcommand in store-credentials submit; do
    # The alarm is the script's time limit, which this rings early.
    # shellcheck disable=SC2016 # the stand-in expands it
    run -1 notarize HANG_IN=$subcommand WHILE_HANGING='kill -ALRM $PPID'
    printed "xcrun notarytool $subcommand did not end"
    the_hanging_tool_ends
    nothing_changed
  done
}

@test "a failed upload is shown, and nothing is waited for" {
  run -1 notarize SUBMIT_ERROR='HTTP status code: 403'
  printed 'HTTP status code: 403'
  run -1 grep 'notarytool wait' "$APPLE/command-lines"
  nothing_changed
}

@test "a time-out that is no number of seconds is refused before any tool runs" {
  for value in 60m 0 -1 1000000; do
    run -1 notarize NOTARIZE_TIMEOUT=$value
    printed 'NOTARIZE_TIMEOUT must be a number of seconds'
  done
  [ ! -e "$APPLE/command-lines" ]
}

@test "on a terminal, no tool can prompt there" {
  run -0 notarize_on_a_terminal ''
  [ ! -e "$APPLE/had-a-terminal" ]
  [ "$(cat "$APPLE/account-password")" = s3cret-account ]
}

@test "Ctrl-C ends the tool and removes the keychain, and the id was printed" {
  # shellcheck disable=SC2016 # the stand-in expands it
  run -1 notarize_on_a_terminal $'\003' HANG_IN=wait WHILE_HANGING='kill -USR1 $TERMINAL_PID'
  printed 'submission-1'
  the_hanging_tool_ends
  nothing_changed
}

@test "a cancelled job ends the tool and removes the keychain" {
  # shellcheck disable=SC2016 # the stand-in expands it
  run ! notarize HANG_IN=wait WHILE_HANGING='kill -TERM $SCRIPT_PID'
  the_hanging_tool_ends
  nothing_changed
}

@test "each missing secret is named before any tool runs" {
  for name in MACOS_CERTIFICATE MACOS_CERTIFICATE_PASSWORD MACOS_AC_LOGIN MACOS_AC_PASSWORD MACOS_AC_PROVIDER; do
    run -1 notarize "$name="
    printed "these secrets: $name"
  done
  [ ! -e "$APPLE/command-lines" ]
}

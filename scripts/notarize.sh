#!/usr/bin/env bash
# Signs macOS binaries with a Developer ID and has Apple notarize them. `cargo xtask notarize` calls this.
#
# Usage: notarize.sh BINARY...
# The script signs copies of the binaries. The copies replace the originals only after Apple has answered Accepted.
# NOTARIZE_TIMEOUT is the number of seconds to wait for that answer.
#
# Usage: notarize.sh --job-limits
# Prints the `seconds` of that wait and the `minutes` that a GitHub Actions job needs for it, as outputs of a step.
set +x -euo pipefail

readonly SECRETS=(MACOS_CERTIFICATE MACOS_CERTIFICATE_PASSWORD MACOS_AC_LOGIN MACOS_AC_PASSWORD MACOS_AC_PROVIDER)
readonly PROFILE=notary
readonly VERDICT_SECONDS=${NOTARIZE_TIMEOUT:-3600}
readonly TOOL_SECONDS=600
readonly ATTEMPTS=6

fail() {
  echo "error: $1" >&2
  exit 1
}

# Under GitHub Actions, a warning is also an annotation and a line of the job's summary.
# The text must be this script's own, because it is not escaped for either.
warn() {
  echo "warning: $1" >&2
  if [[ ${GITHUB_ACTIONS:-} == true ]]; then
    echo "::warning::$1" >&2
    printf '**Warning:** %s\n\n' "$1" >>"${GITHUB_STEP_SUMMARY:-/dev/null}" || true
  fi
}

check_timeout() {
  [[ $VERDICT_SECONDS =~ ^[1-9][0-9]{0,5}$ ]] ||
    fail "NOTARIZE_TIMEOUT must be a number of seconds, from 1 to 999999, but it is \"$VERDICT_SECONDS\""
}

# A workflow's expressions cannot do arithmetic. The job also needs time to sign and to upload.
print_job_limits() {
  local spare_minutes=30 github_minutes=360
  local longest=$(((github_minutes - spare_minutes) * 60))
  ((VERDICT_SECONDS <= longest)) ||
    fail "NOTARIZE_TIMEOUT is $VERDICT_SECONDS seconds, but GitHub ends a job after $github_minutes minutes. Set it to $longest or less. To wait longer, release by hand on a Mac"
  echo "seconds=$VERDICT_SECONDS"
  echo "minutes=$(((VERDICT_SECONDS + 59) / 60 + spare_minutes))"
}

check_secrets() {
  local name missing=
  for name in "${SECRETS[@]}"; do
    [[ -n ${!name:-} ]] || missing="$missing $name"
    # Keep the secret out of the tools' environment. The functions below pass each tool only what it needs.
    export -n "${name?}"
  done
  [[ -z $missing ]] || fail "notarization needs these secrets:$missing"
}

# Usage: unattended SECONDS COMMAND...
# Runs the command in a session of its own, where /dev/tty cannot be opened, so that it cannot prompt for a password.
# After SECONDS, this function kills the command and exits 124.
# Ctrl-C does not reach another session, so this function also kills the command on Ctrl-C.
# It is written in Python because macOS has neither `setsid` nor `timeout`. With -S, Python loads no installed package.
unattended() {
  python3 -I -S -c '
import os, signal, subprocess, sys
seconds, command, script, received = int(sys.argv[1]), sys.argv[2:], os.getppid(), []
for number in signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
    signal.signal(number, lambda number, _: received.append(number))
signal.alarm(seconds)
try:
    tool = subprocess.Popen(command, start_new_session=True)
except OSError as error:
    sys.exit(f"error: cannot start {command[0]}: {error.strerror}")
while not received and os.getppid() == script:
    try:
        code = tool.wait(0.1)
        sys.exit(code if code >= 0 else 128 - code)
    except subprocess.TimeoutExpired:
        pass
os.killpg(tool.pid, signal.SIGKILL)
tool.wait()
if signal.SIGALRM in received:
    print("error:", *command[:3], f"did not end within {seconds} seconds", file=sys.stderr)
    sys.exit(124)
# On Ctrl-C, bash stops the script only if its child process was killed by SIGINT.
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.kill(os.getpid(), signal.SIGINT)
' "$@"
}

security() { unattended "$TOOL_SECONDS" security "$@"; }
codesign() { unattended "$TOOL_SECONDS" codesign "$@"; }
xcrun() { unattended "$TOOL_SECONDS" xcrun "$@"; }

# Usage: persist MAY_RETRY COMMAND...
# Runs the command until it succeeds, or until `MAY_RETRY FAILURES` says no. Its last stdout is left in $scratch/reply.
persist() {
  local exit_code failures=0 pause=1
  while true; do
    exit_code=0
    "${@:2}" >"$scratch/reply" 2>"$scratch/errors" || exit_code=$?
    cat "$scratch/errors" >&2
    # Success, a time limit and an interrupt are final.
    case $exit_code in 0 | 124 | 130) return "$exit_code" ;; esac
    failures=$((failures + 1))
    "$1" "$failures" || return "$exit_code"
    warn "one of Apple's tools failed (exit $exit_code); trying again in $pause s"
    sleep "$pause"
    pause=$((pause < 30 ? pause * 2 : 60))
  done
}

# Apple's tools have no exit code for a cause, so their words decide.
tool_said() {
  grep -Eiq "$1" "$scratch/reply" "$scratch/errors"
}

credentials_were_refused() {
  tool_said 'status ?code: 40[13]|invalid credentials'
}

apple_is_unavailable() {
  ! credentials_were_refused &&
    tool_said 'status ?code: (5[0-9][0-9]|408|429|nil)|NSURLErrorDomain|connection (was lost|reset|appears)|timed out'
}

# An unknown failure is not retried. It could be a wrong password, and repeating one locks the Apple ID.
may_ask_again() {
  (($1 < ATTEMPTS)) && apple_is_unavailable
}

may_sign_again() {
  (($1 < ATTEMPTS)) && tool_said timestamp
}

# Giving up loses the submission. So an outage may last until the deadline, and an unknown failure is retried too.
# $deadline and $unknown_failures belong to await_acceptance.
may_poll_again() {
  ((SECONDS < deadline)) && ! credentials_were_refused && ! is_rejection "$(reply_field status)" &&
    { apple_is_unavailable || ((++unknown_failures < ATTEMPTS)); }
}

clean_up() {
  if ((${#search_list[@]})); then
    security list-keychains -d user -s "${search_list[@]}" ||
      warn "cannot restore the search list of keychains; check it with \`security list-keychains -d user\`"
  fi
  if [[ -e $keychain ]]; then
    security delete-keychain "$keychain" || warn "\`security\` cannot delete the temporary keychain, so its file is removed instead"
  fi
  rm -rf "$scratch"
}

# Runs `security` with its arguments on stdin, where `ps` cannot show a password.
security_unseen() {
  local word line=
  for word; do
    word=${word//\\/\\\\}
    line="$line \"${word//\"/\\\"}\""
  done
  printf '%s\n' "${line# }" | security -i >/dev/null
}

# A secret pasted into a form often ends in a line break.
without_line_ends() {
  printf '%s' "$1" | tr -d '\r\n'
}

create_keychain() {
  local password listed path
  password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
  without_line_ends "$MACOS_CERTIFICATE" | base64 --decode >"$scratch/identity.p12" ||
    fail "MACOS_CERTIFICATE is not base64; set it to the output of \`base64 -i identity.p12\`"

  listed=$(security list-keychains -d user | sed 's/^ *"//; s/"$//')
  while IFS= read -r path; do
    [[ -z $path ]] || search_list+=("$path")
  done <<<"$listed"

  security_unseen create-keychain -p "$password" "$keychain"
  # Apple's password is in this keychain, so it must stay unlocked for the whole wait.
  security set-keychain-settings -t $((VERDICT_SECONDS + 21600)) "$keychain"
  security_unseen unlock-keychain -p "$password" "$keychain"
  security_unseen import "$scratch/identity.p12" -k "$keychain" -T /usr/bin/codesign \
    -P "$(without_line_ends "$MACOS_CERTIFICATE_PASSWORD")" ||
    fail "cannot import MACOS_CERTIFICATE; check that it holds a .p12 file, and that MACOS_CERTIFICATE_PASSWORD is that file's password"
  # Without this, codesign would open a dialog to ask for permission to use the key.
  security_unseen set-key-partition-list -S apple-tool:,apple: -s -k "$password" "$keychain"
  # codesign looks for the certificate's chain in the search list only.
  security list-keychains -d user -s "$keychain" ${search_list[@]+"${search_list[@]}"}
}

# Prints the hash of a Developer ID Application identity that is valid and belongs to the team.
choose_identity() {
  local team listing hash name
  local problem="holds no valid Developer ID Application identity; it may have expired"
  team=$(without_line_ends "$MACOS_AC_PROVIDER")
  listing=$(security find-identity -v -p codesigning "$keychain") || fail "cannot list the identities in MACOS_CERTIFICATE"
  # Despite -v, the list includes revoked identities. Their fault follows the quoted name.
  while read -r _ hash name; do
    case $name in
      "\"Developer ID Application: "*" ($team)\"")
        echo "$hash"
        return
        ;;
      "\"Developer ID Application: "*" ($team)\" "*)
        problem="holds no valid Developer ID Application identity of the team ${name##* }; export a new one"
        ;;
      "\"Developer ID Application: "*)
        [[ $problem == *"of the team"* ]] ||
          problem="holds no Developer ID Application identity of the team in MACOS_AC_PROVIDER, only another team's; correct one of the two secrets"
        ;;
    esac
  done <<<"$listing"
  fail "MACOS_CERTIFICATE $problem"
}

# Usage: sign_copy IDENTITY BINARY COPY
sign_copy() {
  cp "$2" "$3" && codesign --force --options runtime --timestamp --keychain "$keychain" --sign "$1" "$3"
}

sign_copies() {
  local identity binary copy
  identity=$(choose_identity)
  mkdir "$scratch/signed"
  for binary; do
    copy=$scratch/signed/${binary##*/}
    persist may_sign_again sign_copy "$identity" "$binary" "$copy" ||
      fail "cannot sign ${binary##*/}; codesign's reason is above. The binaries are unchanged; notarize again"
    codesign --verify --strict "$copy"
  done
}

store_credentials() {
  # Without --password, notarytool reads the password from stdin. That keeps the password off the command line.
  printf '%s\n' "$(without_line_ends "$MACOS_AC_PASSWORD")" |
    xcrun notarytool store-credentials "$PROFILE" --keychain "$keychain" \
      --apple-id "$(without_line_ends "$MACOS_AC_LOGIN")" --team-id "$(without_line_ends "$MACOS_AC_PROVIDER")"
}

log_in() {
  if persist may_ask_again store_credentials; then
    return
  elif apple_is_unavailable; then
    # Users report that a wrong team ID also gets a 500.
    fail "cannot log in, because Apple was unavailable in $ATTEMPTS attempts. Notarize again later. If this lasts, check MACOS_AC_PROVIDER (the team ID)"
  fi
  fail "cannot log in to Apple; check MACOS_AC_LOGIN, MACOS_AC_PASSWORD and MACOS_AC_PROVIDER (the team ID)"
}

# Usage: notarytool SECONDS ARGUMENT...
notarytool() {
  unattended "$1" xcrun notarytool "${@:2}" --keychain-profile "$PROFILE" --keychain "$keychain"
}

# Prints one field of Apple's reply, or nothing if the reply is not a JSON object.
reply_field() {
  python3 -I -S -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" <"$scratch/reply" 2>/dev/null || true
}

is_rejection() {
  [[ $1 == Invalid || $1 == Rejected ]]
}

# Uploads the signed copies and sets $id. It avoids `submit --wait`, which can hang before it has printed the id.
submit() {
  local exit_code=0
  zip -qj "$scratch/submission.zip" "$scratch"/signed/*
  persist may_ask_again notarytool "$TOOL_SECONDS" submit "$scratch/submission.zip" --output-format json || exit_code=$?
  id=$(reply_field id)
  if [[ $exit_code != 0 || -z $id ]]; then
    cat "$scratch/reply" >&2
    fail "Apple did not confirm the upload (exit $exit_code). The binaries are unchanged; notarize again"
  fi
  echo "Apple received submission $id; waiting up to $VERDICT_SECONDS seconds for the verdict" >&2
}

poll_until_deadline() {
  local left=$((deadline - SECONDS))
  ((left > 0)) || left=1
  # notarytool can hang past its own time-out, so this script kills it a little later.
  notarytool $((left + left / 60 + 1)) wait "$id" --timeout "${left}s" --output-format json
}

await_acceptance() {
  local exit_code=0 status deadline=$((SECONDS + VERDICT_SECONDS)) unknown_failures=0
  persist may_poll_again poll_until_deadline || exit_code=$?
  # notarytool also exits 0 when the status is Invalid, so check the status too.
  status=$(reply_field status)
  if [[ $exit_code == 0 && $status == Accepted ]]; then
    return
  fi

  cat "$scratch/reply" >&2
  if is_rejection "$status"; then
    echo "Apple's log:" >&2
    persist may_ask_again notarytool "$TOOL_SECONDS" log "$id" || echo "(Apple has no log for this submission yet)" >&2
    cat "$scratch/reply" >&2
    fail "Apple did not accept submission $id (status: $status). The binaries are unchanged; fix the problem in Apple's log above, and notarize again"
  fi
  # The temporary keychain is deleted before the maintainer reads this message, so the suggested command does not use it.
  fail "no verdict on submission $id was received from Apple (status: ${status:-unknown}; exit $exit_code).
The binaries are unchanged. Their signed copies are deleted, so this submission cannot be resumed.
To see whether Apple has finished, run this on a Mac with MACOS_AC_LOGIN and MACOS_AC_PROVIDER set. Enter MACOS_AC_PASSWORD when asked.
  xcrun notarytool info $id --apple-id \"\$MACOS_AC_LOGIN\" --team-id \"\$MACOS_AC_PROVIDER\"
If the status is Invalid, replace \`info\` with \`log\` to see the reason.
Then notarize again, which makes a new submission. To wait longer than $VERDICT_SECONDS seconds, set NOTARIZE_TIMEOUT.
For the Release workflow, that is a repository variable."
}

if (($# == 0)); then
  echo "usage: $0 BINARY..." >&2
  exit 2
fi
check_timeout
if [[ $1 == --job-limits ]]; then
  print_job_limits
  exit
fi
check_secrets
# A tool that cannot open /dev/tty would wait for a password on stdin, so give it an empty stdin.
exec </dev/null
python3 -I -S -c '' || fail "cannot run python3, which this script needs to start Apple's tools; install it with \`xcode-select --install\`"
command -v zip >/dev/null || fail "zip is not on PATH"
for binary; do
  [[ -f $binary ]] || fail "$binary is not a file"
done

scratch=$(mktemp -d)
keychain=$scratch/signing.keychain-db
search_list=()
trap clean_up EXIT

create_keychain
sign_copies "$@"
log_in
submit
await_acceptance
for binary; do
  mv -f "$scratch/signed/${binary##*/}" "$binary"
done
echo "Apple accepted submission $id" >&2

#!/usr/bin/env bash
# Signs macOS binaries with a Developer ID and has Apple notarize them. `cargo xtask notarize` calls this.
#
# Usage: notarize.sh BINARY...
# The script signs copies of the binaries. The copies replace the originals only after Apple has answered Accepted.
# NOTARIZE_TIMEOUT is the number of seconds to wait for that answer.
set +x -euo pipefail

readonly SECRETS=(MACOS_CERTIFICATE MACOS_CERTIFICATE_PASSWORD MACOS_AC_LOGIN MACOS_AC_PASSWORD MACOS_AC_PROVIDER)
readonly PROFILE=notary
readonly VERDICT_SECONDS=${NOTARIZE_TIMEOUT:-3600}
readonly TOOL_SECONDS=600

fail() {
  echo "error: $1" >&2
  exit 1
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
# It is written in Python because macOS has neither `setsid` nor `timeout`.
unattended() {
  python3 -I -c '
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

clean_up() {
  if ((${#search_list[@]})); then
    security list-keychains -d user -s "${search_list[@]}" || true
  fi
  if [[ -e $keychain ]]; then
    security delete-keychain "$keychain" || true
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
  security set-keychain-settings -t 21600 "$keychain"
  security_unseen unlock-keychain -p "$password" "$keychain"
  security_unseen import "$scratch/identity.p12" -k "$keychain" -T /usr/bin/codesign \
    -P "$(without_line_ends "$MACOS_CERTIFICATE_PASSWORD")" ||
    fail "cannot import MACOS_CERTIFICATE; check that it holds a .p12 file, and that MACOS_CERTIFICATE_PASSWORD is that file's password"
  # Without this, codesign would open a dialog to ask for permission to use the key.
  security_unseen set-key-partition-list -S apple-tool:,apple: -s -k "$password" "$keychain"
  # codesign looks for the certificate's chain in the search list only.
  security list-keychains -d user -s "$keychain" ${search_list[@]+"${search_list[@]}"}
}

sign_copies() {
  local identity binary copy
  identity=$(security find-identity -v -p codesigning "$keychain" |
    awk '/"Developer ID Application/ && !found++ { print $2 }')
  [[ -n $identity ]] || fail "MACOS_CERTIFICATE holds no valid Developer ID Application identity; it may have expired"
  mkdir "$scratch/signed"
  for binary; do
    copy=$scratch/signed/${binary##*/}
    cp "$binary" "$copy"
    codesign --force --options runtime --timestamp --keychain "$keychain" --sign "$identity" "$copy"
    codesign --verify --strict "$copy"
  done
}

store_credentials() {
  # Without --password, notarytool reads the password from stdin. That keeps the password off the command line.
  printf '%s\n' "$(without_line_ends "$MACOS_AC_PASSWORD")" |
    xcrun notarytool store-credentials "$PROFILE" --keychain "$keychain" \
      --apple-id "$(without_line_ends "$MACOS_AC_LOGIN")" --team-id "$(without_line_ends "$MACOS_AC_PROVIDER")" \
      >/dev/null ||
    fail "cannot log in to Apple; check MACOS_AC_LOGIN, MACOS_AC_PASSWORD and MACOS_AC_PROVIDER (the team ID)"
}

# Usage: notarytool SECONDS ARGUMENT...
notarytool() {
  unattended "$1" xcrun notarytool "${@:2}" --keychain-profile "$PROFILE" --keychain "$keychain"
}

# Prints one field of Apple's reply, or nothing if the reply is not a JSON object.
reply_field() {
  python3 -I -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" <"$scratch/reply" 2>/dev/null || true
}

# Uploads the signed copies and sets $id. It avoids `submit --wait`, which can hang before it has printed the id.
submit() {
  local exit_code=0
  zip -qj "$scratch/submission.zip" "$scratch"/signed/*
  notarytool "$TOOL_SECONDS" submit "$scratch/submission.zip" --output-format json >"$scratch/reply" || exit_code=$?
  id=$(reply_field id)
  if [[ $exit_code != 0 || -z $id ]]; then
    cat "$scratch/reply" >&2
    fail "Apple did not confirm the upload (exit $exit_code). The binaries are unchanged; notarize again"
  fi
  echo "Apple received submission $id; waiting up to $VERDICT_SECONDS seconds for the verdict" >&2
}

await_acceptance() {
  local exit_code=0 status
  # notarytool can hang past its own time-out, so this script kills it a little later.
  notarytool $((VERDICT_SECONDS + VERDICT_SECONDS / 60 + 1)) wait "$id" --timeout "${VERDICT_SECONDS}s" \
    --output-format json >"$scratch/reply" || exit_code=$?
  # notarytool also exits 0 when the status is Invalid, so check the status too.
  status=$(reply_field status)
  if [[ $exit_code == 0 && $status == Accepted ]]; then
    return
  fi

  cat "$scratch/reply" >&2
  if [[ $status == Invalid || $status == Rejected ]]; then
    echo "Apple's log:" >&2
    notarytool "$TOOL_SECONDS" log "$id" >&2 || echo "(Apple has no log for this submission yet)" >&2
    fail "Apple did not accept submission $id (status: $status). The binaries are unchanged; fix the problem in Apple's log above, and notarize again"
  fi
  # The temporary keychain is deleted before the maintainer reads this message, so the suggested command does not use it.
  fail "no verdict on submission $id was received from Apple (status: ${status:-unknown}; exit $exit_code).
The binaries are unchanged. Their signed copies are deleted, so this submission cannot be resumed.
To see whether Apple has finished, run this on a Mac with MACOS_AC_LOGIN and MACOS_AC_PROVIDER set. Enter MACOS_AC_PASSWORD when asked.
  xcrun notarytool info $id --apple-id \"\$MACOS_AC_LOGIN\" --team-id \"\$MACOS_AC_PROVIDER\"
If the status is Invalid, replace \`info\` with \`log\` to see the reason.
Then notarize again, which makes a new submission. To wait longer than $VERDICT_SECONDS seconds, set NOTARIZE_TIMEOUT."
}

if (($# == 0)); then
  echo "usage: $0 BINARY..." >&2
  exit 2
fi
check_secrets
[[ $VERDICT_SECONDS =~ ^[1-9][0-9]{0,5}$ ]] || fail "NOTARIZE_TIMEOUT must be a number of seconds, from 1 to 999999, but it is \"$VERDICT_SECONDS\""
# A tool that cannot open /dev/tty would wait for a password on stdin, so give it an empty stdin.
exec </dev/null
python3 -c '' || fail "cannot run python3, which this script needs to start Apple's tools; install it with \`xcode-select --install\`"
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
store_credentials
submit
await_acceptance
for binary; do
  mv -f "$scratch/signed/${binary##*/}" "$binary"
done
echo "Apple accepted submission $id" >&2

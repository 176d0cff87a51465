#!/usr/bin/env bash
# Signs macOS binaries with a Developer ID and has Apple notarize them. `cargo xtask notarize` calls this.
#
# Usage: notarize.sh BINARY...
# Copies are signed; they replace the binaries only once Apple has answered Accepted.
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
    # Each tool gets only what it is handed below.
    export -n "${name?}"
  done
  [[ -z $missing ]] || fail "notarization needs these secrets:$missing"
}

# Usage: unattended SECONDS COMMAND...
# Runs the command in a session of its own, where /dev/tty cannot be opened, so that it cannot prompt for a password.
# Kills it after SECONDS, and then exits 124. Ctrl-C does not reach another session, so this kills it then too.
# In Python, because macOS has neither `setsid` nor `timeout`.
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
# Bash stops at Ctrl-C only if its child died of that signal.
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
    fail "cannot import MACOS_CERTIFICATE; check that it is a .p12 file and that MACOS_CERTIFICATE_PASSWORD is its own"
  # Without this, codesign would ask in a dialog for leave to use the key.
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
  # Given no --password, notarytool asks for it, which keeps it off the command line.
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

# Sets $id. Not with --wait, which can hang before it has printed the id.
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
  # notarytool can hang past its own time-out, so ours follows a little later.
  notarytool $((VERDICT_SECONDS + VERDICT_SECONDS / 60 + 1)) wait "$id" --timeout "${VERDICT_SECONDS}s" \
    --output-format json >"$scratch/reply" || exit_code=$?
  # The exit code alone says nothing: it is 0 for Invalid too.
  status=$(reply_field status)
  if [[ $exit_code == 0 && $status == Accepted ]]; then
    return
  fi

  cat "$scratch/reply" >&2
  if [[ $status == Invalid || $status == Rejected ]]; then
    echo "Apple's log:" >&2
    notarytool "$TOOL_SECONDS" log "$id" >&2 || echo "(there is none yet)" >&2
    fail "Apple did not accept submission $id (status: $status). The binaries are unchanged; mend the cause above and notarize again"
  fi
  # The temporary keychain is gone when the maintainer reads this, so the command logs in by itself.
  fail "no verdict on submission $id could be had (status: ${status:-unknown}; exit $exit_code).
The binaries are unchanged. Their signed copies are deleted, so this submission cannot be resumed.
To see whether Apple has finished, run this on a Mac with the two variables set. It asks for MACOS_AC_PASSWORD.
  xcrun notarytool info $id --apple-id \"\$MACOS_AC_LOGIN\" --team-id \"\$MACOS_AC_PROVIDER\"
If the status is Invalid, the same command with \`log\` for \`info\` says why.
Then notarize again, which makes a new submission. To wait longer than $VERDICT_SECONDS seconds, set NOTARIZE_TIMEOUT."
}

if (($# == 0)); then
  echo "usage: $0 BINARY..." >&2
  exit 2
fi
check_secrets
[[ $VERDICT_SECONDS =~ ^[1-9][0-9]{0,5}$ ]] || fail "NOTARIZE_TIMEOUT must be a number of seconds, from 1 to 999999"
# A tool that finds no /dev/tty would prompt on stdin.
exec </dev/null
python3 -c '' || fail "python3 does not run, and Apple's tools are started with it; run \`xcode-select --install\`"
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

#!/usr/bin/env bash
# Signs macOS binaries with a Developer ID and has Apple notarize them. `cargo xtask notarize` calls this.
#
# Usage: notarize.sh BINARY...
# Copies are signed; they replace the binaries only once Apple has answered Accepted.
set +x -euo pipefail

readonly SECRETS=(MACOS_CERTIFICATE MACOS_CERTIFICATE_PASSWORD MACOS_AC_LOGIN MACOS_AC_PASSWORD MACOS_AC_PROVIDER)
readonly PROFILE=notary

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

notarytool() {
  xcrun notarytool "$@" --keychain-profile "$PROFILE" --keychain "$keychain"
}

# Prints one field of Apple's reply, or nothing if the reply is not a JSON object.
reply_field() {
  python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" <"$scratch/reply" 2>/dev/null || true
}

submit() {
  local exit_code=0 status id
  # Given no --password, notarytool asks for it, which keeps it off the command line.
  printf '%s\n' "$(without_line_ends "$MACOS_AC_PASSWORD")" |
    xcrun notarytool store-credentials "$PROFILE" --keychain "$keychain" \
      --apple-id "$(without_line_ends "$MACOS_AC_LOGIN")" --team-id "$(without_line_ends "$MACOS_AC_PROVIDER")" \
      >/dev/null || fail "Apple refused MACOS_AC_LOGIN, MACOS_AC_PASSWORD or MACOS_AC_PROVIDER (the team ID)"

  zip -qj "$scratch/submission.zip" "$scratch"/signed/*
  notarytool submit "$scratch/submission.zip" --wait --timeout 60m --output-format json >"$scratch/reply" || exit_code=$?
  # The exit code alone says nothing: it is 0 for Invalid too.
  status=$(reply_field status)
  if [[ $exit_code == 0 && $status == Accepted ]]; then
    return
  fi

  cat "$scratch/reply" >&2
  id=$(reply_field id)
  if [[ -n $id ]]; then
    echo "Apple's log:" >&2
    notarytool log "$id" >&2 || echo "(there is none yet)" >&2
  fi
  fail "Apple did not accept the binaries (status: ${status:-unreadable}; exit $exit_code). They are unchanged; mend the cause above and notarize again"
}

if (($# == 0)); then
  echo "usage: $0 BINARY..." >&2
  exit 2
fi
check_secrets
python3 -c '' || fail "python3 does not run, and Apple's reply is read with it; run \`xcode-select --install\`"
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
submit
for binary; do
  mv -f "$scratch/signed/${binary##*/}" "$binary"
done
echo "Apple accepted submission $(reply_field id)" >&2

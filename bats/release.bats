#!/usr/bin/env bats
# The release checks through the command line: real gh and curl prepare each case on a GitHub on loopback.

load common

VERSION=v1.2.3
PREFIX=terragrunt-iac-engine-terraform_rpc_$VERSION
OTHER_COMMIT=1111111111111111111111111111111111111111

setup_file() {
  export GITHUB_REPOSITORY=acme/terragrunt-engine-terraform CARGO_TARGET_DIR=$BATS_FILE_TMPDIR/cache
  GNUPGHOME=$(mktemp -d /tmp/gpg.XXXXXX)
  export GNUPGHOME
  gpg --batch --quiet --passphrase '' --quick-generate-key Test rsa3072 sign never 3>&-
  RELEASE_CERT=$(gpg --armor --export)
  "$ROOT/tests/fixtures/tiny/create.sh" "$BATS_FILE_TMPDIR/clone" "$TARGET/debug/terragrunt-iac-engine-terraform" \
    "$TARGET/debug/synthetic-compiler"
  cd "$BATS_FILE_TMPDIR/clone" || return
  COMMIT=$(git rev-parse HEAD)
  export RELEASE_CERT COMMIT
  xtask build $VERSION --commit "$COMMIT"
  xtask package $VERSION --skip-notarize
  GW_ENGINE_GPG_KEY=$(gpg --armor --export-secret-keys) xtask sign $VERSION
}

teardown_file() {
  gpgconf --kill all
  rm -rf "$GNUPGHOME"
}

setup() {
  cp -R "$BATS_FILE_TMPDIR/clone" "$BATS_TEST_TMPDIR/clone"
  cd "$BATS_TEST_TMPDIR/clone" || return
  mkfifo ../url
  "$TARGET/debug/fake-github" --git "$GITHUB_REPOSITORY" "$PWD" >../url 3>&- &
  SERVER=$!
  read -r GITHUB_API_URL <../url
  export GITHUB_API_URL GH_TOKEN=write-token
}

teardown() {
  kill "$SERVER"
}

release() {
  GH_HOST=github.localhost GH_REPO=$GITHUB_REPOSITORY GH_CONFIG_DIR=$BATS_TEST_TMPDIR/gh \
    HTTP_PROXY=$GITHUB_API_URL NO_PROXY='' no_proxy='' gh release "$1" "$VERSION" "${@:2}"
}

draft() {
  release create --draft --notes '' --target "${1:-$COMMIT}"
}

filled_draft() {
  draft
  release upload dist/$VERSION/"$PREFIX"_*
}

tag() {
  curl --fail --silent --noproxy '*' --header "Authorization: Bearer $GH_TOKEN" \
    --json "{\"ref\": \"refs/tags/$1\", \"sha\": \"$2\"}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/git/refs"
}

verify() {
  xtask verify $VERSION --skip-notarize
}

@test "version: a bad one is refused by every command" {
  for command in release draft test build notarize smoke package sign upload verify publish bump; do
    run -1 xtask $command 1.2.3
    printed 'is not a release version'
  done
}

@test "target: a SHA is accepted and printed" {
  draft
  run -0 --separate-stderr xtask validate draft $VERSION
  [ "$output" = "$COMMIT" ]
}

@test "target: a branch is refused" {
  draft main
  run -1 xtask validate draft $VERSION
  printed 'looks like a branch'
  printed "gh release edit $VERSION --target SHA"
}

@test "target: one that is not on the default branch needs its branch named" {
  git switch --quiet --create hotfix
  git commit --quiet --allow-empty --message Fix
  run -1 xtask draft $VERSION
  printed 'is not on the default branch'
  run -0 xtask draft $VERSION --reachable-from hotfix
  run -1 xtask validate draft $VERSION
  run -0 xtask validate draft $VERSION --reachable-from hotfix
}

@test "version: one that skips ahead is refused, unless the crate has it" {
  VERSION=v0.1.1 release create --notes '' --target "$COMMIT"
  run -1 xtask draft v0.11.0
  printed 'skips ahead of the release v0.1.1'
  run -0 xtask draft v0.2.0
  run -0 xtask draft $VERSION
}

@test "candidate: verify fails without the pre-release mark, and upload sets it" {
  local candidate=v1.2.3-rc1
  xtask build $candidate --commit "$COMMIT"
  xtask package $candidate --skip-notarize
  GW_ENGINE_GPG_KEY=$(gpg --armor --export-secret-keys) xtask sign $candidate
  VERSION=$candidate release create --draft --notes '' --target "$COMMIT" dist/$candidate/*_rpc_*
  run -1 xtask verify $candidate --skip-notarize
  printed 'is not marked as a pre-release'
  run -0 xtask upload $candidate --skip-notarize
  run -0 xtask verify $candidate --skip-notarize
}

@test "digest: verify prints it, and publish refuses any other" {
  filled_draft
  digest=$(shasum -a 256 "dist/$VERSION/${PREFIX}_SHA256SUMS" | cut -c-64)
  run -0 verify
  printed "publish $VERSION --expect $digest"
  run -1 xtask publish $VERSION --skip-notarize --expect "${digest//?/0}"
  printed 'not the files that were reviewed'
  [ "$(release view --json isDraft --jq .isDraft)" = true ]
  run -0 xtask publish $VERSION --skip-notarize --expect "$digest"
}

@test "bump: it sets the version in the crate and the lock file, and commits nothing" {
  run -0 xtask bump v1.3.0
  [ "$(git status --short)" = $' M Cargo.lock\n M Cargo.toml' ]
  run -0 cargo pkgid --locked --offline
  printed '1.3.0'
  run -1 xtask bump other-v1.0.0
  printed 'has no [workspace.metadata.xtask.products.other]'
}

@test "withdraw: the earlier engine becomes the latest, and verify gives the reason" {
  VERSION=v1.2.2 release create --notes '' --target "$COMMIT"
  filled_draft
  xtask publish $VERSION --skip-notarize
  run -0 xtask withdraw $VERSION --reason 'It can lose state'
  printed 'The latest release is v1.2.2'
  [ "$(release view --json isPrerelease,assets --jq '"\(.isPrerelease) \(.assets | length)"')" = 'true 9' ]
  run -1 verify
  printed 'was withdrawn: "It can lose state"'
}

@test "tag: one at the target is accepted, and one with a longer name is no obstacle" {
  draft
  tag $VERSION-rc1 $OTHER_COMMIT
  run -0 xtask validate draft $VERSION
  tag $VERSION "$COMMIT"
  run -0 xtask validate draft $VERSION
}

@test "tag: one at another commit is refused" {
  draft
  tag $VERSION $OTHER_COMMIT
  run -1 xtask validate draft $VERSION
  printed "already points at $OTHER_COMMIT"
}

@test "assets: all nine verify, and a missing one is named" {
  filled_draft
  run -0 verify
  [ "$(grep -c "^$PREFIX.* ok " <<<"$output")" = 9 ]
  release delete-asset "${PREFIX}_windows_386.zip" --yes
  run -1 verify
  printed "${PREFIX}_windows_386.zip: the file is missing"
}

@test "assets: binaries of another commit are refused" {
  filled_draft
  release edit --target $OTHER_COMMIT
  run -1 verify
  printed "but the release is $VERSION commit $OTHER_COMMIT"
}

@test "sums: a zip that differs from them is named" {
  echo more >>"dist/$VERSION/${PREFIX}_linux_386.zip"
  filled_draft
  run -1 verify
  printed "${PREFIX}_linux_386.zip: the zip has the checksum"
}

@test "signature: altered sums are refused" {
  echo >>"dist/$VERSION/${PREFIX}_SHA256SUMS"
  filled_draft
  run -1 verify
  printed 'does not match the checksums'
}

@test "signature: gpg's is accepted, unless it is armoured" {
  sums=dist/$VERSION/${PREFIX}_SHA256SUMS
  gpg --batch --yes --detach-sign --output "$sums.sig" "$sums"
  filled_draft
  run -0 verify
  gpg --batch --yes --detach-sign --armor --comment $'\xe9' --output "$sums.sig" "$sums"
  release upload --clobber "$sums.sig"
  run -1 verify
  printed 'it is armoured'
}

@test "signer: a command's armoured signature is stored in binary, and one in text mode is not stored" {
  signature=dist/$VERSION/${PREFIX}_SHA256SUMS.sig
  rm "$signature"
  run -1 xtask sign $VERSION --sign-command 'gpg --batch --textmode --detach-sign'
  printed 'text mode'
  [ ! -e "$signature" ]
  run -0 xtask sign $VERSION --sign-command 'gpg --batch --armor --detach-sign'
  run -1 grep -q 'BEGIN PGP' "$signature"
  run -0 gpg --verify "$signature"
}

@test "smoke: this machine's binary serves Terragrunt, and every other is named with its reason" {
  run -0 --separate-stderr xtask smoke $VERSION
  [ "${#lines[@]}" = 7 ]
  printed 'ran under Terragrunt'
  printed 'windows_amd64 not run: this machine is'
}

@test "smoke: running nothing is a failure" {
  run -1 xtask smoke $VERSION --platform windows_amd64
  printed 'could run none of the binaries'
}

@test "product: its tag goes through the same commands, and must not be the latest release" {
  # shellcheck disable=SC2030 # only this test releases another product
  local VERSION=tfmesh-v0.4.0
  draft
  GW_ENGINE_GPG_KEY=$(gpg --armor --export-secret-keys) run -0 xtask release $VERSION --skip-notarize --skip-tests
  [ "$(grep -c '^tfmesh_0.4.0_.* ok ' <<<"$output")" = 9 ]
  run -1 xtask publish $VERSION --skip-notarize
  printed 'publish an engine first'
  VERSION=v0.1.0 release create --notes '' --target "$COMMIT"
  run -0 xtask publish $VERSION --skip-notarize
  run -0 verify
  release edit --latest
  run -1 verify
  printed "is the repository's latest release"
}

# shellcheck disable=SC2031 # this is the engine's VERSION again
@test "the manual's recipe with gpg, unzip and shasum accepts a release and rejects an altered one" {
  # shellcheck disable=SC2016 # the backticks are Markdown's
  sed -n '/^## Without xtask/,$p' "$ROOT/docs/reference/verifying.md" | sed -n '/^```sh/,/^```$/p' | grep -v '^```' >../recipe
  echo "$RELEASE_CERT" >"dist/$VERSION/cert.asc"
  cp -R "dist/$VERSION" ../altered
  cd "dist/$VERSION"
  fingerprint=$(gpg --with-colons --list-keys | grep -m1 ^fpr: | cut -d: -f10)
  run -0 bash "$BATS_TEST_TMPDIR/recipe" "$VERSION" "$fingerprint"
  [ "$(grep -c ': OK$' <<<"$output")" = 14 ]
  cd "$BATS_TEST_TMPDIR/altered"
  echo >>"${PREFIX}_SHA256SUMS"
  run ! bash "$BATS_TEST_TMPDIR/recipe" "$VERSION" "$fingerprint"
  printed 'BAD signature'
}

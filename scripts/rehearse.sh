#!/usr/bin/env bash
# A whole release of HEAD against a GitHub on loopback, with a throwaway key. Run it with `make rehearse`.
# Arguments: platforms such as linux_amd64, or `all`. This machine's is always built, since it is run at the end.
# PRODUCT names a product, such as tfmesh, to release in place of the engine.
# REBUILD=1 ends with a second build from an empty cache, which must give the released bytes.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly REPOSITORY=acme/terragrunt-engine-terraform
readonly PRODUCT=${PRODUCT:-}
readonly REBUILD=${REBUILD:-0}
readonly DIST=dist/rehearsal${PRODUCT:+-$PRODUCT}
readonly CERT=$DIST-cert.asc
readonly PROGRAMS=${CARGO_TARGET_DIR:-target}/debug

step() {
  printf '\n==> rehearsal: %s\n' "$1" >&2
}

this_platform() {
  case "$(uname -s) $(uname -m)" in
    "Linux x86_64") echo linux_amd64 ;;
    "Linux aarch64") echo linux_arm64 ;;
    "Linux i686") echo linux_386 ;;
    "Darwin x86_64") echo darwin_amd64 ;;
    "Darwin arm64") echo darwin_arm64 ;;
    *)
      echo "error: no engine is released for $(uname -sm); rehearse on Linux or macOS" >&2
      return 1
      ;;
  esac
}

clean_up() {
  if [[ -n $server ]]; then
    kill "$server" 2>/dev/null || true
  fi
  gpgconf --kill all || true
  rm -rf "$scratch"
}

start_github() {
  mkfifo "$scratch/url"
  "$PROGRAMS/fake-github" >"$scratch/url" &
  server=$!
  read -r GITHUB_API_URL <"$scratch/url"
  export GITHUB_API_URL GITHUB_REPOSITORY=$REPOSITORY GH_TOKEN=write-token
}

make_key() {
  mkdir -m 700 "$GNUPGHOME"
  gpg --batch --quiet --passphrase '' --quick-generate-key 'Rehearsal <rehearsal@example.invalid>' rsa3072 sign never
  gpg --armor --export >"$CERT"
}

# The tag of the crate's own version.
tag() {
  local package
  package=$(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, sys
declared, product = json.load(sys.stdin)["metadata"]["xtask"], sys.argv[1]
table = declared.get("products", {}).get(product) if product else declared
print(table["package"]) if table else sys.exit(f"error: Cargo.toml declares no product {product}")' "$PRODUCT") || return
  echo "${PRODUCT:+$PRODUCT-}v$(cargo pkgid --package "$package" | sed 's/.*[#@]//')"
}

download() {
  GH_HOST=github.localhost GH_REPO=$REPOSITORY GH_CONFIG_DIR=$scratch/gh \
    HTTP_PROXY=$GITHUB_API_URL NO_PROXY='' no_proxy='' \
    gh release download "$version" --pattern "*_$platform.zip" --output "$scratch/download.zip"
  unzip -q "$scratch/download.zip" -d "$scratch/download"
}

plan_a_unit() {
  mkdir "$scratch/unit"
  echo 'resource "terraform_data" "rehearsal" {}' >"$scratch/unit/main.tf"
  printf 'terraform_binary = "terraform"\n\nengine {\n  source = "%s"\n}\n' "$1" >"$scratch/unit/terragrunt.hcl"
  env -u TF_CLI_CONFIG_FILE -u TG_TF_PATH TG_EXPERIMENTAL_ENGINE=1 TG_ENGINE_CACHE_PATH="$scratch/cache" \
    terragrunt plan --non-interactive --working-dir "$scratch/unit"
}

if [[ $REBUILD != [01] ]]; then
  echo "error: REBUILD must be 1 or 0, but is '$REBUILD'" >&2
  exit 2
fi
platform=$(this_platform)
version=$(tag)
flags=(--dist "$DIST" --cert "$CERT" --skip-notarize)
if [[ $* != all ]]; then
  for name in "$platform" "$@"; do
    flags+=(--platform "$name")
  done
fi

step "build the toolchain"
# With a test among the targets, cargo gives the third-party crates the features that they have in `cargo test`. The
# release's test step and `make check` can then use them again.
CARGO_INCREMENTAL=0 cargo build --locked --bin xtask --bin fake-github --test validate

# In /tmp, since gpg's socket needs a shorter path than macOS's TMPDIR leaves.
scratch=$(mktemp -d /tmp/rehearsal.XXXXXX)
server=
export GNUPGHOME=$scratch/gnupg
trap clean_up EXIT
rm -rf "$DIST"
mkdir -p dist

step "start a GitHub on loopback, and make a key"
start_github
make_key

step "draft and release $version"
"$PROGRAMS/xtask" draft "$version"
GW_ENGINE_GPG_KEY=$(gpg --armor --export-secret-keys) "$PROGRAMS/xtask" release "$version" "${flags[@]}"

step "run the program from the draft's zip"
download
program=("$scratch"/download/*)
"${program[0]}" --version
if [[ -z $PRODUCT ]]; then
  step "plan a unit with Terragrunt, through that engine"
  plan_a_unit "${program[0]}"
fi

if [[ $REBUILD == 1 ]]; then
  step "build $version again, and compare"
  "$PROGRAMS/xtask" verify "$version" --rebuild "${flags[@]}"
fi

step "passed. The assets are in $DIST, and the key's certificate is $CERT"

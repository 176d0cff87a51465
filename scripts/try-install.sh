#!/usr/bin/env bash
# Installs HEAD's two programs from git and from packaged crates, and has each do its job outside the checkout.
# Run it with `make try-install`.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly CHECKOUT=$PWD
readonly ENGINE=terragrunt-iac-engine-terraform
# Kept, and shared by all four installs, so that their dependencies compile once.
export CARGO_TARGET_DIR=$CHECKOUT/target/try-install
export CARGO_PROFILE_DEV_DEBUG=false

step() {
  printf '\n==> try-install: %s\n' "$1" >&2
}

expect() {
  if ! grep -qF -- "$1" "$2"; then
    echo "error: expected '$1', but found:" >&2
    head -n 40 "$2" >&2
    return 1
  fi
}

install_from_git() {
  cargo install --locked --debug --root "$1" --git "file://$CHECKOUT" --rev "$commit" "$ENGINE" tfmesh
}

# From a clone, so that uncommitted work counts no more here than it does for git.
unpack_crates() {
  local crate name
  git clone --quiet --no-checkout "$CHECKOUT" "$scratch/clone"
  git -C "$scratch/clone" checkout --quiet --detach "$commit"
  cargo package --locked --workspace --no-verify \
    --manifest-path "$scratch/clone/Cargo.toml" --target-dir "$scratch"
  for crate in "$scratch"/package/*.crate; do
    name=$(basename "${crate%-[0-9]*}")
    mkdir -p "$scratch/crates/$name"
    # With -m, since a crate's files all bear one old date, and cargo would take an earlier build for theirs.
    tar -xzmf "$crate" -C "$scratch/crates/$name" --strip-components 1
  done
  rm -rf "$scratch/clone"
}

# No registry has the sibling crates. Patching them in changes their entries in the lock file, so --locked can't be
# used; `cargo fetch` writes that change, and keeps every other version.
install_from_crates() {
  local patches=() sibling program
  for sibling in signed-sums tf-config tf-install tf-versions tls-verifier; do
    patches+=(--config "patch.crates-io.$sibling.path='$scratch/crates/$sibling'")
  done
  for program in "$ENGINE" tfmesh; do
    cargo fetch "${patches[@]}" --manifest-path "$scratch/crates/$program/Cargo.toml"
    cargo install "${patches[@]}" --locked --debug --root "$1" --path "$scratch/crates/$program"
  done
}

plan_a_unit() (
  mkdir "$1/unit"
  cd "$1/unit"
  echo 'resource "terraform_data" "installed" {}' >main.tf
  cat >terragrunt.hcl <<HCL
terraform_binary = "terraform"

engine {
  source = "$1/bin/$ENGINE"
  meta   = { exit_code_file = "$1/exit-code" }
}
HCL
  env -u TF_CLI_CONFIG_FILE -u TG_TF_PATH TG_EXPERIMENTAL_ENGINE=1 TG_ENGINE_CACHE_PATH="$1/cache" \
    terragrunt plan --non-interactive --no-color | tee plan.txt
  expect "1 to add" plan.txt
  # Terragrunt plans just as well when it ignores the block, but only the engine writes this file.
  expect 0 "$1/exit-code"
)

upgrade_a_pin() (
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  git init --quiet --initial-branch main "$1/module"
  cd "$1/module"
  git -c user.name=Trial -c user.email=trial@example.invalid commit --quiet --allow-empty --message Start
  git tag v1.0.0
  git tag v1.1.0
  mkdir "$1/pins"
  cd "$1/pins"
  printf 'module "network" {\n  source = "git::file://%s/module?ref=v1.0.0"\n}\n' "$1" >main.tf
  "$1/bin/tfmesh" apply --auto-approve
  expect "?ref=v1.1.0" main.tf
)

try_programs() {
  step "plan a unit with Terragrunt, through $1/bin/$ENGINE"
  plan_a_unit "$1"
  "$1/bin/$ENGINE" licenses >"$1/licenses.txt"
  expect sequoia-openpgp "$1/licenses.txt"
  step "upgrade a pin with $1/bin/tfmesh"
  upgrade_a_pin "$1"
}

commit=$(git rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step "install $commit from git"
# Cargo goes by file dates, and would take the last build of another commit for this one's.
cargo clean --locked --workspace
install_from_git "$scratch/from-git"
try_programs "$scratch/from-git"

step "install it from packaged crates"
unpack_crates
install_from_crates "$scratch/from-crates"
try_programs "$scratch/from-crates"

step passed

# Decisions live in Rust and in scripts/; these targets only delegate.
export MISE_USE_VERSIONS_HOST := 0
export MISE_USE_VERSIONS_HOST_TRACK := 0
export MISE_DISABLE_UPDATE_WARNING := 1
export UV_PYTHON_DOWNLOADS := never
export GH_TELEMETRY := 0
export DO_NOT_TRACK := 1
export PATH := $(PATH):$(CURDIR)/.tools/node_modules/.bin

# mise would ask GitHub about the arm64 pins even on a machine that does not install them.
ifeq ($(shell uname -m),x86_64)
export MISE_DISABLE_TOOLS := $(shell sed -n 's/^"\(aqua:[^"]*\)".*/\1/p' mise.toml | paste -sd , -)
endif

MISE_VERSION := 2026.9.15
# Through env, because the make of macOS looks a command up in the PATH that it was started with.
MISE := env mise
WITH_TOOLS := $(MISE) exec --
SHELL_FILES := .ci/run $(wildcard scripts/*.sh fuzz/*.sh bats/*.bats bats/*.bash bats/stand-ins/* tests/fixtures/*/*.sh) \
  tests/fixtures/runner/xtask $(wildcard tests/fixtures/runner/bin/* tests/fixtures/actions/*/*/*.sh)

.PHONY: check tools programs lint test test-scripts test-cross rehearse try-install licenses bench
.NOTPARALLEL:

# Incremental compilation makes the first build dearer, and CI has no second one. So the whole loops use it only once
# something else has, such as a run with SUITE or FILTER.
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
ifeq ($(SUITE)$(FILTER)$(wildcard $(TARGET_DIR)/debug/incremental/*),)
lint test test-cross: export CARGO_INCREMENTAL ?= 0
endif

check: lint test test-cross

tools:
	@command -v mise >/dev/null || npm install --prefix .tools --no-audit --no-fund @jdxcode/mise@$(MISE_VERSION)
	@$(MISE) trust --quiet
	@$(MISE) install

programs:
	cargo build --locked --workspace --all-targets

# fuzz/ is a workspace of its own. These flags skip libFuzzer's C++, and reuse what the main workspace has compiled.
FUZZ_CHEAPLY := --manifest-path fuzz/Cargo.toml --no-default-features --config profile.dev.opt-level=0 \
  --target-dir $(TARGET_DIR)

lint: tools
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo check --locked --workspace
	cargo check --locked $(FUZZ_CHEAPLY)
	cargo clippy --locked --workspace --all-targets --test cross -- -D warnings
	$(WITH_TOOLS) cargo-deny --locked --workspace check licenses bans sources
	$(WITH_TOOLS) shellcheck --external-sources $(SHELL_FILES)
	$(WITH_TOOLS) shfmt --diff --indent 2 --case-indent $(SHELL_FILES)
	$(WITH_TOOLS) actionlint
	$(WITH_TOOLS) zizmor --offline --quiet --persona pedantic .github

# `make test SUITE=tfmesh FILTER=lock` runs some of the tests. make passes both on in the environment.
test: tools
	$(WITH_TOOLS) scripts/test.sh

test-scripts: tools
	SUITE=bats $(WITH_TOOLS) scripts/test.sh

# Signs Mach-O files in the tests. It has no ready-made package, and only the tests need it.
RCODESIGN := .tools/bin/rcodesign
$(RCODESIGN):
	cargo install apple-codesign@0.29.0 --bin rcodesign --locked --debug --no-default-features --root .tools \
	  --config profile.dev.debug=false

test-cross: tools $(RCODESIGN)
	SUITE=cross $(WITH_TOOLS) scripts/test.sh

rehearse: tools
	PRODUCT='$(PRODUCT)' REBUILD='$(REBUILD)' $(WITH_TOOLS) scripts/rehearse.sh $(PLATFORMS)

try-install: tools
	$(WITH_TOOLS) scripts/try-install.sh

# Rewrites each program's licenses.txt, as a change of its dependencies requires.
licenses: tools
	UPDATE_LICENSES=1 $(WITH_TOOLS) cargo test --locked --workspace --test licenses

# The harness's servers share the cores with the timed programs, so they and their TLS are optimized.
OPTIMIZED_SERVERS := $(foreach crate,end-to-end ring rustls,--config profile.dev.package.$(crate).opt-level=2)

# `make bench ONLY=engine` runs one group.
bench: tools programs
	$(WITH_TOOLS) cargo bench --locked --workspace --profile dev $(OPTIMIZED_SERVERS) --bench bench -- $(ONLY)

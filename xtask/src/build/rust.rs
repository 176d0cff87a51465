//! The commit's own Rust toolchain, and the environment that cargo gets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use duct::Expression;

use super::Checkout;
use crate::plan::Manifest;
use crate::system::process;

/// All that builds and tests inherit; a final `*` marks a prefix. A list of what may pass keeps out every secret, and
/// every setting that would change the bytes.
const INHERITED: &str = "PATH HOME USER LOGNAME TMPDIR TERM LANG LC_* NO_COLOR XDG_CACHE_HOME \
    CARGO_HOME RUSTUP_HOME CARGO_BUILD_JOBS CARGO_TERM_* CARGO_NET_* CARGO_HTTP_* SSL_CERT_FILE SSL_CERT_DIR \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy DEVELOPER_DIR";

pub type Variables = BTreeMap<&'static str, OsString>;

pub struct Rust {
    pub sysroot: PathBuf,
    pub host: String,
}

impl Rust {
    /// The toolchain that rust-toolchain.toml in `folder` selects.
    pub fn find(folder: &Path) -> Result<Self> {
        let ask = |what: &str| {
            let rustc = duct::cmd("rustc", ["--print", what]).dir(folder).full_env(inherited()).unchecked();
            process::read(rustc).context("cannot run rustc; install Rust with rustup")
        };
        Ok(Self { sysroot: ask("sysroot")?.into(), host: ask("host-tuple")? })
    }

    pub fn own_cargo(&self) -> PathBuf {
        self.sysroot.join("bin/cargo")
    }

    /// Runs `program`, which is cargo or takes cargo's options, on the checkout. `args` starts with the command.
    pub fn cargo(&self, program: &Path, args: &[&str], checkout: &Checkout) -> Result<Expression> {
        self.cargo_in(&checkout.folder, program, args, checkout)
    }

    /// The same for another workspace, with the checkout's settings.
    pub fn cargo_in(&self, workspace: &Path, program: &Path, args: &[&str], checkout: &Checkout) -> Result<Expression> {
        let mut options: Vec<OsString> =
            vec!["--locked".into(), "--manifest-path".into(), workspace.join(Manifest::FILE).into()];
        let config = checkout.folder.join(".cargo/config.toml");
        if config.is_file() {
            options.extend(["--config".into(), config.into()]);
        }
        let mut all: Vec<OsString> = args.iter().map(Into::into).collect();
        all.splice(1..1, options);
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.sysroot.join("bin")].into_iter().chain(env::split_paths(&path)))?;
        let mut environment = inherited();
        environment.insert("PATH".into(), path);
        environment.insert("CARGO_TARGET_DIR".into(), checkout.target_folder().into());
        // cargo reads the .cargo/config.toml of every folder above it, and the working tree is above the checkout.
        Ok(duct::cmd(program, all).dir("/").full_env(environment).stdin_null().unchecked())
    }
}

pub fn with_variables(command: Expression, variables: Variables) -> Expression {
    command.before_spawn(move |command| {
        command.envs(&variables);
        Ok(())
    })
}

fn inherited() -> BTreeMap<OsString, OsString> {
    let passes = |name: &str| {
        let matches = |rule: &str| rule.strip_suffix('*').map_or(name == rule, |prefix| name.starts_with(prefix));
        INHERITED.split_whitespace().any(matches)
    };
    env::vars_os().filter(|(name, _)| name.to_str().is_some_and(passes)).collect()
}

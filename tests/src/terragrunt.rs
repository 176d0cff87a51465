//! A unit in a temporary folder, and real Terragrunt to run it through an engine.

use std::ffi::OsString;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use duct::Expression;
use tempfile::TempDir;

use crate::{Outcome, built, tool, write_executable};

pub const ENGINE: &str = "terragrunt-iac-engine-terraform";

/// A unit with its own home, temporary folder and PATH. Terraform is on that PATH; OpenTofu is not.
pub struct Unit {
    root: TempDir,
    proxy: String,
    /// The pinned one, unless a test replaces it.
    pub terragrunt: PathBuf,
}

impl Unit {
    /// A unit that holds `main_tf` and runs through this workspace's engine.
    pub fn new(main_tf: &str) -> Self {
        Self::with_engine(&built(ENGINE), main_tf)
    }

    /// The same with any `source`, such as a binary out of a release.
    pub fn with_engine(source: &Path, main_tf: &str) -> Self {
        crate::stop_ignoring_signals();
        let unit = Self { root: tempfile::tempdir().unwrap(), proxy: dead_end_proxy(), terragrunt: tool("terragrunt") };
        for folder in ["unit", "bin", "home", "tmp"] {
            fs::create_dir(unit.path(folder)).unwrap();
        }
        unit.install("terraform");
        unit.write("main.tf", main_tf);
        unit.write("terragrunt.hcl", &engine_block(source, ""));
        unit
    }

    /// A path beside the unit's own folder, which is `unit`. Scripts know the parent as `$SANDBOX`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file in the unit's own folder, or relative to it.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path("unit").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn write_program(&self, name: &str, script: &str) {
        let path = self.path("unit").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // It may be a link to a real tool.
        if path.symlink_metadata().is_ok() {
            fs::remove_file(&path).unwrap();
        }
        write_executable(&path, format!("#!/bin/sh\n{script}\n"));
    }

    /// Starts terragrunt.hcl anew, with these attributes in `meta`.
    pub fn set_meta(&self, attributes: &str) {
        self.write("terragrunt.hcl", &engine_block(&built(ENGINE), attributes));
    }

    /// Appends to terragrunt.hcl.
    pub fn configure(&self, hcl: &str) {
        let existing = fs::read_to_string(self.path("unit/terragrunt.hcl")).unwrap();
        self.write("terragrunt.hcl", &format!("{existing}{hcl}\n"));
    }

    /// Puts a pinned tool on the unit's PATH.
    pub fn install(&self, name: &str) {
        symlink(tool(name), self.path("bin").join(name)).unwrap();
    }

    /// Replaces Terraform with a shell script, for behaviour that the real one can't be made to show.
    /// Terragrunt's version probe and `init` are answered before the script runs.
    pub fn replace_terraform(&self, script: &str) {
        let preamble = "case $1 in -version) echo 'Terraform v1.5.7'; exit ;; init) exit ;; esac";
        self.write_program("../bin/terraform", &format!("{preamble}\n{script}"));
    }

    /// Terragrunt with nothing of the caller's environment. `variables` add to the unit's own or replace them.
    pub fn command(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Expression {
        self.program(&self.terragrunt, arguments, variables).stdin_null().stdout_capture().stderr_capture().unchecked()
    }

    /// Any program in the unit's folder and environment, with its streams still to be chosen.
    pub fn program(&self, program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Expression {
        let variables = variables.iter().map(|&(name, value)| (name, value.into()));
        duct::cmd(program, arguments).dir(self.path("unit")).full_env(self.environment().into_iter().chain(variables))
    }

    /// The engine, started by hand.
    pub fn engine(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        self.program(&built(ENGINE), arguments, variables).stdin_null().into()
    }

    pub fn run_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        self.command(arguments, variables).run().unwrap().into()
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.run_with(arguments, &[])
    }

    fn environment(&self) -> Vec<(&str, OsString)> {
        let own = [
            ("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()).into()),
            ("HOME", self.path("home").into()),
            ("TMPDIR", self.path("tmp").into()),
            ("SANDBOX", self.root.path().into()),
            ("HTTP_PROXY", (&self.proxy).into()),
            ("HTTPS_PROXY", (&self.proxy).into()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("TG_EXPERIMENTAL_ENGINE", "1".into()),
            ("TG_NON_INTERACTIVE", "true".into()),
            ("TG_NO_COLOR", "true".into()),
        ];
        // scripts/test.sh sets these to save time. The benchmarks run without them.
        let for_go = ["GOGC", "GOMEMLIMIT"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        own.into_iter().chain(for_go).collect()
    }
}

pub fn engine_block(source: &Path, meta: &str) -> String {
    format!("engine {{\n  source = {source:?}\n  meta = {{\n{meta}\n}}\n}}\n")
}

/// Makes a printed set-up use this workspace's engine, and changes nothing else in it.
pub fn with_local_engine(set_up: &str) -> String {
    let local = |line: &str| match line.trim_start().starts_with("source ") && line.contains("engine-terraform") {
        true => format!("source = {:?}\n", built(ENGINE)),
        false => format!("{line}\n"),
    };
    set_up.lines().map(local).collect()
}

/// The URL of a proxy that hangs up on everyone, so that no tool reaches its default host.
pub fn dead_end_proxy() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    url
}

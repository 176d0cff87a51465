//! Runs a commit's tests without compiling the third-party crates again.

use std::path::Path;

use anyhow::Result;

use super::program::Members;
use super::rust::{Variables, with_variables};
use super::{Checkout, Rust};
use crate::plan::{CommitSha, Project};
use crate::system::{files, process};

/// Cargo caches the workspace's crates apart when a wrapper compiles them, even a wrapper that changes nothing.
const WRAPPER: &str = "#!/bin/sh\nexec \"$@\"\n";

/// The tests get a checkout of their own, so that they write nothing where the shipped binaries are built.
pub fn run_tests(rust: &Rust, project: &Project, commit: &CommitSha) -> Result<()> {
    let folder = project.work_folder().join("test");
    let checkout = Checkout::new(&project.root, commit, &folder)?;
    let mut settings = Variables::from([("CARGO_INCREMENTAL", "0".into())]);
    // Cargo could take the working tree's build of any other local crate for the commit's.
    let has_only_members = local_crates(&checkout.folder)? == Members::of(rust, &checkout)?.count();
    // Cargo reads braces in a build folder's path as a template.
    if has_only_members && !project.target_folder().to_string_lossy().contains(['{', '}']) {
        let wrapper = folder.join("rustc-wrapper");
        fs_err::write(&wrapper, WRAPPER)?;
        files::make_executable(&wrapper)?;
        settings.extend([
            ("RUSTC_WORKSPACE_WRAPPER", wrapper.into()),
            ("CARGO_BUILD_BUILD_DIR", project.target_folder().into()),
        ]);
    }
    let test = with_variables(rust.cargo(&rust.own_cargo(), &["test"], &checkout)?, settings);
    process::show(test, "`cargo test`")
}

/// How many crates of Cargo.lock come from a folder, and not from a registry or from git.
fn local_crates(checkout: &Path) -> Result<usize> {
    let lock = files::read_toml(&checkout.join("Cargo.lock"))?;
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    Ok(packages.filter(|package| package.get("source").is_none()).count())
}

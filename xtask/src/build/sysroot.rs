//! A private sysroot with each platform's standard library, built from source.
//!
//! Only the standard library is compiled with nightly features. The program and its crates then find it ready, as if
//! rustup had installed it, so their build scripts choose the same code as in the tests.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::Deserialize;
use serde_json::json;
use signed_sums::Digest;

use super::rust::{Variables, with_variables};
use super::{Checkout, Rust};
use crate::plan::Manifest;
use crate::system::{files, process};

/// Cargo looks for the standard library's source in the sysroot that rustc reports. The paths come from the
/// environment, so that none needs quoting.
const RUSTC_WRAPPER: &str = "#!/bin/sh\nexec \"$XTASK_TOOLCHAIN/bin/rustc\" --sysroot \"$XTASK_SYSROOT\" \"$@\"\n";

/// Without the `backtrace` feature, since a stripped binary has no names to print.
const BUILD_STD: [&str; 2] = ["-Zbuild-std=std,panic_unwind", "-Zbuild-std-features=panic-unwind"];

/// Cargo builds the standard library only for the sake of a crate. This empty one has the library's source inside its
/// workspace, because cargo hashes any other path into every symbol.
const EMPTY_CRATE: &str =
    "[package]\nname = \"empty\"\nversion = \"0.0.0\"\nedition = \"2021\"\n[lib]\npath = \"empty.rs\"\n[workspace]\n";
const EMPTY_CRATES_LOCK: &str = "version = 4\n\n[[package]]\nname = \"empty\"\nversion = \"0.0.0\"\n";

/// A line of cargo's JSON output.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

/// Builds the standard library of `target` with the program's own `variables`, and returns the sysroot that holds it.
pub fn with_std(
    rust: &Rust,
    source: &Path,
    checkout: &Checkout,
    target: &str,
    variables: &Variables,
) -> Result<PathBuf> {
    let workspace = lay_out_workspace(rust, source, checkout).context("cannot prepare the standard library's build")?;
    let built = build_std(rust, checkout, &workspace, target, variables.clone())?;

    let sysroot = checkout.target_folder().join("platforms");
    let libraries = sysroot.join("lib/rustlib").join(target).join("lib");
    let installed = fs::read_dir(&libraries).into_iter().flatten().flatten().map(|entry| entry.path());
    if digests(installed)? != digests(built.iter().cloned())? {
        // Cargo does not notice that a sysroot has changed, so what was compiled against the old one must go.
        for stale in [&checkout.target_folder().join(target), &libraries].into_iter().filter(|path| path.exists()) {
            fs::remove_dir_all(stale)?;
        }
        fs::create_dir_all(&libraries)?;
        for library in &built {
            fs::copy(library, libraries.join(library.file_name().unwrap_or_default()))?;
        }
    }
    Ok(sysroot)
}

fn lay_out_workspace(rust: &Rust, source: &Path, checkout: &Checkout) -> Result<PathBuf> {
    let folder = checkout.target_folder().join("std");
    fs::create_dir_all(folder.join("lib/rustlib"))?;
    let manifest = format!("{EMPTY_CRATE}{}", release_profile(checkout)?);
    let contents =
        [("rustc", RUSTC_WRAPPER), (Manifest::FILE, &manifest), ("Cargo.lock", EMPTY_CRATES_LOCK), ("empty.rs", "")];
    for (path, text) in contents.map(|(name, text)| (folder.join(name), text)) {
        // A new date would make cargo compile again.
        if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            fs::write(&path, text)?;
        }
    }
    files::make_executable(&folder.join("rustc"))?;
    let host_libraries = Path::new("lib/rustlib").join(&rust.host);
    files::link_folder(&rust.sysroot.join(&host_libraries), &folder.join(&host_libraries))?;
    files::link_folder(source, &folder.join("lib/rustlib/src"))?;
    Ok(folder)
}

fn build_std(
    rust: &Rust,
    checkout: &Checkout,
    workspace: &Path,
    target: &str,
    mut variables: Variables,
) -> Result<Vec<PathBuf>> {
    variables.extend([
        ("RUSTC_BOOTSTRAP", "1".into()),
        ("RUSTC", workspace.join("rustc").into()),
        ("XTASK_TOOLCHAIN", rust.sysroot.clone().into()),
        ("XTASK_SYSROOT", workspace.into()),
        ("CARGO_TARGET_DIR", workspace.join("target").into()),
    ]);
    let args =
        [&["build", "--release", "--target", target, "--message-format=json-render-diagnostics"], &BUILD_STD[..]];
    let cargo = rust.cargo_in(workspace, &rust.own_cargo(), &args.concat(), checkout)?;
    let output = process::run_relaying_stderr(with_variables(cargo, variables).stdout_capture())?;
    ensure!(output.status.success(), "the build of the standard library for {target} failed. Its output is above");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>();
    let built = messages.collect::<Result<Vec<_>, _>>()?.into_iter().flat_map(|message| message.filenames);
    let dependencies = workspace.join("target").join(target).join("release/deps");
    Ok(built.filter(|path| path.starts_with(&dependencies) && path.extension() == Some("rlib".as_ref())).collect())
}

/// The commit's `[profile.release]`, so that the standard library is optimized and linked as the program is.
fn release_profile(checkout: &Checkout) -> Result<String> {
    let manifest = files::read_toml(&checkout.folder.join(Manifest::FILE))?;
    let profile = manifest.get("profile").and_then(|profiles| profiles.get("release")?.as_table());
    let settings = profile.into_iter().flatten().filter(|(_, value)| !value.is_table());
    // JSON and TOML spell these simple values alike.
    Ok(settings.fold("[profile.release]\n".into(), |text, (name, value)| format!("{text}{name} = {}\n", json!(value))))
}

fn digests(paths: impl Iterator<Item = PathBuf>) -> Result<BTreeMap<OsString, Digest>> {
    paths.map(|path| Ok((path.file_name().unwrap_or_default().to_owned(), files::digest(&path)?))).collect()
}

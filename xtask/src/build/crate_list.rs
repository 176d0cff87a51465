//! The crates that a binary links, in cargo-auditable's format, which vulnerability scanners read.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use super::{Checkout, Rust};
use crate::system::process;

pub const SECTION: &str = ".dep-v0";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Crate<'a> {
    name: &'a str,
    version: &'a str,
    /// Only its kind, since a path would differ between builders and a URL may hold a token.
    source: &'static str,
}

/// The section's bytes. `cargo metadata` would add the crates that only other members' features bring in.
pub fn of_package(rust: &Rust, checkout: &Checkout, package: &str, target: &str) -> Result<Vec<u8>> {
    let args = [
        "tree",
        "--package",
        package,
        "--target",
        target,
        "--edges=normal,no-proc-macro",
        "--prefix=depth",
        "--color=never",
    ];
    let tree = process::read(rust.cargo(&rust.own_cargo(), &args, checkout)?).context("`cargo tree` failed")?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(describe(&tree)?.to_string().as_bytes())?;
    Ok(encoder.finish()?)
}

fn describe(tree: &str) -> Result<Value> {
    let mut dependencies: BTreeMap<Crate<'_>, BTreeSet<Crate<'_>>> = BTreeMap::new();
    let mut ancestors = Vec::new();
    for line in tree.lines() {
        let (depth, found) =
            parse(line).with_context(|| format!("`cargo tree` printed {line:?}, which is no crate"))?;
        ancestors.truncate(depth);
        if let Some(parent) = ancestors.last() {
            dependencies.entry(*parent).or_default().insert(found);
        }
        dependencies.entry(found).or_default();
        ancestors.push(found);
    }
    let numbers: BTreeMap<&Crate<'_>, usize> = dependencies.keys().zip(0..).collect();
    let packages = dependencies.iter().map(|(each, needed)| {
        json!({
            "name": each.name, "version": each.version, "source": each.source,
            "dependencies": Vec::from_iter(needed.iter().map(|needed| numbers[needed])),
            "root": ancestors.first() == Some(each),
        })
    });
    Ok(json!({ "packages": Vec::from_iter(packages) }))
}

/// A line is `DEPTHname vVERSION`, then perhaps ` (SOURCE)`, then ` (*)` if the crate was listed before.
fn parse(line: &str) -> Option<(usize, Crate<'_>)> {
    let (depth, rest) = line.trim_end_matches(" (*)").split_at(line.find(|each: char| !each.is_ascii_digit())?);
    let (name, rest) = rest.split_once(" v")?;
    let (version, source) = rest.split_once(" (").unwrap_or((rest, ""));
    let source = match source {
        "" => "crates.io",
        _ if source.starts_with("registry ") => "registry",
        _ if source.contains("://") => "git",
        _ => "local",
    };
    Some((depth.parse().ok()?, Crate { name, version, source }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_crate_is_listed_once_with_its_dependencies_and_no_path() {
        let tree = "0app v1.0.0 (/some (odd) path)\n1lib v0.2.0 (https://example.test/lib#1234)\n2base v3.0.0\n1base v3.0.0 (*)";
        let package = |name, version, source, dependencies: &[usize]| json!({ "name": name, "version": version, "source": source, "dependencies": dependencies, "root": name == "app" });
        let expected = [
            package("app", "1.0.0", "local", &[1, 2]),
            package("base", "3.0.0", "crates.io", &[]),
            package("lib", "0.2.0", "git", &[1]),
        ];
        assert_eq!(describe(tree).unwrap(), json!({ "packages": expected }));
    }
}

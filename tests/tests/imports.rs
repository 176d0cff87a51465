//! Imports run one way: no file or folder of a crate depends on itself through others.
//!
//! A use of an item counts as an import of the file that defines the item, whatever re-exports lie between. `mod` and
//! `pub use` alone import nothing. A method call imports the file whose `impl` has the method, if the call is on
//! `self` or in the file that defines the type. Code under `#[cfg(test)]` is left out, and every platform's is read.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

#[path = "imports/names.rs"]
mod names;
#[path = "imports/reader.rs"]
mod reader;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::workspace_root;
use serde_json::Value;

#[test]
fn the_workspace_has_no_import_circle() {
    let metadata = duct::cmd!(env!("CARGO"), "metadata", "--format-version=1", "--no-deps", "--locked");
    let metadata: Value = serde_json::from_str(&metadata.dir(workspace_root()).read().unwrap()).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let targets = packages.iter().flat_map(|package| package["targets"].as_array().unwrap());
    let crates = targets.filter(|target| target["kind"][0] == "lib" || target["kind"][0] == "bin");
    let roots = Vec::from_iter(crates.map(|target| Path::new(target["src_path"].as_str().unwrap())));
    assert!(roots.len() >= packages.len());

    let found = Vec::from_iter(roots.iter().flat_map(|root| circles(root, &workspace_root())));
    assert!(found.is_empty(), "these imports form circles; move what is shared to its own file:\n{}", found.join("\n"));
}

#[test]
fn a_circle_through_a_re_export_is_found() {
    let found = circles_in(&[
        ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("a.rs", "use crate::{b::B, c::C}; pub struct A(B, C);"),
        ("b.rs", r#"pub struct B; fn show() { println!("{}", crate::A::NAME) }"#),
        ("c.rs", "pub struct C;"),
    ]);
    assert_eq!(found, ["a.rs -> b.rs: a.rs uses B", "b.rs -> a.rs: b.rs uses A"]);
}

#[test]
fn a_circle_between_folders_is_found() {
    let found = circles_in(&[
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "pub mod low; use crate::b::low::B;"),
        ("a/low.rs", "pub struct A;"),
        ("b/mod.rs", "pub mod low; use crate::a::low::*; fn take(_: A) {}"),
        ("b/low.rs", "pub struct B;"),
    ]);
    assert_eq!(found, ["a -> b: a/mod.rs uses B", "b -> a: b/mod.rs uses A"]);
}

#[test]
fn a_parent_is_in_a_circle_only_if_it_uses_its_child() {
    let with_parent = |code: &str| {
        let parent = format!(r#"#[cfg_attr(unix, path = "unix.rs")] mod os; pub use os::run; struct Job; {code}"#);
        circles_in(&[("lib.rs", &parent), ("unix.rs", "use super::Job; pub fn run() {} impl Job { fn stop(self) {} }")])
    };
    assert_eq!(with_parent("#[cfg(test)] mod tests { use super::run; }"), [""; 0]);
    for (code, used) in [
        ("fn start() { run() }", "run"),
        ("impl Job { fn end(self) { self.stop() } }", "stop"),
        ("fn end(job: Job) { job.stop() }", "stop"),
    ] {
        let downwards = format!("lib.rs -> unix.rs: lib.rs uses {used}");
        assert_eq!(with_parent(code), [&downwards, "unix.rs -> lib.rs: unix.rs uses Job"]);
    }
}

/// The first file is the crate's root.
fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, code) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, code).unwrap();
    }
    circles(&folder.path().join(files[0].0), folder.path())
}

/// One line for each arrow that is part of a circle, with paths relative to `base`.
fn circles(root: &Path, base: &Path) -> Vec<String> {
    let mut code = names::Crate::default();
    reader::read_module(&mut code, root, &[]);
    let mut arrows = BTreeMap::new();
    for (user, definer, name) in code.imports() {
        let (user, definer) = (user.strip_prefix(base).unwrap(), definer.strip_prefix(base).unwrap());
        // Any circle of files is also a circle among the entries of the deepest folder that holds all those files.
        let depth = user.iter().zip(definer).take_while(|(one, other)| one == other).count() + 1;
        let entry = |file: &Path| PathBuf::from_iter(file.iter().take(depth));
        arrows.entry((entry(user), entry(definer))).or_insert(format!("{} uses {name}", user.display()));
    }
    let reaches = |start: &PathBuf, goal: &PathBuf| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(next) = pending.pop() {
            pending.extend(arrows.keys().filter(|(from, to)| from == next && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    let in_circles = arrows.iter().filter(|((from, to), _)| from != to && reaches(to, from));
    in_circles.map(|((from, to), example)| format!("{} -> {}: {example}", from.display(), to.display())).collect()
}

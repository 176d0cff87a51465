//! Imports run one way: each of a crate's folders may name only the folders before it.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use end_to_end::workspace_root;
use walkdir::WalkDir;

/// Each crate that has folders, with its folders from the lowest to the highest.
const ORDERS: &[(&str, &str)] = &[
    ("crates/fake-github", "api"),
    ("crates/tf-config", "syntax files address formats module terragrunt root"),
    ("crates/tf-install", "http vendor"),
    ("crates/tfmesh", "process output pin settings workspace remote resolve write report commands"),
    ("engine", "process settings choice run plugin cli"),
    ("xtask", "system output plan artifact signing build smoke github verify steps"),
];

#[test]
fn each_crates_folders_keep_their_order() {
    let crates = folders_in(&workspace_root().join("crates")).into_iter().map(|name| format!("crates/{name}"));
    for name in crates.chain(["engine".into(), "xtask".into()]) {
        let source = workspace_root().join(&name).join("src");
        let order = ORDERS.iter().find(|(listed, _)| *listed == name).map_or("", |(_, order)| order);
        let order = Vec::from_iter(order.split_whitespace());
        assert_eq!(folders_in(&source), order.iter().map(ToString::to_string).collect(), "update {name} in ORDERS");

        for (place, folder) in order.iter().enumerate() {
            let paths = WalkDir::new(source.join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
            for file in paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
                let code = fs::read_to_string(&file).unwrap();
                let depth = file.strip_prefix(&source).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
                let higher = named_from_root(&code, depth).into_iter().find(|used| order[place + 1..].contains(used));
                assert_eq!(higher, None, "{} uses a folder that is above {folder}", file.display());
            }
        }
    }
}

#[test]
fn each_way_to_name_a_folder_is_seen() {
    let code = "use crate::{a::A,\n b}; use super::super::c; use super::near; fn run() { crate::d::other() }";
    assert_eq!(named_from_root(code, 2), ["a", "A", "b", "d", "c"]);
}

fn folders_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

/// The name after each path to the crate's root, or every name in the braces there. The module is `depth` below the root.
fn named_from_root(code: &str, depth: usize) -> Vec<&str> {
    let mut names = Vec::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in code.split(&root).skip(1) {
            let statement = rest.split(';').next().unwrap();
            let words = statement.split(|each: char| !each.is_alphanumeric() && each != '_');
            names.extend(words.filter(|word| !word.is_empty()).take(if rest.starts_with('{') {
                usize::MAX
            } else {
                1
            }));
        }
    }
    names
}

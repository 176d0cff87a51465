//! `make bench`: each figure beside its yardstick, from interleaved runs, as medians. It prints the tables of
//! docs/performance.md, and needs Linux.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod build;
mod client;
mod engine;
mod install;
mod lock;
mod measure;
mod modules;
mod registry;
mod release;
mod shipped;
mod tfmesh;

const GROUPS: &[(&str, fn())] = &[
    ("engine", engine::run),
    ("plugin", engine::without_terragrunt),
    ("install", install::run),
    ("tfmesh", tfmesh::run),
    ("lock", lock::run),
    ("release", release::run),
    ("build", build::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for name in &wanted {
        assert!(GROUPS.iter().any(|(group, _)| group == name), "there is no group {name:?}");
    }
    for (name, run) in GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name)) {
        println!("\n| {name} | Ours | Beside | Result | Limit |\n|---|--:|--:|--:|--:|");
        run();
    }
}

//! The manual keeps up with the programs.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fs;

use end_to_end::terragrunt::ENGINE;
use end_to_end::{built, workspace_root};

/// The command's help, and that of every command below it.
fn helps(program: &str, command: &[String]) -> Vec<(Vec<String>, String)> {
    let help = duct::cmd(built(program), command.iter().map(String::as_str).chain(["--help"])).read().unwrap();
    let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let names = listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let below: Vec<_> = names.flat_map(|name| helps(program, &[command, &[name.to_owned()]].concat())).collect();
    [vec![(command.to_vec(), help)], below].concat()
}

/// Each flag must appear in the pages in its `spelling`.
fn check(program: &str, pages: &[&str], spelling: fn(&str) -> String) {
    let manual = String::from_iter(pages.iter().map(|page| fs::read_to_string(workspace_root().join(page)).unwrap()));
    let is_part_of_a_name = |each: char| each.is_alphanumeric() || "-_".contains(each);
    let mentions = |word: &str| {
        manual.match_indices(word).any(|(at, _)| !manual[at + word.len()..].starts_with(is_part_of_a_name))
    };
    let helps = helps(program, &[]);
    assert!(helps.len() > 5);
    for (command, help) in helps {
        assert!(help.contains("Example"), "{program} {command:?} has no example");
        assert!(command.iter().all(|word| mentions(word)), "{pages:?} lack {command:?}");
        for flag in help.lines().filter_map(|line| line.strip_prefix("      --")) {
            let flag = flag.split(|each| !is_part_of_a_name(each)).next().unwrap();
            assert!(mentions(&spelling(flag)), "{pages:?} lack {:?}", spelling(flag));
        }
    }
}

/// The engine's flags and its `meta` keys come from one table.
#[test]
fn the_engines_commands_and_keys() {
    check(ENGINE, &["docs/engine.md", "docs/versions.md"], |flag| match flag {
        "unused-for" | "dry-run" => format!("--{flag}"),
        key => format!("`{}", key.replace('-', "_")),
    });
}

#[test]
fn xtasks_commands_and_flags() {
    check("xtask", &["docs/releasing.md", "docs/signing.md", "docs/verifying.md"], |flag| format!("--{flag}"));
}

#[test]
fn tfmeshs_commands_and_flags() {
    check("tfmesh", &["docs/tfmesh.md"], |flag| format!("--{flag}"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(workspace_root().join("README.md")).unwrap();
    for page in fs::read_dir(workspace_root().join("docs")).unwrap() {
        let link = format!("(docs/{})", page.unwrap().file_name().display());
        assert!(readme.contains(&link), "the README lacks {link}");
    }
}

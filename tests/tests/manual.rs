//! The manual keeps up with the programs.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fs;
use std::path::{Path, PathBuf};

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

/// The long name of each flag that a help lists, whether or not it has a short one.
fn flags_in(help: &str) -> Vec<&str> {
    let lines = help.lines().filter(|line| line.starts_with("      --") || line.starts_with("  -"));
    lines.filter_map(|line| line.split_once("--")?.1.split(|each| !is_part_of_a_name(each)).next()).collect()
}

fn is_part_of_a_name(character: char) -> bool {
    character.is_alphanumeric() || "-_".contains(character)
}

#[test]
fn flags_with_a_short_form_count() {
    assert_eq!(flags_in("  -y, --yes\n      --dry-run[=<X>]\n          --not a flag\n"), ["yes", "dry-run"]);
}

/// Each flag must appear in the pages in its `spelling`.
fn check(program: &str, pages: &[&str], spelling: fn(&str) -> String) {
    let manual = String::from_iter(pages.iter().map(|page| fs::read_to_string(workspace_root().join(page)).unwrap()));
    let mentions = |word: &str| {
        manual.match_indices(word).any(|(at, _)| !manual[at + word.len()..].starts_with(is_part_of_a_name))
    };
    let helps = helps(program, &[]);
    assert!(helps.len() > 5);
    for (command, help) in helps {
        assert!(help.contains("Example"), "{program} {command:?} has no example");
        // A command's name may be a common word, so it counts only after the program's name or at the start of code.
        let is_shown =
            [format!("{program} "), "`".into()].iter().any(|start| mentions(&(start.clone() + &command.join(" "))));
        assert!(command.is_empty() || is_shown, "{pages:?} lack the command {command:?}");
        for flag in flags_in(&help).into_iter().filter(|flag| *flag != "help") {
            assert!(mentions(&spelling(flag)), "{pages:?} lack {:?}", spelling(flag));
        }
    }
}

/// The engine's flags and its `meta` keys come from one table.
#[test]
fn the_engines_commands_and_keys() {
    check(ENGINE, &["docs/engine.md", "docs/reference/engine.md", "docs/reference/versions.md"], |flag| match flag {
        "unused-for" | "dry-run" => format!("--{flag}"),
        key => format!("`{}", key.replace('-', "_")),
    });
}

#[test]
fn xtasks_commands_and_flags() {
    let reference = ["docs/reference/releasing.md", "docs/reference/signing.md", "docs/reference/verifying.md"];
    check("xtask", &[&["docs/releasing.md"][..], &reference].concat(), |flag| format!("--{flag}"));
}

#[test]
fn tfmeshs_commands_and_flags() {
    check("tfmesh", &["docs/tfmesh.md", "docs/reference/tfmesh.md", "docs/reference/lock-files.md"], |flag| {
        format!("--{flag}")
    });
}

/// Every page but the changelog, by its path from the top.
fn pages() -> Vec<PathBuf> {
    let top = workspace_root();
    let files =
        walkdir::WalkDir::new(top.join("docs")).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let in_docs = files.map(|file| file.path().strip_prefix(&top).unwrap().to_owned());
    ["README.md", "CONTRIBUTING.md", "SECURITY.md"].map(PathBuf::from).into_iter().chain(in_docs).collect()
}

fn text_of(page: &Path) -> String {
    fs::read_to_string(workspace_root().join(page)).unwrap_or_else(|_| panic!("there is no {}", page.display()))
}

#[test]
fn the_readme_lists_every_page() {
    let readme = text_of("README.md".as_ref());
    for page in &pages()[1..] {
        assert!(readme.contains(&format!("({})", page.display())), "the README lacks {}", page.display());
    }
}

#[test]
fn each_guide_is_short() {
    for guide in ["docs/engine.md", "docs/releasing.md", "docs/tfmesh.md"] {
        let words = text_of(guide.as_ref()).split_whitespace().count();
        assert!(words <= 1200, "{guide} has {words} words; move tables and rare cases to docs/reference");
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        String::from_iter(words.chars().filter(|each| is_part_of_a_name(*each)))
    };
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(["CHANGELOG.md".into()]) {
        let text = text_of(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = text_of(&if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            if !section.is_empty() && !target.lines().any(|line| line.starts_with('#') && anchor(line) == section) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// In a fork's clone, gh otherwise acts on the upstream repository.
#[test]
fn every_gh_command_names_its_repository() {
    let files = ["README.md", "SECURITY.md", "CHANGELOG.md", "docs", "xtask/src"];
    let files = files.into_iter().flat_map(|name| walkdir::WalkDir::new(workspace_root().join(name)));
    let mut count = 0;
    for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let text = fs::read_to_string(file.path()).unwrap().replace("\\\n", " ");
        for group in ["release", "workflow", "run", "secret", "variable", "pr", "attestation"] {
            for rest in text.split(&format!("gh {group} ")).skip(1) {
                let command = rest.split(['`', '\n']).next().unwrap();
                // A command's bare name, in a sentence, has no argument.
                let is_named = command.contains("--repo") || command.contains("-R ") || !command.contains(' ');
                assert!(is_named, "{}: gh {group} {command}", file.path().display());
                count += 1;
            }
        }
    }
    assert!(count > 10);
}

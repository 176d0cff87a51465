//! A repository's files and history, from a real git repository.

use std::path::Path;
use std::process::Command;

pub fn file(git: &Path, commit: &str, path: &str) -> Option<Vec<u8>> {
    run(git, &["cat-file", "blob", "--end-of-options", &format!("{commit}:{path}")])
}

/// Where `head` stands, seen from `base`. None if git knows only one of them, or they share no commit.
pub fn compare(git: &Path, base: &str, head: &str) -> Option<&'static str> {
    let commit = |name: &str| run(git, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
    let shared = run(git, &["merge-base", "--end-of-options", base, head])?;
    Some(match (shared == commit(base)?, shared == commit(head)?) {
        (true, true) => "identical",
        (true, false) => "ahead",
        (false, true) => "behind",
        (false, false) => "diverged",
    })
}

fn run(git: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new("git").current_dir(git).args(arguments).output().expect("cannot run git");
    output.status.success().then_some(output.stdout)
}

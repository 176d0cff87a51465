//! Modules in git repositories.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::modules::commit;
use walkdir::WalkDir;

use super::{ANY_MOVE, NET, WAS_READ, below_4, estate, locked_estate, versioned};
use crate::lock::estate::requires;
use crate::world::{TOKEN, module};

#[test]
fn every_kind_of_ref_is_fetched_over_https_and_from_a_file() {
    let estate = estate("terraform");
    // No ref names this commit, so the server refuses to send it alone.
    let unnamed = estate.commit_in("net", &[("sub/main.tf", &below_4())], "");
    let tagged =
        estate.commit_in("net", &[("a", "")], "git tag plain; git tag -a -m Release v1.0.0; git branch stable");
    estate.commit_in("net", &[("sub/main.tf", ""), ("main.tf", &below_4())], "");
    for repository in [NET.to_owned(), format!("git::file://{}", estate.unit.path("git/net").display())] {
        for name in ["plain", "v1.0.0", "refs/tags/v1.0.0&depth=1", "stable", &tagged, &unnamed, &unnamed[..8]] {
            estate.plan_calling(&format!("{repository}//sub?ref={name}"), &[]).succeeded().printed(WAS_READ);
        }
        estate.plan_calling(&repository, &[]).succeeded().printed(WAS_READ);
    }
}

#[test]
fn a_private_repository_takes_the_token_of_lookups_and_no_failure_shows_a_secret() {
    let estate = locked_estate("terraform");
    estate.commit_in("net", &[("main.tf", &below_4())], "");
    let with_password = |password: &str| format!("git::https://me:{password}@git.test/private/net.git");
    let source = "github.com/private/net";
    estate.plan_calling(source, &[("TFMESH_GITHUB_TOKEN", TOKEN)]).succeeded().printed(WAS_READ);
    estate.plan_calling(&with_password("s3cret%3Dtoken"), &[]).succeeded().printed(WAS_READ);

    // Every run checks that its output lacks `s3cret`.
    estate.plan_calling(source, &[("TFMESH_GITHUB_TOKEN", "s3cret-old")]).refused("TFMESH_GITHUB_TOKEN");
    for (source, cause) in [
        (with_password("s3cret-old"), "401 Unauthorized"),
        (with_password("s3cret%3Dtoken") + "?ref=absent", "couldn't find remote ref absent"),
        (with_password("s3cret%3Dtoken") + "?ref=abcdef12", "has no commit abcdef12"),
        ("https://me:s3cret@git.test/net.zip?signature=s3cret".into(), "404"),
    ] {
        estate.plan_calling(&source, &[]).refused("cannot be fetched").printed(cause).never_printed(ANY_MOVE);
        estate.run("plan --json").failed().printed(cause);
    }
}

#[test]
fn remote_modules_call_further_ones_and_the_real_tool_writes_the_same_lock_file() {
    let estate = locked_estate("terraform");
    let address = "registry.terraform.io/acme/inner/aws";
    estate.publish(address, "1.0.0");
    let inner = requires("!= 3.1.0") + &module("last", "git::https://git.test/acme/last.git?ref=v1.0.0");
    estate.put_module(address, "1.0.0", &[("main.tf", &inner)]);
    estate.commit_in("last", &[("main.tf", &below_4())], "git tag v1.0.0");
    let common = requires(">= 3.0") + &versioned("inner", "acme/inner/aws", "~> 1.0");
    let files = [("sub/main.tf", &*module("common", "../common")), ("common/main.tf", &common)];
    estate.commit_in("net", &files, "git tag v1.0.0");
    estate.set_calls(&module("net", &format!("{NET}//sub?ref=v1.0.0")));
    estate.run("apply --auto-approve").succeeded().printed(WAS_READ);
    estate.assert_as_real();
}

fn files_below(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[test]
fn nothing_is_written_into_the_repository_even_from_a_git_hook() {
    let estate = locked_estate("terraform");
    estate.commit_in("net", &[("main.tf", &below_4())], "git tag v1.0.0");
    let (source, folder) = (format!("{NET}?ref=v1.0.0"), estate.unit.path("unit"));
    estate.set_calls(&module("net", &source));
    commit(&folder, &[], "");
    let before = files_below(&folder);
    let [git, index, objects] = [".git", ".git/index", ".git/objects"].map(|name| folder.join(name));
    let of_a_hook = [
        ("GIT_DIR", &git),
        ("GIT_INDEX_FILE", &index),
        ("GIT_WORK_TREE", &folder),
        ("GIT_OBJECT_DIRECTORY", &objects),
        ("GIT_QUARANTINE_PATH", &objects),
    ];
    for variables in [&[][..], &of_a_hook.map(|(name, path)| (name, path.to_str().unwrap()))] {
        estate.plan_calling(&source, variables).succeeded().printed(WAS_READ);
        assert!(files_below(&folder) == before);
    }
}

#[test]
fn a_modules_attributes_run_no_filter_and_hide_no_file() {
    let estate = estate("terraform");
    let attributes = "* filter=own\n*.tf export-ignore\nsub export-ignore\n";
    estate.commit_in("net", &[("sub/main.tf", &below_4()), (".gitattributes", attributes)], "");
    estate.unit.write_program("../bin/mark", r#"touch "$SANDBOX/ran""#);
    estate.unit.write_program("../hooks/reference-transaction", "mark");
    let hooks = estate.unit.path("hooks");
    let settings = format!("[filter \"own\"]\nsmudge = mark\n[core]\nhooksPath = {}\n", hooks.display());
    estate.unit.write("../home/.gitconfig", &settings);
    estate.plan_calling(&format!("{NET}//sub"), &[]).succeeded().printed(WAS_READ);
    assert!(!estate.unit.path("ran").exists());
}

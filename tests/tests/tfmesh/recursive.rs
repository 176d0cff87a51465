//! Which files `--recursive` reads, and whose they are.

use crate::world::{World, module, utf16};

fn with_modules(world: &World, paths: &[&str]) {
    for path in paths {
        world.unit.write(path, &module(path, "git::https://git.test/net.git?ref=v1.0.0"));
    }
}

#[test]
fn it_skips_what_gitignore_does_and_the_tools_own_folders() {
    let world = World::new("");
    world.unit.write("../.gitignore", "above/\n");
    world.unit.write(".gitignore", "\u{feff}*.gen.tf\r\n/build\r\n");
    world.unit.write("a/.gitignore", "!kept.gen.tf\n");
    world.unit.write("policy.hcl", "path 'not HCL 2'");
    with_modules(&world, &[".hidden/a.tf", "a/build/a.tofu", "a/kept.gen.tf", "above/a.tf", "build/a.tf", "a.gen.tf"]);
    with_modules(&world, &["a/.terraform/a.tf", ".terragrunt-cache/a.tf", "a/.terragrunt-stack/a.tf", "a/.swap.tf"]);
    assert_eq!(world.get("get modules -r"), ".hidden/a.tf a/build/a.tofu a/kept.gen.tf");
    assert_eq!(world.get("get modules -r --terraform-file-pattern *.tofu"), "a/build/a.tofu");
    assert_eq!(world.get("get modules -r --exclude a/"), ".hidden/a.tf");
    assert_eq!(world.get("get modules"), "a.gen.tf");

    // As for git, a file above the repository does not count.
    world.unit.write(".git/HEAD", "");
    assert!(world.get("get modules -r").ends_with("above/a.tf"));
}

#[test]
fn a_folder_that_is_reached_through_a_link_obeys_the_gitignore_above_the_real_one() {
    let world = World::new("");
    world.unit.write("real/.gitignore", "generated/\n");
    with_modules(&world, &["real/env/a.tf", "real/env/generated/a.tf"]);
    std::os::unix::fs::symlink("real/env", world.unit.path("unit/current")).unwrap();
    for folder in ["real/env", "current", "current/.."] {
        assert_eq!(world.get(&format!("get modules -r --terraform-folder {folder}")), "real/env/a.tf");
    }
}

#[test]
fn without_it_nothing_is_evaluated() {
    let world = World::new("language {\n  compatible_with {\n    opentofu = \"1.6.0\"\n  }\n}\n");
    world.unit.write(".terraform-version", "1.1.3");
    world.unit.write("terragrunt.hcl", "terraform_version_constraint = \"1.1.3\"\n");
    assert_eq!(world.run("plan --json").succeeded().json()["pins"], serde_json::json!([]));
    assert_eq!(world.get("get terraform version -r"), "1.1.3 1.6.0 1.1.3");
}

#[test]
fn a_broken_unit_is_an_error_and_the_others_are_still_read() {
    let world = World::new("terraform {\n  required_version = \"1.1.3\"\n}\n");
    world.unit.write("a/terragrunt.hcl", "\nterraform {\n");
    world.run("plan -r").refused("error: a/terragrunt.hcl:2: this block is never closed").printed("1 to upgrade");
}

#[test]
fn a_tf_file_beside_its_tofu_file_is_judged_by_its_own_tool() {
    let pins = |tool: &str, aws: &str| {
        format!(
            "terraform {{\n  required_version = \"{tool}\"\n  required_providers {{\n    aws = \"{aws}\"\n  }}\n}}\n"
        )
    };
    let world = World::new("");
    world.publish("registry.opentofu.org/hashicorp/aws", "3.71.0 3.72.0");
    for option in ["--verbose", "--recursive", "--tool terraform", "--tool opentofu"] {
        world.unit.write("versions.tf", &pins("1.1.3", "3.71.0"));
        world.unit.write("versions.tofu", &pins("1.6.0", "3.71.0"));
        world.run(&format!("apply --auto-approve --exclude-prerelease {option}")).succeeded();
        assert_eq!(world.read("versions.tf"), pins("1.1.4", "3.73.0"), "{option}");
        assert_eq!(world.read("versions.tofu"), pins("1.8.1", "3.72.0"), "{option}");
    }
    world.run("set terraform version 1.6.0 --force").refused("choose one with --tool");
    world.run("set terraform version 1.6.0 --tool opentofu").succeeded();
    assert_eq!(world.get("get terraform version"), "1.1.4 1.6.0");
}

#[test]
fn a_gitignore_that_cannot_be_obeyed_stops_the_run_before_any_edit() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0");
    with_modules(&world, &["a/build/a.tf", "b/b.tf"]);
    let many = String::from_iter((0..12_000).map(|number| format!("**/generated-{number}-*/[a-z]*/cache?\n")));
    for (bytes, cause) in [
        (utf16("build/\nother/\n"), ".gitignore:1: the file is UTF-16"),
        (b"build/\rother/\r".to_vec(), "CR alone"),
        (format!("build/\n{many}").into(), ".gitignore has too many patterns"),
        (format!("build/\n{}", "#\n".repeat(1 << 20)).into(), "over the limit of 1 MiB"),
        (b"a\n[b-a]uild/\n".to_vec(), ".gitignore:2: "),
        (b"[[:alpha:]]uild/\n".to_vec(), "write a range"),
    ] {
        std::fs::write(world.unit.path("unit/a/.gitignore"), bytes).unwrap();
        world.run("apply -r --auto-approve").refused(cause);
        assert!(world.read("a/build/a.tf").contains("v1.0.0") && world.read("b/b.tf").contains("v1.0.0"));
    }
    world.run("lock -r").refused("a/.gitignore");
    world.run("get modules -r --terraform-folder a/build").refused("a/.gitignore");
    assert_eq!(world.get("get modules -r --exclude a/"), "b/b.tf");
}

#[test]
fn a_gitignores_lines_mean_what_they_mean_to_git() {
    let world = World::new("");
    let paths = ["a/a.tf", "b/a.tf", "{a/a.tf", "{a,b}/a.tf", "{{name}}/a.tf"];
    with_modules(&world, &paths);
    let git = |arguments: &[&str]| end_to_end::Outcome::from(world.program(&end_to_end::tool("git"), arguments, &[]));
    git(&["init", "-q"]).succeeded();
    for lines in [&b"# caf\xe9 [[:a\na/\n"[..], b"{a,b}/", b"{a", b"{{name}}/\r\n", b"\\{a\n[{]a,b}", b"a\\\nb"] {
        std::fs::write(world.unit.path("unit/.gitignore"), lines).unwrap();
        let read = Vec::from_iter(paths.into_iter().filter(|path| git(&["check-ignore", path]).code == Some(1)));
        assert!(read.len() < paths.len());
        assert_eq!(world.get("get modules -r"), read.join(" "));
    }
}

#[test]
fn get_and_set_name_what_is_wrong_with_a_version_file() {
    let world = World::new("");
    world.unit.write(".tool-versions", "nodejs 20.1.0\rterraform 1.8.2\r");
    for command in ["get terraform version -r", "set terraform version 1.9.0 -r", "set terraform constraint ~>1.0 -r"] {
        world.run(command).refused("CR alone; save it with LF or CRLF");
    }

    // A pin that could be set does not hide the fault.
    let pinned = "terraform {\n  required_version = \"1.8.2\"\n}\n";
    world.unit.write("main.tf", pinned);
    for flags in ["", " --force", " --tool terraform"] {
        world.run(&format!("set terraform version 1.9.0 -r{flags}")).refused("CR alone; save it with LF or CRLF");
    }
    assert_eq!(std::fs::read_to_string(world.unit.path("unit/main.tf")).unwrap(), pinned);
}

#[test]
fn a_folder_with_only_subfolders_suggests_it() {
    let world = World::new("");
    std::fs::remove_file(world.unit.path("unit/main.tf")).unwrap();
    world.unit.write("live/main.tf", "");
    world.run("plan").refused("pass --recursive, or run `tfmesh init`");
    world.run("init").succeeded();
    world.run("plan").succeeded();
}

#[test]
fn without_it_a_source_that_is_built_from_parts_is_listed_and_left_alone() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0");
    let unit = "locals {\n  ref = \"v1.0.0\"\n}\nterraform {\n  source = \"git::https://git.test/net.git?ref=${local.ref}\"\n}\n";
    world.unit.write("terragrunt.hcl", unit);
    world.run("apply --auto-approve").succeeded().printed("only with --recursive").printed("1 not judged");
    assert_eq!(world.read("terragrunt.hcl"), unit);
    assert_eq!(world.get("get module unit source"), "git::https://git.test/net.git?ref=v1.0.0");
}

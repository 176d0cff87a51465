//! Which files `--recursive` reads, and whose they are.

use crate::world::{World, module};

fn with_modules(world: &World, paths: &[&str]) {
    for path in paths {
        world.unit.write(path, &module(path, "git::https://git.test/net.git?ref=v1.0.0"));
    }
}

#[test]
fn it_skips_what_gitignore_does_and_the_tools_own_folders() {
    let world = World::new("");
    world.unit.write("../.gitignore", "above/\n");
    world.unit.write(".gitignore", "\u{feff}*.gen.tf\r\n/build\r\n.tfmesh-*\r\n");
    world.unit.write("a/.gitignore", "!kept.gen.tf\n");
    world.unit.write("a/.tfmesh-abc123", "");
    world.unit.write("policy.hcl", "path 'not HCL 2'");
    with_modules(&world, &[".hidden/a.tf", "a/build/a.tofu", "a/kept.gen.tf", "above/a.tf", "build/a.tf", "a.gen.tf"]);
    with_modules(&world, &["a/.terraform/a.tf", ".terragrunt-cache/a.tf", "a/.terragrunt-stack/a.tf", "a/.swap.tf"]);
    assert_eq!(world.get("get modules -r"), ".hidden/a.tf a/build/a.tofu a/kept.gen.tf");
    assert!(!world.unit.path("unit/a/.tfmesh-abc123").exists());
    assert_eq!(world.get("get modules -r --terraform-file-pattern *.tofu"), "a/build/a.tofu");
    assert_eq!(world.get("get modules -r --exclude a/"), ".hidden/a.tf");
    assert_eq!(world.get("get modules"), "a.gen.tf");

    // As for git, a file above the repository does not count.
    world.unit.write(".git/HEAD", "");
    assert!(world.get("get modules -r").ends_with("above/a.tf"));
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

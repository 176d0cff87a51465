//! Pins that must agree with each other: in a root and its local modules, with a version file, or through one local.

use end_to_end::{Outcome, built, tool};

use crate::world::{World, module};

fn aws(version: &str) -> String {
    format!(
        "terraform {{\n required_providers {{\n  aws = {{\n   source = \"hashicorp/aws\"\n   version = {version}\n  }}\n }}\n}}\n"
    )
}

pub fn required(version: &str) -> String {
    format!("terraform {{\n  required_version = \"{version}\"\n}}\n")
}

#[test]
fn a_root_and_its_local_child_move_together_or_not_at_all_and_init_accepts_them() {
    let world = World::new("");
    let platform = format!("{}_{}", std::env::consts::OS, std::env::consts::ARCH);
    let platform = platform.replace("macos", "darwin").replace("x86_64", "amd64").replace("aarch64", "arm64");
    for version in ["3.71.0", "3.72.0", "3.73.0"] {
        let folder = format!("../plugins/registry.terraform.io/hashicorp/aws/{version}/{platform}");
        world.unit.write(&format!("{folder}/terraform-provider-aws"), "");
    }
    world.unit.write("middle/main.tf", &module("child", "../child"));
    let (old, all) = (r#""3.71.0""#, "--terraform-file-pattern **/*.tf");
    for (child, options, root_after, child_after) in [
        (old, all.to_owned(), "3.73.0", r#""3.73.0""#),
        (old, "--verbose".into(), "3.71.0", old),
        (old, format!("{all} --exclude child"), "3.71.0", old),
        (old, format!("{all} --exclude /main.tf"), "3.71.0", old),
        (r#""3.71.0" # =3.71.0"#, all.into(), "3.71.0", r#""3.71.0" # =3.71.0"#),
        (r#""3.71.0" # <3.73"#, all.into(), "3.72.0", r#""3.72.0" # <3.73"#),
        (r#""< 3.73""#, all.into(), "3.72.0", r#""< 3.73""#),
        (r#""~> 3.71.0""#, format!("{all} --ranges widen"), "3.73.0", r#""~> 3.73.0""#),
        (r#""~> 3.71.0""#, format!("{all} --ranges widen --exclude /main.tf"), "3.71.0", r#""~> 3.71.0""#),
    ] {
        world.unit.write("main.tf", &(aws(old) + &module("middle", "./middle")));
        world.unit.write("child/main.tf", &aws(child));
        let line = format!("apply --auto-approve --exclude-prerelease {options}");
        let applied = world.run(&line).succeeded();
        assert_eq!(applied.stdout.contains("the pin must agree with `"), root_after != "3.73.0", "{applied}");
        assert!(world.read("main.tf").contains(root_after), "{applied}");
        assert_eq!(world.read("child/main.tf"), aws(child_after));
        world.run(&line).succeeded().printed("Plan: 0 to upgrade, 0 to downgrade");
        let init = ["init", "-upgrade", "-plugin-dir=../plugins"];
        Outcome::from(world.program(&tool("terraform"), &init, &[])).succeeded();
        std::fs::remove_file(world.unit.path("unit/.terraform.lock.hcl")).unwrap();
    }
}

#[test]
fn a_constraint_that_an_override_replaces_holds_nothing_back() {
    let world = World::new(&aws(r#""<= 3.71.0""#));
    world.unit.write("override.tf", &aws(r#""3.71.0" # ~>3.0"#));
    world.run("apply --auto-approve").succeeded();
    assert!(world.read("override.tf").contains("3.73.0"));
}

pub fn which(world: &World, folder: &str) -> Outcome {
    let engine = built("terragrunt-iac-engine-terraform");
    let arguments = ["-c", "cd \"$1\" && exec \"$0\" which", engine.to_str().unwrap(), folder];
    world.program("/bin/sh".as_ref(), &arguments, &[("TF_ENGINE_VERSION", "auto")]).into()
}

/// A version file over a plain module, a unit with a local source, and a unit with an included constraint.
fn estate() -> World {
    let world = World::new("");
    world.release_terraform("1.5.0 1.5.7 1.6.6 1.7.5 1.9.8");
    world.unit.write(".terraform-version", "1.5.0\n");
    world.unit.write("plain/main.tf", &required("~> 1.5.0"));
    world.unit.write("modules/net/main.tf", &required(">= 1.5, < 1.8"));
    world.unit.write("local/terragrunt.hcl", "terraform {\n  source = \"../modules//net\"\n}\n");
    world.unit.write("root.hcl", "terraform_version_constraint = \">= 1.4, < 1.7\"\n");
    world.unit.write("app/terragrunt.hcl", "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n");
    world
}

#[test]
fn units_with_the_same_include_each_bound_their_own_version_file() {
    for options in ["", "--exclude other/app", "--exclude other/app/terragrunt.hcl"] {
        let world = estate();
        world.unit.write("other/.terraform-version", "1.5.0\n");
        world.unit.write("other/app/terragrunt.hcl", &world.read("app/terragrunt.hcl"));
        let applied = world.run(format!("apply --auto-approve --recursive {options}").trim_end()).succeeded();
        assert_eq!(world.read(".terraform-version"), "1.5.7\n", "{applied}");
        assert_eq!(world.read("other/.terraform-version"), "1.6.6\n", "{applied}");
    }
}

#[test]
fn a_version_file_and_its_units_bound_each_other_whatever_is_left_out() {
    let ignore = "[[rule]]\npath = '.terraform-version'\nignore = true\n";
    for (options, rules, version, plain) in [
        ("--ranges keep", "", "1.5.7", "~> 1.5.0"),
        ("--ranges widen", "", "1.9.8", "~> 1.9.0"),
        ("--ranges bump --exclude plain", "", "1.5.7", "~> 1.5.0"),
        ("--ranges bump --exclude root.hcl --exclude app", "", "1.6.6", "~> 1.6.6"),
        ("--ranges widen --exclude modules", "", "1.7.5", "~> 1.7.0"),
        ("--ranges bump --exclude .terraform-version", "", "1.5.0", "~> 1.5.0"),
        ("--ranges bump", ignore, "1.5.0", "~> 1.5.0"),
    ] {
        let world = estate();
        world.unit.write(".tfmesh.toml", rules);
        let applied = world.run(&format!("apply --auto-approve --recursive {options}")).succeeded();
        assert_eq!(world.read(".terraform-version"), format!("{version}\n"), "{applied}");
        assert_eq!(world.read("plain/main.tf"), required(plain), "{applied}");
        world.run(&format!("plan --check --recursive {options}")).succeeded();

        for folder in ["plain", "local", "app"] {
            which(&world, folder).succeeded().printed(version);
        }
    }
}

#[test]
fn units_that_share_a_local_move_to_a_version_that_suits_them_all_as_one_change() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0 v1.2.0");
    world.repository("db", "1.0.0 1.1.0 1.3.0");
    world.unit.write("root.hcl", "locals {\n  ref = \"1.0.0\"\n}\n");
    for (name, prefix) in [("net", "v"), ("db", "")] {
        let include = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n  expose = true\n}\n";
        let source = format!("git::https://git.test/{name}?ref={prefix}${{include.root.locals.ref}}");
        world
            .unit
            .write(&format!("{name}/terragrunt.hcl"), &format!("{include}terraform {{\n source = \"{source}\"\n}}\n"));
    }
    world.run("plan --check --recursive --source */net").succeeded().printed("which this run leaves out");
    let applied = world.run("apply --auto-approve --recursive --json").succeeded().json();
    assert_eq!(applied["upgrades"], 1);
    assert!(world.read("root.hcl").contains("\"1.1.0\""));
}

#[test]
fn a_version_file_obeys_stacks_hidden_folders_and_each_form_of_generate_and_stays_for_the_unknown() {
    let stack = |source: &str| format!("unit \"u\" {{\n  source = \"{source}\"\n  path = \"u\"\n}}\n");
    let block = format!("{{\npath = \"v.tf\"\ncontents = <<EOF\n{}EOF\n}}\n", required("~> 1.5.0"));
    for (path, text, version) in [
        (".infra/main.tf", required("~> 1.5.0"), "1.5.7"),
        ("live/terragrunt.stack.hcl", stack("../app"), "1.5.7"),
        ("live/terragrunt.stack.hcl", stack("oci://r.test/unit?tag=1"), "1.5.0"),
        ("u/terragrunt.hcl", format!("generate = {{\nv = {block}}}\n"), "1.5.7"),
        ("u/terragrunt.hcl", "generate = read_terragrunt_config(\"../common.hcl\").generate\n".into(), "1.5.7"),
        ("u/terragrunt.hcl", "terraform_version_constraint = format(\"~> %s\", \"1.5.0\")\n".into(), "1.5.7"),
        ("u/terragrunt.hcl", "terraform_version_constraint = lower(\"~> 1.5.0\")\n".into(), "1.5.0"),
        ("u/terragrunt.hcl", "generate \"v\" {\npath = \"v.tf\"\ncontents = file(\"v\")\n}\n".into(), "1.5.0"),
        (
            "local/terragrunt.hcl",
            "include {\npath = get_env(\"A\")\n}\nterraform {\nsource = \".\"\n}\n".into(),
            "1.5.0",
        ),
        ("u/terragrunt.hcl", "generate = read_terragrunt_config(\"../map.hcl\").generate\n".into(), "1.5.7"),
        ("u/terragrunt.hcl", "terraform_version_constraint = feature.terraform.value\n".into(), "1.5.0"),
        ("u/terragrunt.hcl", String::new(), "1.6.6"),
    ] {
        let world = estate();
        world.unit.write("plain/main.tf", "");
        world.unit.write("live/root.hcl", "terraform_version_constraint = \"~> 1.5.0\"\n");
        world.unit.write("common.hcl", &format!("generate \"v\" {block}"));
        world.unit.write("map.hcl", &format!("generate = {{\nv = {block}}}\n"));
        world.unit.write(path, &text);
        let applied = world.run("apply --auto-approve --recursive").succeeded();
        assert_eq!(world.read(".terraform-version"), format!("{version}\n"), "{text}{applied}");
    }
}

#[test]
fn a_file_that_several_folders_link_to_moves_once_to_what_suits_them_all() {
    let world = World::new(&aws(r#""3.71.0""#));
    world.unit.write("b/calls.tf", &module("child", "./child"));
    world.unit.write("b/child/main.tf", &aws(r#""< 3.73""#));
    std::os::unix::fs::symlink("../main.tf", world.unit.path("unit/b/main.tf")).unwrap();
    world.run("apply --auto-approve --recursive --exclude-prerelease").succeeded().printed("1 upgraded");
    assert_eq!(world.read("main.tf"), aws(r#""3.72.0""#));
}

#[test]
fn a_folder_that_is_left_out_still_bounds_the_file_that_it_links_to() {
    let world = World::new(&aws(r#""3.71.0""#));
    world.unit.write("b/ceiling.tf", "provider \"aws\" {\n  version = \"< 3.73\"\n}\n");
    std::os::unix::fs::symlink("../main.tf", world.unit.path("unit/b/main.tf")).unwrap();
    world.run("apply --auto-approve --recursive --exclude-prerelease --exclude b").succeeded().printed("b/ceiling.tf");
    assert_eq!(world.read("main.tf"), aws(r#""3.72.0""#));
}

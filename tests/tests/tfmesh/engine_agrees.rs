//! tfmesh and the engine read a folder alike: the same tool, the same version files and the same constraints.

use end_to_end::{Outcome, tool};

use crate::together::{required, which};
use crate::world::{World, module};

const APPLY: &str = "apply --auto-approve --recursive";

fn world() -> World {
    let world = World::new("");
    world.release_terraform("1.5.0 1.5.7 1.6.6 1.8.2 1.8.5 1.10.2");
    world
}

/// Serves a repository as `net`, whose module in `sub` has this constraint. Returns the module's source.
fn remote_module(world: &World, constraint: &str) -> String {
    let script = r#"set -e; git init -q -b main "$0"; cd "$0"; mkdir sub; printf %s "$1" >sub/main.tf
        git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm one && git tag v1.0.0"#;
    let folder = world.unit.path("git/net");
    let arguments = ["-c", script, folder.to_str().unwrap(), &required(constraint)];
    Outcome::from(world.program("/bin/sh".as_ref(), &arguments, &[])).succeeded();
    format!("git::file://{}//sub?ref=v1.0.0", folder.display())
}

#[test]
fn a_remote_module_on_disk_holds_the_tools_pins_and_is_named() {
    let world = world();
    let call = module("net", &remote_module(&world, "~> 1.5.0"));
    let terraform = |command| Outcome::from(world.program(&tool("terraform"), &[command], &[])).succeeded();
    world.unit.write("main.tf", &(required("1.5.7") + &call));
    terraform("get");
    world.run("apply --auto-approve").succeeded().printed("`~> 1.5.0`").printed("module net");
    terraform("init");

    world.unit.write("main.tf", &call);
    world.unit.write(".terraform-version", "1.5.0\n");
    world.run(APPLY).succeeded().printed("module net");
    assert_eq!(world.read(".terraform-version"), "1.5.7\n");
    which(&world, ".").succeeded().printed("1.5.7");
}

#[test]
fn a_units_source_on_disk_holds_the_version_file_and_is_named() {
    let world = world();
    let source = remote_module(&world, "~> 1.5.0");
    world.unit.write("app/terragrunt.hcl", &format!("terraform {{\n  source = {source:?}\n}}\n"));
    world.unit.run(&["init", "--working-dir", "app"]).succeeded();
    world.unit.write(".terraform-version", "1.5.0\n");
    world.run(APPLY).succeeded().printed("`~> 1.5.0`").printed("the unit's source");
    assert_eq!(world.read(".terraform-version"), "1.5.7\n");
    which(&world, "app").succeeded().printed("1.5.7");
}

#[test]
fn a_units_constraint_is_obeyed_in_every_spelling_and_holds_the_pin_past_a_limit() {
    let chain = String::from_iter((0..60).map(|number| format!("  v{number} = local.v{}\n", number + 1)));
    for (constraint, before, after) in [
        ("\">= 1.5.0-beta1, < 1.6\"", "1.5.0", "1.5.7"),
        ("\"1.5\"", "1.5.0", "1.5.0"),
        ("\"v1.5.7\"", "1.5.7", "1.5.7"),
        ("local.v55", "1.5.0", "1.5.7"),
        ("local.v0", "1.5.0", "1.5.0"),
    ] {
        let world = world();
        let locals = format!("locals {{\n{chain}  v60 = \"< 1.6\"\n}}\n");
        world.unit.write("app/terragrunt.hcl", &format!("{locals}terraform_version_constraint = {constraint}\n"));
        world.unit.write(".terraform-version", before);
        let applied = world.run(&format!("{APPLY} --exclude app")).succeeded().printed("app/terragrunt.hcl");
        assert_eq!(world.read(".terraform-version"), after, "{applied}");
        which(&world, "app").succeeded().printed(after);
    }
}

#[test]
fn a_unit_that_names_opentofu_gets_opentofus_versions() {
    let world = world();
    let binary = "terraform_binary = \"tofu\"\n";
    world.unit.write("root.hcl", binary);
    world.unit.write("own/terragrunt.hcl", binary);
    world.unit.write("included/terragrunt.hcl", "include {\n  path = \"../root.hcl\"\n}\n");
    world.unit.write("calls/terragrunt.hcl", binary);
    world.unit.write("calls/main.tf", &module("child", "./child"));
    world.unit.write("sourced/terragrunt.hcl", &format!("{binary}terraform {{\n  source = \"../module\"\n}}\n"));
    for (unit, module, options) in [
        ("own", "own", "--terraform-folder own"),
        ("included", "included", "--terraform-folder included"),
        ("included", "included", "--recursive"),
        ("calls", "calls/child", "--recursive"),
        ("sourced", "module", "--recursive"),
    ] {
        let path = format!("{module}/main.tf");
        world.unit.write(&path, &required("1.6.0"));
        let applied = world.run(&format!("apply --auto-approve {options}")).succeeded();
        assert_eq!(world.read(&path), required("1.8.1"), "{unit}: {applied}");
        which(&world, unit).succeeded().printed("tofu").printed("1.8.1");
    }
}

#[test]
fn a_pin_moves_in_each_of_mises_files() {
    for name in [".config/mise.toml", ".config/mise/config.toml", ".mise/config.toml", "mise/config.toml"] {
        let world = world();
        world.unit.write(name, "[tools]\nterraform = \"1.5.0\"\n");
        world.unit.write("app/main.tf", &required("< 1.7"));
        let applied = world.run(APPLY).succeeded();
        assert_eq!(world.read(name), "[tools]\nterraform = \"1.6.6\"\n", "{applied}");
        which(&world, "app").succeeded().printed("1.6.6");
    }
}

#[test]
fn a_pin_that_mise_lock_fixes_stays_and_bounds_the_others() {
    for pin in ["1.8", "1.8.2"] {
        let world = world();
        let file = format!("[tools]\nterraform = \"{pin}\"\n");
        world.unit.write("mise.toml", &file);
        world.unit.write("mise.lock", "[[tools.terraform]]\nversion = \"1.8.2\"\n");
        world.unit.write("main.tf", &required("1.8.2"));
        world.run(APPLY).succeeded().printed("mise.lock fixes").printed("0 to upgrade");
        world.run("set terraform version 1.8.5 --recursive").refused("mise.lock");
        assert_eq!(world.read("mise.toml"), file);
        which(&world, ".").succeeded().printed("1.8.2");
    }
}

#[test]
fn a_version_that_a_template_or_the_path_decides_holds_required_version() {
    for (name, text) in
        [("mise.toml", "[tools]\nterraform = \"{{ env.TF }}\"\n"), (".tool-versions", "terraform system\n")]
    {
        let world = world();
        world.unit.write(name, text);
        world.unit.write("main.tf", &required("1.5.7"));
        for command in [APPLY, "apply --auto-approve"] {
            world.run(command).succeeded().printed(name).printed("0 due, 0 current");
        }
        assert_eq!(world.read("main.tf"), required("1.5.7"));
        which(&world, ".").succeeded();
    }
}

#[test]
fn a_module_that_both_tools_load_moves_only_to_a_version_that_both_have() {
    let world = world();
    world.release_terraform("1.6.0 1.7.3 1.10.2");
    world.put("get.opentofu.org/tofu/api.json", r#"{"versions": [{"id": "1.6.0"}, {"id": "1.7.3"}, {"id": "1.8.1"}]}"#);
    world.unit.write("module/main.tf", &required("1.6.0"));
    for program in ["terraform", "tofu"] {
        let unit = format!("terraform_binary = \"{program}\"\nterraform {{\n  source = \"../module\"\n}}\n");
        world.unit.write(&format!("{program}/terragrunt.hcl"), &unit);
    }
    world.run("set terraform version 1.10.2 --recursive").refused("not published");
    world.run(APPLY).succeeded().printed("1 upgraded");
    for unit in ["terraform", "tofu"] {
        which(&world, unit).succeeded().printed("1.7.3");
    }
}

#[test]
fn what_is_computed_holds_every_pin_of_the_tool() {
    let world = world();
    world.unit.write("main.tf", &required("1.5.7"));
    for (attribute, value, reason) in [
        ("terraform_version_constraint", "< 1.6", "terragrunt.hcl:1: `get_env()` is not evaluated"),
        ("terraform_binary", "tofu", "name the tool with --tool"),
    ] {
        world.unit.write("terragrunt.hcl", &format!("{attribute} = get_env(\"UNSET\", \"{value}\")\n"));
        world.run("apply --auto-approve").succeeded().printed(reason).printed("1 not judged");
        which(&world, ".").succeeded().printed("1.5.7");
    }
    world.run("apply --auto-approve --tool opentofu").succeeded();
    which(&world, ".").succeeded().printed("1.8.1");
}

#[test]
fn a_version_file_that_a_personal_one_hides_still_obeys_the_constraints() {
    let world = world();
    world.unit.write(".gitignore", "mise.local.toml\n");
    world.unit.write("mise.local.toml", "[tools]\nterraform = \"1.5.7\"\n");
    world.unit.write("mise.toml", "[tools]\nterraform = \"1.5.0\"\n");
    world.unit.write("main.tf", &required("< 1.7"));
    world.run(APPLY).succeeded();
    std::fs::remove_file(world.unit.path("unit/mise.local.toml")).unwrap();
    which(&world, ".").succeeded().printed("1.6.6");
}

#[test]
fn a_called_module_keeps_its_own_version_even_if_its_caller_has_none() {
    for (caller, own_file) in [(">= 1.5", "child/.terraform-version"), ("< 1.0", ".terraform-version")] {
        let world = world();
        world.unit.write("main.tf", &(required(caller) + &module("child", "./child")));
        world.unit.write("child/main.tf", &required("< 1.7"));
        world.unit.write(own_file, "1.5.0\n");
        world.run(APPLY).succeeded();
        which(&world, "child").succeeded();
    }
}

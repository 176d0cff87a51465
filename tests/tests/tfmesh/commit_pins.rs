//! `?ref=COMMIT # TAG`: the commit and the comment move together.

use end_to_end::{Outcome, tool};

use crate::world::World;

const APPLY: &str = "apply --auto-approve --commit-pins";

/// The tags are annotated.
fn world() -> World {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0 v2.0.0 v3.0.0-rc1 db/v1.0.0 db/v1.5.0");
    world
}

fn commit(world: &World, tag: &str) -> String {
    let arguments = ["-C", "../git/net", "rev-parse", &format!("{tag}^{{commit}}")];
    Outcome::from(world.program(&tool("git"), &arguments, &[])).succeeded().stdout.trim().into()
}

fn pinned(commit: &str, comment: &str) -> String {
    format!("module \"net\" {{\n  source = \"git::https://git.test/net.git//sub?ref={commit}\"{comment}\n}}\n")
}

#[test]
fn the_commit_and_the_comment_move_by_the_usual_rules() {
    let world = world();
    for (from, comment, options, to) in [
        ("v1.0.0", " # @", "", "v2.0.0"),
        ("v1.0.0", " # @", " --max-bump minor", "v1.1.0"),
        ("v1.0.0", " # @ # < 2.0 # for now", "", "v1.1.0"),
        ("v1.0.0", "#@#!=2.0.0", "", "v1.1.0"),
        ("v1.0.0", " # @ # tflint-ignore: all # < 2.0", "", "v1.1.0"),
        ("v2.0.0", " # @ # < 2.0", "", "v1.1.0"),
        ("v1.0.0", " // @ as reviewed\r", "", "v2.0.0"),
        ("v1.0.0", " /* @ */", "", "v2.0.0"),
        ("v1.0.0", " # tag=@", "", "v2.0.0"),
        ("db/v1.0.0", " # @", "", "db/v1.5.0"),
    ] {
        let at = |tag| pinned(&commit(&world, tag), &comment.replace('@', tag));
        world.unit.write("main.tf", &at(from));
        let result = world.run(&format!("{APPLY} --json{options}")).succeeded().json();
        assert_eq!([&result["pins"][0]["from"], &result["pins"][0]["to"]], [from, to], "{comment}");
        assert_eq!(world.read("main.tf"), at(to));
    }
    Outcome::from(world.program(&tool("terraform"), &["get"], &[])).succeeded();
    assert!(world.read(".terraform/modules/net/sub/main.tf").contains("db/v1.5.0"));
}

#[test]
fn a_constraint_after_the_block_holds_too() {
    let world = world();
    let at = |tag| pinned(&commit(&world, tag), &format!(" # {tag}")).replace("}\n", "} # < 2.0\n");
    for options in ["", " --recursive"] {
        world.unit.write("main.tf", &at("v1.0.0"));
        world.run(&format!("{APPLY}{options}")).succeeded();
        assert_eq!(world.read("main.tf"), at("v1.1.0"));
    }
}

#[test]
fn wrong_comments_stand_once_in_a_plan_whatever_tags_they_name() {
    let world = world();
    let first = commit(&world, "v1.0.0");
    for tag in ["v1.1.0", "v2.0.0"] {
        world.unit.write(&format!("{tag}/main.tf"), &pinned(&first, &format!(" # {tag}")));
    }
    let plan = world.run("plan --commit-pins --recursive").succeeded().printed("in 2 places");
    assert_eq!(plan.stdout.matches("the comment is wrong").count(), 1, "{plan}");
}

#[test]
fn a_commit_that_is_not_the_tags_stays_and_so_does_every_commit_without_the_option() {
    let world = world();
    let first = commit(&world, "v1.0.0");
    for (comment, line, reason) in [
        (" # v1.1.0", APPLY, "either the tag has moved, or the comment is wrong"),
        (" # 1.0.0", APPLY, "has no tag `1.0.0`"),
        ("", APPLY, "the ref is a branch or a commit"),
        (" # <2.0", APPLY, "the ref is a branch or a commit"),
        (" # v1.0.0", "apply --auto-approve", "--commit-pins"),
    ] {
        world.unit.write("main.tf", &pinned(&first, comment));
        world.run(line).succeeded().printed(reason).printed("1 not judged");
        assert_eq!(world.read("main.tf"), pinned(&first, comment));
    }
}

#[test]
fn the_settings_of_init_move_a_units_abbreviated_commit_as_far_as_the_module_fits() {
    let world = world();
    let script = "git checkout -q v2.0.0 && echo 'terraform { required_version = \"< 1.0\" }' >sub/old.tf && git add . \
        && git commit -qm old && git tag -f v2.0.0";
    Outcome::from(world.program("/bin/sh".as_ref(), &["-c", &format!("cd ../git/net && {script}")], &[])).succeeded();
    let unit = |commit: &str, tag: &str| {
        let source = "git::https://git.test/net.git//sub?ref=${local.ref}&depth=1";
        format!("locals {{\n  ref = \"{commit}\" # {tag}\n}}\nterraform {{\n  source = \"{source}\"\n}}\n")
    };
    world.unit.write("main.tf", &crate::together::required(">= 1.0"));
    world.unit.write("terragrunt.hcl", &unit(&commit(&world, "v1.0.0")[..8], "v1.0.0"));
    world.run("init").succeeded();
    world.run("apply --auto-approve").succeeded().printed("v2.0.0 needs terraform `< 1.0`");
    assert_eq!(world.read("terragrunt.hcl"), unit(&commit(&world, "v1.1.0"), "v1.1.0"));
}

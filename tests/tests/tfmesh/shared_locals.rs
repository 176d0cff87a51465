//! A version that several units read from one local.

use crate::layouts::{APPLY, pins, rendered_source, world};
use crate::world::World;

fn share_a_local(world: &World, sources: [&str; 2]) {
    world.unit.write("refs.hcl", "locals {\n  ref = \"v1.0.0\"\n}\n");
    for (name, source) in ["a", "b"].into_iter().zip(sources) {
        let include = "include \"it\" {\n  path = \"../refs.hcl\"\n  expose = true\n}\n";
        let source = source.replace("@REF", "?ref=${include.it.locals.ref}");
        world
            .unit
            .write(&format!("{name}/terragrunt.hcl"), &format!("{include}terraform {{\n  source = {source}\n}}\n"));
    }
}

#[test]
fn a_local_of_several_sources_moves_only_to_a_version_that_all_have() {
    let world = world();
    world.repository("db", "v1.0.0 v1.1.0 v2.0.0");
    share_a_local(&world, ["\"git::https://git.test/net.git@REF\"", "\"git::https://git.test/db.git@REF\""]);
    world.run("set module b version v2.0.0 --recursive").refused("v2.0.0 is not published");
    world.run(APPLY).succeeded().printed("1 upgraded");
    assert!(world.read("refs.hcl").contains("v1.1.0"));

    share_a_local(&world, ["\"git::https://git.test/net.git@REF\"", "\"${get_env(\"BASE\")}@REF\""]);
    world.run(APPLY).succeeded().printed("shares its version");
    assert_eq!(pins(&world)[1]["reason"], "the source is computed: `get_env()` is not evaluated");
    assert!(world.read("refs.hcl").contains("v1.0.0"));
}

#[test]
fn a_local_stays_for_a_user_that_cannot_be_judged_or_is_left_out() {
    let (world, net) = (world(), "\"git::https://git.test/net.git@REF\"");
    for (other, options, version) in [
        ("lower(\"git::https://git.test/db.git@REF\")", "", "v1.0.0"),
        ("true ? \"git::https://git.test/db.git@REF\" : \"\"", "", "v1.0.0"),
        ("\"git::https://git.test/db.git@REF-fips\"", "", "v1.0.0"),
        ("\"git::https://git.test/db.git@REF\"", " --exclude b", "v1.0.0"),
        (net, " --exclude b", "v1.1.0"),
        ("get_env(\"SOURCE\")", "", "v1.1.0"),
    ] {
        share_a_local(&world, [net, other]);
        let applied = world.run(&format!("{APPLY}{options}")).succeeded();
        assert!(world.read("refs.hcl").contains(version), "{applied}");
        assert_eq!(applied.stdout.contains("shares its version"), version == "v1.0.0", "{applied}");
    }
}

#[test]
fn a_rule_for_one_unit_bounds_the_local_that_it_uses() {
    let world = world();
    for rule in ["max-bump = 'patch'", "ignore = true", "constraint = '< 1.1'"] {
        share_a_local(&world, ["\"git::https://git.test/net.git@REF\""; 2]);
        world.unit.write(".tfmesh.toml", &format!("[[rule]]\npath = 'b/'\n{rule}\n"));
        world.run(APPLY).succeeded().printed("0 to upgrade");
    }
}

#[test]
fn a_stacks_source_stays_with_a_value_that_cannot_follow_it() {
    let world = world();
    for (values, count) in
        [("merge({}, { version = \"v1.0.0\" })", 0), ("{ version = \"1.0.0\" }", 0), ("{ version = \"15.4\" }", 1)]
    {
        let source = "source = \"git::https://git.test/net.git?ref=v1.0.0\"";
        world.unit.write("terragrunt.stack.hcl", &format!("unit \"u\" {{\n{source}\nvalues = {values}\n}}\n"));
        world.run("plan --recursive").succeeded().printed(&format!("Plan: {count} to upgrade"));
    }
}

#[test]
fn a_constraint_counts_where_a_local_is_used_too() {
    let world = world();
    share_a_local(&world, ["\"git::https://git.test/net.git@REF\"", "\"git::https://git.test/net.git@REF\" # <1.1"]);
    world.run(APPLY).succeeded().printed("0 to upgrade");
    world.run("set module b constraint <2 --recursive").refused("stands in another file");
}

#[test]
fn a_file_that_the_run_leaves_out_is_never_edited() {
    let world = world();
    share_a_local(&world, ["\"git::https://git.test/net.git@REF\""; 2]);
    for option in ["--terraform-folder a", "--exclude refs.hcl"] {
        world.run(&format!("{APPLY} {option}")).succeeded().printed("refs.hcl:2").printed("this run leaves out");
        world.run(&format!("set module a version v1.1.0 --force --recursive {option}")).refused("this run leaves out");
    }
    assert!(world.read("refs.hcl").contains("v1.0.0"));
}

#[test]
fn a_unit_that_reads_a_key_which_a_map_lacks_holds_no_other_pin_of_that_map() {
    let world = world();
    for key in ["refs.KEY", "refs[\"KEY\"]", "refs[basename(get_terragrunt_dir())]"] {
        world.unit.write("refs.hcl", "locals {\n  refs = { a = \"v1.0.0\", b = \"v1.0.0\" }\n}\n");
        for name in ["a", "b", "gone"] {
            let include = "include \"it\" {\n  path = \"../refs.hcl\"\n  expose = true\n}\n";
            let source =
                format!("git::https://git.test/net.git?ref=${{include.it.locals.{}}}", key.replace("KEY", name));
            world.unit.write(
                &format!("{name}/terragrunt.hcl"),
                &format!("{include}terraform {{\nsource = \"{source}\"\n}}\n"),
            );
        }
        world.run(APPLY).succeeded().printed("`gone` is not defined").printed("2 due, 0 current, 1 not judged");
        assert_eq!(rendered_source(&world, "b"), "git::https://git.test/net.git?ref=v1.1.0");
    }
    world.unit.run(&["render", "--json", "--working-dir", "gone"]).failed();
}

//! What Terragrunt's files inherit is obeyed or unknown, and what `file()` and `get_env()` read stays private.

use end_to_end::{Outcome, built};

use crate::together::which;
use crate::world::World;

const APPLY: &str = "apply --auto-approve --recursive";
const INCLUDE: &str = "include \"base\" {\n  path = \"../base.hcl\"\n}\n";

fn world() -> World {
    let world = World::new("");
    world.release_terraform("1.5.0 1.5.7 1.8.5");
    world.unit.write(".terraform-version", "1.5.0\n");
    world.unit.write("app/main.tf", "");
    world
}

fn generate(contents: &str) -> String {
    format!("generate \"v\" {{\n  path = \"v.tf\"\n  if_exists = \"overwrite\"\n  contents = {contents}\n}}\n")
}

fn source(value: &str) -> String {
    format!("terraform {{\n  source = {value}\n}}\n")
}

fn constraint(value: &str) -> String {
    format!("terraform_version_constraint = {value}\n")
}

fn rendered(world: &World) -> serde_json::Value {
    let outcome = world.unit.run(&["render", "--json", "--working-dir", "app"]).succeeded();
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn what_another_file_inherits_or_has_in_a_block_holds_the_version_file() {
    let generated = generate(r#""terraform { required_version = \"< 1.6\" }""#);
    let base = format!("inputs = {{ c = \"< 1.6\", m = {{ c = \"< 1.6\" }} }}\n{generated}{}", constraint("\"< 1.6\""));
    let inherits = "include \"base\" {\n  path = \"base.hcl\"\n  merge_strategy = \"deep\"\n}\n";
    for (common, unit) in [
        (inherits.to_owned(), constraint("local.c.inputs.c")),
        (format!("{inherits}inputs = {{ other = 1 }}\n"), constraint("local.c.inputs.c")),
        (format!("{inherits}inputs = {{ m = {{ other = 1 }} }}\n"), constraint("local.c.inputs.m.c")),
        (format!("{inherits}{}", constraint("\"\"")), constraint("local.c.terraform_version_constraint")),
        (inherits.to_owned(), "generate = local.c.generate\n".into()),
        (generated.clone(), generate("local.c.generate.v.contents")),
        (source("\"../module\""), source("local.c.terraform.source")),
    ] {
        let world = world();
        world.unit.write("base.hcl", &base);
        world.unit.write("common.hcl", &common);
        world.unit.write(
            "app/terragrunt.hcl",
            &format!("locals {{\n  c = read_terragrunt_config(\"../common.hcl\")\n}}\n{unit}"),
        );
        let mut config = rendered(&world);
        config["locals"].take();
        assert!(["< 1.6", "../module"].iter().any(|text| config.to_string().contains(text)), "{config}");
        let applied = world.run(APPLY).succeeded();
        assert_eq!(world.read(".terraform-version"), "1.5.0\n", "{common}{unit}{applied}");
    }
}

#[test]
fn an_empty_attribute_gives_way_to_an_included_one() {
    let world = world();
    world.unit.write("base.hcl", &constraint("\"< 1.6\""));
    world.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}{}", constraint("\"\"")));
    assert_eq!(rendered(&world)["terraform_version_constraint"], "< 1.6");
    world.run(APPLY).succeeded();
    assert_eq!(world.read(".terraform-version"), "1.5.7\n");

    std::fs::remove_file(world.unit.path("unit/.terraform-version")).unwrap();
    world.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}{}", constraint("get_env(\"UNSET\", \"\")")));
    which(&world, "app").succeeded().printed("1.5.7");

    world.unit.write("base.hcl", &format!("terraform_binary = \"tofu\"\n{}", constraint("\">= 1.6\"")));
    world.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}terraform_binary = \"\"\n"));
    assert_eq!(rendered(&world)["terraform_binary"], "tofu");
    which(&world, "app").succeeded().printed("1.8.1");
}

#[test]
fn an_empty_source_replaces_an_included_one_and_null_does_not() {
    for (value, expected, version) in [("\"\"", "", "1.8.5\n"), ("null", "../module", "1.5.7\n")] {
        let world = world();
        world.unit.write("base.hcl", &source("\"../module\""));
        world.unit.write("module/versions.tf", &crate::together::required("< 1.6"));
        world.unit.write("app/terragrunt.hcl", &format!("{INCLUDE}{}", source(value)));
        std::fs::rename(world.unit.path("unit/.terraform-version"), world.unit.path("unit/app/.terraform-version"))
            .unwrap();
        assert_eq!(rendered(&world)["terraform"]["source"], expected);
        let applied = world.run(APPLY).succeeded();
        assert_eq!(world.read("app/.terraform-version"), version, "{applied}");
    }
}

#[test]
fn text_from_a_file_or_a_variable_is_not_printed_unless_it_is_what_was_expected() {
    let world = world();
    Outcome::from(world.program(&end_to_end::tool("git"), &["init", "-q"], &[])).succeeded();
    world.unit.write("token", "s3cret");
    world.unit.write(".git/version", "1.5.7");
    world.unit.write("app/terragrunt.hcl", &constraint("file(\"../.git/version\")"));
    world.run("plan --recursive").printed("a file in .git").never_printed("1.5.7");

    for unit in [
        constraint("X"),
        constraint("basename(X)"),
        constraint("{ a = 1 }[X]"),
        constraint("get_env(X)"),
        constraint("read_terragrunt_config(X).locals.a"),
        "include {\n  path = X\n}\n".into(),
        source("X"),
        source("\"../${X}\""),
        "terraform {\n  source = \"tfr:///hashicorp/consul/aws\"\n  version = X\n}\n".into(),
        "engine {\n  source = X\n  version = X\n}\n".into(),
        generate(r#""terraform { required_version = \"${X}\" }""#),
        generate(r#""terraform { required_version = ${X} }""#),
        generate(r#""module \"m\" { source = \"${X}\" }""#),
        generate(r#""terraform {\nrequired_providers {\na = { source = \"${X}_\", version = \"1.0.0\" }\n}\n}""#),
    ] {
        world.unit.write("app/terragrunt.hcl", &unit.replace('X', "file(\"../token\")"));
        for format in ["--markdown", "--json"] {
            world.run(&format!("plan --recursive {format}")).printed(".terraform-version").never_printed("s3cret");
        }
        world.unit.write("app/terragrunt.hcl", &unit.replace('X', "get_env(\"TOKEN\")"));
        let engine = built("terragrunt-iac-engine-terraform");
        let arguments = ["-c", "cd app && exec \"$0\" which", engine.to_str().unwrap()];
        let which =
            world.program("/bin/sh".as_ref(), &arguments, &[("TF_ENGINE_VERSION", "auto"), ("TOKEN", "s3cret")]);
        Outcome::from(which).never_printed("s3cret");
    }
}

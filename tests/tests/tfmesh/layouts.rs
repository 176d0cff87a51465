//! Terragrunt as people write it, under `--recursive`.

use std::fs;

use end_to_end::{Outcome, tool};
use serde_json::Value;

use crate::world::World;

type Files = &'static [(&'static str, &'static str)];

/// What each mark is before `apply`, and after.
const MARKS: [(&str, [&str; 2]); 5] = [
    ("@MODULE", ["1.0.0", "1.1.0"]),
    ("@AWS", ["3.71.0", "3.73.0"]),
    ("@RANGE", ["1.9", "2.0"]),
    ("@TERRAFORM", ["1.1.3", "1.1.4"]),
    ("@TOFU", ["1.6.0", "1.8.1"]),
];
const BEFORE: usize = 0;
const AFTER: usize = 1;
pub const APPLY: &str = "apply --auto-approve --recursive --ranges widen --exclude-prerelease";

const SHARED: Files = &[
    (".gitignore", ".terragrunt-cache\n"),
    (".terraform-version", "@TERRAFORM\n"),
    (
        "root.hcl",
        r#"locals {
  azure = "@RANGE"
}
terraform_version_constraint = "= @TERRAFORM"
generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<-EOF
    provider "aws" {
      region   = "${get_env("REGION", "eu-west-1")}"
      accounts = ${jsonencode(["1.0.0"])}
      %{ if true }
      profile = "${path_relative_to_include()}"
      %{ endif }
    }
    terraform {
      required_version = "@TERRAFORM"
      required_providers {
        aws = {
          source  = "hashicorp/aws"
          version = "@AWS"
        }
        azurerm = { source = "hashicorp/azurerm", version = "~> ${local.azure}" }
      }
    }
  EOF
}
"#,
    ),
    ("_common/vpc.hcl", "locals {\n  base = \"git::https://git.test/net.git//sub\"\n  ref = \"v@MODULE\"\n}\n"),
    (
        "_common/db.hcl",
        "locals {\n  env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n}\n\
         terraform {\n  source = \"git::https://git.test/net.git//sub?ref=${local.env.locals.refs.db}\"\n}\n",
    ),
    ("live/env.hcl", "locals {\n  refs = { db = \"v@MODULE\", unused = \"v1.0.0\" }\n}\n"),
];

const ROOT: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
const VPC: &str = r#"include "common" {
  path   = "${dirname(find_in_parent_folders("root.hcl"))}/_common/vpc.hcl"
  expose = true
}
"#;
const DB: &str = "include \"db\" {\n  path = \"${get_terragrunt_dir()}/../../_common/db.hcl\"\n}\n";

/// Each unit's name, its second include, and the rest of it.
const UNITS: [(&str, &str, &str); 8] = [
    ("exposed", VPC, "terraform {\n  source = \"${include.common.locals.base}?ref=v@MODULE\"\n}\n"),
    ("shared", VPC, "terraform {\n  source = \"${include.common.locals.base}?ref=${include.common.locals.ref}\"\n}\n"),
    ("inherited", DB, "inputs = { version = \"1.0.0\" }\n"),
    ("plain", "", "terraform {\n  source = \"git::https://git.test/net.git//sub?ref=v@MODULE\"\n}\n"),
    ("registry", "", "terraform {\n  source = \"tfr:///acme/net/aws?version=@MODULE\"\n}\n"),
    (
        "local",
        "",
        "locals {\n  ref = \"v@MODULE\"\n}\nterraform {\n  source = \"git::https://git.test/net.git?ref=${local.ref}&depth=1\"\n}\n",
    ),
    (
        "number",
        "",
        "locals {\n  it = \"@MODULE\"\n}\nterraform {\n  source = \"git::https://git.test/net.git?ref=v${local.it}\"\n}\n",
    ),
    ("attribute", "", "terraform {\n  source  = \"tfr:///acme/net/aws\"\n  version = \"@MODULE\"\n}\n"),
];

const STACKS: Files = &[
    (
        "catalog/app/terragrunt.hcl",
        "terraform {\n  source = \"git::https://git.test/net.git//sub?ref=${values.version}\"\n}\n",
    ),
    (
        "catalog/group/terragrunt.stack.hcl",
        "unit \"inner\" {\n  source = \"@HERE/catalog/app\"\n  path = \"inner\"\n  values = { version = values.ref }\n}\n",
    ),
    (
        "stack/terragrunt.stack.hcl",
        r#"locals {
  ref = "v@MODULE"
}
unit "remote" {
  source = "git::file://@HERE/../git/catalog//app?ref=v@MODULE"
  path   = "remote"
  values = {
    version = "v@MODULE"
    other   = "v1.0.0"
  }
}
unit "first" {
  source = "git::file://@HERE/../git/catalog//app?ref=${local.ref}"
  path   = "first"
  values = { version = local.ref }
}
unit "second" {
  source = "git::file://@HERE/../git/catalog//app?ref=${local.ref}"
  path   = "second"
  values = { version = "v@MODULE" }
}
unit "near" {
  source = "../catalog/app"
  path   = "near"
  values = { version = "v@MODULE" }
}
stack "group" {
  source = "../catalog/group"
  path   = "group"
  values = { ref = "v@MODULE" }
}
stack "far" {
  source = "git::file://@HERE/../git/catalog//group?ref=v@MODULE"
  path   = "far"
  values = { ref = "v1.1.0" }
}
"#,
    ),
];

const VERSION_FILES: Files = &[
    ("a/.terraform-version", "\u{feff}v@TERRAFORM\r\n"),
    ("b/.opentofu-version", "@TOFU # ours\n"),
    ("c/.tool-versions", "nodejs 1.1.3\nterraform @TERRAFORM 1.0.0\nopentofu  @TOFU\n"),
    ("d/mise.toml", "[env]\nterraform = \"1.1.3\"\n[tools]\nopentofu = '@TOFU'\n"),
    ("d/unit/terragrunt.hcl", "terraform_version_constraint = \"@TOFU\"\n"),
    ("e/.mise.toml", "[tools]\n\"aqua:hashicorp/terraform\" = { version = \"@TERRAFORM\" }\n"),
    ("f/main.tf", "language {\n  compatible_with {\n    opentofu = \"@TOFU\"\n  }\n}\n"),
];

pub fn world() -> World {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0");
    world.publish("registry.terraform.io/acme/net/aws", "1.0.0 1.1.0");
    world
}

fn git(world: &World, script: &str) -> String {
    let script = format!("set -e; g() {{ \"$0\" -c user.name=T -c user.email=t@example.invalid \"$@\"; }}; {script}");
    let run = world.program("/bin/sh".as_ref(), &["-c", &script, tool("git").to_str().unwrap()], &[]);
    Outcome::from(run).succeeded().stdout
}

fn publish_the_catalog(world: &World) {
    let group = STACKS[1].1.replace("@HERE/catalog/app", "git::file://@HERE/../git/catalog//app?ref=v1.0.0");
    world.unit.write("../git/catalog/app/terragrunt.hcl", STACKS[0].1);
    world.unit.write("../git/catalog/group/terragrunt.stack.hcl", &filled(world, &group, BEFORE));
    git(world, "cd ../git/catalog; g init -q; g add .; g commit -qm all; g tag v1.0.0; g tag v1.1.0");
}

fn owned(files: &[(&str, &str)]) -> Vec<(String, String)> {
    files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

fn units(count: usize) -> Vec<(String, String)> {
    let unit = |(number, (name, include, rest)): (usize, &(&str, &str, &str))| {
        (format!("live/{name}{}/terragrunt.hcl", number / UNITS.len()), format!("{ROOT}{include}{rest}"))
    };
    UNITS.iter().cycle().take(count).enumerate().map(unit).chain(owned(SHARED)).collect()
}

fn filled(world: &World, text: &str, when: usize) -> String {
    let text = text.replace("@HERE", world.unit.path("unit").to_str().unwrap());
    MARKS.iter().fold(text, |text, (mark, versions)| text.replace(mark, versions[when]))
}

fn write(world: &World, files: &[(String, String)]) {
    files.iter().for_each(|(path, text)| world.unit.write(path, &filled(world, text, BEFORE)));
}

#[track_caller]
fn assert_moved(world: &World, files: &[(String, String)]) {
    for (path, text) in files {
        assert_eq!(world.read(path), filled(world, text, AFTER), "{path}");
    }
}

pub fn pins(world: &World) -> Vec<Value> {
    world.run("plan --recursive --json").succeeded().json()["pins"].as_array().unwrap().clone()
}

pub fn rendered_source(world: &World, folder: &str) -> Value {
    world.unit.run(&["render", "--json", "--working-dir", folder]).succeeded().json()["terraform"]["source"].clone()
}

#[test]
fn each_layout_moves_and_terragrunt_renders_the_source_that_tfmesh_resolved() {
    let (world, files) = (world(), units(UNITS.len()));
    write(&world, &files);
    world.run(APPLY).succeeded().printed("0 not judged");
    assert_moved(&world, &files);
    // The pinned Terragrunt is older than the `version` attribute.
    for (name, ..) in UNITS.iter().filter(|(name, ..)| *name != "attribute") {
        let module = if *name == "inherited" { "db".into() } else { format!("{name}0") };
        let ours = world.get(&format!("get module {module} source --recursive"));
        assert_eq!(rendered_source(&world, &format!("live/{name}0")), ours.as_str());
        assert!(ours.contains("1.1.0"));
    }
}

#[test]
fn windows_line_ends_and_a_bom_give_the_same_result() {
    let (world, mut files) = (world(), units(UNITS.len()));
    files.iter_mut().for_each(|(_, text)| *text = format!("\u{feff}{}", text.replace('\n', "\r\n")));
    write(&world, &files);
    world.run(APPLY).succeeded();
    assert_moved(&world, &files);
}

#[test]
fn a_stack_moves_with_its_values_and_terragrunt_generates_those_sources() {
    let (world, files) = (world(), owned(STACKS));
    publish_the_catalog(&world);
    write(&world, &files);
    world.run(APPLY).succeeded().printed("0 not judged");
    assert_moved(&world, &files);

    world.unit.run(&["stack", "generate", "--working-dir", "stack"]).succeeded();
    let ours = world.get("get module app source --recursive");
    assert_eq!(ours, ["git::https://git.test/net.git//sub?ref=v1.1.0"; 2].join(" "));
    for unit in ["remote", "first", "second", "near", "group/.terragrunt-stack/inner"] {
        let rendered = rendered_source(&world, &format!("stack/.terragrunt-stack/{unit}"));
        assert_eq!(rendered, ours.split(' ').next().unwrap(), "{unit}");
    }
    world.run("plan --recursive --check").succeeded().never_printed(".terragrunt-stack");
}

#[test]
fn version_files_move_each_by_its_own_tool() {
    let (world, files) = (world(), owned(VERSION_FILES));
    write(&world, &files);
    world.run(APPLY).succeeded();
    assert_moved(&world, &files);
}

#[test]
fn init_and_apply_move_every_pin_of_200_units_and_nothing_else() {
    let (world, files) = (world(), [units(200), owned(STACKS), owned(VERSION_FILES)].concat());
    publish_the_catalog(&world);
    write(&world, &files);
    world.run("init").succeeded();
    git(&world, "g init -q; g add .; g commit -qm all");
    world.run("apply --auto-approve").succeeded().printed("0 not judged");
    assert_moved(&world, &files);

    let has_a_mark = |text: &str| MARKS.iter().any(|(mark, _)| text.contains(mark));
    assert_eq!(git(&world, "g status --short").lines().count(), files.iter().filter(|it| has_a_mark(&it.1)).count());
    let diff = git(&world, "g diff --word-diff=porcelain --word-diff-regex='[0-9.]+|[^0-9.]'");
    for line in diff.lines().filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++ ")) {
        assert!(line.starts_with("--- ") || MARKS.iter().any(|(_, both)| both.contains(&&line[1..])), "{line}");
    }
    world.run("plan --check").succeeded();
}

#[test]
fn what_cannot_be_judged_is_listed_with_its_reason() {
    let source = |text: &str| format!("locals {{\n  a = \"1\"\n}}\nterraform {{\n  source = {text}\n}}\n");
    let generate = |contents: &str| format!("generate \"g\" {{\n  path = \"g.tf\"\n  contents = {contents}\n}}\n");
    let member = |values: &str| format!("unit \"u\" {{\n  source = \"./gone\"\n  values = {values}\n}}\n");
    let cases = [
        ("terragrunt.hcl", source("\"oci://r.test/net?tag=1.0.0\""), "OCI registry"),
        ("terragrunt.hcl", source("\"s3::https://s3.test/net.zip\""), "an archive, a bucket"),
        ("terragrunt.hcl", source("\"git::https://git.test/net.git?ref=main\""), "a branch"),
        ("terragrunt.hcl", source("\"git::https://git.test/net.git\""), "names no version"),
        ("terragrunt.hcl", source("\"git::https://git.test/net.git?ref=${run_cmd(\"touch\", \"ran\")}\""), "run_cmd"),
        ("terragrunt.hcl", source("\"git::https://git.test/net.git?ref=v${local.a}.0.0\""), "several strings"),
        ("terragrunt.hcl", source("\"git::https://git.test/net.git?ref=${values.version}\""), "set by a stack"),
        ("terragrunt.hcl", source("local.a == \"1\" ? \"a\" : \"b\""), "conditions"),
        ("terragrunt.hcl", "include {\n  path = get_env(\"ROOT\")\n}\n".into(), "may be in an include"),
        ("terragrunt.hcl", "terraform {\n  version = \"1.0.0\"\n}\n".into(), "no tfr:// source"),
        ("terragrunt.hcl", "terraform_version_constraint = get_env(\"V\")\n".into(), "get_env"),
        ("terragrunt.hcl", generate("file(\"versions.tmpl\")"), "`file()` is not evaluated"),
        ("terragrunt.hcl", generate("\"terraform { required_version = \""), "syntax is not valid"),
        ("terragrunt.stack.hcl", member("{ version = \"15.4\" }"), "not known to be the ref"),
        ("terragrunt.stack.hcl", member("merge({ version = \"v1.0.0\" })"), "`merge()` is not evaluated"),
        ("main.tf", "module \"m\" {\n  source = \"oci://r.test/net?tag=1.0.0\"\n}\n".into(), "OCI registry"),
        (".terraform-version", "latest:^1.1\n".into(), "not an exact version"),
        (".tool-versions", "terraform 1.1\n".into(), "write the whole version"),
        ("mise.toml", "[tools]\nterraform = \"1.1\"\n".into(), "not an exact version"),
    ];
    let world = world();
    for (number, (name, text, _)) in cases.iter().enumerate() {
        world.unit.write(&format!("{number:02}/{name}"), text);
    }
    world.unit.write("local/terragrunt.hcl", &source("\"${get_terragrunt_dir()}/../modules//net\""));
    let pins = pins(&world);
    assert_eq!(pins.len(), cases.len(), "{pins:#?}");
    for (pin, (_, text, reason)) in pins.iter().zip(&cases) {
        assert!(pin["status"] == "left alone" && pin["reason"].as_str().unwrap().contains(reason), "{text}{pin}");
    }
    assert!(fs::read_dir(world.unit.path("unit/04")).unwrap().count() == 1 && !world.unit.path("unit/ran").exists());
}

#[test]
fn an_edit_that_would_break_a_heredoc_or_a_version_file_is_refused() {
    let heredoc =
        "generate \"g\" {\n  path = \"g.tf\"\n  contents = \"terraform {\\n required_version = \\\"1.1.3\\\" }\"\n}\n";
    let local = "locals {\n  v = \"1.1.3\"\n}\nterraform_version_constraint = local.v\n";
    for (name, text, value) in [
        ("mise.toml", "[tools]\nterraform = '1.1.3'\n", "1.1.4'"),
        (".terraform-version", "1.1.3\n", "1.1"),
        ("terragrunt.hcl", heredoc, "1.1.4\""),
        ("terragrunt.hcl", local, "${1}"),
    ] {
        let world = World::new("");
        world.unit.write(name, text);
        world.run(&format!("set terraform version {value} --force --recursive")).failed();
        assert_eq!(world.read(name), text);
        world.run("set terraform version 1.1.4 --recursive").succeeded();
        assert_eq!(world.read(name), text.replace("1.1.3", "1.1.4"));
    }
}

#[test]
fn a_stack_that_holds_itself_is_refused() {
    let world = World::new("");
    world.unit.write("terragrunt.stack.hcl", "stack \"a\" {\n  source = \".\"\n  path = \"a\"\n}\n");
    world.run("plan --recursive").refused("terragrunt.stack.hcl:1: this stack is over the limit");
}

#[test]
fn the_pins_of_an_autoinclude_move_and_terragrunt_takes_them_over_the_units_own() {
    let source = |tag: &str| format!("terraform {{\n  source = \"git::https://git.test/net.git?ref={tag}\"\n}}\n");
    let stack = format!(
        "unit \"u\" {{\n  source = \"../app\"\n  path = \"u\"\n  autoinclude {{\n{}}}\n}}\n",
        source("v@MODULE")
    );
    let files = owned(&[
        ("app/terragrunt.hcl", &source("main")),
        ("app/terragrunt.autoinclude.hcl", &source("v@MODULE")),
        ("stack/terragrunt.stack.hcl", &stack),
    ]);
    let world = world();
    write(&world, &files);
    world.run(APPLY).succeeded().printed("2 upgraded");
    assert_moved(&world, &files);

    let experiment = [("TG_EXPERIMENT", "stack-dependencies")];
    let render = |folder| world.unit.run_with(&["render", "--json", "--working-dir", folder], &experiment).succeeded();
    assert_eq!(render("app").json()["terraform"]["source"], "git::https://git.test/net.git?ref=v1.1.0");
    fs::remove_file(world.unit.path("unit/app/terragrunt.autoinclude.hcl")).unwrap();
    world.unit.run_with(&["stack", "generate", "--working-dir", "stack"], &experiment).succeeded();
    assert!(world.read("stack/.terragrunt-stack/u/terragrunt.autoinclude.hcl").contains("?ref=v1.1.0"));
}

//! `get`, `set`, and the options of every command.

use crate::world::{SAMPLE, World, module};

#[test]
fn get_prints_each_attribute_without_the_network() {
    let world = World::new(SAMPLE);
    let path = world.unit.path("unit/main.tf").canonicalize().unwrap();
    for (line, expected) in [
        ("providers", "aws azurerm"),
        ("modules", "consul"),
        ("terraform version", "1.1.3"),
        ("terraform constraint", ">=1.0.0"),
        ("provider aws target", "provider"),
        ("provider aws lower_constraint_operator", "~>"),
        ("provider aws upper_constraint", ""),
        ("provider azurerm constraint", ""),
        ("module consul filepath", path.to_str().unwrap()),
        ("module consul filename", "main.tf"),
        ("module consul code", &SAMPLE[SAMPLE.find("module").unwrap()..].trim().replace('\n', " ")),
        ("module consul name", "consul"),
        ("module consul source", "hashicorp/consul/aws"),
        ("module consul version", "0.5.0"),
        ("module consul constraint", ">=0.2.0, <0.6.0"),
        ("module consul lower_constraint_operator", ">="),
        ("module consul lower_constraint", "0.2.0"),
        ("module consul upper_constraint_operator", "<"),
        ("module consul upper_constraint", "0.6.0"),
    ] {
        assert_eq!(world.get(&format!("get {line}")), expected);
    }
    assert!(world.server.take_requests().is_empty());
}

#[test]
fn versions_are_listed_newest_first_and_can_be_narrowed() {
    let world = World::new(&SAMPLE.replace("\"consul\"", "\"s3\""));
    assert_eq!(world.get("get provider aws versions"), "3.74.0-beta1 3.73.0 3.72.0 3.71.0 3.9.0");
    assert_eq!(world.get("get provider aws versions --exclude-prerelease --top 2"), "3.73.0 3.72.0");
    assert_eq!(world.get("get module s3 versions --allowed --exclude-prerelease --top 10"), "0.5.1 0.5.0");
    assert_eq!(world.get("get terraform versions"), "1.2.0-rc1 1.1.4 1.1.3 1.0.0");
}

#[test]
fn mistakes_get_hints() {
    let world = World::new(SAMPLE);
    for (line, code, hint) in [
        ("get module consul verison", 2, "a similar value exists: 'version'"),
        ("get module consul", 2, "name an attribute: target, filepath"),
        ("get provider azure version", 1, "did you mean \"azurerm\"?"),
        ("plan --target module consol", 1, "did you mean \"consul\"?"),
        ("plan --target resource x", 2, "--target takes"),
        ("plan --target terraform module", 2, "--target takes"),
        ("get providers --var s3cret", 2, "NAME=VALUE"),
        ("get providers --terraform-file-pattern *.hcl", 1, "no file in . matches"),
    ] {
        assert_eq!(world.run(line).printed(hint).code, Some(code), "{line}");
    }
    world.run("--version").succeeded().printed(&end_to_end::version_of("crates/tfmesh"));
    world.run("--help").succeeded().printed("Example:");
}

#[test]
fn files_are_selected_by_flag_by_variable_or_by_var() {
    let world = World::new("");
    let provider = |name: &str| format!("terraform {{\nrequired_providers {{ {name} = \"1.0.0\" }}\n}}");
    for (folder, name) in [("", "top"), ("a/b/", "deep"), (".terraform/", "no"), ("a/.terragrunt-cache/x/", "no")] {
        world.unit.write(&format!("terraform/{folder}main.tf"), &provider(name));
    }
    assert_eq!(world.get("get providers"), "");
    assert_eq!(world.get("get providers --terraform-folder terraform"), "top");
    assert_eq!(world.get("get providers --terraform-folder terraform --terraform-file-pattern **/*.tf"), "deep top");
    for name in ["TFMESH_TERRAFORM_FOLDER", "TFMESH_GET_TERRAFORM_FOLDER", "TFMESH_GET_PROVIDERS_TERRAFORM_FOLDER"] {
        assert_eq!(world.run_with("get providers", &[(name, "terraform")]).stdout, "top\n");
    }
    assert_eq!(world.get("--var terraform_folder=terraform get providers --var other=1"), "top");
    let line = "get providers --var terraform_folder=. --var=terra4form-f@older=terraform/a/b";
    assert_eq!(world.run_with(line, &[("TFMESH_TERRAFORM_FOLDER", "terraform")]).stdout, "deep\n");
}

#[test]
fn set_refuses_what_is_not_published_or_not_allowed_unless_told_otherwise() {
    let sample = SAMPLE.replace("\"consul\"", "\"s3\"");
    let world = World::new(&sample);
    world.publish("registry.terraform.io/hashicorp/consul/aws", "0.5.0 1.0.0");
    for (line, cause) in [
        ("module s3 version 1.0.0", "outside `>=0.2.0, <0.6.0`"),
        ("module s3 version 0.5.9", "0.5.9 is not published"),
        ("module s3 version newest", "is not a version"),
        ("module s3 constraint anything", "not a version or a constraint"),
        ("module s3 version 1\"} --force", "cannot be empty or hold"),
        ("provider azurerm version 3.0.0-beta1 --exclude-prerelease", "is a prerelease"),
        ("terraform version 1.2.0-rc1 --ignore-constraints", "cannot name a prerelease"),
    ] {
        world.run(&format!("set {line}")).refused(cause);
    }
    world.run("set terraform version 1.1.4 --what-if").succeeded().printed("would change");
    assert_eq!(world.read("main.tf"), sample);

    world.run("set module s3 version 1.0.0 --ignore-constraints").succeeded();
    world.run("set terraform version 1.1.4").succeeded();
    world
        .run("set provider aws version 3.72 --lock=false")
        .succeeded()
        .printed("`tfmesh lock` or `terraform init -upgrade`");
    assert_eq!(
        world.read("main.tf"),
        sample.replace("\"0.5.0", "\"1.0.0").replace("1.1.3", "1.1.4").replace("3.71", "3.72")
    );
}

#[test]
fn constraints_and_forced_versions_are_set_offline() {
    let git = module("net", "git::https://git.test/net.git?ref=main&depth=1");
    let world = World::new(&format!("{SAMPLE}{git}"));
    for line in ["terraform constraint _", "provider aws constraint >=3,<4,!=3.5", "provider azurerm constraint 1.9.0"]
    {
        world.run(&format!("set {line}")).succeeded();
    }
    world.run("set module net version v1.0.0").refused("branch or a commit");
    world.run("set module net version v1.0.0 --force").succeeded();
    let expected =
        SAMPLE.replace(" # >=1.0.0", "").replace("~>3.0", ">=3,<4,!=3.5").replace("1.9.0\"", "1.9.0\" # =1.9.0");
    assert_eq!(world.read("main.tf"), expected + &git.replace("main", "v1.0.0"));
    assert!(world.server.take_requests().is_empty());
}

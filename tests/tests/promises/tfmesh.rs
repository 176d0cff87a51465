//! tfmesh's commands, options, variables and JSON keys at 67864f8, and the variables that 7077dbb added.

use end_to_end::terminal::Dialogue;
use serde_json::json;

use self::Effect::{Adds, Removes};
use crate::json_shape::assert_shape;
use crate::world::{TOKEN, World, module};

const MAIN_TF: &str = r#"terraform {
  required_version = "1.1.3" # >=1.0.0
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "3.71.0" # ~>3.0
    }
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "1.9.0"
    }
  }
}
module "consul" {
  source  = "hashicorp/consul/aws"
  version = "0.5.0" # >=0.2.0, <0.6.0
}
module "steady" {
  source  = "hashicorp/consul/aws"
  version = "0.1.0" # <0.2.0
}
"#;

/// What an option does to the text of [`observe`].
enum Effect {
    Adds(&'static str),
    Removes(&'static str),
}

/// A command, an option, its value (none for a switch) and its effect.
const OPTIONS: [(&str, &str, &str, Effect); 23] = [
    ("get providers", "terraform-folder", "sub", Adds("other")),
    ("get providers", "terraform-file-pattern", "**/*.tf", Adds("other")),
    ("get providers", "json", "", Adds("\"values\"")),
    ("get terraform versions", "tool", "opentofu", Adds("1.8.1")),
    ("get terraform versions", "mirror", "https://my-reg.test/mirror", Adds("1.0.9")),
    ("get module consul versions", "allowed", "", Removes("0.11.0")),
    ("get provider aws versions", "exclude-prerelease", "", Removes("beta1")),
    ("get provider aws versions", "top", "2", Removes("3.72.0")),
    ("set provider aws version 3.72.0", "what-if", "", Removes("file: version = \"3.72.0\"")),
    ("set provider azurerm version 3.0.0-beta1", "exclude-prerelease", "", Adds("exit 1")),
    ("set module consul version 0.11.0", "ignore-constraints", "", Adds("file: version = \"0.11.0\"")),
    ("set module consul version 9.9.9", "force", "", Adds("file: version = \"9.9.9\"")),
    ("plan", "target", "provider aws", Removes("0.5.1")),
    ("plan", "target", "terraform", Removes("3.73.0")),
    ("plan", "exclude-prerelease", "false", Adds("3.0.0-beta1")),
    ("plan", "ignore-constraints", "", Adds("0.11.0")),
    ("plan", "verbose", "", Adds("main.tf:20")),
    ("plan", "check", "", Adds("exit 1")),
    ("apply", "auto-approve", "", Adds("file: version = \"3.73.0\"")),
    ("apply --auto-approve", "target", "module consul", Removes("file: version = \"3.73.0\"")),
    ("apply --auto-approve", "exclude-prerelease", "false", Adds("file: version = \"3.0.0-beta1\"")),
    ("apply --auto-approve", "ignore-constraints", "", Adds("file: version = \"0.11.0\"")),
    ("apply --auto-approve", "verbose", "", Adds("main.tf:20")),
];

const UNIVERSAL: &str = "--terraform-folder . --terraform-file-pattern *.{tf,hcl} --tool terraform \
                         --mirror https://releases.hashicorp.com --json --no-color --var a=b";

fn world() -> World {
    let world = World::new(MAIN_TF);
    world.unit.write("sub/main.tf", "provider \"other\" { version = \"1.0.0\" }\n");
    world.put("my-reg.test/mirror/terraform/index.json", json!({ "versions": { "1.0.9": {} } }));
    world
}

fn add_engine_block(world: &World) {
    world.repository("engine", "v0.1.0 v0.2.0");
    world.unit.write("terragrunt.hcl", "engine {\n  source = \"github.com/acme/engine\"\n  version = \"v0.1.0\"\n}\n");
}

/// Runs a command on a fresh main.tf, and returns its exit code, its stdout and the file's lines as one text.
fn observe(world: &World, line: &str, variables: &[(&str, &str)]) -> String {
    world.unit.write("main.tf", MAIN_TF);
    let outcome = world.run_with(line.trim_end(), variables);
    let file = String::from_iter(world.read("main.tf").lines().map(|line| format!("file: {}\n", line.trim())));
    format!("exit {}\n{}{file}", outcome.code.unwrap(), outcome.stdout)
}

#[test]
fn each_option_has_its_effect_as_a_flag_and_as_a_variable() {
    let world = world();
    for (command, option, value, effect) in OPTIONS {
        let separator = if value == "false" { '=' } else { ' ' };
        let (without, with) =
            (observe(&world, command, &[]), observe(&world, &format!("{command} --{option}{separator}{value}"), &[]));
        let has_effect = match effect {
            Adds(text) => !without.contains(text) && with.contains(text),
            Removes(text) => without.contains(text) && !with.contains(text) && with.starts_with("exit 0"),
        };
        assert!(has_effect, "`{command}` without --{option}:\n{without}\nand with it:\n{with}");

        let (name, value) = (option.to_uppercase().replace('-', "_"), if value.is_empty() { "true" } else { value });
        let verb = command.split(' ').next().unwrap().to_uppercase();
        for variable in [format!("TFMESH_{name}"), format!("TFMESH_{verb}_{name}")] {
            assert_eq!(observe(&world, command, &[(&variable, value)]), with, "{variable}");
        }
    }
}

#[test]
fn a_variable_has_each_of_its_old_spellings() {
    let world = world();
    let exit_code = |line, variables: &[(&str, &str)]| world.run_with(line, variables).code;
    for (values, code) in [("1 true T yes y ON", 1), ("0 false F no n OFF", 0)] {
        for value in values.split(' ') {
            assert_eq!(exit_code("plan --target terraform", &[("TFMESH_CHECK", value)]), Some(code), "{value}");
        }
    }
    assert_eq!(world.get("--var terraform-folder=sub get providers"), "other");
    let run = |line, variable| world.run_with(line, &[variable]).succeeded().stdout;
    assert_eq!(run("get module consul versions", ("TFMESH_GET_MODULE_TOP", "1")), "0.11.0\n");
    assert_eq!(run("get terraform versions", ("TF_ENGINE_MIRROR", "https://my-reg.test/mirror")), "1.0.9\n");
}

#[test]
fn colour_can_be_turned_off() {
    let world = world();

    for (line, variable, expected) in [
        ("plan", ("NO_COLOR", ""), "\n\x1b[32m+/*"),
        ("plan --no-color", ("NO_COLOR", ""), "\n+/*"),
        ("plan", ("NO_COLOR", "1"), "\n+/*"),
        ("plan", ("TFMESH_NO_COLOR", "true"), "\n+/*"),
    ] {
        let command = world.command(line, &[variable, ("TERM", "xterm")]);
        assert_eq!(Dialogue::on_terminal(&command).expect(expected).finish(), Some(0));
    }
}

#[test]
fn get_prints_each_attribute_and_set_writes_each_subject() {
    let world = world();
    add_engine_block(&world);
    for (attribute, expected) in [
        ("target", "module"),
        ("filename", "main.tf"),
        ("name", "consul"),
        ("source", "hashicorp/consul/aws"),
        ("version", "0.5.0"),
        ("versions", "0.11.0 0.5.1 0.5.0 0.1.0"),
        ("constraint", ">=0.2.0, <0.6.0"),
        ("lower_constraint_operator", ">="),
        ("lower_constraint", "0.2.0"),
        ("upper_constraint_operator", "<"),
        ("upper_constraint", "0.6.0"),
    ] {
        assert_eq!(world.get(&format!("get module consul {attribute}")), expected);
    }
    assert!(world.get("get module consul filepath").ends_with("/main.tf"));
    assert!(world.get("get module consul code").starts_with("module \"consul\" {"));
    assert_eq!([world.get("get providers"), world.get("get modules")], ["aws azurerm", "consul steady"]);

    for (subject, version) in
        [("terraform", "1.1.4"), ("provider aws", "3.72.0"), ("module consul", "0.5.1"), ("engine", "v0.2.0")]
    {
        for (attribute, value) in [("version", version), ("constraint", "<9.0.0")] {
            world.run(&format!("set {subject} {attribute} {value}")).succeeded();
            assert_eq!(world.get(&format!("get {subject} {attribute}")), value);
        }
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        world.run(&format!("completions {shell} {UNIVERSAL}")).succeeded().printed("terraform-file-pattern");
    }
}

#[test]
fn each_command_takes_the_universal_options_and_prints_the_old_json_keys() {
    let world = world();
    add_engine_block(&world);
    let values = json!({ "ok": "boolean", "values": ["string"] });
    let changes = json!({
        "ok": "boolean", "applied": "boolean",
        "changes": [{ "file": "string", "attribute": "string", "from": "string", "to": "string" }],
    });
    let plan = json!({
        "ok": "boolean", "applied": "boolean", "upgrades": "number", "downgrades": "number",
        "needs_init_upgrade": "boolean", "errors": "array",
        "pins": [{
            "target": "string", "name": "string", "file": "string", "line": "number", "source": "string or null",
            "constraint": "string or null", "from": "string", "to": "string", "action": "string", "status": "string",
            "reason": "null",
        }],
    });
    for (command, shape) in [
        ("get providers", &values),
        ("get modules", &values),
        ("get terraform version", &values),
        ("get provider aws versions", &values),
        ("get module consul source", &values),
        ("get engine version", &values),
        ("set terraform version 1.0.0", &changes),
        ("set provider aws version 3.72.0", &changes),
        ("set module consul constraint <0.7.0", &changes),
        ("set engine version v0.2.0", &changes),
        ("plan", &plan),
        ("apply --auto-approve", &plan),
    ] {
        assert_shape(&world.run(&format!("{command} {UNIVERSAL}")).succeeded().json(), shape);
    }
    let failure = world.run("--json get module absent version").refused("absent").json();
    assert_shape(&failure, &json!({ "ok": "boolean", "errors": ["string"] }));
}

#[test]
fn a_plan_in_json_has_the_old_words_for_actions_and_statuses() {
    let world = world();
    for (source, version, action, status) in [
        ("hashicorp/consul/aws", "\"0.1.0\"", "upgrade", "latest available"),
        ("hashicorp/consul/aws", "\"0.11.0\" # <0.6.0", "downgrade", "latest allowed"),
        ("hashicorp/consul/aws", "\"0.1.0\" # >9.0.0", "none", "no suitable version"),
        ("hashicorp/consul/aws", "\"~> 0.1\"", "none", "left alone"),
        ("acme/absent/aws", "\"0.1.0\"", "none", "failed"),
    ] {
        world.unit.write("main.tf", &format!("module \"m\" {{\n  source = {source:?}\n  version = {version}\n}}\n"));
        let pin = &world.run("plan --json").json()["pins"][0];
        assert_eq!([&pin["target"], &pin["action"], &pin["status"]], ["module", action, status]);
        assert!(pin["reason"].is_string() || !["left alone", "failed"].contains(&status), "{pin}");
    }
}

#[test]
fn each_token_variable_opens_its_private_source() {
    let world = world();
    world.repository("net", "v1.0.0");
    let opens = |variable| {
        world.run("get module m versions").failed();
        world.run_with("get module m versions", &[variable]).succeeded().printed("1.0.0");
    };
    for (host, variable) in [
        ("github.com", "TFMESH_GITHUB_TOKEN"),
        ("dev.azure.com", "TFMESH_AZURE_DEVOPS_TOKEN"),
        ("gitlab.com", "TFMESH_GITLAB_TOKEN"),
        ("bitbucket.org", "TFMESH_BITBUCKET_TOKEN"),
        ("my-reg.test", "TFMESH_GIT_TOKEN_my__reg_test"),
    ] {
        world.unit.write("main.tf", &module("m", &format!("git::https://{host}/private/net?ref=v1.0.0")));
        opens((variable, TOKEN));
    }
    world.publish("my-reg.test/private/net/aws", "1.0.0");
    world
        .unit
        .write("main.tf", "module \"m\" {\n  source = \"my-reg.test/private/net/aws\"\n  version = \"1.0.0\"\n}\n");
    world.unit.write("own.tfrc", &format!("credentials \"my-reg.test\" {{\n  token = {TOKEN:?}\n}}\n"));
    opens(("TF_TOKEN_my__reg_test", TOKEN));
    opens(("TF_CLI_CONFIG_FILE", "own.tfrc"));
    opens(("TERRAFORM_CONFIG", "own.tfrc"));

    world.unit.write("terragrunt.hcl", "terraform {\n  source = \"tfr:///private/net/aws?version=1.0.0\"\n}\n");
    let variables = [("TG_TF_DEFAULT_REGISTRY_HOST", "my-reg.test"), ("TG_TF_REGISTRY_TOKEN", TOKEN)];
    world.run_with("get module unit versions", &variables[..1]).failed();
    assert_eq!(world.run_with("get module unit versions", &variables).succeeded().stdout, "1.0.0\n");
}

//! Text from a repository never acts as a command in a log, and a plan quotes no more than the pin.

use crate::world::{SAMPLE, World, module};

#[test]
fn a_path_stays_text_in_every_command_and_format() {
    for folder in ["a\n::error::b", "::error::b", " ::error::b", "a\r\u{1b}[2J\u{9b}\u{202e}", "a##[error]b"] {
        let world = World::new("");
        world.unit.write(&format!("{folder}/main.tf"), SAMPLE);
        world.unit.write(&format!("{folder}/.terraform.lock.hcl"), "provider {");
        let check = |line: &str| {
            let run = world.run(line);
            let all = format!("{}{}", run.stdout, run.stderr);
            assert!(all.contains("error::b") || all.contains("2J") || all.contains("error"), "{line}: {run}");
            assert!(!all.lines().any(|line| line.trim_start().starts_with("::")), "{line}: {run}");
            assert!(!all.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}']) && !all.contains("##["), "{line}: {run}");
        };
        for line in [
            "plan -r --lock",
            "plan -r --lock --json",
            "plan -r --lock --markdown",
            "apply -r --json",
            "lock -r",
            "get module consul filepath -r",
            "set module consul version 0.5.1 -r",
        ] {
            check(line);
        }
        assert_eq!(world.run("plan -r --json").json()["pins"][0]["file"], format!("{folder}/main.tf"));
        world.unit.write(&format!("{folder}/broken.tf"), "module {");
        ["plan -r", "get modules -r"].into_iter().for_each(check);
    }
}

#[test]
fn a_name_or_a_block_stays_text_too() {
    let world = World::new(&module("a\\n::error::b", "git::https://git.test/net.git?ref=v1.0.0"));
    assert_eq!(world.get("get modules"), r"a\n::error::b");
    world.unit.write("main.tf", &SAMPLE.replace("consul\" {\n", "consul\" {\n/*\n::error::b\u{1b}\n*/\n"));
    world.run("get module consul code").succeeded().printed("/*\n\\u{3a}:error::b\\u{1b}\n*/\n");
}

#[test]
fn a_plan_leaves_out_the_other_values_on_a_pins_line() {
    let world = World::new("");
    world.repository("net", "v1.0.0 v1.1.0");
    let unit = r#"locals {
  db = { ref = "v1.0.0", password = "s3cret" }
}
terraform {
  source = "git::https://git.test/net.git?ref=${local.db.ref}"
}
"#;
    world.unit.write("terragrunt.hcl", unit);
    world.run("plan -r").succeeded().printed("= v1.1.0").never_printed("password");
}

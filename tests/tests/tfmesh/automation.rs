//! JSON, the check mode, the hook and completions.

use end_to_end::{Outcome, workspace_root};
use serde_json::{Value, json};

use crate::world::{SAMPLE, World};

#[test]
fn every_command_answers_in_json() {
    let world = World::new(SAMPLE);
    assert_eq!(world.run("get providers --json").json(), json!({ "ok": true, "values": ["aws", "azurerm"] }));
    assert_eq!(world.run("get module none version --json").failed().json()["ok"], false);
    assert_eq!(world.run("set terraform version 1.0.0 --what-if --json").json()["changes"][0]["to"], "1.0.0");

    let pin = json!({
        "target": "provider", "name": "aws", "file": "main.tf", "line": 7, "source": "hashicorp/aws", "constraint": "~>3.0",
        "from": "3.71.0", "to": "3.73.0", "latest": "3.73.0", "action": "upgrade", "status": "latest available", "reason": null,
    });
    let mut expected = json!({
        "ok": true, "applied": false, "upgrades": 1, "downgrades": 0, "needs_init_upgrade": false, "pins": [pin], "errors": [],
        "locks": [], "not_checked": [],
    });
    assert_eq!(world.run_with("plan --json", &[("TFMESH_TARGET", "provider aws")]).succeeded().json(), expected);
    expected["applied"] = true.into();
    assert_eq!(world.run_with("apply --json --target providers aws", &[("TFMESH_AUTO_APPROVE", "1")]).json(), expected);
}

#[test]
fn the_pre_commit_hooks_command_fails_while_updates_are_due() {
    let hooks = std::fs::read_to_string(workspace_root().join(".pre-commit-hooks.yaml")).unwrap();
    let hooks: Value = serde_norway::from_str(&hooks).unwrap();
    let (world, line) = (World::new(SAMPLE), hooks[0]["entry"].as_str().unwrap().strip_prefix("tfmesh ").unwrap());
    world.run(line).refused("Updates are due");
    assert_eq!(world.read("main.tf"), SAMPLE);
    world.run("apply --auto-approve").succeeded();
    world.run(line).succeeded();
}

#[test]
fn bash_completes_an_option() {
    let script = World::new("").run("completions bash").succeeded().stdout;
    let complete = "COMP_WORDS=(tfmesh apply --auto); COMP_CWORD=2; _tfmesh tfmesh --auto apply; echo ${COMPREPLY[@]}";
    let outcome = Outcome::from(duct::cmd!("bash").stdin_bytes(script + complete)).succeeded();
    assert_eq!(outcome.stdout, "--auto-approve\n");
}

#[test]
fn every_target_in_the_variable_counts() {
    let world = World::new(SAMPLE);
    for targets in ["terraform module", "terraform module consul", "module consul terraform terraform"] {
        world.run_with("plan", &[("TFMESH_TARGET", targets)]).succeeded().printed("Plan: 2 to upgrade");
    }
}

#[test]
fn a_bad_mirror_is_wrong_usage_under_either_name() {
    for variable in ["TFMESH_MIRROR", "TF_ENGINE_MIRROR"] {
        assert_eq!(World::new(SAMPLE).run_with("plan", &[(variable, "s3cret")]).printed(variable).code, Some(2));
    }
}

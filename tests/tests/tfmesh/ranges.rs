//! Native ranges, `--max-bump` and a rule's constraint.

use end_to_end::{Outcome, tool};
use serde_json::json;

use crate::world::{SAMPLE, World};

/// The range, the newest release, and the range after `widen` and after `bump`.
fn rows() -> Vec<[&'static str; 4]> {
    let rows = include_str!("cases/ranges.tsv").lines().skip(1);
    rows.map(|row| Vec::from_iter(row.split('\t')).try_into().unwrap()).collect()
}

fn providers<'a>(ranges: impl IntoIterator<Item = &'a str>) -> String {
    let entry = |(row, range)| format!("p{row} = {{ source = \"acme/p{row}\", version = \"{range}\" }}\n");
    format!(
        "terraform {{\nrequired_providers {{\n{}}}\n}}\n",
        String::from_iter(ranges.into_iter().enumerate().map(entry))
    )
}

fn module(version: &str) -> String {
    format!("module \"m\" {{\n  source = \"acme/net/aws\"\n  version = {version}\n}}\n")
}

#[test]
fn every_row_of_the_table_and_terraform_selects_the_newest_release_by_it() {
    for (mode, column) in [("widen", 2), ("bump", 3)] {
        let world = World::new(&providers(rows().iter().map(|row| row[0])));
        for (row, [_, newest, ..]) in rows().into_iter().enumerate() {
            world.publish(&format!("registry.terraform.io/acme/p{row}"), &format!("0.1.0 {newest} 9.0.0-rc1"));
            for version in ["0.1.0", newest] {
                let platform = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
                let system = std::env::consts::OS.replace("macos", "darwin");
                let folder = format!("../plugins/registry.terraform.io/acme/p{row}/{version}/{system}_{platform}");
                world.unit.write(&format!("{folder}/terraform-provider-p{row}"), "");
            }
        }
        world.run(&format!("apply --auto-approve --ranges {mode}")).succeeded();
        assert_eq!(world.read("main.tf"), providers(rows().iter().map(|row| row[column])));
        let again = world.run(&format!("plan --check --ranges {mode}")).succeeded();
        assert!(again.stdout.ends_with("Pins: 0 due, 20 current, 0 not judged\n"), "{again}");

        let init = world.program(&tool("terraform"), &["init", "-no-color", "-plugin-dir=../plugins"], &[]);
        let init = Outcome::from(init).succeeded();
        for (row, [_, newest, ..]) in rows().into_iter().enumerate() {
            assert!(init.stdout.contains(&format!("Installed acme/p{row} v{newest}")), "{init}");
        }
    }
}

#[test]
fn the_step_and_the_comment_bound_a_move_and_a_second_apply_changes_nothing() {
    let world = World::new("");
    world.publish("registry.terraform.io/acme/net/aws", "3.1.0 3.1.4 3.9.0 4.4.0 4.4.2 4.7.0 5.2.0 5.2.1 6.0.0-rc1");
    for (before, options, after) in [
        (r#""~> 3.1.0""#, "--ranges widen --max-bump minor", r#""~> 3.9.0""#),
        (r#""~> 3.1.0""#, "--ranges bump --max-bump patch", r#""~> 3.1.4""#),
        (r#"">= 3.0, < 4.5""#, "--ranges bump --max-bump minor", r#"">= 3.9, < 4.5""#),
        (r#""< 4.5""#, "--ranges widen --max-bump minor", r#""< 4.8""#),
        (r#""<= 4.4.0""#, "--ranges widen --max-bump patch", r#""<= 4.4.2""#),
        (r#""~> 3.0" # < 5.0"#, "--ranges widen", r#""~> 4.0" # < 5.0"#),
        (r#""~> 3.0" # < 5.0"#, "--ranges widen --ignore-constraints", r#""~> 5.0" # < 5.0"#),
        (r#""~> 5.0" # < 5.0"#, "--ranges bump", r#""~> 5.0" # < 5.0"#),
        (r#"" >=v3.1.0 ,!= 5.2.1 ""#, "--ranges bump", r#"" >=v5.2.0 ,!= 5.2.1 ""#),
        // A module's `~> 4` has no ceiling.
        (r#""~> 4""#, "--ranges widen", r#""~> 4""#),
        (r#""~> 3.0""#, "--ranges keep", r#""~> 3.0""#),
        (r#""3.1.0""#, "--max-bump patch", r#""3.1.4""#),
        (r#""3.1.0""#, "--max-bump minor", r#""3.9.0""#),
    ] {
        world.unit.write("main.tf", &module(before));
        for _ in 0..2 {
            world.run(&format!("apply --auto-approve {options}")).succeeded();
            assert_eq!(world.read("main.tf"), module(after), "{before} {options}");
        }
    }
}

#[test]
fn terraform_accepts_a_rewritten_required_version() {
    let world = World::new("terraform {\n  required_version = \"~> 0.12.0, < 0.13\"\n}\n");
    let terraform = |arguments: &[&str]| Outcome::from(world.program(&tool("terraform"), arguments, &[]));
    let version = terraform(&["version", "-json"]).json()["terraform_version"].as_str().unwrap().to_owned();
    world.put("releases.hashicorp.com/terraform/index.json", json!({ "versions": { version: {} } }));
    terraform(&["init"]).refused("Unsupported Terraform Core version");
    world.run("apply --auto-approve --ranges widen").succeeded();
    terraform(&["init"]).succeeded();
}

#[test]
fn a_rule_bounds_exact_pins_and_ranges() {
    let world = World::new(&(SAMPLE.to_owned() + &module("\"~> 3.0\"")));
    world.publish("registry.terraform.io/acme/net/aws", "3.1.0 4.4.0 5.2.0");
    let rules = "[[rule]]\nsource = 'hashicorp/aws'\nconstraint = '< 3.73'\n\
                 [[rule]]\nsource = 'hashicorp/azurerm'\nmax-bump = 'minor'\n\
                 [[rule]]\nsource = 'acme/*'\nranges = 'bump'\nconstraint = '< 5'\n";
    world.unit.write(".tfmesh.toml", rules);
    let plan = world.run("plan --json --ignore-constraints").succeeded().json();
    let to = Vec::from_iter(plan["pins"].as_array().unwrap().iter().map(|pin| pin["to"].as_str().unwrap()));
    assert_eq!(to, ["1.1.4", "3.72.0", "1.9.0", "0.11.0", "~> 4.4"]);
    assert_eq!(plan["pins"][4]["latest"], "5.2.0");
}

#[test]
fn a_kept_range_is_looked_up_only_on_request_and_a_failure_is_then_a_note() {
    let world = World::new(&providers(["~> 4.0", ">= 4.0", "~> 4.0"]));
    world.publish("registry.terraform.io/acme/p0", "4.1.0 5.2.1");
    world.publish("registry.terraform.io/acme/p1", "4.1.0 5.2.1");
    assert!(
        world
            .get("plan")
            .ends_with("Plan: 0 to upgrade, 0 to downgrade, 3 left alone Pins: 0 due, 0 current, 3 not judged")
    );
    assert_eq!(world.run("plan --json").json()["pins"][0]["latest"], json!(null));
    for option in ["--ranges keep", "--recursive"] {
        let plan = world.run(&format!("plan --check {option}")).succeeded();
        assert!(plan.stdout.ends_with("Pins: 0 due, 1 current, 2 not judged\n"), "{plan}");
        plan.printed("does not allow the newest release, 5.2.1")
            .printed("and allows the newest release, 5.2.1")
            .printed("newest release is unknown");
    }
    world.run("plan --ranges widen").failed();
}

//! Real Terragrunt, with the engine as its only source of Terraform and OpenTofu.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::{ENGINE, engine_block, with_local_engine};
use end_to_end::{Outcome, built, code_blocks, tool};

use crate::Machine;

fn terragrunt(machine: &Machine, arguments: &[&str]) -> Outcome {
    machine.command(&machine.unit.terragrunt, arguments, &[]).into()
}

/// Terragrunt needs a binary to probe.
fn with_probe(versions: &[&str]) -> Machine {
    let machine = Machine::with(versions);
    machine.unit.write_program("../bin/terraform", "echo 'Terraform v1.5.7'");
    machine
}

#[test]
fn two_units_are_applied_at_once_one_on_each_tool() {
    let Machine { unit, mirror } = with_probe(&[]);
    fs::remove_file(unit.path("unit/terragrunt.hcl")).unwrap();
    for (name, program, version) in [("terraform", "terraform", "1.5.7"), ("opentofu", "tofu", "1.11.5")] {
        let archive = zip(program, &fs::read(tool(program)).unwrap(), 0);
        mirror.publish_archive(program, version, &format!("{NATIVE}.zip"), archive, &STRANGER);
        let meta = format!(
            "tool = {name:?}\nversion = \"auto\"\nmirror = {:?}\nsigning_key = \"../../key.asc\"",
            mirror.url()
        );
        unit.write(&format!("{name}/terragrunt.hcl"), &engine_block(&built(ENGINE), &meta));
        // Each waits for the other to have begun.
        let meet = "echo >>$SANDBOX/begun; while [ $(wc -l <$SANDBOX/begun) -lt 2 ]; do sleep 0.05; done";
        let resource =
            format!("resource \"terraform_data\" \"one\" {{\nprovisioner \"local-exec\" {{ command = {meet:?} }}\n}}");
        unit.write(&format!("{name}/main.tf"), &resource);
    }
    unit.write("terraform/versions.tf", "terraform { required_version = \"~> 1.5.0\" }");
    unit.write(".opentofu-version", "1.11.5\n");

    let outcome = unit.run(&["run", "--all", "apply"]).succeeded().printed("downloading tofu_1.11.5");

    assert_eq!(outcome.stderr.matches("using Terraform 1.5.7 for `~> 1.5.0`").count(), 1, "{outcome}");
    for (name, version) in [("terraform", "1.5.7"), ("opentofu", "1.11.5")] {
        let state =
            duct::cmd!("find", name, "-name", "terraform.tfstate", "-exec", "cat", "{}", "+").dir(unit.path("unit"));
        let state: serde_json::Value = serde_json::from_str(&state.read().unwrap()).unwrap();
        assert_eq!((&state["terraform_version"], &state["resources"][0]["name"]), (&version.into(), &"one".into()));
    }
}

#[test]
fn version_files_are_found_from_the_units_own_folder_wherever_its_copy_is() {
    let machine = with_probe(&["1.4.0", "1.5.7"]);
    machine.unit.set_meta("version = \"auto\"");
    machine.unit.configure("terraform { source = \"../modules//app\" }");
    machine.unit.write("../modules/app/main.tf", "terraform { required_version = \">= 1.0\" }");
    machine.unit.write(".terraform-version", "1.4.0");
    machine.unit.write("../home/.terraform-version", "1.5.7");
    terragrunt(&machine, &["plan"]).succeeded().printed("terraform 1.4.0: plan");
    machine.unit.write("../terragrunt.hcl", "");
    machine.unit.write("../.terraform-version", "1.5.7");
    let shared = machine.unit.path(".terragrunt-cache");
    terragrunt(&machine, &["plan", "--download-dir", shared.to_str().unwrap()]).printed("terraform 1.4.0: plan");
    let downloads = machine.unit.path("home/downloads");
    terragrunt(&machine, &["plan", "--download-dir", downloads.to_str().unwrap()]).printed("terraform 1.4.0: plan");
}

#[test]
fn the_opentofu_engines_keys_work() {
    let machine = with_probe(&[]);
    machine.mirror.publish("tofu", "1.9.1", &STRANGER);
    machine.unit.set_meta("tofu_version = \"v1.9.1\"\ntofu_install_dir = \"~/tofu\"");
    terragrunt(&machine, &["plan"]).succeeded().printed("tofu 1.9.1: plan");
    assert!(machine.stored().iter().any(|file| file.starts_with("./tofu/v1/")));
}

#[test]
fn the_manuals_set_up_with_a_link_needs_no_terraform_at_all() {
    let machine = Machine::with(&[]);
    let archive = zip("terraform", &fs::read(tool("terraform")).unwrap(), 0);
    machine.mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), archive, &STRANGER);
    symlink(built(ENGINE), machine.unit.path("bin/terraform")).unwrap();
    machine.unit.write("terragrunt.hcl", &with_local_engine(&code_blocks("docs/engine.md", "hcl")[0]));
    machine.unit.write(".terraform-version", "1.5.7");
    terragrunt(&machine, &["plan"]).succeeded().printed("engine: No changes");
}

#[test]
fn a_refused_download_fails_the_run() {
    let machine = with_probe(&[]);
    machine.unit.set_meta("version = \"1.5.7\"");
    terragrunt(&machine, &["apply"]).failed().printed("found no Terraform 1.5.7");
}

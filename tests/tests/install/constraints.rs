//! No version runs that `terraform_version_constraint` rules out, even where the engine cannot evaluate it.

use std::fs;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built};

use crate::Machine;
use crate::pins::{ANY, AUTO, assert_decides, link, machine, terragrunt, with_dependencies};

const UNKNOWN: &str = "cannot tell which versions of Terraform the unit allows";

/// Each release answers `-version` as Terraform does, so that Terragrunt can check it through a link.
fn with_answering_releases() -> Machine {
    let machine = machine();
    for version in ["1.5.7", "1.8.2", "1.10.0"] {
        let script = format!("#!/bin/sh\necho Terraform v{version}\necho terraform {version}: \"$@\"\n");
        let archive = zip("terraform", script.as_bytes(), 0);
        machine.mirror.publish_archive("terraform", version, &format!("{NATIVE}.zip"), archive, &STRANGER);
    }
    machine
}

/// Terragrunt with the link in TG_TF_PATH: through the engine, through an engine that runs the link, and with no engine.
fn through_the_link(machine: &Machine, arguments: &[&str]) -> [Outcome; 3] {
    let (link, own) = (machine.unit.path("links/terraform"), machine.unit.path("unit"));
    let common = [("TG_TF_PATH", link.to_str().unwrap()), ("PWD", own.to_str().unwrap())];
    [AUTO, ("TF_ENGINE_VERSION", ""), ("TG_EXPERIMENTAL_ENGINE", "false")]
        .map(|variable| terragrunt(machine, arguments, &[&common[..], &[variable]].concat()))
}

#[test]
fn a_version_in_meta_is_chosen_within_the_constraint_or_refused() {
    for (version, runs) in [("latest", true), (">= 1.0", true), ("1.5.7", true), ("1.9.3", false), ("~> 1.8", false)] {
        let machine = machine();
        machine.install(&["1.10.0"]);
        machine.unit.set_meta(&format!("version = {version:?}"));
        machine.unit.configure("terraform_version_constraint = \"< 1.6\"");
        let variable = [("TF_ENGINE_VERSION", version)];
        let by_link = machine.command(&machine.unit.path("links/terraform"), &["plan"], &variable).into();
        for outcome in [terragrunt(&machine, &["plan"], &[]), by_link] {
            match runs {
                true => outcome.succeeded().printed("terraform 1.5.7: plan"),
                false => outcome.refused("terragrunt.hcl:7 is `< 1.6`").never_printed(": plan"),
            };
        }
        assert_eq!(machine.install(&["1.9.3"]), "1.9.3");
    }
}

#[test]
fn a_constraint_from_a_variable_a_file_or_a_pattern_is_evaluated() {
    for value in ["get_env(\"UNSET\", \"< 1.6\")", "file(\"constraint\")", "format(\"< %s\", \"1.6\")"] {
        let machine = machine();
        machine.unit.write("main.tf", ANY);
        machine.unit.write("constraint", "< 1.6\n");
        machine.unit.configure(&format!("terraform_version_constraint = {value}"));
        assert_decides(&machine, "1.5.7", "< 1.6");
    }
    let machine = machine();
    machine.unit.configure("terraform_version_constraint = get_env(\"WANTED\", \">= 1.0\")");
    terragrunt(&machine, &["plan"], &[("WANTED", "< 1.6")]).succeeded().printed("terraform 1.5.7: plan");
}

#[test]
fn under_an_unknown_constraint_only_an_exact_pin_runs() {
    let chain = String::from_iter((0..60).map(|number| format!("l{number} = local.l{}\n", number + 1)));
    for (config, cause) in [
        ("terraform_version_constraint = run_cmd(\"echo\", \"< 1.6\")".into(), "`run_cmd()` is not evaluated"),
        (format!("locals {{\n{chain}l60 = \"< 1.6\"\n}}\nterraform_version_constraint = local.l0"), "over the limit"),
        ("include { path = lower(\"../root.hcl\") }".into(), "`lower()` is not evaluated"),
    ] {
        let machine = machine();
        machine.unit.write("main.tf", ANY);
        machine.unit.write("../root.hcl", "terraform_version_constraint = \"< 1.6\"");
        machine.unit.configure(&config);
        for outcome in [
            terragrunt(&machine, &["plan"], &[]),
            terragrunt(&machine, &["plan"], &[("TF_ENGINE_VERSION", "latest")]),
            machine.engine_with(&["which"], &[AUTO]),
            machine.engine(&["install"]),
            link(&machine, "terraform"),
        ] {
            outcome.refused(UNKNOWN).printed(cause).never_printed(": plan");
        }
        let answer = machine.command(&machine.unit.path("links/terraform"), &["-version"], &[]);
        Outcome::from(answer).succeeded().printed("terraform 1.10.0: -version");

        terragrunt(&machine, &["plan"], &[("TF_ENGINE_VERSION", "1.4.0")]).succeeded().printed("terraform 1.4.0: plan");
        machine.unit.write(".terraform-version", "1.5.7");
        assert_decides(&machine, "1.5.7", ".terraform-version:1");
    }
}

#[test]
fn under_an_unknown_constraint_the_version_runs_that_terragrunt_checked_through_the_link() {
    let machine = with_answering_releases();
    let unit = &machine.unit;
    unit.write("main.tf", ANY);
    unit.write("constraint", "< 1.6");
    unit.configure("terraform_version_constraint = run_cmd(\"cat\", \"constraint\")");
    // After Terragrunt's check, the range would select this newer version.
    let install = format!("[{:?}, \"install\", \"1.10.0\"]", built(ENGINE));
    unit.configure(&format!(
        "terraform {{\nbefore_hook \"install\" {{\ncommands = [\"plan\"]\nexecute = {install}\n}}\n}}"
    ));
    let link = unit.path("links/terraform");
    machine.install(&["1.5.7"]);
    for variable in [AUTO, ("TF_ENGINE_VERSION", ""), ("TG_EXPERIMENTAL_ENGINE", "false")] {
        let outcome = terragrunt(&machine, &["plan"], &[("TG_TF_PATH", link.to_str().unwrap()), variable]);
        outcome.succeeded().printed("terraform 1.5.7: plan");
        machine.engine(&["prune", "1.10.0"]).succeeded();
    }
    // Another Terragrunt has checked only the Terraform on PATH.
    terragrunt(&machine, &["plan"], &[]).refused(UNKNOWN);
    machine.install(&["1.10.0"]);
    for outcome in through_the_link(&machine, &["plan"]) {
        outcome.failed().printed("(1.10.0) is not compatible").never_printed(": plan");
    }
}

#[test]
fn an_answer_that_terragrunt_asked_for_but_did_not_check_proves_nothing() {
    let machine = with_answering_releases();
    machine.unit.write("main.tf", ANY);
    // Terragrunt checks the Terraform on PATH, and the link is asked only by this command.
    machine.unit.configure("locals { unused = run_cmd(\"../links/terraform\", \"-version\") }");
    machine.unit.configure("terraform_version_constraint = lower(\"< 1.6\")");
    terragrunt(&machine, &["plan"], &[]).refused(UNKNOWN).printed("Terraform v1.10.0");
}

#[test]
fn a_link_reads_the_file_that_terragrunts_flag_names() {
    let machine = with_answering_releases();
    machine.unit.write("main.tf", ANY);
    let config = fs::read_to_string(machine.unit.path("unit/terragrunt.hcl")).unwrap();
    machine.unit.write("prod.hcl", &format!("{config}\nterraform_version_constraint = \"< 1.6\""));
    for outcome in through_the_link(&machine, &["plan", "--config", "prod.hcl"]) {
        outcome.succeeded().printed("terraform 1.5.7: plan");
    }
}

#[test]
fn an_autoinclude_wins_over_the_units_own_file() {
    let machine = machine();
    machine.unit.configure("terraform_version_constraint = \">= 1.0\"");
    let stack = "locals { tf = \"< 1.6\" }\nunit \"app\" {\nsource = \"../unit\"\npath = \"app\"\n\
                 autoinclude {\nterraform_version_constraint = local.tf\n}\n}\n";
    machine.unit.write("../live/terragrunt.stack.hcl", stack);
    let arguments = ["stack", "run", "plan", "--experiment", "stack-dependencies", "--working-dir", "../live"];
    terragrunt(&machine, &arguments, &[]).succeeded().printed("terraform 1.5.7: plan");
    let written = fs::read_to_string(machine.unit.path("live/.terragrunt-stack/app/terragrunt.autoinclude.hcl"));
    machine.unit.write("terragrunt.autoinclude.hcl", &written.unwrap());
    machine.engine_with(&["which"], &[AUTO]).succeeded().printed("/1.5.7/").printed("terragrunt.autoinclude.hcl:");
}

#[test]
fn a_scratch_folder_whose_name_starts_with_a_zero_gets_the_dependencys_pin() {
    let machine = with_dependencies("\"../a\"");
    machine.install(&["1.10.0"]);
    machine.unit.write("../.terraform-version", ">= 1.0");
    let state = machine.unit.path("a.tfstate");
    let backend = format!("# Generated by Terragrunt.\nterraform {{\nbackend \"local\" {{ path = {state:?} }}\n}}\n");
    // The pinned Terragrunt does not pad these names yet, so the test lays the folder out as 1.1.3 does.
    for folder in ["a/.terragrunt-cache/012345678", "a/.terragrunt-cache/000001234", "home/downloads/000001234"] {
        machine.unit.write(&format!("../{folder}/backend.tf"), &backend);
        let run = |program: &str| -> Outcome {
            let (scratch, own) = (machine.unit.path(folder), machine.unit.path("unit"));
            let script = format!("cd {scratch:?}; PWD={own:?} exec {program}");
            machine.command("/bin/sh".as_ref(), &["-c", &script], &[AUTO]).into()
        };
        run(&format!("{:?} which", built(ENGINE))).succeeded().printed("/1.5.1/");
        run("$SANDBOX/links/terraform init").succeeded();
        assert_eq!(fs::read_to_string(machine.unit.path("ran")).unwrap(), "1.5.1 init\n");
        fs::remove_file(machine.unit.path("ran")).unwrap();
    }
}

#[test]
fn which_and_install_take_the_tool_from_terraform_binary() {
    for config in ["terraform_binary = \"tofu\"", "include { path = \"../root.hcl\" }"] {
        let machine = machine();
        machine.mirror.publish("tofu", "1.9.3", &STRANGER);
        machine.unit.write("../root.hcl", "terraform_binary = \"/opt/bin/tofu\"");
        machine.unit.write("main.tf", "terraform { required_version = \"1.9.3\" }");
        machine.unit.configure(config);
        machine.engine_with(&["which"], &[AUTO]).succeeded().printed("/1.9.3/tofu\n");
        machine.engine(&["install"]).succeeded().printed("/1.9.3/tofu\n");
        machine.engine(&["install", "--tool", "terraform"]).succeeded().printed("/1.9.3/terraform\n");
    }
}

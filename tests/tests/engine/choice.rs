//! The tool that the user chose, with both installed.

use std::fs;

use end_to_end::terragrunt::{Unit, with_local_engine};
use end_to_end::{code_blocks, tool};

const TERRAFORM: &str = "Terraform has been successfully initialized";
const OPENTOFU: &str = "OpenTofu has been successfully initialized";

fn with_both() -> Unit {
    let unit = Unit::new("");
    unit.install("tofu");
    unit
}

fn lock_file(unit: &Unit, writer: &str) {
    unit.write(".terraform.lock.hcl", &format!("# This file is maintained automatically by \"{writer} init\".\n"));
}

#[test]
fn binary_beats_tool_which_beats_terragrunts_command_which_beats_the_default() {
    let tofu = format!("tool = \"terraform\"\nbinary = {:?}", tool("tofu"));
    for (meta, variables, expected) in [
        ("", &[][..], TERRAFORM),
        ("", &[("TG_TF_PATH", "tofu")], OPENTOFU),
        ("", &[("TF_ENGINE_TOOL", "opentofu"), ("TG_TF_PATH", "terraform")], OPENTOFU),
        ("tool = \"terraform\"", &[("TF_ENGINE_TOOL", "opentofu"), ("TG_TF_PATH", "tofu")], TERRAFORM),
        (&tofu, &[("TG_TF_PATH", "terraform")], OPENTOFU),
    ] {
        let unit = with_both();
        unit.set_meta(meta);
        unit.run_with(&["init"], variables).succeeded().printed(expected);
    }
}

#[test]
fn a_relative_binary_is_found_from_the_units_own_folder_wherever_its_copy_is() {
    let unit = with_both();
    unit.write_program("../tools/wrapper", r#"exec tofu "$@""#);
    unit.set_meta(r#"binary = "../tools/wrapper""#);
    unit.run(&["init"]).succeeded().printed(OPENTOFU);
    unit.run(&["init", "--download-dir", unit.path("home/downloads").to_str().unwrap()]).succeeded().printed(OPENTOFU);

    unit.set_meta(r#"binary = "../tools/absent""#);
    unit.run(&["init"]).failed().printed("tools/absent` is not an executable file");
}

#[test]
fn a_lock_file_of_the_other_tool_stops_the_run_until_the_switch_is_allowed() {
    for (writer, chosen, runs) in [("tofu", "terraform", TERRAFORM), ("terraform", "opentofu", OPENTOFU)] {
        let unit = with_both();
        lock_file(&unit, writer);
        unit.set_meta(&format!("tool = {chosen:?}"));
        let refusal = unit.run(&["init"]).failed().never_printed("Initializing");
        refusal.printed("provider addresses").printed("registry.opentofu.org").printed("allow_tool_switch");

        unit.set_meta(&format!("tool = {chosen:?}\nallow_tool_switch = true"));
        unit.run(&["init"]).succeeded().printed(runs);
    }
}

#[test]
fn a_wrapper_or_a_link_counts_as_the_tool_behind_it() {
    let unit = with_both();
    unit.write_program("../bin/wrapper", r#"exec tofu "$@""#);
    fs::remove_file(unit.path("bin/terraform")).unwrap();
    std::os::unix::fs::symlink("tofu", unit.path("bin/terraform")).unwrap();
    for binary in ["wrapper", "terraform"] {
        lock_file(&unit, "terraform");
        unit.engine(&["which", "--binary", binary], &[]).refused("but OpenTofu would run");
        lock_file(&unit, "tofu");
        unit.engine(&["which", "--binary", binary], &[]).succeeded();
    }
}

#[test]
fn which_says_what_would_run_and_why() {
    let unit = with_both();
    for (arguments, variables, program, reason) in [
        (&["which"][..], &[][..], "terraform", "Terraform is the default"),
        (&["which"], &[("TG_TF_PATH", "tofu")], "tofu", "TG_TF_PATH"),
        (&["which", "--tool", "opentofu"], &[("TF_ENGINE_TOOL", "terraform")], "tofu", "`tool` is OpenTofu"),
    ] {
        let said = unit.engine(arguments, variables).succeeded().printed(reason).stdout;
        assert_eq!(said.lines().next(), unit.path("bin").join(program).to_str());
    }
    assert_eq!(unit.engine(&["which", "--tool", "pulumi"], &[]).code, Some(2));
}

#[test]
fn every_printed_set_up_runs_terraform_even_if_the_variable_is_forgotten() {
    let help = Unit::new("").engine(&["--help"], &[]).succeeded().printed("TG_EXPERIMENTAL_ENGINE=1").stdout;
    let from_help = help[help.find("terraform_binary").unwrap()..=help.rfind('}').unwrap()].to_owned();
    let documents =
        ["README.md", "docs/engine.md", "docs/versions.md"].iter().flat_map(|document| code_blocks(document, "hcl"));
    for set_up in documents.chain([from_help]).filter(|block| block.contains("engine {")) {
        let unit = with_both();
        unit.write("terragrunt.hcl", &with_local_engine(&set_up));
        let forgotten = unit.command(&["init"], &[("TG_EXPERIMENTAL_ENGINE", "false")]).run().unwrap();
        end_to_end::Outcome::from(forgotten).succeeded().printed(TERRAFORM).never_printed("Skipping verification");
    }
}

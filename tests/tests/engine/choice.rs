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
fn a_unit_that_shows_opentofu_is_refused_until_something_settles_its_tool() {
    let include = "include { path = \"../root.hcl\" }";
    for (config, file, flag, sign) in [
        ("terraform_binary = \"tofu\"", "", "", "`terraform_binary` at"),
        (include, "", "", "root.hcl:1 names OpenTofu"),
        ("terraform_binary = lower(\"TOFU\")", "", "", "may name OpenTofu"),
        ("include { path = lower(\"../root.hcl\") }", "", "", "may set `terraform_binary` to OpenTofu"),
        ("", "", "--tf-path=tofu", "`--tf-path` names OpenTofu"),
        ("", "extra.tofu", "", "extra.tofu holds code"),
        ("terraform { source = \"../module\" }", "../module/extra.tofu", "", "extra.tofu holds code"),
        ("", "../.opentofu-version", "", ".opentofu-version:1 names a version of OpenTofu"),
    ] {
        let unit = with_both();
        unit.write("../root.hcl", "terraform_binary = \"tofu\"");
        unit.configure(config);
        if !file.is_empty() {
            unit.write(file, if file.ends_with("tofu") { "" } else { "1.11.5" });
        }
        let arguments = Vec::from_iter(["init", flag].into_iter().filter(|word| !word.is_empty()));
        unit.run(&arguments).failed().never_printed("Initializing").printed(sign).printed("Set `tool`");
        unit.run_with(&arguments, &[("TF_ENGINE_TOOL", "opentofu")]).succeeded().printed(OPENTOFU);
    }
}

#[test]
fn each_way_to_settle_on_terraform_outweighs_the_signs_of_opentofu() {
    let hosts = "provider \"registry.terraform.io/acme/null\" {\n  version = \"1.0.0\"\n}\n";
    for (file, text, variable) in [
        ("", "", "TF_ENGINE_BINARY"),
        ("", "", "TG_TF_PATH"),
        ("terragrunt.hcl", "terraform_binary = \"terraform\"", ""),
        (".terraform.lock.hcl", "# This file is maintained automatically by \"terraform init\".\n", ""),
        (".terraform.lock.hcl", hosts, ""),
        ("extra.tf", "", ""),
    ] {
        let unit = with_both();
        unit.write("extra.tofu", "");
        match file {
            "" => {}
            "terragrunt.hcl" => unit.configure(text),
            _ => unit.write(file, text),
        }
        let variable = if variable.is_empty() { "UNUSED" } else { variable };
        unit.run_with(&["init"], &[(variable, "terraform")]).succeeded().printed(TERRAFORM);
    }
    // Where OpenTofu is not installed, Terragrunt asks for Terraform by default. That settles nothing.
    let unit = Unit::new("");
    unit.write("extra.tofu", "");
    unit.run(&["init"]).failed().printed("Set `tool`");
    unit.run(&["init", "--tf-path", "terraform"]).succeeded().printed(TERRAFORM);
}

#[test]
fn a_lock_file_without_a_header_belongs_to_the_tool_of_its_hosts() {
    for (host, other, own, runs) in [
        ("registry.opentofu.org", "terraform", "opentofu", OPENTOFU),
        ("registry.terraform.io", "opentofu", "terraform", TERRAFORM),
    ] {
        let unit = with_both();
        unit.write(".terraform.lock.hcl", &format!("provider \"{host}/acme/null\" {{\n  version = \"1.0.0\"\n}}\n"));
        let refusal = unit.run_with(&["init"], &[("TF_ENGINE_TOOL", other)]).failed().never_printed("Initializing");
        refusal.printed("has no header");
        unit.run_with(&["init"], &[("TF_ENGINE_TOOL", own)]).succeeded().printed(runs);
    }
}

#[test]
fn a_binary_that_terragrunt_has_not_checked_must_satisfy_the_units_constraint() {
    // Terragrunt checks OpenTofu 1.11.5, and the engine would run Terraform 1.5.7.
    let unit = with_both();
    unit.configure("terraform_version_constraint = get_env(\"WANTED\")");
    let refusal = unit.run_with(&["init"], &[("WANTED", ">= 1.6")]).failed().never_printed("Initializing");
    refusal.printed("is version 1.5.7, but `terraform_version_constraint`");
    unit.run_with(&["init"], &[("WANTED", ">= 1.5")]).succeeded().printed(TERRAFORM);

    // No Terragrunt checks the TG_TF_PATH that `exec` reads.
    let engine = end_to_end::built(end_to_end::terragrunt::ENGINE);
    let exec = unit.program(&engine, &["exec", "--", "init"], &[("WANTED", ">= 1.6"), ("TG_TF_PATH", "terraform")]);
    end_to_end::Outcome::from(exec).failed().never_printed("Initializing").printed("is version 1.5.7");
}

#[test]
fn under_an_unknown_constraint_a_binary_on_path_runs_only_if_terragrunt_has_checked_it() {
    // Terragrunt checks OpenTofu 1.11.5, and the engine would run Terraform 1.5.7.
    let unit = with_both();
    unit.configure("terraform_version_constraint = lower(get_env(\"WANTED\"))");
    unit.write(".tool-versions", "terraform system");
    for version in ["", "auto"] {
        let refusal = unit.run_with(&["init"], &[("WANTED", ">= 1.6"), ("TF_ENGINE_VERSION", version)]).failed();
        refusal.never_printed("Initializing").printed("cannot tell whether the unit allows");
    }
    for variable in ["TG_TF_PATH", "TF_ENGINE_BINARY"] {
        unit.run_with(&["init"], &[("WANTED", ">= 1.5"), (variable, "terraform")]).succeeded().printed(TERRAFORM);
    }
}

#[test]
fn a_tf_path_flag_that_names_another_program_is_no_sign_of_opentofu() {
    let unit = with_both();
    let engine = end_to_end::built(end_to_end::terragrunt::ENGINE);
    unit.write_program("../bin/wrapper", &format!("exec {engine:?} exec -- \"$@\""));
    unit.run(&["init", "--tf-path", "wrapper"]).succeeded().printed(TERRAFORM);

    let hook = format!("commands = [\"init\"]\nexecute = [{engine:?}, \"which\"]");
    unit.configure(&format!("terraform {{\nbefore_hook \"which\" {{\n{hook}\n}}\n}}"));
    unit.write("extra.tofu", "");
    unit.run(&["init", "--tf-path", "terraform"]).succeeded().printed("this is the first on PATH");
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
    let documents = ["README.md", "docs/engine.md", "docs/reference/engine.md"]
        .iter()
        .flat_map(|document| code_blocks(document, "hcl"));
    for set_up in documents.chain([from_help]).filter(|block| block.contains("engine {")) {
        let unit = with_both();
        unit.write("terragrunt.hcl", &with_local_engine(&set_up));
        let forgotten = unit.command(&["init"], &[("TG_EXPERIMENTAL_ENGINE", "false")]).run().unwrap();
        end_to_end::Outcome::from(forgotten).succeeded().printed(TERRAFORM).never_printed("Skipping verification");
    }
}

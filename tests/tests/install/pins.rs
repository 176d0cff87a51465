//! One pin decides, through Terragrunt, `install`, `which` and a link alike.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::{ENGINE, engine_block};
use end_to_end::{Outcome, built, tool};

use crate::Machine;

pub const AUTO: (&str, &str) = ("TF_ENGINE_VERSION", "auto");
pub const ANY: &str = "terraform { required_version = \">= 1.0\" }";

/// With links in `links`, and a Terraform on PATH that only answers Terragrunt's probe.
pub fn machine() -> Machine {
    let machine = Machine::with(&["1.4.0", "1.5.7", "1.8.2", "1.8.5", "1.9.3", "1.9.4-rc1", "1.10.0"]);
    machine.unit.write_program("../bin/terraform", "echo 'Terraform v1.5.7'");
    fs::create_dir(machine.unit.path("links")).unwrap();
    for name in ["terraform", "tofu"] {
        symlink(built(ENGINE), machine.unit.path("links").join(name)).unwrap();
    }
    machine
}

pub fn terragrunt(machine: &Machine, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
    machine.command(&machine.unit.terragrunt, arguments, &[&[AUTO], variables].concat()).into()
}

pub fn link(machine: &Machine, name: &str) -> Outcome {
    machine.command(&machine.unit.path("links").join(name), &["plan"], &[]).into()
}

#[track_caller]
pub fn assert_decides(machine: &Machine, version: &str, place: &str) {
    machine.engine_with(&["which"], &[AUTO]).succeeded().printed(&format!("/{version}/")).printed(place);
    assert_eq!(machine.install(&[]), version);
    let ran = format!("terraform {version}: plan");
    link(machine, "terraform").succeeded().printed(&ran);
    terragrunt(machine, &["plan"], &[]).succeeded().printed(&ran).never_printed("warning");
}

/// The unit depends on `a` and `c`, which have no cache. Each run of the real Terraform is noted in `ran`.
pub fn with_dependencies(path_of_a: &str) -> Machine {
    let machine = machine();
    let (unit, real) = (&machine.unit, tool("terraform"));
    for version in ["1.5.1", "1.5.2", "1.5.3"] {
        let script = format!("#!/bin/sh\necho {version} $1 >>$SANDBOX/ran\nexec {real:?} \"$@\"\n");
        let archive = zip("terraform", script.as_bytes(), 0);
        machine.mirror.publish_archive("terraform", version, &format!("{NATIVE}.zip"), archive, &STRANGER);
    }
    for (name, version) in [("a", "1.5.1"), ("c", "1.5.3")] {
        let state = unit.path(&format!("{name}.tfstate"));
        let outputs =
            r#"{"version": 4, "serial": 1, "lineage": "l", "outputs": {"x": {"value": "x", "type": "string"}}}"#;
        fs::write(&state, outputs).unwrap();
        let config = format!(
            "terraform {{ source = \"../modules//{name}\" }}\nremote_state {{\nbackend = \"local\"\n\
             generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\nconfig = {{ path = {state:?} }}\n}}\n"
        );
        unit.write(&format!("../{name}/terragrunt.hcl"), &(config + &engine_block(&built(ENGINE), "")));
        unit.write(&format!("../modules/{name}/main.tf"), &format!("terraform {{ required_version = {version:?} }}"));
    }
    unit.configure(&format!("dependency \"a\" {{ config_path = {path_of_a} }}"));
    unit.configure("dependency \"c\" { config_path = \"../c\" }");
    unit.configure("inputs = { a = dependency.a.outputs.x, c = dependency.c.outputs.x }");
    unit.write(".terraform-version", "1.5.2");
    machine
}

#[test]
fn a_dependency_without_a_cache_is_read_with_its_own_pin() {
    let machine = with_dependencies("\"../a\"");
    let unit = &machine.unit;
    let (link, downloads) = (unit.path("links/terraform"), unit.path("home/downloads"));
    let through_link = [("TG_TF_PATH", link.to_str().unwrap()), ("TG_EXPERIMENTAL_ENGINE", "false")];
    let own_folder = unit.path("unit");
    for variables in [&[][..], &through_link] {
        for arguments in [&["plan"][..], &["plan", "--download-dir", downloads.to_str().unwrap()]] {
            let variables = [variables, &[("PWD", own_folder.to_str().unwrap())]].concat();
            terragrunt(&machine, arguments, &variables).succeeded();
            let ran = fs::read_to_string(unit.path("ran")).unwrap();
            assert!(["1.5.1 output", "1.5.3 output", "1.5.2 plan"].iter().all(|line| ran.contains(line)), "{ran}");
            fs::remove_file(unit.path("ran")).unwrap();
        }
    }
}

#[test]
fn terragrunts_constraint_counts_wherever_it_is_written() {
    let root = "locals {\n  minor = \"1.5\"\n}\nterraform_version_constraint = \"= ${local.minor}.7\"";
    let exposed = "include \"root\" {\npath = \"${get_terragrunt_dir()}/../root.hcl\"\nexpose = true\n}\n\
                   terraform_version_constraint = \"~> ${include.root.locals.minor}.0\"";
    for (config, place) in [
        ("terraform_version_constraint = \"= 1.5.7\"", "terragrunt.hcl:7"),
        ("include { path = \"../root.hcl\" }", "root.hcl:2"),
        ("include \"root\" { path = find_in_parent_folders(\"root.hcl\") }", "root.hcl:2"),
        (exposed, "root.hcl:2"),
    ] {
        let machine = machine();
        machine.unit.write("main.tf", ANY);
        machine.unit.write("../root.hcl", root);
        machine.unit.configure(config);
        assert_decides(&machine, "1.5.7", place);
    }
}

#[test]
fn a_local_source_and_a_generated_file_count_before_there_is_a_working_copy() {
    let machine = machine();
    machine.unit.write("../modules/app/versions.tf", "terraform { required_version = \"< 1.9\" }");
    machine.unit.configure(
        "terraform { source = \"../modules//app\" }\ngenerate \"pin\" {\npath = \"pin.tf\"\nif_exists = \"overwrite\"\n\
         contents = <<E\nterraform { required_version = \"!= 1.8.5\" }\n# ${get_env(\"HOME\")}\nE\n}",
    );
    assert_decides(&machine, "1.8.2", "app/versions.tf:1");
}

#[test]
fn a_shared_download_folder_lends_no_other_units_pin() {
    for (path_of_a, downloads, root) in [
        ("lower(\"../A\")", "home/downloads", ""),
        ("\"../a\"", ".terragrunt-cache", "remote_state { config = { path = \"root.tfstate\" } }"),
        ("\"../a\"", "unit/.terragrunt-cache", ""),
    ] {
        let machine = with_dependencies(path_of_a);
        machine.unit.write("../terragrunt.hcl", &format!("{root}\nterraform_version_constraint = \"1.5.2\""));
        let (own, downloads) = (machine.unit.path("unit"), machine.unit.path(downloads));
        let arguments = ["plan", "--download-dir", downloads.to_str().unwrap()];
        terragrunt(&machine, &arguments, &[("PWD", own.to_str().unwrap())]).succeeded();
        let ran = fs::read_to_string(machine.unit.path("ran")).unwrap();
        assert!(ran.contains("1.5.1 output") && ran.contains("1.5.3 output") && !ran.contains("1.5.2 output"), "{ran}");
    }
}

#[test]
fn a_dependencys_unread_remote_source_is_warned_of_unless_its_version_is_exact() {
    let machine = with_dependencies("\"../a\"");
    for (name, constraint) in [("a", "<= 1.5.1"), ("c", "1.5.3")] {
        let path = machine.unit.path(name).join("terragrunt.hcl");
        let remote = format!("git::file://{}", machine.unit.path("modules").display());
        let config = fs::read_to_string(&path).unwrap().replace("../modules", &remote);
        fs::write(path, format!("{config}\nterraform_version_constraint = {constraint:?}")).unwrap();
    }
    let outcome = terragrunt(&machine, &["plan"], &[]).succeeded().printed("a/terragrunt.hcl:1. The version");
    outcome.never_printed("c/terragrunt.hcl:1. The version");
}

#[test]
fn only_terragrunts_own_numbered_folder_is_a_dependencys() {
    let machine = with_dependencies("\"../a\"");
    let (own, backend) = (machine.unit.path("unit"), "terraform {\nbackend \"local\" { path = \"other\" }\n}");
    let which = |name: &str| -> Outcome {
        let folder = machine.unit.path("plain").join(name);
        let script = format!("cd {folder:?}; PWD={own:?} exec {:?} which", built(ENGINE));
        machine.command("/bin/sh".as_ref(), &["-c", &script], &[AUTO]).into()
    };
    machine.unit.write("../plain/.terraform-version", "1.8.2");
    for name in ["01", "7", "20240101"] {
        machine.unit.write(&format!("../plain/{name}/main.tf"), backend);
        which(name).succeeded().printed("/1.8.2/");
    }
    machine.unit.write("../plain/847623562/backend.tf", &format!("# Generated by Terragrunt.\n{backend}"));
    fs::remove_file(own.join("terragrunt.hcl")).unwrap();
    which("847623562").refused("cannot tell whose outputs");
    machine.unit.write("../plain/847623562/.terraform-version", "1.5.7");
    which("847623562").succeeded().printed("/1.5.7/");
}

#[test]
fn a_file_of_another_name_counts() {
    let machine = machine();
    let own = machine.unit.path("unit");
    machine.unit.write("main.tf", ANY);
    let config = fs::read_to_string(own.join("terragrunt.hcl")).unwrap();
    machine.unit.write("prod.hcl", &format!("{config}\nterraform_version_constraint = \"< 1.6\""));
    let variables = [("PWD", own.to_str().unwrap()), ("TG_CONFIG", "prod.hcl")];
    terragrunt(&machine, &["plan"], &variables).succeeded().printed("terraform 1.5.7: plan");
    for _ in ["with terragrunt.hcl beside it", "without"] {
        terragrunt(&machine, &["plan", "--config", "prod.hcl"], &[]).succeeded().printed("terraform 1.5.7: plan");
        let _ = fs::remove_file(own.join("terragrunt.hcl"));
    }
}

#[test]
fn what_can_be_read_counts_and_the_rest_is_warned_of() {
    let generate = |contents: &str| {
        format!("locals {{ tf = \"< 1.6\" }}\ngenerate \"v\" {{\npath = \"v.tf\"\ncontents = <<E\n{contents}\nE\n}}")
    };
    let pin = "terraform {\nrequired_version = \"${local.tf}\"\n}";
    let beside = |computed: &str| generate(&format!("provider \"aws\" {{\n{computed}\n}}\n{pin}"));
    let source = "terraform { source = lower(\"../m\") }";
    for (config, required, version, warning) in [
        (beside("region = \"${get_env(\"R\")}\""), ">= 1.0", "1.5.7", None),
        (beside("%{ if true }\nregion = \"x\"\n%{ endif }"), ">= 1.0", "1.5.7", None),
        (beside("allowed = ${jsonencode([1])}"), ">= 1.0", "1.5.7", None),
        (generate(&format!("{pin}\nbroken {{")), "< 1.6", "1.5.7", Some("cannot be read in full")),
        (generate(&format!("%{{ if true }}\n{pin}\n%{{ endif }}")), ">= 1.0", "1.10.0", Some("`contents`")),
        (generate("terraform { required_version = \"${get_env(\"V\")}\" }"), ">= 1.0", "1.10.0", Some("`contents`")),
        (source.into(), ">= 1.0", "1.10.0", Some("`lower()` is not evaluated")),
        (source.into(), "1.8.2", "1.8.2", None),
        ("terraform_version_constraint = \">= 0.12.0-beta1, < 1.6\"".into(), ">= 1.0", "1.5.7", None),
        ("terraform_version_constraint = \"<= 1.8.5-rc1\"".into(), ">= 1.0", "1.8.2", None),
    ] {
        let machine = machine();
        machine.unit.write("main.tf", &format!("terraform {{ required_version = {required:?} }}"));
        machine.unit.write("../root.hcl", "terraform_version_constraint = \"= 1.5.7\"");
        machine.unit.configure(&config);
        let outcome = machine.engine_with(&["which"], &[AUTO]).succeeded().printed(&format!("/{version}/"));
        assert_eq!(outcome.stderr.contains(warning.unwrap_or("warning")), warning.is_some(), "{config}\n{outcome}");
    }
}

#[test]
fn one_constraint_may_have_1024_characters_wherever_it_is_written() {
    let machine = machine();
    for length in [1024, 1025] {
        let clauses = String::from_iter((0..90).map(|patch| format!(",!=1.0.{patch}")));
        let text = format!("<{:>width$}", format!("1.6{clauses}"), width = length - 1);
        machine.unit.write(".terraform-version", &text);
        for version in ["auto", &text] {
            let outcome = machine.engine_with(&["which"], &[("TF_ENGINE_VERSION", version)]);
            match length {
                1024 => outcome.succeeded().printed("/1.5.7/"),
                _ => outcome.refused("longer than 1024 characters"),
            };
        }
    }
}

#[test]
fn version_managers_files_count() {
    for (name, text, version, line) in [
        ("mise.toml", "[tools]\nterraform = \"1.8.2\"", "1.8.2", 2),
        (".mise.toml", "[tools]\nterraform = \"1.8\"", "1.8.5", 2),
        (".terraform-version", "min-required", "1.5.7", 1),
        (".terraform-version", "latest-stable", "1.10.0", 1),
        (".terraform-version", "latest:^1.9", "1.9.3", 1),
    ] {
        let machine = machine();
        machine.install(&["1.8.2"]);
        machine.unit.write("main.tf", "terraform { required_version = \">= 1.5\" }");
        machine.unit.write(&format!("../{name}"), text);
        assert_decides(&machine, version, &format!("{name}:{line}"));
    }
}

#[test]
fn a_unit_that_pins_only_opentofu_must_name_its_tool() {
    let machine = machine();
    machine.unit.write("main.tf", ANY);
    machine.unit.write(".opentofu-version", "1.8.1");
    let outcomes =
        [machine.engine(&["install"]), machine.engine_with(&["which"], &[AUTO]), terragrunt(&machine, &["plan"], &[])];
    for outcome in outcomes {
        outcome.refused(".opentofu-version:1 names a version of OpenTofu").printed("Set `tool`");
    }
    assert!(machine.mirror.take_requests().is_empty());
    link(&machine, "terraform").succeeded().printed("terraform 1.10.0: plan");
    assert_eq!(machine.install(&["--tool", "terraform"]), "1.10.0");
    machine.unit.write(".terraform-version", "1.5.7");
    assert_eq!(machine.install(&[]), "1.5.7");
}

#[test]
fn opentofus_language_block_counts() {
    let machine = machine();
    ["1.12.1", "1.13.0"].iter().for_each(|version| machine.mirror.publish("tofu", version, &STRANGER));
    machine.unit.write("main.tf", "terraform { required_version = \"1.5.7\" }");
    machine.unit.write("language.tf", "language {\n  compatible_with {\n    opentofu = \"~> 1.12.0\"\n  }\n}");
    let tofu = ("TF_ENGINE_TOOL", "opentofu");
    machine.engine_with(&["which"], &[AUTO, tofu]).succeeded().printed("language.tf:3");
    assert_eq!(machine.install(&["--tool", "opentofu"]), "1.12.1");
    link(&machine, "tofu").succeeded().printed("tofu 1.12.1: plan");
    terragrunt(&machine, &["plan"], &[tofu]).succeeded().printed("tofu 1.12.1: plan");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_within_four_times_the_file() {
    const SIZE: usize = 4 << 20;
    /// For the program's own data, in KiB.
    const BASE: usize = 8 << 10;

    let machine = machine();
    machine.unit.write("versions.tf", "terraform { required_version = \"1.5.7\" }");
    for (name, start, repeated, end) in [
        ("big.tf", "", "a=1\n", ""),
        ("big.tf", "terraform {\nrequired_providers {\n", "a=1\n", "}\n}"),
        ("big.tf", "a", " b", " {}"),
        ("big.tf.json", "{\"terraform\": [", "{},", "{}]}"),
    ] {
        machine.unit.write(name, &[start, &repeated.repeat(SIZE / repeated.len()), end].concat());
        let script = format!("ulimit -d {}; exec {:?} which", BASE + 4 * SIZE / 1024, built(ENGINE));
        Outcome::from(machine.command("/bin/sh".as_ref(), &["-c", &script], &[AUTO])).succeeded().printed("/1.5.7/");
        fs::remove_file(machine.unit.path("unit").join(name)).unwrap();
    }
}

#[test]
fn a_constraint_that_allows_only_prereleases_never_gets_a_release() {
    let machine = machine();
    machine.unit.configure("terraform_version_constraint = \"~> 1.9.4-rc1\"");
    machine.unit.write("main.tf", ANY);
    link(&machine, "terraform").refused("allows only prereleases");
    machine.unit.write("main.tf", "");
    machine.unit.write(".terraform-version", "1.9.4-rc1");
    link(&machine, "terraform").succeeded().printed("terraform 1.9.4-rc1: plan");
}

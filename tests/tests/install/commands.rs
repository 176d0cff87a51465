//! `install`, `which`, `list` and `exec`, and the engine under a tool's name.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::gpg::STRANGER;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built};

use crate::Machine;

fn link(machine: &Machine, name: &str, arguments: &[&str]) -> Outcome {
    let link = machine.unit.path("bin").join(name);
    let _ = symlink(built(ENGINE), &link);
    machine.command(&link, arguments, &[]).into()
}

#[test]
fn each_kind_of_request_gets_its_version() {
    for (request, expected) in
        [("v1.5.6", "1.5.6"), ("~> 1.5.0", "1.5.7"), ("latest", "1.10.0"), ("1.11.0-rc1", "1.11.0-rc1")]
    {
        let machine = Machine::with(&["1.5.6", "1.5.7", "1.10.0", "1.11.0-rc1", "1.12.0+ent"]);
        assert_eq!(machine.install(&[request]), expected);
    }
    let machine = Machine::with(&["1.5.7"]);
    machine.engine(&["install", ">= 2"]).refused("satisfies `>= 2`; the newest is 1.5.7");
    machine.engine(&["install", "1.5.8"]).refused("found no Terraform 1.5.8");
    assert_eq!(machine.engine(&["install", "1.5.7+ent"]).printed("never installed").code, Some(2));
}

#[test]
fn auto_fails_without_a_pin_and_says_how_to_pin_a_range() {
    let machine = Machine::with(&["1.5.6", "1.5.7"]);
    machine.engine(&["install"]).refused("nothing names a version of Terraform");
    machine.unit.write("main.tf", "terraform { required_version = \">= 1.5\" }");
    machine.engine(&["install"]).succeeded().printed("To pin this one, write 1.5.7 in .terraform-version");
    machine.unit.write("../.terraform-version", "1.5.6\r\n");
    assert_eq!(machine.install(&[]), "1.5.6");
    machine.engine(&["install", "auto"]).succeeded().never_printed("To pin this one");
}

#[test]
fn which_downloads_nothing_and_list_shows_what_is_there() {
    let machine = Machine::with(&["1.5.7"]);
    machine.mirror.publish("tofu", "1.8.1", &STRANGER);
    machine.unit.write(".terraform-version", "1.5.7");
    let which = machine.engine_with(&["which"], &[("TF_ENGINE_VERSION", "auto")]).succeeded();
    let which = which.printed(".terraform-version:1 asks for Terraform `1.5.7`; it would be installed first").stdout;
    assert_eq!((machine.engine(&["list"]).succeeded().stdout.len(), machine.mirror.take_requests().len()), (0, 0));

    machine.install(&[]);
    machine.install(&["--tool", "opentofu", "latest"]);
    let list = machine.engine(&["list"]).succeeded().stdout;
    let first =
        format!("terraform\t1.5.7\t{}\t{}\nopentofu\t1.8.1\t", STRANGER.fingerprint, which.lines().next().unwrap());
    assert!(list.starts_with(&first), "{list}");
}

#[test]
fn exec_passes_on_arguments_and_the_exit_code() {
    let machine = Machine::with(&["1.5.7"]);
    let variables = [("TF_ENGINE_VERSION", "1.5.7"), ("EXIT", "2")];
    for options in [&["exec"][..], &["exec", "--exit-code-file", "record"]] {
        let outcome = machine.engine_with(&[options, &["--", "plan", "--help", "a b"]].concat(), &variables);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), "terraform 1.5.7: plan --help a b\n"));
    }
    assert_eq!(fs::read_to_string(machine.unit.path("unit/record")).unwrap(), "2\n");
}

#[test]
fn a_link_acts_as_its_tool_at_the_folders_version_or_at_its_own() {
    let machine = Machine::with(&["1.5.7", "1.8.2"]);
    machine.mirror.publish("tofu", "1.8.1", &STRANGER);
    machine.unit.write(".tool-versions", "terraform 1.5.7\nopentofu 1.8.1\n");
    machine.unit.write("sub/.terraform-version", "1.8.2");
    for (name, arguments, expected) in [
        ("terraform", &["--version"][..], "terraform 1.5.7: --version\n"),
        ("terraform", &["-chdir=sub", "plan"], "terraform 1.8.2: -chdir=sub plan\n"),
        ("terraform1.8.2", &[], "terraform 1.8.2:\n"),
        ("tofu", &["list"], "tofu 1.8.1: list\n"),
        ("tofu1.8.1", &["plan"], "tofu 1.8.1: plan\n"),
    ] {
        assert_eq!(link(&machine, name, arguments).succeeded().stdout, expected);
    }
}

#[test]
fn it_never_finds_itself_on_path_and_loops() {
    let machine = Machine::with(&[]);
    link(&machine, "terraform", &["plan"]).refused("and no other is on PATH");
    machine.engine(&["exec", "--", "plan"]).refused("and no other is on PATH");

    let path = format!("{}:{}", machine.unit.path("bin").display(), machine.unit.path("later").display());
    machine.unit.write_program("../later/terraform", "echo the next one");
    machine.engine_with(&["exec"], &[("PATH", &path)]).succeeded().printed("the next one");
    machine.unit.write_program("../later/terraform", &format!("exec {:?} exec", built(ENGINE)));
    machine.engine_with(&["exec"], &[("PATH", &path)]).refused("leads back to this engine");

    machine.unit.write(".terraform.lock.hcl", "# This file is maintained automatically by \"terraform init\".\n");
    machine.unit.write_program("wrapper", &format!("exec {:?} exec", built(ENGINE)));
    machine.engine_with(&["exec"], &[("TG_TF_PATH", "./wrapper")]).refused("cannot tell whether");
}

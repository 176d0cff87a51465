//! Pipes, encrypted files and binary files where a configuration should be, for the engine and for tfmesh.

use std::fs;

use duct::Expression;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built, wait_until};

use crate::Machine;

const AUTO: (&str, &str) = ("TF_ENGINE_VERSION", "auto");
const SOPS: &str = r#"{
	"data": "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]",
	"sops": {
		"mac": "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]",
		"version": "3.9.0"
	}
}"#;

/// Fails, where a plain run would hang.
fn ended(command: Expression) -> Outcome {
    let run = command.stdout_capture().stderr_capture().unchecked().start().unwrap();
    wait_until("the program has ended", || run.try_wait().unwrap().is_some());
    run.into_output().unwrap().into()
}

#[test]
fn a_fifo_is_named_and_never_opened() {
    for name in ["p.tf", "child/p.tf", ".terraform-version", ".terraform.lock.hcl", "root.hcl"] {
        let machine = Machine::with(&["1.5.7"]);
        // Beside an exact pin, the engine does not need the files that only narrow the version.
        let pin = if ["root.hcl", ".terraform-version"].contains(&name) { "~> 1.5" } else { "1.5.7" };
        let call = "module \"child\" {\n source = \"./child\"\n}\n";
        machine.unit.write("main.tf", &format!("terraform {{\n required_version = \"{pin}\"\n}}\n{call}"));
        machine.unit.write("child/main.tf", "");
        machine.unit.configure("include {\n path = \"root.hcl\"\n}");
        if name != "root.hcl" {
            machine.unit.write("root.hcl", "");
        }
        duct::cmd!("mkfifo", machine.unit.path("unit").join(name)).run().unwrap();
        for (program, arguments) in [(ENGINE, &["exec", "--", "plan"][..]), ("tfmesh", &["plan", "-r", "--lock"])] {
            ended(machine.command(&built(program), arguments, &[AUTO])).refused(name).printed("not a regular file");
        }
    }
}

#[test]
fn a_fifo_is_refused_before_terraform_or_terragrunt_waits_for_it() {
    let machine = Machine::with(&[]);
    machine.unit.install("terraform");
    machine.engine(&["link", "../links"]).succeeded();
    let link = machine.unit.path("links/terraform");
    duct::cmd!("mkfifo", machine.unit.path("unit/p.tf")).run().unwrap();
    for command in [
        machine.command(&built(ENGINE), &["exec", "--", "plan"], &[]),
        machine.command(&link, &["plan"], &[]),
        machine.command(&machine.unit.terragrunt, &["plan"], &[("TG_TF_PATH", link.to_str().unwrap())]),
    ] {
        ended(command).refused("p.tf").printed("not a regular file");
    }
}

#[test]
fn a_fifo_in_a_setting_is_named_and_the_shells_own_pipe_is_read() {
    let machine = Machine::with(&["1.5.7"]);
    duct::cmd!("mkfifo", machine.unit.path("unit/pipe")).run().unwrap();
    let install = ["install", "1.5.7", "--signing-key", "pipe"];
    ended(machine.command(&built(ENGINE), &install, &[])).refused("not a regular file");
    let script = format!("cat ../key.asc | {:?} install 1.5.7 --signing-key /dev/stdin", built(ENGINE));
    ended(machine.command("/bin/sh".as_ref(), &["-c", &script], &[])).succeeded();

    let init = |settings| {
        let variables = [("TF_ENGINE_VERSION", "1.5.7"), ("TF_CLI_CONFIG_FILE", settings)];
        ended(machine.command(&built(ENGINE), &["exec", "--", "init"], &variables)).succeeded()
    };
    init("pipe").printed("not a regular file");
    init("/dev/null").never_printed("not a regular file");
}

#[test]
fn an_encrypted_or_binary_file_is_named_with_the_true_cause() {
    let compressed = duct::cmd!("gzip").stdin_bytes("locals {}\n").stdout_capture().run().unwrap().stdout;
    let utf16 = Vec::from_iter("locals {}\n".encode_utf16().flat_map(u16::to_be_bytes));
    let machine = Machine::with(&["1.5.7"]);
    machine.unit.write("main.tf", "terraform {\n required_version = \"~> 1.5\"\n}\n");
    machine.unit.write("terragrunt.hcl", "include {\n path = \"root.hcl\"\n}\n");
    machine.unit.write("root.hcl", "");
    for (bytes, cause) in [
        (&b"\0GITCRYPT\0\x9c\x01\xf3 nonce and text"[..], "encrypted with git-crypt"),
        (SOPS.as_bytes(), "encrypted with sops"),
        (b"age-encryption.org/v1\n-> X25519 AAAA\n", "encrypted with age"),
        (b"$ANSIBLE_VAULT;1.1;AES256\n3030\n", "encrypted with Ansible Vault"),
        (&compressed, "binary"),
        (b"\0\0\0\0\0\0\0\0", "binary"),
        (b"A\0\x9c\x01\xf3\x02\x88\x10", "binary"),
        (&utf16, "UTF-16"),
    ] {
        for name in ["root.hcl", "p.tf", "secrets.hcl"] {
            let (path, message) = (machine.unit.path("unit").join(name), format!("{name}:1: the file is {cause}"));
            fs::write(&path, bytes).unwrap();
            ended(machine.command(&built("tfmesh"), &["plan", "-r"], &[])).refused(&message);
            match machine.engine_with(&["which"], &[AUTO]) {
                // No unit reads this file.
                outcome if name == "secrets.hcl" => outcome.succeeded(),
                outcome => outcome.refused(&message),
            };
            if name == "secrets.hcl" {
                ended(machine.command(&built("tfmesh"), &["plan", "-r", "--lock", "--exclude", name], &[])).succeeded();
            }
            fs::write(&path, "").unwrap();
        }
    }
}

//! Nobody reads stdout or stderr any more, as under `2>&1 | head`.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use end_to_end::built;
use end_to_end::gpg::STRANGER;
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::ENGINE;

use crate::Machine;

fn exit_code_unread(machine: &Machine, program: &Path, arguments: &[&str]) -> Option<i32> {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let command = machine.command(program, arguments, &[("TF_ENGINE_VERSION", "auto")]);
    command.stderr_to_stdout().stdout_file(writer).unchecked().run().unwrap().status.code()
}

#[test]
fn each_command_does_its_work_and_exits_with_its_true_result() {
    let machine = Machine::with(&["1.5.7"]);
    machine.unit.write(".terraform-version", "1.5.7");
    for (arguments, code) in [
        (&["--help"][..], 0),
        (&["--version"], 0),
        (&["licenses"], 0),
        (&["install"], 0),
        (&["which"], 0),
        (&["list"], 0),
        (&["install", "1.5.8"], 1),
        (&["--no-such-option"], 2),
        (&[], 2),
    ] {
        assert_eq!(exit_code_unread(&machine, &built(ENGINE), arguments), Some(code), "{arguments:?}");
    }
    machine.engine(&["list"]).succeeded().printed("terraform\t1.5.7");
}

#[test]
fn the_tool_is_installed_and_its_exit_code_is_passed_on() {
    for arguments in [&["exec"][..], &["exec", "--exit-code-file", "record"], &["plan"]] {
        let machine = Machine::with(&[]);
        // It prints nothing, since what a closed pipe does to the tool is not up to the engine.
        let archive = zip("terraform", b"#!/bin/sh\nexit 7\n", 0);
        machine.mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), archive, &STRANGER);
        machine.unit.write(".terraform-version", "1.5.7");
        let name = if arguments[0] == "exec" { ENGINE } else { "terraform" };
        let link = machine.unit.path("bin").join(name);
        symlink(built(ENGINE), &link).unwrap();

        assert_eq!(exit_code_unread(&machine, &link, arguments), Some(7), "{arguments:?}");
    }
}

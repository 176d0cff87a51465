//! Watching an engine from the outside.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use duct::Handle;
use end_to_end::terragrunt::Unit;
use end_to_end::wait_until;
use rustix::process::Pid;

/// As a shell starts it, so that its group can be signalled.
pub fn start_in_own_group(unit: &Unit, arguments: &[&str]) -> Handle {
    let command = unit.command(arguments, &[]).before_spawn(|command| {
        command.process_group(0);
        Ok(())
    });
    command.start().unwrap()
}

pub fn pid_of(process: &Handle) -> Pid {
    Pid::from_raw(process.pids()[0].try_into().unwrap()).unwrap()
}

/// What a script wrote to `$SANDBOX/name`, or nothing yet.
pub fn recorded(unit: &Unit, name: &str) -> String {
    fs::read_to_string(unit.path(name)).unwrap_or_default()
}

pub fn recorded_pid(unit: &Unit, name: &str) -> Pid {
    Pid::from_raw(recorded(unit, name).trim().parse().unwrap()).unwrap()
}

/// A zombie counts as gone, since a container may have no init to collect it.
pub fn is_running(process: Pid) -> bool {
    // Tests ask many times a second, and on Linux `ps` reads every process.
    if cfg!(target_os = "linux") {
        let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_nonzero()));
        return status.is_ok_and(|status| !status.contains("\nState:\tZ"));
    }
    let state = duct::cmd!("ps", "-o", "stat=", "-p", process.as_raw_nonzero().to_string()).unchecked().read().unwrap();
    !state.is_empty() && !state.trim().starts_with('Z')
}

/// Waits until every process that a script listed in `$SANDBOX/name` has exited.
pub fn wait_until_all_exit(unit: &Unit, name: &str) {
    let listed = recorded(unit, name);
    assert!(!listed.trim().is_empty(), "no process is listed in {name}");
    for id in listed.split_whitespace() {
        wait_until(&format!("process {id} of {name} exits"), || {
            !is_running(Pid::from_raw(id.parse().unwrap()).unwrap())
        });
    }
}

pub fn socket_folders(unit: &Unit) -> Vec<PathBuf> {
    let entries = fs::read_dir(unit.path("tmp")).unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("tf-engine-"));
    folders.map(|entry| entry.path()).collect()
}

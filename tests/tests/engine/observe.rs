//! Watching an engine from the outside.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use duct::Handle;
use end_to_end::terragrunt::Unit;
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
    let state = duct::cmd!("ps", "-o", "stat=", "-p", process.as_raw_nonzero().to_string()).unchecked().read().unwrap();
    !state.is_empty() && !state.trim().starts_with('Z')
}

pub fn socket_folders(unit: &Unit) -> Vec<PathBuf> {
    let entries = fs::read_dir(unit.path("tmp")).unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("tf-engine-"));
    folders.map(|entry| entry.path()).collect()
}

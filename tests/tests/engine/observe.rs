//! Watching an engine from the outside.

use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use end_to_end::terragrunt::Unit;
use rustix::process::Pid;

/// The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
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

//! However an apply is stopped, real Terraform saves its state to a slow, locking backend and frees the lock.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use end_to_end::server::{Reply, Server};
use end_to_end::terminal::Dialogue;
use end_to_end::terragrunt::Unit;
use end_to_end::{Outcome, wait_until};
use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

use crate::observe::{
    is_running, pid_of, recorded, recorded_pid, socket_folders, start_in_own_group, wait_until_all_exit,
};

/// The first resource exists only in Terraform's memory while the second hangs.
const RESOURCES: &str = r#"
resource "terraform_data" "made" {
  input = "must not be lost"
}

resource "terraform_data" "hanging" {
  depends_on = [terraform_data.made]
  provisioner "local-exec" {
    command = <<-SH
      ps -o ppid= -p $PPID >$SANDBOX/worker
      ps -o ppid= -p $(cat $SANDBOX/worker) >$SANDBOX/guardian
      pgrep -P $(cat $SANDBOX/worker) >$SANDBOX/children
      echo started >$SANDBOX/events
      while [ -d $SANDBOX ]; do sleep 0.1; done
    SH
  }
}
"#;

#[derive(Default)]
struct Backend {
    is_locked: bool,
    state: Vec<u8>,
    /// While this is set, a write of the state gets no answer.
    is_stalled: bool,
    has_begun_write: bool,
}

struct Apply {
    unit: Unit,
    backend: Arc<Mutex<Backend>>,
}

impl Apply {
    fn new() -> Self {
        let backend = Arc::new(Mutex::new(Backend::default()));
        let shared = backend.clone();
        let server = Server::start(move |request| {
            if request.method == "POST" {
                shared.lock().unwrap().has_begun_write = true;
                wait_until("the backend answers again", || !shared.lock().unwrap().is_stalled);
                // Long enough for a second interrupt to abort it.
                sleep(Duration::from_millis(600));
            }
            let mut backend = shared.lock().unwrap();
            match request.method.as_str() {
                "LOCK" if backend.is_locked => return Reply::new(423, "{}"),
                "LOCK" => backend.is_locked = true,
                "UNLOCK" => backend.is_locked = false,
                "POST" => backend.state.clone_from(&request.body),
                _ => return Reply::new(200, backend.state.clone()),
            }
            Reply::new(200, "")
        });
        let addresses =
            ["address", "lock_address", "unlock_address"].map(|name| format!("{name} = {:?}\n", server.url));
        let unit = Unit::new(&format!("terraform {{\nbackend \"http\" {{\n{}}}\n}}\n{RESOURCES}", addresses.concat()));
        Self { unit, backend }
    }

    fn wait_until_it_hangs(&self) {
        wait_until("the second resource hangs", || recorded(&self.unit, "events") == "started\n");
        let backend = self.backend.lock().unwrap();
        assert!(backend.is_locked && !String::from_utf8_lossy(&backend.state).contains("must not be lost"));
    }

    fn assert_nothing_is_lost(&self) {
        for processes in ["guardian", "worker", "children"] {
            wait_until_all_exit(&self.unit, processes);
        }
        let backend = self.backend.lock().unwrap();
        assert!(String::from_utf8_lossy(&backend.state).contains("must not be lost"), "the state was not saved");
        assert!(!backend.is_locked, "the lock was not freed");
        wait_until("the socket is removed", || socket_folders(&self.unit).is_empty());
    }
}

fn stop_an_apply(stop: impl FnOnce(Pid)) -> Outcome {
    let apply = Apply::new();
    let terragrunt = start_in_own_group(&apply.unit, &["apply", "-auto-approve"]);
    apply.wait_until_it_hangs();
    stop(pid_of(&terragrunt));
    let outcome = Outcome::from(terragrunt.into_output().unwrap()).failed();
    apply.assert_nothing_is_lost();
    outcome.never_printed("Two interrupts received")
}

#[test]
fn sigint_to_the_group() {
    stop_an_apply(|terragrunt| kill_process_group(terragrunt, Signal::INT).unwrap()).printed("Interrupt received");
}

#[test]
fn sigterm_to_terragrunt() {
    stop_an_apply(|terragrunt| kill_process(terragrunt, Signal::TERM).unwrap()).printed("Interrupt received");
}

#[test]
fn sigterm_to_the_group() {
    stop_an_apply(|terragrunt| kill_process_group(terragrunt, Signal::TERM).unwrap()).printed("Interrupt received");
}

#[test]
fn sigkill_to_terragrunt() {
    stop_an_apply(|terragrunt| kill_process(terragrunt, Signal::KILL).unwrap());
}

#[test]
fn sigkill_to_the_group() {
    stop_an_apply(|terragrunt| kill_process_group(terragrunt, Signal::KILL).unwrap());
}

#[test]
fn ctrl_c_twice_on_a_terminal() {
    let apply = Apply::new();
    let command = apply.unit.program(&apply.unit.terragrunt, &["apply", "-auto-approve"], &[]);
    let mut terminal = Dialogue::on_terminal(&command);
    apply.wait_until_it_hangs();
    terminal.send("\x03");
    sleep(Duration::from_millis(100));
    assert_ne!(terminal.send("\x03").finish(), Some(0));
    apply.assert_nothing_is_lost();
}

#[test]
fn a_killed_engine() {
    for (process, was_interrupted) in [("guardian", false), ("worker", false), ("worker", true)] {
        let apply = Apply::new();
        let terragrunt = start_in_own_group(&apply.unit, &["apply", "-auto-approve"]);
        apply.wait_until_it_hangs();
        if was_interrupted {
            kill_process(pid_of(&terragrunt), Signal::TERM).unwrap();
            sleep(Duration::from_millis(100));
        }
        kill_process(recorded_pid(&apply.unit, process), Signal::KILL).unwrap();
        Outcome::from(terragrunt.into_output().unwrap()).failed();
        apply.assert_nothing_is_lost();
    }
}

/// Newer Terragrunt kills the process that it started 37 s after an interrupt, and exits. The pinned Terragrunt would
/// wait for ever, so the test sends that kill, and then ends Terragrunt's whole group as a CI job's time limit would.
#[test]
fn a_kill_in_the_middle_of_the_state_write() {
    for process in ["guardian", "worker"] {
        let apply = Apply::new();
        let terragrunt = start_in_own_group(&apply.unit, &["apply", "-auto-approve"]);
        apply.wait_until_it_hangs();
        *apply.backend.lock().unwrap() = Backend { is_locked: true, is_stalled: true, ..Backend::default() };
        kill_process_group(pid_of(&terragrunt), Signal::INT).unwrap();
        wait_until("Terraform writes its state", || apply.backend.lock().unwrap().has_begun_write);

        kill_process(recorded_pid(&apply.unit, process), Signal::KILL).unwrap();
        if process == "guardian" {
            let worker = recorded_pid(&apply.unit, "worker");
            wait_until("the worker leaves Terragrunt's group", || getpgid(Some(worker)) == Ok(worker));
            kill_process_group(pid_of(&terragrunt), Signal::KILL).unwrap();
        }
        Outcome::from(terragrunt.into_output().unwrap()).failed();
        assert!(!is_running(recorded_pid(&apply.unit, "guardian")));

        apply.backend.lock().unwrap().is_stalled = false;
        apply.assert_nothing_is_lost();
    }
}

#[test]
fn a_wrapper_that_dies_of_the_interrupt() {
    let apply = Apply::new();
    let wrapper = "import subprocess, sys; sys.exit(subprocess.Popen(['terraform'] + sys.argv[1:]).wait())";
    apply.unit.write_program("../bin/wrapper", &format!(r#"exec {:?} -c "{wrapper}" "$@""#, python()));
    apply.unit.set_meta("binary = \"wrapper\"\ntool = \"terraform\"");
    let terragrunt = start_in_own_group(&apply.unit, &["apply", "-auto-approve"]);
    apply.wait_until_it_hangs();
    kill_process(pid_of(&terragrunt), Signal::TERM).unwrap();
    Outcome::from(terragrunt.into_output().unwrap()).failed();
    apply.assert_nothing_is_lost();
}

fn python() -> String {
    duct::cmd!("python3", "-c", "import sys; print(sys.executable)").read().unwrap()
}

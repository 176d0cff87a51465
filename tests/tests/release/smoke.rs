//! A release runs what it signs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;

use end_to_end::gpg::STRANGER;
use end_to_end::release::{Desk, NATIVE, SIGNATURE, SUMS, VERSION, asset};
use end_to_end::{Outcome, built, tool, wait_until};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

const PRINT_VERSION: &str = r#"println!("tiny {}", env!("RELEASE_STAMP").split_once(' ').unwrap().1)"#;

/// A desk whose commit has this for the body of `main`, for this machine's platform alone.
fn desk_with_main(body: &str) -> Desk {
    let mut desk = Desk::new();
    fs::write(desk.path("clone/src/main.rs"), format!("fn main() {{ {body} }}")).unwrap();
    desk.commit_all();
    desk.pass(&["--platform", NATIVE, "--skip-tests"]);
    desk
}

/// `body` runs unless the version is asked for.
fn with_version(body: &str) -> String {
    format!("if std::env::args().len() > 1 {{ return {PRINT_VERSION}; }} {body}")
}

fn smoke(desk: &Desk) -> Outcome {
    desk.xtask(&["build", VERSION, "--commit", &desk.commit]).succeeded();
    desk.xtask(&["smoke", VERSION])
}

fn entry<'a>(report: &'a Value, platform: &str) -> &'a Value {
    report["platforms"].as_array().unwrap().iter().find(|entry| entry["platform"] == platform).unwrap()
}

/// Returns the script's path.
fn write_script(desk: &Desk, name: &str, script: &str) -> String {
    end_to_end::write_executable(&desk.path(name), format!("#!/bin/sh\n{script}\n"));
    desk.path(name).to_str().unwrap().to_owned()
}

#[test]
fn an_engine_that_aborts_or_only_prints_its_version_gets_no_signature() {
    for (body, cause) in
        [("std::process::abort()", "`--version` failed"), (PRINT_VERSION, "the plugin handshake failed")]
    {
        let desk = desk_with_main(body);
        let draft = desk.draft();
        desk.xtask(&["release", VERSION]).refused(cause).printed("==> smoke").never_printed("==> package");
        assert!(desk.repo.assets(draft).is_empty() && desk.writes().is_empty());
        assert!(!desk.dist().join(asset(SIGNATURE)).exists());
    }
}

#[test]
fn a_wrong_version_and_a_handshake_with_nothing_behind_it_fail() {
    smoke(&desk_with_main(r#"println!("tiny 1.2.3 (not a release build)")"#)).refused("release stamp is v1.2.3 commit");
    let deaf = r#"println!("1|1|unix|{}/absent|grpc", std::env::temp_dir().display()); loop { std::thread::park() }"#;
    smoke(&desk_with_main(&with_version(deaf))).refused("nothing listens at that address");
}

#[test]
fn an_engine_that_runs_nothing_or_hides_a_failure_fails() {
    let real = tool("terraform");
    for (script, cause) in [
        (format!("case $1 in -*) exec {real:?} \"$@\" ;; esac"), "wrote no state"),
        (format!("[ $1 = show ] || exec {real:?} \"$@\""), "did not print the value in the state"),
        (format!("{real:?} \"$@\" || true"), "succeeded with a broken configuration"),
    ] {
        // A Terraform that misbehaves looks, from outside, just like an engine that does.
        let mut desk = Desk::signed();
        desk.keep_on_path(&["terragrunt"]);
        write_script(&desk, "path/terraform", &script);
        desk.xtask(&["smoke", VERSION, "--platform", NATIVE]).refused(cause);
    }
}

#[test]
fn every_platform_is_run_or_named_with_the_reason() {
    let desk = Desk::signed();
    fs::set_permissions(desk.binary(NATIVE), fs::Permissions::from_mode(0o644)).unwrap();
    let report = desk.xtask(&["smoke", VERSION, "--json"]).succeeded().json();

    assert_eq!(report["platforms"].as_array().unwrap().len(), 7);
    let native = entry(&report, NATIVE);
    assert!(native["ran"] == "terragrunt" && native["reason"].is_null(), "{report}");
    let windows = entry(&report, "windows_amd64");
    assert!(windows["ran"].is_null() && windows["reason"].as_str().unwrap().contains("--emulate"), "{report}");
}

#[test]
fn a_terragrunt_that_ignores_the_engine_proves_nothing() {
    let desk = Desk::signed();
    let script = format!("unset TG_EXPERIMENTAL_ENGINE; exec {:?} \"$@\"", tool("terragrunt"));
    let terragrunt = write_script(&desk, "terragrunt", &script);
    desk.xtask(&["smoke", VERSION, "--platform", NATIVE, "--terragrunt", &terragrunt])
        .refused("the engine was not tested");
}

#[test]
fn a_named_terragrunt_that_does_not_run_is_a_failure() {
    Desk::signed().xtask(&["smoke", VERSION, "--terragrunt", "absent"]).refused("--terragrunt cannot be used");
}

#[test]
fn without_terragrunt_the_binary_is_only_started_and_it_says_so() {
    let mut desk = Desk::signed();
    desk.keep_on_path(&[]);
    desk.xtask(&["smoke", VERSION]).succeeded().printed(&format!("{NATIVE} only started: terragrunt is not installed"));
    let report = desk.xtask(&["smoke", VERSION, "--json", "--emulate"]).succeeded().json();
    assert_eq!(entry(&report, NATIVE)["ran"], "start");
    assert!(entry(&report, "windows_386")["reason"].as_str().unwrap().ends_with("wine is not on PATH"), "{report}");
}

#[test]
fn an_emulator_is_used_only_when_asked_and_its_failure_counts() {
    let mut desk = Desk::signed();
    desk.keep_on_path(&[]);
    write_script(&desk, "path/wine", r#"echo "wine was asked for $*"; exit 53"#);
    desk.xtask(&["smoke", VERSION]).succeeded().never_printed("wine was asked");
    desk.xtask(&["smoke", VERSION, "--emulate"]).refused("wine was asked for cmd /c engine.exe --version");
}

#[test]
fn running_nothing_fails_smoke_but_release_says_so_and_goes_on() {
    let mut desk = Desk::signed();
    desk.draft();
    desk.pass(&["--platform", "windows_386", "--skip-tests"]);
    desk.xtask(&["smoke", VERSION]).refused("could run none of the binaries");
    desk.xtask(&["release", VERSION])
        .succeeded()
        .printed("not checked: windows_386 not run: this machine is")
        .printed("not checked: that the tests pass");
    desk.xtask(&["release", VERSION, "--skip-smoke"]).succeeded().printed("were not run, because --skip-smoke");
    desk.xtask(&["verify", VERSION, "--run"]).refused("can run none of the binaries");
}

#[test]
fn the_binary_gets_an_empty_home_and_none_of_the_callers_variables() {
    let desk = desk_with_main(
        r#"let names = Vec::from_iter(std::env::vars().map(|(name, _)| name).filter(|name| !name.starts_with("__CF")));
           let files = std::fs::read_dir(std::env::var("HOME").unwrap()).unwrap().count();
           panic!("{names:?}, {files} files")"#,
    );
    smoke(&desk).refused(r#"["HOME", "PATH", "TMPDIR"], 0 files"#);
}

#[test]
fn verify_runs_the_downloaded_binaries_only_when_asked_and_only_if_all_else_holds() {
    let desk = desk_with_main("std::process::abort()");
    let draft = desk.draft();
    desk.xtask(&["release", VERSION, "--skip-smoke"]).succeeded();
    desk.xtask(&["verify", VERSION])
        .succeeded()
        .printed("not checked: that the binaries work. The binaries were not run");
    desk.xtask(&["verify", VERSION, "--run"]).refused("the binary does not work");

    desk.repo.put_asset(draft, &asset(SIGNATURE), &STRANGER.sign(&desk.repo.assets(draft)[&asset(SUMS)]));
    desk.xtask(&["verify", VERSION, "--run"]).refused("another check failed").never_printed("running");

    let good = Desk::signed();
    good.filled_draft();
    good.xtask(&["verify", VERSION, "--run"]).succeeded().printed("ran under Terragrunt");
    good.xtask(&["publish", VERSION])
        .succeeded()
        .printed("not checked: that the binaries work. The binaries were not run");
}

/// Starts `smoke`. Once a process has written its id to `running`, sends xtask the signal.
/// The signal must end xtask and that process, and no folder may remain.
#[track_caller]
fn interrupt(desk: &Desk, signal: Signal) {
    // Under `nohup`, xtask would inherit the ignored signal. A handler is not inherited.
    signal_hook::flag::register_conditional_default(Signal::HUP.as_raw(), Arc::new(true.into())).unwrap();
    // The engine's socket needs a short path.
    let (temporary, xtask) = (tempfile::tempdir_in("/tmp").unwrap(), built("xtask"));
    let script = format!(r#"ulimit -c 0; TMPDIR=$1 exec "$0" smoke {VERSION} --platform {NATIVE}"#);
    let arguments = ["-c", &script, xtask.to_str().unwrap(), temporary.path().to_str().unwrap()];
    let smoke = desk.command("/bin/sh", &arguments).stderr_capture().unchecked().start().unwrap();
    let running = || Pid::from_raw(fs::read_to_string(desk.path("running")).ok()?.trim().parse().ok()?);
    wait_until("the program runs", || running().is_some());
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 1);

    kill_process(Pid::from_raw(smoke.pids()[0].try_into().unwrap()).unwrap(), signal).unwrap();

    let output = smoke.wait().unwrap().clone();
    assert_eq!(output.status.signal(), Some(signal.as_raw()));
    Outcome::from(output).printed("the smoke test was interrupted");
    wait_until("the program has ended", || test_kill_process(running().unwrap()).is_err());
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    fs::remove_file(desk.path("running")).unwrap();
}

#[test]
fn an_interrupt_ends_the_binary_and_removes_its_folder() {
    let mut desk = Desk::new();
    // The binary hangs. It ignores Ctrl-C once the file `deaf` exists.
    let (deaf, running) = (desk.path("deaf"), desk.path("running"));
    let script = format!("[ -e {deaf:?} ] && trap '' INT; echo $$ >{running:?}; exec sleep 600");
    let main = format!(
        r#"fn main() {{
            #[cfg(unix)]
            let _ = std::os::unix::process::CommandExt::exec(std::process::Command::new("sh").args(["-c", {script:?}]));
        }}"#
    );
    fs::write(desk.path("clone/src/main.rs"), main).unwrap();
    desk.commit_all();
    desk.xtask(&["build", VERSION, "--commit", &desk.commit, "--platform", NATIVE]).succeeded();

    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
        interrupt(&desk, signal);
    }
    fs::write(deaf, "").unwrap();
    interrupt(&desk, Signal::INT);
}

#[test]
fn an_interrupt_ends_terraform_before_its_folder_is_removed() {
    let mut desk = Desk::signed();
    desk.keep_on_path(&["terragrunt"]);
    // Like the real Terraform, this one writes its state when it is interrupted.
    let apply = format!(r#"trap 'sleep 0.2; mkdir -p "$PWD/state"; exit 1' INT; echo $$ >{:?}"#, desk.path("running"));
    let script = format!("[ $1 = apply ] || exec {:?} \"$@\"\n{apply}\nwhile :; do sleep 1; done", tool("terraform"));
    write_script(&desk, "path/terraform", &script);
    interrupt(&desk, Signal::INT);
}

#[test]
fn under_nohup_a_hangup_interrupts_nothing() {
    let desk = Desk::signed();
    let terragrunt =
        write_script(&desk, "terragrunt", &format!("kill -HUP $PPID; exec {:?} \"$@\"", tool("terragrunt")));
    let xtask = built("xtask");
    let arguments = [xtask.to_str().unwrap(), "smoke", VERSION, "--platform", NATIVE, "--terragrunt", &terragrunt];
    Outcome::from(desk.command(tool("nohup"), &arguments)).succeeded().printed("ran under Terragrunt");
}

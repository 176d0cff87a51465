//! The store: its layout, its requests, and what crowds and crashes do to it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::time::{Duration, SystemTime};

use end_to_end::gpg::{STRANGER, TRUSTED};
use end_to_end::mirror::zip;
use end_to_end::release::NATIVE;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built, tool, wait_until};

use crate::Machine;

fn shelf() -> String {
    format!("./.cache/terragrunt-engine-terraform/v1/{}/terraform/{NATIVE}", STRANGER.fingerprint)
}

#[test]
fn format_v1_is_written_and_read() {
    let machine = Machine::with(&["1.5.7"]);
    machine.install(&["1.5.7"]);
    assert_eq!(machine.stored(), [format!("{}/1.5.7/terraform", shelf())]);

    machine.unit.write_program(&format!("../home/{}/1.4.0/terraform", shelf()), "echo from an older release");
    let carried_over = machine.unit.path("home").join(shelf()).join("1.4.0/terraform");
    fs::set_permissions(carried_over, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    machine.engine_with(&["exec", "--offline"], &[("TF_ENGINE_VERSION", "< 1.5")]).printed("from an older release");
}

#[test]
fn thirty_two_installs_at_once_make_one_download() {
    let machine = Machine::with(&["1.5.7"]);
    machine.mirror.intercept(|_| {
        std::thread::sleep(Duration::from_millis(200));
        None
    });
    let install = machine.command(&built(ENGINE), &["install", "~> 1.5"], &[]).stdout_capture().stderr_null();
    let running: Vec<_> = (0..32).map(|_| install.start().unwrap()).collect();
    assert!(running.iter().all(|each| each.wait().unwrap().stdout.ends_with(b"/1.5.7/terraform\n")));
    let requests = machine.mirror.take_requests();
    assert_eq!([".zip", "index.json"].map(|end| requests.iter().filter(|name| name.ends_with(end)).count()), [1, 1]);
}

#[test]
fn what_is_installed_is_used_without_a_request_and_latest_asks_again_after_an_hour() {
    let machine = Machine::with(&["1.5.7"]);
    machine.install(&["latest"]);
    machine.mirror.publish("terraform", "1.6.0", &STRANGER);
    machine.mirror.take_requests();
    for request in ["1.5.7", ">= 1.0", "latest"] {
        assert_eq!(machine.install(&[request]), "1.5.7");
    }
    for file in machine.stored() {
        let two_hours_ago = SystemTime::now() - Duration::from_secs(7200);
        fs::File::open(machine.unit.path("home").join(file)).unwrap().set_modified(two_hours_ago).unwrap();
    }
    assert_eq!(machine.install(&["latest", "--offline"]), "1.5.7");
    machine.engine(&["install", "1.6.0", "--offline"]).refused("`offline` forbids a download");
    assert!(machine.mirror.take_requests().is_empty());
    assert_eq!(machine.install(&["latest"]), "1.6.0");
}

#[test]
fn one_signers_build_never_runs_for_another() {
    let machine = Machine::with(&["1.5.7"]);
    machine.install(&["1.5.7"]);
    machine.unit.write("other.asc", &TRUSTED.certificate);
    for key in ["other.asc", ""] {
        machine
            .engine_with(&["install", "1.5.7", "--offline"], &[("TF_ENGINE_SIGNING_KEY", key)])
            .refused("not installed");
    }
}

#[test]
fn a_killed_install_leaves_nothing_installed_and_the_next_one_clears_up() {
    let machine = Machine::with(&["1.5.7"]);
    machine.stall_downloads();
    let install =
        machine.command(&built(ENGINE), &["install", "1.5.7"], &[]).stderr_null().unchecked().start().unwrap();
    wait_until("the download has begun", || !machine.stored().is_empty());
    install.kill().unwrap();
    install.wait().unwrap();
    assert_eq!(machine.engine(&["list"]).succeeded().stdout, "");

    machine.mirror.intercept(|_| None);
    machine.install(&["1.5.7"]);
    assert_eq!(machine.stored().len(), 1);
}

#[test]
fn a_disk_that_fills_up_leaves_nothing() {
    // Stored, the download itself overflows; compressed, only the binary does.
    for level in [0, 1] {
        let machine = Machine::with(&[]);
        let archive = zip("terraform", &vec![0; 4 << 20], level);
        machine.mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), archive, &STRANGER);
        let script = format!("trap '' XFSZ; ulimit -f 1000; exec {:?} install 1.5.7", built(ENGINE));
        Outcome::from(machine.command("/bin/sh".as_ref(), &["-c", &script], &[])).refused("free space");
        assert!(machine.stored().is_empty());
    }
}

#[test]
fn a_binary_that_a_failed_copy_damaged_is_installed_again_or_refused_offline() {
    let machine = Machine::with(&[]);
    let real = fs::read(tool("terraform")).unwrap();
    machine.mirror.publish_archive(
        "terraform",
        "1.5.7",
        &format!("{NATIVE}.zip"),
        zip("terraform", &real, 0),
        &STRANGER,
    );
    machine.install(&["1.5.7"]);
    let folder = machine.unit.path("home").join(shelf());
    // Each damage is the number of bytes that were copied, and the size that the file got.
    for (copied, size) in [(0, 0), (0, real.len()), (real.len() / 2, real.len() / 2)] {
        if copied == 0 {
            // A copy may skip hidden files, and an older store has no record of the size.
            fs::remove_file(folder.join(".1.5.7.lock")).unwrap();
        }
        let binary = fs::File::options().write(true).open(folder.join("1.5.7/terraform")).unwrap();
        binary.set_len(copied as u64).and_then(|()| binary.set_len(size as u64)).unwrap();
        drop(binary);
        assert_eq!(machine.engine(&["list"]).succeeded().stdout, "");
        machine.engine_with(&["which"], &[("TF_ENGINE_VERSION", "1.5.7")]).printed("it would be installed first");
        for version in ["1.5.7", "~> 1.5.0", "latest"] {
            let offline = machine.engine_with(&["exec", "--offline", "--", "apply"], &[("TF_ENGINE_VERSION", version)]);
            offline.refused("is empty or cut short");
        }
        let online = machine.engine_with(&["exec", "--", "apply", "-auto-approve"], &[("TF_ENGINE_VERSION", "1.5.7")]);
        online.succeeded().printed("installing it again").printed("Apply complete");
    }
}

#[test]
fn an_empty_program_is_neither_installed_nor_run_from_path() {
    let machine = Machine::with(&[]);
    machine.mirror.publish_archive("terraform", "1.5.7", &format!("{NATIVE}.zip"), zip("terraform", b"", 0), &STRANGER);
    machine.engine(&["install", "1.5.7"]).refused("is empty");
    assert!(machine.stored().is_empty());

    machine.unit.write_program("../bin/terraform", "");
    fs::write(machine.unit.path("bin/terraform"), "").unwrap();
    machine.engine(&["exec", "--", "apply"]).refused("is an empty file");
}

#[test]
fn a_store_that_another_user_filled_a_day_ago_runs_latest() {
    const NOBODY: u32 = 65534;
    let machine = Machine::with(&["1.5.7"]);
    machine.install(&["latest"]);
    for file in machine.stored() {
        let yesterday = SystemTime::now() - Duration::from_secs(25 * 60 * 60);
        fs::File::open(machine.unit.path("home").join(file)).unwrap().set_modified(yesterday).unwrap();
    }
    // The build's own folder may be closed to other users.
    let engine = machine.unit.path(ENGINE);
    duct::cmd!("cp", built(ENGINE), &engine).run().unwrap();
    let shell = |script: &str| duct::cmd!("sh", "-ec", script).dir(machine.unit.path("")).run().unwrap();
    shell("chmod -R a+rX . && chmod -R a-w home");
    let run = |variables: &[(&str, &str)]| {
        let command = machine.command(&engine, &["exec"], &[&[("TF_ENGINE_VERSION", "latest")], variables].concat());
        Outcome::from(command.before_spawn(|command| {
            // Root may write whatever the modes say.
            if rustix::process::geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            Ok(())
        }))
    };
    run(&[]).succeeded().printed("terraform 1.5.7:");

    machine.mirror.publish("terraform", "1.6.0", &STRANGER);
    run(&[]).refused("cannot install Terraform 1.6.0").printed("TF_ENGINE_OFFLINE=true").printed("install_dir");
    run(&[("TF_ENGINE_OFFLINE", "true")]).succeeded().printed("terraform 1.5.7:");

    // In a shared store, the folders are writable and the other user's lock files are not.
    shell(&format!("chmod a+w home/{0} && touch home/{0}/.1.6.0.lock && chmod 444 home/{0}/.1.6.0.lock", shelf()));
    run(&[]).succeeded().printed("terraform 1.6.0:");
    shell("chmod -R u+w home");
}

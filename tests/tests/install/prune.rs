//! `prune`.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use end_to_end::gpg::STRANGER;
use end_to_end::release::NATIVE;
use end_to_end::terminal::Dialogue;
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, built, wait_until};

use crate::Machine;

fn listed(machine: &Machine) -> Vec<String> {
    let list = machine.engine(&["list"]).succeeded().stdout;
    list.lines().map(|line| Vec::from_iter(line.split('\t').take(2)).join(" ")).collect()
}

fn let_days_pass(machine: &Machine, days: u64) {
    for path in duct::cmd!("find", machine.unit.path("home"), "-type", "f").read().unwrap().lines() {
        let then =
            fs::metadata(path).unwrap().modified().unwrap().min(SystemTime::now()) - Duration::from_secs(days * 86_400);
        fs::File::open(path).unwrap().set_modified(then).unwrap();
    }
}

/// As the first release stored it: the program, and no record of its use.
fn store_directly(machine: &Machine, version: &str, script: &str) {
    let shelf = format!("../home/.cache/terragrunt-engine-terraform/v1/{}/terraform/{NATIVE}", STRANGER.fingerprint);
    machine.unit.write_program(&format!("{shelf}/{version}/terraform"), script);
}

#[test]
fn named_versions_are_removed_for_one_tool_or_both() {
    let machine = Machine::with(&["1.8.1", "1.8.2"]);
    for version in ["1.8.1", "1.8.2"] {
        machine.mirror.publish("tofu", version, &STRANGER);
        machine.install(&[version]);
        machine.install(&[version, "--tool", "opentofu"]);
    }
    for usage in [&["prune"][..], &["prune", "--dry-run"], &["prune", "~> 1.8"], &["prune", "--unused-for", "soon"]] {
        assert_eq!(machine.engine(usage).code, Some(2), "{usage:?}");
    }
    assert_eq!(machine.engine(&["prune", "1.8.1+ent"]).printed("never installed").code, Some(2));
    machine.engine(&["prune", "1.8.1", "--dry-run"]).succeeded().printed("would remove OpenTofu 1.8.1");
    assert_eq!(listed(&machine).len(), 4);
    for tool in ["terraform", "opentofu"] {
        let list = machine.engine(&["list", "--tool", tool]).succeeded().stdout;
        assert_eq!(Vec::from_iter(list.lines().flat_map(|line| line.split('\t').next())), [tool; 2]);
    }
    machine
        .engine(&["prune", "--unused-for", "0", "--tool", "opentofu", "--dry-run"])
        .printed("OpenTofu")
        .never_printed("Terraform");

    machine.engine(&["prune", "v1.8.1", "1.9.9"]).refused("1.9.9 is not installed").printed("removed Terraform 1.8.1");
    machine.engine(&["prune", "1.8.2", "--tool", "opentofu"]).succeeded();
    machine.engine(&["prune", "1.8.2", "--tool", "opentofu"]).refused("OpenTofu 1.8.2 is not installed");
    assert_eq!((listed(&machine), machine.stored().len()), (vec!["terraform 1.8.2".into()], 1));
}

#[test]
fn a_run_counts_as_a_use_and_a_version_with_no_record_counts_from_the_first_prune() {
    let machine = Machine::with(&["1.5.6", "1.5.7"]);
    store_directly(&machine, "1.4.0", "");
    machine.install(&["1.5.6"]);
    machine.install(&["1.5.7"]);
    let_days_pass(&machine, 40);
    machine.engine_with(&["exec", "--offline"], &[("TF_ENGINE_VERSION", "1.5.7")]).succeeded();
    machine.engine_with(&["which"], &[("TF_ENGINE_VERSION", "1.5.6")]).succeeded();

    machine.engine(&["prune", "--unused-for", "30"]).succeeded();
    assert_eq!(listed(&machine), ["terraform 1.4.0", "terraform 1.5.7"]);
    let_days_pass(&machine, 29);
    machine.engine(&["prune", "--unused-for", "30"]).succeeded().printed("nothing to remove");
    let_days_pass(&machine, 2);
    machine.engine(&["prune", "--unused-for", "30"]).succeeded();
    assert!(listed(&machine).is_empty());
}

#[test]
fn a_version_that_is_running_stays() {
    let machine = Machine::with(&[]);
    store_directly(&machine, "1.4.0", "echo running; read -r line; true");
    let key = machine.unit.path("key.asc");
    let variables = [("TF_ENGINE_VERSION", "1.4.0"), ("TF_ENGINE_SIGNING_KEY", key.to_str().unwrap())];
    let mut run = Dialogue::through_pipes(&machine.unit.program(&built(ENGINE), &["exec", "--offline"], &variables));
    run.expect("running");

    machine.engine(&["prune", "1.4.0"]).refused("is in use");
    machine.engine(&["prune", "--unused-for", "0"]).succeeded().printed("nothing to remove");
    assert_eq!(run.send("\n").finish(), Some(0));
    machine.engine(&["prune", "1.4.0"]).succeeded();
}

#[test]
fn runs_and_installs_succeed_while_prune_runs_over_and_over() {
    let machine = Machine::with(&["1.5.7"]);
    machine.engine(&["link", "../links"]).succeeded();
    let link = machine.command(&machine.unit.path("links/terraform"), &["plan"], &[("TF_ENGINE_VERSION", "1.5.7")]);
    let run = || (0..30).for_each(|_| drop(Outcome::from(link.clone()).succeeded().printed("1.5.7: plan")));
    std::thread::scope(|scope| {
        let runs = [scope.spawn(run), scope.spawn(run)];
        while !runs.iter().all(|runs| runs.is_finished()) {
            machine.engine(&["prune", "--unused-for", "0"]).succeeded();
        }
    });
}

#[test]
fn a_run_holds_its_version_before_the_binary_appears() {
    let machine = Machine::with(&["1.5.7"]);
    let shelf = format!("home/.cache/terragrunt-engine-terraform/v1/{}/terraform/{NATIVE}", STRANGER.fingerprint);
    let (record, held) = (machine.unit.path(&shelf).join(".1.5.7.used.lock"), Arc::new(Mutex::new(Vec::new())));
    let seen = held.clone();
    machine.mirror.intercept(move |_| {
        seen.lock().unwrap().push(fs::File::open(&record).is_ok_and(|record| record.try_lock().is_err()));
        None
    });
    machine.engine_with(&["exec"], &[("TF_ENGINE_VERSION", "1.5.7")]).succeeded();
    let held = held.lock().unwrap();
    assert!(!held.is_empty() && held.iter().all(|is_held| *is_held), "{held:?}");
}

#[test]
fn a_partial_download_is_removed_only_once_its_install_is_dead() {
    let machine = Machine::with(&["1.5.7"]);
    machine.stall_downloads();
    for prune in [&["prune", "1.5.7"][..], &["prune", "--unused-for", "30"]] {
        let install = machine.command(&built(ENGINE), &["install", "1.5.7"], &[]);
        let install = install.stderr_null().unchecked().start().unwrap();
        wait_until("the download has begun", || !machine.stored().is_empty());
        machine.engine(&["prune", "1.5.7"]).refused("is in use");
        machine.engine(&["prune", "--unused-for", "0"]).succeeded().printed("nothing to remove");
        install.kill().unwrap();
        install.wait().unwrap();

        machine.engine(&["prune", "1.5.6"]).refused("is not installed");
        machine.engine(&["prune", "--unused-for", "0", "--tool", "opentofu"]).succeeded().printed("nothing to remove");
        machine.engine(&[prune, &["--dry-run"]].concat()).succeeded().printed("would remove a partial download");
        assert_eq!(machine.stored().len(), 1);
        machine.engine(prune).succeeded().printed("removed a partial download of Terraform 1.5.7");
        assert!(machine.stored().is_empty());
    }

    let shelf = format!("../home/.cache/terragrunt-engine-terraform/v1/{}/terraform/{NATIVE}", STRANGER.fingerprint);
    machine.unit.write(&format!("{shelf}/.certificate.partial"), "-----BEGIN");
    machine.engine(&["prune", "--unused-for", "30"]).succeeded().printed(".certificate.partial");
    assert!(machine.stored().is_empty());
}
